// Package step holds the actions that a plan is made of. Each is plain data, so that a plan
// can be shown and tested, with one method that carries it out. Each may be repeated safely.
package step

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/artifact"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/cluster"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/lane"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/wait"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// Action is one step's work.
type Action interface {
	Do(ctx context.Context, on Place) error
}

// Run is what the steps of one run share.
type Run struct {
	Session *cluster.Session
	State   *cluster.State
	Store   *artifact.Store
	uplink  uplink

	mu sync.Mutex
	// up names the servers that may be asked, the one that has been steady longest first.
	up       []string
	snapshot string
}

// NewRun starts from the servers that were serving when the state was observed.
func NewRun(session *cluster.Session, state *cluster.State, store *artifact.Store) *Run {
	r := &Run{Session: session, State: state, Store: store}
	for _, n := range cluster.Select(state.Nodes, cluster.Node.RunsServer) {
		r.up = append(r.up, n.Name)
	}
	return r
}

// Place is where an action runs: a node's lane, or the cluster's when Node is zero.
type Place struct {
	*Run
	Node   cluster.Node
	Report lane.Reporter

	// serviceName, when set, replaces that of the node's role.
	serviceName string
}

// Do carries out an action in the named node's lane.
func (r *Run) Do(ctx context.Context, node string, action Action, report lane.Reporter) error {
	n, _ := r.State.Node(node)
	return action.Do(ctx, Place{Run: r, Node: n, Report: report})
}

// setUp notes that a server is about to be disturbed, or is back.
func (r *Run) setUp(name string, up bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up = slices.DeleteFunc(r.up, func(other string) bool { return other == name })
	if up {
		r.up = append(r.up, name)
	}
}

func (r *Run) server(ctx context.Context, n cluster.Node) (*cluster.Server, error) {
	return r.Session.Server(ctx, n, r.State.Profile.K3s.DataDir)
}

// Serving is a server whose API is ready.
type Serving struct {
	*cluster.Server
	Node cluster.Node
	API  *kube.Client
}

// AnyServer returns a server whose API is ready now.
func (r *Run) AnyServer(ctx context.Context) (Serving, error) {
	r.mu.Lock()
	names := slices.Clone(r.up)
	r.mu.Unlock()
	obstacle := errors.New("no server is up")
	for _, name := range names {
		n, _ := r.State.Node(name)
		serving, err := r.serving(ctx, n)
		if err == nil {
			return serving, nil
		}
		obstacle = fmt.Errorf("%s: %w", name, err)
		r.mu.Lock()
		if i := slices.Index(r.up, name); i >= 0 {
			r.up = append(slices.Delete(r.up, i, i+1), name)
		}
		r.mu.Unlock()
	}
	return Serving{}, obstacle
}

func (r *Run) serving(ctx context.Context, n cluster.Node) (Serving, error) {
	server, err := r.server(ctx, n)
	if err != nil {
		return Serving{}, err
	}
	client, err := server.Ready(ctx)
	return Serving{Server: server, Node: n, API: client}, err
}

func (on Place) timeouts() profile.Timeouts { return on.State.Profile.Timeouts }

func (on Place) spec(what string, patience profile.Duration) wait.Spec {
	return wait.Spec{For: what, Patience: time.Duration(patience), Report: on.Report.Waiting}
}

// untilAPI polls a check against whichever server is ready at the time.
func (on Place) untilAPI(ctx context.Context, what string, patience profile.Duration, check func(context.Context, Serving) error) error {
	return wait.Until(ctx, on.spec(what, patience), func(ctx context.Context) error {
		serving, err := on.AnyServer(ctx)
		if err != nil {
			return err
		}
		return check(ctx, serving)
	})
}

// awaitServer waits until some server is ready.
func (on Place) awaitServer(ctx context.Context) (found Serving, err error) {
	err = on.untilAPI(ctx, "the API", on.timeouts().Start, func(_ context.Context, serving Serving) error {
		found = serving
		return nil
	})
	return found, err
}

func (on Place) conn(ctx context.Context) (*remote.Conn, error) {
	return on.Session.Conn(ctx, on.Node.Node.Node)
}

func (on Place) service(ctx context.Context) (k3s.Service, error) {
	conn, err := on.conn(ctx)
	return k3s.Service{Runner: conn, Role: on.Node.Role, Name: on.serviceName}, err
}

// script runs calls to k3s-service.sh on the lane's node.
func (on Place) script(ctx context.Context, script k3s.Script) error {
	service, err := on.service(ctx)
	if err == nil {
		_, err = service.Run(ctx, script)
	}
	return err
}

// tidyScript is quicker, and is for calls that do no harm if they are sent twice.
func (on Place) tidyScript(ctx context.Context, script k3s.Script) error {
	service, err := on.service(ctx)
	if err == nil {
		_, err = service.Tidy().Run(ctx, script)
	}
	return err
}
