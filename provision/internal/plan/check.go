package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/cluster"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/foreign"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// What stands between a profile and the cluster that is already there.
const (
	CodeForeignCluster   finding.Code = "foreign-cluster"
	CodePruneNeeded      finding.Code = "prune-needed"
	CodeDatastoreMissing finding.Code = "datastore-missing"
	CodeMayHoldCluster   finding.Code = "may-hold-cluster"
	CodeAddressChanged   finding.Code = "address-changed"
	CodeUnlistedNode     finding.Code = "unlisted-node"
	CodeAPIPauses        finding.Code = "api-pauses"
	CodeDropIn           finding.Code = "k3s-drop-in"
	CodeHostNotCleaned   finding.Code = "host-not-cleaned"
)

// Check returns every reason why the state must not be applied, and the warnings.
func Check(s *cluster.State, prune bool) finding.List {
	if others := slices.Concat(Strangers(s), Unfinished(s)); len(others) > 0 {
		return others
	}
	return slices.Concat(adoption(s), QuorumLost(s), founding(s), immutables(s), versions(s), names(s), predecessors(s), addresses(s, prune), removals(s, prune), dropIns(s))
}

// Strangers finds the hosts that belong to any other cluster.
func Strangers(s *cluster.State) finding.List { return slices.Concat(Foreign(s), twoClusters(s)) }

// Foreign finds hosts that belong to another profile or to another tool.
func Foreign(s *cluster.State) finding.List {
	var findings finding.List
	for _, n := range s.Reached() {
		switch owner := n.Host.Ledger.Cluster; {
		case n.IsForeign():
		case owner == s.Profile.Name && n.Host.K3s.Installed && foreign.Adopting(n.Host):
			findings = append(findings, finding.Errorf(CodeForeignCluster, "its adoption is not finished").On(n.Name).
				WithFix("Finish it with `k3s-wizard apply --adopt PROFILE`, or remove the whole cluster with `k3s-wizard reset PROFILE`."))
		case owner == "" && n.Host.K3s.Installed:
			findings = append(findings, finding.Errorf(CodeForeignCluster, "it holds a k3s that k3s-wizard did not install").On(n.Name).
				WithFix("To take its cluster over, add --adopt to plan and apply. Otherwise uninstall that k3s, or leave this host out of the profile."))
		case owner != "" && owner != s.Profile.Name:
			findings = append(findings, finding.Errorf(CodeForeignCluster, "it belongs to the cluster %q", owner).On(n.Name).
				WithFix("Reset it with that cluster's profile, or leave this host out of this one."))
		}
	}
	return findings
}

// twoClusters finds hosts of different clusters that share the profile's name.
func twoClusters(s *cluster.State) finding.List {
	var findings finding.List
	for _, n := range s.Reached() {
		ca := k3s.Token(n.Host.K3s.Token).CAHash()
		if id := n.Host.Ledger.ID; n.Host.Ledger.Cluster == s.Profile.Name && (id != s.ID || s.HoldsData(n) && ca != "" && ca != s.Tokens.Server.CAHash()) {
			findings = append(findings, finding.Errorf(CodeForeignCluster, "it belongs to another cluster that is also called %q", s.Profile.Name).On(n.Name).
				WithFix("Leave it out, or wipe it with `k3s-wizard reset` and a profile that lists this host alone."))
		}
	}
	return findings
}

// founding allows a new cluster only when nothing suggests that there is one.
func founding(s *cluster.State) finding.List {
	if len(s.Holders()) > 0 {
		return nil
	}
	var findings finding.List
	for _, n := range s.Nodes {
		switch {
		case !n.Reached() && n.IsServer():
			findings = append(findings, finding.Errorf(CodeMayHoldCluster, "no other server holds a cluster, and this one, which we have not seen, may").On(n.Name).
				WithFix("Make it reachable. To found a cluster without it, take it out of the profile."))
		case n.Reached() && isFounding(n):
		case n.Reached() && (n.Member || !n.Host.K3s.Settled.IsZero() || n.Settings().One("server") != "" && n.Host.Ledger.Cluster != ""):
			findings = append(findings, finding.Errorf(CodeDatastoreMissing, "it has been part of %s, but no server has that cluster's data", s.Profile.Name).On(n.Name).
				WithFix("If a server's data disk is not mounted, mount it. To start afresh, run `k3s-wizard reset` first."))
		}
	}
	return findings
}

