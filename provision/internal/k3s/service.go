package k3s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/k3s-wizard/k3s-wizard/assets"
	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/host"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/release"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

// CodeUpload says that the binary did not reach a node whole.
const CodeUpload finding.Code = "upload-failed"

// Service is k3s on one node.
type Service struct {
	Runner remote.Runner
	Role   profile.Role
	// Name, when set, is another tool's name for the service.
	Name string

	tidy bool
}

// Tidy is the service for scripts that keep the promise of remote.Command.Tidy.
func (s Service) Tidy() Service {
	s.tidy = true
	return s
}

// Script is a sequence of calls to k3s-service.sh, which reaches a node as one command.
// A lost connection therefore never leaves it half sent.
type Script []string

// Call adds one function or program with its arguments.
func (s Script) Call(name string, args ...string) Script {
	for _, arg := range args {
		name += " " + remote.Quote(arg)
	}
	return append(s, name)
}

// Write adds putting files in place, each one whole, or removing those without content.
func (s Script) Write(files ...File) Script {
	for _, f := range files {
		if f.Content == nil {
			s = s.Call("rm", "-f", f.Path)
			continue
		}
		s = s.Call("put_text", f.Path, fmt.Sprintf("%o", f.Mode), string(f.Content))
	}
	return s
}

// Note adds writing one of our own state files.
func (s Script) Note(name string, content []byte) Script {
	return s.Call("k3s_note", name, string(content))
}

func (s Service) command(script Script) remote.Command {
	return remote.Command{
		Script: "set -e\n" + host.Library() + "\n" + assets.Node("k3s-service.sh") + strings.Join(script, "\n") + "\n",
		Vars:   map[string]string{"service": cmp.Or(s.Name, ServiceName(s.Role))},
		Tidy:   s.tidy,
	}
}

// Run runs the script and returns its output. Later runs wait for it to end. They do not wait for
// a transfer, which would last for hours after its sender has vanished, and changes nothing in use.
func (s Service) Run(ctx context.Context, script Script) ([]byte, error) {
	command := s.command(script)
	command.Script = host.AtWork + command.Script
	output, err := s.Runner.Run(ctx, command)
	return output, explainFullDisk(err)
}

func explainFullDisk(err error) error {
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		if f, found, _ := (Log{strings.ToLower(exit.Stderr)}).Diagnose(); found && f.Code == CodeDiskFull {
			return f.WithEvidence(strings.TrimSpace(exit.Stderr))
		}
	}
	return err
}

// Stage uploads a binary beside the one in use.
func (s Service) Stage(ctx context.Context, binary io.Reader, sha256 string) error {
	const wrongDigest = 65
	command := s.Tidy().command(Script{}.Call("k3s_stage", sha256))
	command.Stdin = binary
	_, err := s.Runner.Run(ctx, command)
	err = explainFullDisk(err)
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Status == wrongDigest {
		return finding.Errorf(CodeUpload, "the k3s binary did not arrive whole, and was discarded").
			WithFix("Apply again. If it recurs, check the node's disk and memory.").WithEvidence(strings.TrimSpace(exit.Stderr))
	}
	if err == nil {
		// The upload has used up the root shell. Its successor starts now, and not in the node's turn, when others wait.
		_, _ = s.Runner.Run(ctx, remote.Command{Tidy: true})
	}
	return err
}

// Settle records that k3s is healthy with its new files. The digest is empty when the binary is not new.
func (s Service) Settle(ctx context.Context, version release.Version, sha256 string) error {
	_, err := s.Tidy().Run(ctx, Script{}.Call("k3s_settle", version.String(), sha256))
	return err
}

// Sight is one look at the service.
type Sight struct {
	facts.Service
	Pending *facts.Pending
	Log     Log
}

// Stale reports whether the instance seen is the one from before the files changed.
func (s Sight) Stale() bool { return s.Pending != nil && s.Pending.Instance == s.Instance }

// Look returns the service's state, lingering a moment if it is about to change.
func (s Service) Look(ctx context.Context) (Sight, error) {
	output, err := s.Tidy().Run(ctx, Script{"k3s_look"})
	if err != nil {
		return Sight{}, err
	}
	parts := strings.SplitN(string(output), "\n--\n", 3)
	if len(parts) < 3 {
		return Sight{}, fmt.Errorf("unreadable service state %q", output)
	}
	sight := Sight{Pending: facts.ParsePending(parts[0])}
	if services := facts.ParseServices(parts[1]); len(services) == 1 {
		sight.Service = services[0]
	}
	if !sight.Stale() {
		sight.Log = ReadLog(parts[2])
	}
	return sight, nil
}

// Credentials reads a running server's tokens and admin kubeconfig.
func (s Service) Credentials(ctx context.Context, dataDir string) (Tokens, []byte, error) {
	output, err := s.Runner.Run(ctx, remote.Command{
		Script: `set -e; token=$(cat "$data/server/token"); printf '%s\n' "$token" "$(cat "$data/server/agent-token" 2>/dev/null)"; cat /etc/rancher/k3s/k3s.yaml`,
		Vars:   map[string]string{"data": dataDir},
		Tidy:   true,
	})
	parts := strings.SplitN(string(output), "\n", 3)
	if err != nil || len(parts) < 3 {
		return Tokens{}, nil, fmt.Errorf("k3s has not written its token and kubeconfig yet: %w", err)
	}
	return TokensOf(parts[0], parts[1]), []byte(parts[2]), nil
}
