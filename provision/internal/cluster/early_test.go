package cluster

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/artifact"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote/remotetest"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// fakeServer is a running server of the cluster "home", whose API holds nothing.
type fakeServer struct {
	Node
	conn        *remote.Conn
	connections atomic.Int32
}

func kubeconfigFor(url string, ca *x509.Certificate, user string) []byte {
	encoded := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}))
	return fmt.Appendf(nil, `{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: %s}],
  clusters: [{name: a, cluster: {server: %q, certificate-authority-data: %s}}]}`, user, url, encoded)
}

func newTestSession(t *testing.T) *Session {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	return NewSession(profile.Profile{Name: "home"}, Login{Dialer: &remote.Dialer{}, Credentials: func(string) remote.Credentials { return remote.Credentials{} }})
}

// startServer asks answers about each request, by the last word of its path. False makes it fail.
func startServer(t *testing.T, s *Session, name string, answers func(asked string, r *http.Request) bool) *fakeServer {
	server := &fakeServer{}
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !answers(path.Base(r.URL.Path), r) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, "{}")
	}))
	api.EnableHTTP2, api.Config.ConnState = true, func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			server.connections.Add(1)
		}
	}
	api.StartTLS()
	t.Cleanup(api.Close)

	target := remotetest.Start(t, remotetest.Config{}).Target()
	server.Member, server.Host = true, &facts.Host{K3s: facts.K3s{Running: true, Token: "token", Kubeconfig: kubeconfigFor(api.URL, api.Certificate(), "{}")}}
	server.Node.Node.Node = profile.Node{
		Name: name, Role: profile.Server, Address: target.Address, HostKeys: target.Pins,
		SSH: profile.SSH{User: target.User, Port: target.Port, IdentityFile: target.IdentityFile, ProxyJump: target.ProxyJump},
	}
	var err error
	if server.conn, err = s.Conn(t.Context(), server.Node.Node.Node); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.conn.Close() })
	return server
}

func TestTheEarlyConnectionIsUsedButNotItsAnswer(t *testing.T) {
	s, asked := newTestSession(t), make(chan struct{})
	var questions atomic.Int32
	server := startServer(t, s, "a", func(string, *http.Request) bool {
		if questions.Add(1) == 1 {
			close(asked)
			return false
		}
		return true
	})
	s.connectEarly(t.Context(), server.conn, facts.Glimpse{Cluster: "home", Kubeconfig: server.Host.K3s.Kubeconfig})
	<-asked
	state := &State{Nodes: []Node{server.Node}}
	if s.AskAPI(t.Context(), state); state.API == nil || server.connections.Load() != 1 {
		t.Errorf("the API is %v after %d connections", state.API, server.connections.Load())
	}
}

func TestNoEarlyConnectionToAnotherClusterOrWithOldKeys(t *testing.T) {
	s := newTestSession(t)
	always := func(string, *http.Request) bool { return true }
	stranger, renewed := startServer(t, s, "a", always), startServer(t, s, "b", always)
	s.connectEarly(t.Context(), stranger.conn, facts.Glimpse{Cluster: "other", Kubeconfig: stranger.Host.K3s.Kubeconfig})
	if s.early[stranger.conn].client != nil {
		t.Error("another cluster's API was connected to")
	}
	s.connectEarly(t.Context(), renewed.conn, facts.Glimpse{Cluster: "home", Kubeconfig: stranger.Host.K3s.Kubeconfig})
	state := &State{Nodes: []Node{renewed.Node}}
	if s.AskAPI(t.Context(), state); state.API == nil || renewed.connections.Load() == 0 {
		t.Error("the kubeconfig of the whole look was not used")
	}
}

func studyAddons(t *testing.T, s *Session, servers ...Node) *State {
	store, err := artifact.Open(artifact.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	state := &State{Nodes: servers, Profile: profile.Profile{K3s: profile.K3s{Version: "v1.34.3+k3s1"}}.WithDefaults()}
	ahead := s.readAddonsAhead(t.Context(), state, store)
	s.AskAPI(t.Context(), state)
	if err := state.planAddons(t.Context(), store, ahead); err != nil {
		t.Fatal(err)
	}
	return state
}

// after waits for a signal, and reports whether it came before the client gave up.
func after(signal <-chan struct{}, r *http.Request) bool {
	select {
	case <-signal:
		return true
	case <-r.Context().Done():
		return false
	}
}

func TestAddonsAreReadOnceAndBesideTheMembers(t *testing.T) {
	s, read := newTestSession(t), make(chan struct{})
	var readings atomic.Int32
	server := startServer(t, s, "a", func(asked string, r *http.Request) bool {
		if asked == "secrets" && readings.Add(1) == 1 {
			close(read)
		}
		return after(read, r)
	})
	if state := studyAddons(t, s, server.Node); state.API == nil || readings.Load() != 1 {
		t.Errorf("the API is %v after %d readings", state.API, readings.Load())
	}
}

func TestAddonsAreReadAgainWhenTheFirstServerIsNotReady(t *testing.T) {
	s := newTestSession(t)
	var readings atomic.Int32
	stuck := startServer(t, s, "a", func(asked string, r *http.Request) bool { return asked != "readyz" && after(nil, r) })
	well := startServer(t, s, "b", func(asked string, _ *http.Request) bool {
		if asked == "secrets" {
			readings.Add(1)
		}
		return true
	})
	if studyAddons(t, s, stuck.Node, well.Node); readings.Load() != 1 {
		t.Errorf("the second server was read %d times", readings.Load())
	}
}
