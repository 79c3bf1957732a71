package cluster

import (
	"context"
	"net/netip"
	"slices"
	"sync"

	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/addon"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/artifact"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/host"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/release"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// probeLimit keeps the probe of a large pool inside the kernel's neighbour table.
const probeLimit = 256

// AskAPI finds out which servers are serving, and lists the cluster's members through one of them.
func (s *Session) AskAPI(ctx context.Context, state *State) {
	clients := make([]*kube.Client, len(state.Nodes))
	lists := make([]map[string]Member, len(state.Nodes))
	first := slices.IndexFunc(state.Nodes, Node.RunsServer)
	var all sync.WaitGroup
	for i, n := range state.Nodes {
		if !n.RunsServer() {
			continue
		}
		all.Go(func() {
			// A silent API is a state, which the plan deals with.
			switch server, err := s.Server(ctx, n, state.Profile.K3s.DataDir); {
			case err != nil:
			case i == first:
				clients[i], lists[i] = server.readyWithMembers(ctx)
			default:
				clients[i], _ = server.Ready(ctx)
			}
		})
	}
	all.Wait()
	for i, client := range clients {
		state.Nodes[i].Serving = client != nil
		if client == nil || state.API != nil {
			continue
		}
		if lists[i] == nil {
			lists[i], _ = Members(ctx, client) // the next server may answer
		}
		if lists[i] != nil {
			state.Members, state.API = lists[i], client
		}
	}
}

// findDeparted lists the recorded nodes that the profile has dropped and the cluster has not.
func (s *State) findDeparted() {
	s.Departed = nil
	if s.Record == nil {
		return
	}
	for _, was := range s.Record.Profile.Nodes {
		if !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Name == was.Name || n.Address == was.Address && n.SSH.Port == was.SSH.Port }) {
			s.Departed = append(s.Departed, Node{Node: facts.Node{Node: was}})
		}
	}
}

// LookAtDeparted observes the departed nodes that are not skipped, and returns each one's error.
func (s *Session) LookAtDeparted(ctx context.Context, state *State, skip []string) []error {
	return s.lookAt(ctx, state.Departed, query(state.Profile), func(n Node) bool { return !slices.Contains(skip, n.Name) })
}

// Study completes a survey with everything else that apply needs to know: the API's view,
// the wanted version and add-ons, and the slow checks of hosts and addresses that are new.
// Earlier, when set, is a state of the same session whose slow checks still stand.
func (s *Session) Study(ctx context.Context, state *State, store *artifact.Store, earlier *State) finding.List {
	var mu sync.Mutex
	var findings finding.List
	note := func(err error) {
		if mu.Lock(); err != nil {
			findings = append(findings, finding.From(err))
		}
		mu.Unlock()
	}
	note(state.lacksDatastore())
	answers := s.startProbe(ctx, state, earlier)
	for i, err := range s.lookDeeper(ctx, state) {
		if err != nil {
			note(loginFinding(err, state.Nodes[i], i, false))
		}
	}
	s.lookAtHypervisors(ctx, state, note)
	ahead := s.readAddonsAhead(ctx, state, store)
	defer ahead.abandon()
	s.AskAPI(ctx, state)
	s.askEtcd(ctx, state)
	if err := state.chooseVersion(ctx, store, earlier); err != nil {
		note(err)
	} else if err := state.fitBundle(store.Bundle()); err != nil {
		note(err)
	} else {
		var all sync.WaitGroup
		all.Go(func() { note(state.fetchDigests(ctx, store)) })
		all.Go(func() { note(state.planAddons(ctx, store, ahead)) })
		all.Wait()
		findings = append(findings, state.findImages(ctx, store.Bundle())...)
	}
	note(answers())

	needs := addon.Needs(state.Profile)
	for i, n := range state.Nodes {
		if n.Reached() {
			state.Nodes[i].Prepare = host.Plan(state.Profile, n.Node, Facts(slices.Concat(state.Nodes, state.Departed)), needs)
		}
	}
	return findings
}

