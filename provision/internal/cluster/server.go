package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kubeconfig"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// answerLimit is how long a server's API may take over a simple question.
const answerLimit = 8 * time.Second

// Server is one server's own API, reached through its SSH connection.
type Server struct {
	conn    *remote.Conn
	dataDir string

	mu         sync.Mutex
	client     *kube.Client
	kubeconfig []byte
	tokens     k3s.Tokens
}

// Server returns the API of a server that has been reached.
func (s *Session) Server(ctx context.Context, n Node, dataDir string) (*Server, error) {
	conn, err := s.Conn(ctx, n.Node.Node)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.servers[n.Name] == nil {
		server := &Server{conn: conn, dataDir: dataDir}
		if held := n.Host.K3s; held.Token != "" {
			server.kubeconfig, server.tokens = held.Kubeconfig, k3s.TokensOf(held.Token, held.AgentToken)
			server.client = s.early[conn].clientFor(held.Kubeconfig)
		}
		s.servers[n.Name] = server
	}
	return s.servers[n.Name], nil
}

// Forget drops what was read from the server, which writes it anew at every start.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client, s.kubeconfig = nil, nil
}

// Credentials returns the cluster's tokens and this server's admin kubeconfig.
func (s *Server) Credentials(ctx context.Context) (k3s.Tokens, []byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.read(ctx)
	return s.tokens, s.kubeconfig, err
}

func (s *Server) read(ctx context.Context) (err error) {
	if len(s.kubeconfig) == 0 {
		s.tokens, s.kubeconfig, err = k3s.Service{Runner: s.conn, Role: profile.Server}.Credentials(ctx, s.dataDir)
	}
	return err
}

// Client returns a client, whether or not the API answers.
func (s *Server) Client(ctx context.Context) (*kube.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	if err := s.read(ctx); err != nil {
		return nil, err
	}
	config, err := kubeconfig.Rewrite(s.kubeconfig, "default", "")
	if err == nil {
		s.client, err = kube.Connect(config, "", s.dial)
	}
	return s.client, err
}

func (s *Server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	tunnel, err := s.conn.DialContext(ctx, network, address)
	if errors.Is(err, remote.ErrForwardingOff) {
		return s.conn.DialOutside(ctx, k3s.Port)
	}
	return tunnel, err
}

// Ready returns a client once the API says that it and its datastore are ready.
func (s *Server) Ready(ctx context.Context) (*kube.Client, error) {
	client, err := s.Client(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	body, err := client.Typed.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	if err == nil {
		return client, nil
	}
	var failing []string
	for line := range strings.Lines(string(body)) {
		if check, failed := strings.CutPrefix(line, "[-]"); failed {
			name, _, _ := strings.Cut(check, " ")
			failing = append(failing, name)
		}
	}
	if len(failing) > 0 {
		return nil, fmt.Errorf("its API is not ready (%s)", strings.Join(failing, ", "))
	}
	return nil, fmt.Errorf("its API does not answer: %w", err)
}

// readyWithMembers asks both questions at once, to spare a round trip. What is not answered is nil.
func (s *Server) readyWithMembers(ctx context.Context) (*kube.Client, map[string]Member) {
	client, err := s.Client(ctx)
	if err != nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	listed := make(chan map[string]Member, 1)
	go func() {
		members, _ := Members(ctx, client)
		listed <- members
	}()
	if _, err := s.Ready(ctx); err != nil {
		return nil, nil
	}
	return client, <-listed
}
