package cluster

import (
	"context"
	"slices"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/addon"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/artifact"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// addonReading is the add-ons as they are wanted, and as one API has them.
type addonReading struct {
	packages  []addon.Package
	installed addon.Installed
}

func readAddons(ctx context.Context, p profile.Profile, api *kube.Client, store *artifact.Store) (r addonReading, err error) {
	if r.packages, err = addon.Render(ctx, addon.Cluster{Profile: p, Nodes: p.Nodes}, store); err != nil || api == nil {
		return r, err
	}
	r.installed, err = addon.Observe(ctx, api, r.packages)
	return r, err
}

// readingAhead is a reading that began before its server was known to be serving. A nil one never began.
type readingAhead struct {
	api    *kube.Client
	cancel context.CancelFunc
	done   chan struct{}

	reading addonReading
	err     error
}

// readAddonsAhead reads through the server that AskAPI will choose if all is well, which saves a round trip.
func (s *Session) readAddonsAhead(ctx context.Context, state *State, store *artifact.Store) *readingAhead {
	first := slices.IndexFunc(state.Nodes, Node.RunsServer)
	// Charts are rendered for k3s's version, and an omitted one is learnt from the API.
	if first < 0 || state.Profile.K3s.Version == "" || state.lacksPeerPasswords() != nil {
		return nil
	}
	server, err := s.Server(ctx, state.Nodes[first], state.Profile.K3s.DataDir)
	if err != nil {
		return nil
	}
	api, err := server.Client(ctx)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	ahead := &readingAhead{api: api, cancel: cancel, done: make(chan struct{})}
	go func(p profile.Profile) {
		defer close(ahead.done)
		ahead.reading, ahead.err = readAddons(ctx, p, api, store)
	}(state.Profile)
	return ahead
}

func (a *readingAhead) abandon() {
	if a != nil {
		a.cancel()
		<-a.done
	}
}

func (s *State) planAddons(ctx context.Context, store *artifact.Store, ahead *readingAhead) (err error) {
	if err := s.lacksPeerPasswords(); err != nil {
		return err
	}
	var reading addonReading
	if ahead != nil && ahead.api == s.API {
		<-ahead.done
		reading, err = ahead.reading, ahead.err
	} else {
		ahead.abandon()
		reading, err = readAddons(ctx, s.Profile, s.API, store)
	}
	if s.Packages = reading.packages; err == nil {
		s.Addons = addon.Plan(s.Packages, reading.installed)
	}
	return err
}
