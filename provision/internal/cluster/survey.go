package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/addon"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/host"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// CodeNoSuchNode says that a node named on the command line is unknown.
const CodeNoSuchNode finding.Code = "no-such-node"

// Label is what to call the node in a finding, even before its name is known.
func (n Node) Label() string { return cmp.Or(n.Name, n.Address) }

// Survey logs in to every host at once, looks at each, and works out which cluster they
// belong to and what the profile means for it. It does not wait for the API. A node that could not
// be reached has a finding unless it is one of those to skip.
func (s *Session) Survey(ctx context.Context, skip []string) (*State, finding.List) {
	state := &State{Profile: s.written.WithDefaults(), Nodes: make([]Node, len(s.written.Nodes))}
	skipped := func(n Node) bool { return slices.Contains(skip, n.Name) || slices.Contains(skip, n.Address) }
	for i, n := range s.written.Nodes {
		state.Nodes[i].Node.Node = n
	}
	asked := query(state.Profile)
	failures := s.lookAt(ctx, state.Nodes, asked, func(n Node) bool { return !skipped(n) })

	record, findings := s.findRecord(ctx, state)
	record = cmp.Or(s.assumed, record)
	if state.Record = record; record != nil {
		running := record.Profile
		running.Nodes = nil // resolve knows better: a reimaged host keeps its name but not its NIC's
		state.Profile = s.written.Inherit(running).WithDefaults()
		if again := query(state.Profile); !reflect.DeepEqual(again, asked) {
			for i, err := range s.lookAt(ctx, state.Nodes, again, Node.Reached) {
				failures[i] = cmp.Or(failures[i], err)
			}
		}
	}

	for i := range state.Nodes {
		n := &state.Nodes[i]
		state.resolve(n)
		if skipped(*n) {
			n.Host, n.Member = nil, false
		} else if failures[i] != nil {
			findings = append(findings, loginFinding(failures[i], *n, i, record != nil))
		}
		state.Profile.Nodes[i] = n.Node.Node
	}
	for _, name := range skip {
		_, recorded := record.Node(name)
		if !recorded && !slices.ContainsFunc(state.Nodes, func(n Node) bool { return n.Name == name || n.Address == name }) {
			findings = append(findings, finding.Errorf(CodeNoSuchNode, "there is no node %q to skip", name).
				WithFix("Give a node's name or its address, as the profile writes it."))
		}
	}
	state.identify()
	state.findDeparted()
	return state, findings
}

func query(p profile.Profile) facts.Query { return host.QueryFor(p, addon.Needs(p)) }

func loginFinding(err error, n Node, index int, live bool) finding.Finding {
	f := finding.From(err).On(n.Label())
	f.Key = cmp.Or(f.Key, fmt.Sprintf("nodes[%d]", index))
	if f.Code == remote.CodeUnreachable && live {
		f.Fix = strings.TrimSpace(f.Fix + " If it is dead, go on without it: --skip-node " + n.Label())
	}
	return f
}

// lookAt observes the chosen nodes side by side, and returns each one's error.
func (s *Session) lookAt(ctx context.Context, nodes []Node, q facts.Query, chosen func(Node) bool) []error {
	failures := make([]error, len(nodes))
	var all sync.WaitGroup
	for i := range nodes {
		if chosen(nodes[i]) {
			all.Go(func() { failures[i] = s.Look(ctx, &nodes[i], q) })
		}
	}
	all.Wait()
	return failures
}

// Look observes one node. It has no Host afterwards if that fails.
func (s *Session) Look(ctx context.Context, n *Node, q facts.Query) error {
	n.Host = nil
	conn, err := s.Conn(ctx, n.Node.Node)
	if err != nil {
		return err
	}
	if n.Foreign != nil {
		q.DataDir = n.Foreign.DataDir
	}
	seen, err := s.observe(ctx, conn, q)
	if err != nil {
		return err
	}
	n.Host, n.LoginIP, n.HostKey = seen, conn.IP(), conn.HostKey()
	held := seen.K3s
	n.Member = seen.Ledger.Cluster == s.written.Name && (held.Datastore != facts.NoDatastore || held.Joined || held.Token != "")
	n.joinForeign()
	return nil
}

// resolve fills in a node's name, addresses and interface. What it joined with comes before
// what the host would suggest today.
func (s *State) resolve(n *Node) {
	was, recorded := s.Record.find(func(r profile.Node) bool {
		return r.Name == n.Name || n.Name == "" && r.Address == n.Address && r.SSH.Port == n.SSH.Port
	})
	if !n.Reached() {
		if recorded {
			n.Name, n.Interface = was.Name, cmp.Or(n.Interface, was.Interface)
			if len(n.NodeIPs) == 0 {
				n.NodeIPs = was.NodeIPs
			}
		}
		n.Name = n.Label()
		return
	}
	written := n.Node.Node
	if n.Member {
		written.Name = cmp.Or(written.Name, n.Settings().One("node-name"))
		if joined := n.JoinedIPs(); len(written.NodeIPs) == 0 && !slices.ContainsFunc(joined, func(ip netip.Addr) bool { return !n.Holds(ip) }) {
			written.NodeIPs = joined
			if link, exists := n.Host.Interface(n.Settings().One("flannel-iface")); exists {
				written.Interface = cmp.Or(written.Interface, link.Name)
			}
		}
	}
	written.Name = cmp.Or(written.Name, was.Name)
	n.Node.Node = facts.Resolve(s.Profile, written, n.Host, n.LoginIP).Node
}

// JoinedIPs are the addresses in the node's config.yaml.
func (n Node) JoinedIPs() []netip.Addr {
	var ips []netip.Addr
	for text := range strings.SplitSeq(strings.Join(n.Settings()["node-ip"], ","), ",") {
		if ip, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
			ips = append(ips, ip)
		}
	}
	return ips
}

// identify takes the cluster's ID and tokens from the nodes best placed to know, or makes them.
func (s *State) identify() {
	for _, n := range slices.Concat(s.Holders(), Select(s.Servers(), Node.Reached), s.Reached()) {
		if n.Host.Ledger.Cluster != s.Profile.Name && !n.IsForeign() {
			continue
		}
		s.ID = cmp.Or(s.ID, n.Host.Ledger.ID)
		if s.Tokens.Server == "" && s.HoldsData(n) {
			s.Tokens = k3s.TokensOf(n.Host.K3s.Token, n.Host.K3s.AgentToken)
		}
	}
	// A founding that was cut short goes on with the token that it began with.
	for _, n := range Select(s.Servers(), Node.Reached) {
		if s.Tokens.Server == "" && n.Host.Ledger.Cluster == s.Profile.Name {
			s.Tokens = k3s.TokensOf(string(n.Host.K3s.Files[k3s.TokenPath].Content), "")
		}
	}
	s.ID = cmp.Or(s.ID, strings.ToLower(rand.Text()))
	s.Tokens.Server = cmp.Or(s.Tokens.Server, k3s.NewToken())
}
