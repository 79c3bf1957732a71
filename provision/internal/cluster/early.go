package cluster

import (
	"bytes"
	"context"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/kube"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
)

// earlyAPI is a client whose tunnel and TLS handshake were begun before anything needed them.
type earlyAPI struct {
	kubeconfig []byte
	client     *kube.Client
}

// clientFor returns nil if the server has written another kubeconfig since.
func (e earlyAPI) clientFor(kubeconfig []byte) *kube.Client {
	if !bytes.Equal(e.kubeconfig, kubeconfig) {
		return nil
	}
	return e.client
}

// connectEarly spends the two round trips to a server's API while its host is still being observed.
// The answer is dropped: what a plan rests on is asked after the hosts have been seen.
func (s *Session) connectEarly(ctx context.Context, conn *remote.Conn, g facts.Glimpse) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, looked := s.early[conn]; looked {
		return
	}
	s.early[conn] = earlyAPI{}
	if g.Cluster != s.written.Name || len(g.Kubeconfig) == 0 {
		return
	}
	server := &Server{conn: conn, kubeconfig: g.Kubeconfig}
	if client, err := server.Client(ctx); err == nil {
		s.early[conn] = earlyAPI{g.Kubeconfig, client}
		go func() { _, _ = server.Ready(ctx) }()
	}
}