// lookDeeper runs the slow checks on hosts that are not yet in the cluster.
func (s *Session) lookDeeper(ctx context.Context, state *State) []error {
	q := query(state.Profile)
	q.Deep = true
	return s.lookAt(ctx, state.Nodes, q, func(n Node) bool { return n.Reached() && !n.Member && !n.Host.Deep })
}

// startProbe asks a server who answers on the addresses that the cluster does not have yet.
// The function that it returns waits for the answer and files it.
func (s *Session) startProbe(ctx context.Context, state, earlier *State) func() error {
	addresses := state.newAddresses()
	i := slices.IndexFunc(state.Nodes, func(n Node) bool { return n.IsServer() && n.Reached() })
	if i < 0 || len(addresses) == 0 || earlier != nil {
		return func() error { return nil }
	}
	var answers []facts.Neighbour
	done := make(chan error, 1)
	go func(n profile.Node) {
		conn, err := s.Conn(ctx, n)
		if err == nil {
			answers, err = facts.Probe(ctx, conn, addresses)
		}
		done <- err
	}(state.Nodes[i].Node.Node)
	return func() error {
		err := <-done
		if state.Nodes[i].Reached() {
			state.Nodes[i].Host.Answers = answers
		}
		return err
	}
}

func (s *State) newAddresses() []netip.Addr {
	var announced []profile.Range
	if vip, ok := s.Profile.VIP(); ok && s.Profile.API.Mode == profile.Layer2 {
		announced = append(announced, profile.Range{First: vip, Last: vip})
	}
	if s.Profile.LoadBalancer.Mode == profile.Layer2 {
		announced = append(announced, s.Profile.LoadBalancer.Ranges...)
	}
	var addresses []netip.Addr
	for _, r := range announced {
		for ip, seen := r.First, 0; r.Contains(ip) && seen < probeLimit; ip, seen = ip.Next(), seen+1 {
			if s.Record == nil || !facts.IsFloating(s.Record.Profile, ip) {
				addresses = append(addresses, ip)
			}
		}
	}
	return addresses
}

// chooseVersion takes the profile's version, else the newest that a server runs, else stable.
func (s *State) chooseVersion(ctx context.Context, store *artifact.Store, earlier *State) (err error) {
	if s.Profile.K3s.Version != "" {
		s.Version, err = release.Parse(s.Profile.K3s.Version)
		return err
	}
	for _, n := range s.Servers() {
		if running := s.Running(n); running.Compare(s.Version) > 0 {
			s.Version = running
		}
	}
	if s.Version.IsZero() && earlier != nil {
		s.Version = earlier.Version
	}
	if s.Version.IsZero() {
		if s.Version, err = store.Channel(ctx, "stable"); err != nil {
			return err
		}
	}
	s.Profile.K3s.Version = s.Version.String()
	return nil
}

// fetchDigests needs no network when every node's binary is one that we have already checked.
func (s *State) fetchDigests(ctx context.Context, store *artifact.Store) (err error) {
	s.Digests = map[release.Arch]string{}
	for _, n := range s.Reached() {
		arch, binary := n.Host.Arch, n.Host.K3s.Binary
		if arch != "" && s.Digests[arch] == "" && (!binary.Verified || binary.Version != s.Version) {
			if s.Digests[arch], err = store.K3sDigest(ctx, s.Version, arch); err != nil {
				return err
			}
		}
	}
	return nil
}

// HasBinary reports whether the node's binary is the wanted one.
func (s *State) HasBinary(n Node) bool {
	binary := n.Host.K3s.Binary
	return binary.Verified && binary.Version == s.Version || binary.SHA256 != "" && binary.SHA256 == s.Digests[n.Host.Arch]
}

// Inputs are what the node's k3s files are made from.
func (s *State) Inputs(n Node, join k3s.Join) k3s.Inputs {
	return k3s.Inputs{
		Profile: s.Profile, Node: n.Node, Join: join, Local: s.Local, SeparateAgentToken: s.Tokens.Agent != "",
		Addons: addon.Settings(s.Profile), Host: host.K3sSettings(n.Node), Kept: s.Kept(n),
		FirstLabels: addon.NodeLabels(addon.Cluster{Profile: s.Profile, Nodes: s.Profile.Nodes}, n.Node.Node),
	}
}
