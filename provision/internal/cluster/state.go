// Package cluster looks at a cluster as a whole: it logs in to every host, asks the API,
// and returns one State from which a plan can be made without further I/O.
package cluster

import (
	"net/netip"
	"slices"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/addon"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/bundle"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/etcd"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/foreign"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/host"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/release"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// State is what there is and what is wanted.
type State struct {
	// Profile has its gaps filled from the running cluster, the defaults and the hosts.
	Profile profile.Profile
	// Nodes are the profile's, in its order. A skipped one has no Host.
	Nodes []Node
	// Departed were once applied, are still in the cluster, and are no longer in the profile.
	Departed []Node
	// Record is the profile as last applied. It is nil until a server holds data.
	Record *Record
	// Found is what runs in a cluster that is about to be adopted. Record then stands for it.
	Found *addon.Found
	// ID and Tokens are the cluster's, or new ones for a cluster yet to be founded.
	ID     string
	Tokens k3s.Tokens
	// API is a serving server's, and Members are its nodes by name. Both are nil when no API answered.
	API     *kube.Client
	Members map[string]Member
	// Etcd lists etcd's own members, but only when a server is about to join.
	Etcd []etcd.Member

	Version release.Version
	// Digests are those of Version's binaries, for the architectures that may need one.
	Digests map[release.Arch]string
	// Images are the bundle's archives that nodes need. There are none without a bundle.
	Images map[release.Arch][]bundle.Archive
	Local  k3s.Local
	// Packages are the wanted add-ons, and Addons what it takes to have them.
	Packages []addon.Package
	Addons   []addon.Change
}

// Node is one machine.
type Node struct {
	facts.Node
	// Serving is set for a server whose own API is ready.
	Serving bool
	// Prepare is what the host lacks besides k3s.
	Prepare []host.Change
	// Foreign is how another tool installed k3s on a node that is being adopted.
	Foreign *foreign.Install
}

// Reached reports whether we have the node's facts.
func (n Node) Reached() bool { return n.Host != nil }

// IsServer reports whether the profile makes the node a server.
func (n Node) IsServer() bool { return n.Role == profile.Server }

// RunsServer reports whether it is one of the cluster's servers, and its k3s is up or starting.
func (n Node) RunsServer() bool { return n.IsServer() && n.Member && n.Host.K3s.Running }

// Service is the k3s service of the node's role.
func (n Node) Service() facts.Service {
	if n.IsForeign() {
		return n.foreignService()
	}
	return n.Host.K3s.Service(k3s.ServiceName(n.Role))
}

// Settings are those of the config.yaml on the node's disk, or all that another tool gave k3s.
func (n Node) Settings() k3s.Settings {
	if n.IsForeign() {
		return n.Foreign.Settings
	}
	return k3s.ParseSettings(n.Host.K3s.Files[k3s.ConfigPath].Content)
}

// URL is where other nodes reach this server.
func (n Node) URL() string {
	if len(n.NodeIPs) == 0 {
		return ""
	}
	return k3s.URL(n.NodeIPs[0].String(), k3s.Port)
}

// Holds reports whether one of the node's links has the address.
func (n Node) Holds(address netip.Addr) bool {
	if !n.Reached() {
		return false
	}
	_, _, held := n.Host.Holder(address)
	return held
}

// ExternalDatastore reports whether the cluster's data is kept outside it.
func (s *State) ExternalDatastore() bool { return !s.Profile.K3s.Datastore.Endpoint.IsZero() }

// DataDir is the one in use, whatever the profile has since been edited to say.
func (s *State) DataDir() string {
	if s.Record != nil {
		return s.Record.Profile.K3s.DataDir
	}
	return s.Profile.K3s.DataDir
}

// AsItRuns puts back the API's address and the data directory in use, for an operation that does not apply the profile.
func (s *State) AsItRuns() {
	if s.Record != nil {
		s.Profile.API, s.Profile.K3s.DataDir = s.Record.Profile.API, s.DataDir()
	}
}

// DataDirOn is the node's own, which is another tool's choice until the node is adopted.
func (s *State) DataDirOn(n Node) string {
	if n.IsForeign() {
		return n.Foreign.DataDir
	}
	return s.DataDir()
}

// HoldsData reports whether the node is a server with a datastore, or with access to the external one.
func (s *State) HoldsData(n Node) bool {
	return n.Reached() && (n.Host.K3s.Datastore != facts.NoDatastore || s.ExternalDatastore() && n.Host.K3s.Token != "")
}

// Holders are the reached servers that hold data.
func (s *State) Holders() []Node {
	return Select(s.Servers(), s.HoldsData)
}

// Servers are the profile's, reached or not.
func (s *State) Servers() []Node { return Select(s.Nodes, Node.IsServer) }

// Reached are the nodes whose facts we have.
func (s *State) Reached() []Node { return Select(s.Nodes, Node.Reached) }

// Node finds a node of the profile, or a departed one, by name.
func (s *State) Node(name string) (Node, bool) {
	for _, n := range slices.Concat(s.Nodes, s.Departed) {
		if n.Name == name {
			return n, true
		}
	}
	return Node{}, false
}

// Running is the version that the node last ran well, or zero if it never has.
func (s *State) Running(n Node) release.Version {
	if !n.Reached() || !n.Member {
		return release.Version{}
	}
	for _, v := range []release.Version{s.Members[n.Name].Version, n.Host.K3s.Settled} {
		if !v.IsZero() {
			return v
		}
	}
	return n.Host.K3s.Binary.Version
}

// APIURL is the cluster's one address, or empty when it has none.
func (s *State) APIURL() string {
	if s.Profile.API.Provider == profile.APINone {
		return ""
	}
	return k3s.URL(s.Profile.API.Address, s.Profile.API.Port)
}

// Select returns the nodes that satisfy keep, in order.
func Select(nodes []Node, keep func(Node) bool) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !keep(n) })
}

// Facts unwraps nodes for the packages that know nothing of clusters.
func Facts(nodes []Node) []facts.Node {
	all := make([]facts.Node, len(nodes))
	for i, n := range nodes {
		all[i] = n.Node
	}
	return all
}