// isFounding is true of a server in its very first start, in which k3s writes its token before its datastore.
func isFounding(n cluster.Node) bool {
	held := n.Host.K3s
	return n.IsServer() && toldToFound(n) && held.Pending != nil && held.Settled.IsZero() && !held.Joined
}

// names keeps a blank host from taking the name of a node that is alive elsewhere.
func names(s *cluster.State) finding.List {
	var findings finding.List
	for _, n := range s.Reached() {
		if member := s.Members[n.Name]; member.Ready && !n.Member && len(member.IPs) > 0 && !slices.ContainsFunc(member.IPs, n.Holds) {
			findings = append(findings, finding.Errorf(profile.CodeDuplicateName, "the cluster has a working node of this name at %s", member.IPs[0]).On(n.Name).
				WithFix("Give the new host another name. If it replaces that node, switch the old one off and wait a minute."))
		}
	}
	return findings
}

// predecessors finds the members that a server reimaged under a new name has left in etcd, which takes each address once.
func predecessors(s *cluster.State) finding.List {
	var findings finding.List
	for _, name := range strayServers(s) {
		for _, n := range s.Servers() {
			if _, departed := s.Node(name); !departed && n.Reached() && !s.HoldsData(n) && slices.ContainsFunc(s.Members[name].IPs, n.Holds) {
				findings = append(findings, finding.Errorf(CodeUnlistedNode, "etcd still has the server %s at this host's address, so it cannot join", name).On(n.Name).
					WithFix("Remove that one with `k3s-wizard reset PROFILE --node %s`, or give this host its name.", name))
			}
		}
	}
	return findings
}

// strayServers names the members of etcd that the profile does not list.
func strayServers(s *cluster.State) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Members)), func(name string) bool {
		return !s.Members[name].Etcd || slices.ContainsFunc(s.Nodes, func(n cluster.Node) bool { return n.Name == name })
	})
}

func addresses(s *cluster.State, prune bool) finding.List {
	var findings finding.List
	for _, n := range cluster.Select(s.Reached(), func(n cluster.Node) bool { return readdressed(s, n) }) {
		f := finding.Errorf(CodeAddressChanged, "this server joined etcd at %s, and is now at %s", n.JoinedIPs()[0], n.NodeIPs[0]).On(n.Name)
		switch {
		case !slices.ContainsFunc(s.Holders(), func(other cluster.Node) bool { return other.Serving && !readdressed(s, other) }):
			findings = append(findings, f.WithFix("It cannot join again while no other server is serving. "+
				"If it has only just moved, they may be electing a leader: try again in a minute. Otherwise give it its old address back."))
		case !prune:
			findings = append(findings, f.WithFix("Give it its old address back, or apply with --prune: it then drops its copy of the datastore, keeps its volumes, and joins again."))
		}
	}
	return findings
}

func removals(s *cluster.State, prune bool) finding.List {
	var findings finding.List
	for _, n := range s.Departed {
		if !prune {
			findings = append(findings, finding.Errorf(CodePruneNeeded, "it is in the cluster, but no longer in the profile").On(n.Name).
				WithFix("Apply with --prune to remove it with its local volumes, or put it back in the profile."))
		} else {
			findings = append(findings, CheckRemoval(s, n)...)
		}
	}
	for _, c := range s.Addons {
		if c.HoldsData && !prune {
			findings = append(findings, finding.Errorf(CodePruneNeeded, "this would delete data: %s", c.Summary).
				WithFix("Apply with --prune if that is what you want."))
		}
	}
	var unlisted []string
	for name := range s.Members {
		if _, listed := s.Node(name); !listed {
			unlisted = append(unlisted, name)
		}
	}
	if slices.Sort(unlisted); len(unlisted) > 0 {
		findings = append(findings, finding.Warnf(CodeUnlistedNode, "the cluster has nodes that we did not add, and leave alone: %s", strings.Join(unlisted, ", ")).
			WithFix("Remove one that is gone with `k3s-wizard reset PROFILE --node NAME`."))
	}
	return findings
}

func dropIns(s *cluster.State) finding.List {
	var findings finding.List
	for _, n := range s.Reached() {
		if files := n.Host.K3s.DropIns; len(files) > 0 {
			findings = append(findings, finding.Warnf(CodeDropIn, "%s overrides the profile's settings", strings.Join(files, " and ")).On(n.Name).
				WithFix("Move its keys to k3s.server or k3s.agent in the profile, and delete it."))
		}
	}
	return findings
}
