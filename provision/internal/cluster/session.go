package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// Login is how one run gets into hosts.
type Login struct {
	Dialer *remote.Dialer
	// Credentials returns the secrets given for the host with that address.
	Credentials func(address string) remote.Credentials
}

// Target describes a node to the SSH layer. A secret that the profile refers to wins over one given for all.
func (l Login) Target(p profile.Profile, n profile.Node) (remote.Target, error) {
	ssh, credentials := p.Login(n), l.Credentials(n.Address)
	password, passwordErr := p.Reveal(ssh.Password)
	sudo, sudoErr := p.Reveal(ssh.SudoPassword)
	if credentials.SSHPassword != "" {
		passwordErr = nil
	}
	if credentials.SudoPassword != "" {
		sudoErr = nil
	}
	credentials.SSHPassword = cmp.Or(password, credentials.SSHPassword)
	credentials.SudoPassword = cmp.Or(sudo, credentials.SudoPassword)
	return remote.Target{
		Address: n.Address, User: ssh.User, Port: ssh.Port, ProxyJump: ssh.ProxyJump,
		IdentityFile: p.ResolvePath(ssh.IdentityFile), Pins: n.HostKeys,
		Credentials: credentials, Timeout: time.Duration(p.WithDefaults().Timeouts.Connect),
	}, errors.Join(passwordErr, sudoErr)
}

// Session holds one connection to each host, and the API clients that run through them.
type Session struct {
	// Adopt has a survey read another tool's k3s, and count its nodes as members.
	Adopt bool

	login   Login
	written profile.Profile
	// assumed is the record of a backup that is to be restored.
	assumed *Record

	mu      sync.Mutex
	conns   map[string]func() (*remote.Conn, error)
	servers map[string]*Server
	// early holds the APIs that were connected to during a host's first look.
	early map[*remote.Conn]earlyAPI
	deep  sync.Map // *remote.Conn to deepLook
}

// NewSession prepares to log in to the profile's hosts.
func NewSession(p profile.Profile, login Login) *Session {
	return &Session{
		login: login, written: p,
		conns: map[string]func() (*remote.Conn, error){}, servers: map[string]*Server{}, early: map[*remote.Conn]earlyAPI{},
	}
}

// Conn returns the connection to a node, logging in the first time.
func (s *Session) Conn(ctx context.Context, n profile.Node) (*remote.Conn, error) {
	ssh := s.written.Login(n)
	key := n.Address + " " + strconv.Itoa(ssh.Port) + " " + ssh.ProxyJump
	s.mu.Lock()
	if s.conns[key] == nil {
		s.conns[key] = sync.OnceValues(func() (*remote.Conn, error) {
			target, err := s.login.Target(s.written, n)
			if err != nil {
				return nil, err
			}
			return s.login.Dialer.Dial(ctx, target)
		})
	}
	dial := s.conns[key]
	s.mu.Unlock()
	return dial()
}

// Hypervisor returns the connection to the Proxmox host of a container.
func (s *Session) Hypervisor(ctx context.Context, n profile.Node) (*remote.Conn, error) {
	login := n.Proxmox.SSH
	login.User, login.Port = cmp.Or(login.User, "root"), cmp.Or(login.Port, 22)
	conn, err := s.Conn(ctx, profile.Node{Address: n.Proxmox.Address, HostKeys: n.Proxmox.HostKeys, SSH: login})
	if err != nil {
		f := finding.From(err)
		f.Message = fmt.Sprintf("its hypervisor %s: %s", n.Proxmox.Address, f.Message)
		return nil, f
	}
	return conn, nil
}

// Close ends every connection.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dial := range s.conns {
		if conn, err := dial(); err == nil {
			conn.Close()
		}
	}
}
