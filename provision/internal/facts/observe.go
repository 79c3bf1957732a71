package facts

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3s-wizard/k3s-wizard/assets"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
)

// DefaultDataDir is where k3s keeps its data unless told otherwise.
const DefaultDataDir = "/var/lib/rancher/k3s"

// Query says what to look at besides what every look covers.
type Query struct {
	DataDir  string
	Modules  []string
	Packages []string
	Sysctls  []string
	Timezone string
	Ports    []int
	Files    []string // read into Host.Files
	// Probe asks who answers on these addresses, which takes a second.
	Probe []netip.Addr
	// Deep adds the slow checks, for a host that is not yet in the cluster.
	Deep bool
	// DeepIfBlank adds them if the host turns out to have neither a ledger nor k3s.
	DeepIfBlank bool
}

// Observe looks at a host.
func Observe(ctx context.Context, runner remote.Runner, q Query) (*Host, error) {
	return ObserveEagerly(ctx, runner, q, nil)
}

// ObserveEagerly also calls early, which must not block, as soon as the look's first part has come.
func ObserveEagerly(ctx context.Context, runner remote.Runner, q Query, early func(Glimpse)) (*Host, error) {
	vars := map[string]string{
		"data_dir":       cmp.Or(q.DataDir, DefaultDataDir),
		"asked_modules":  joinLines(q.Modules),
		"asked_packages": joinLines(q.Packages),
		"asked_sysctls":  joinLines(sysctlPaths(q.Sysctls)),
		"asked_timezone": q.Timezone,
		"asked_ports":    joinLines(q.Ports),
		"asked_files":    joinLines(q.Files),
		"asked_probe":    joinLines(q.Probe),
		"deep":           "",
	}
	scripts := []string{"observe-host.sh", "observe-network.sh"}
	if q.Deep {
		vars["deep"] = "yes"
		scripts = append(scripts, "observe-deep.sh")
	} else if q.DeepIfBlank {
		scripts = slices.Concat([]string{"observe-blank.sh"}, scripts, []string{"observe-deep.sh"})
	}
	if len(q.Probe) > 0 {
		scripts = append(scripts, "observe-probe.sh")
	}
	began := time.Now()
	s, err := look(ctx, runner, vars, early, append(scripts, "observe-k3s.sh")...)
	if err != nil {
		return nil, err
	}
	host := parseHost(s, q)
	host.Deep = s.has("deep")
	host.ClockOffset = clockOffset(s.text("clock"), began, time.Now())
	return host, nil
}

// Probe asks, from a host, who answers on some addresses.
func Probe(ctx context.Context, runner remote.Runner, addresses []netip.Addr) ([]Neighbour, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	s, err := look(ctx, runner, map[string]string{"asked_probe": joinLines(addresses)}, nil, "observe-probe.sh")
	return parseAnswers(s, addresses), err
}

func look(ctx context.Context, runner remote.Runner, vars map[string]string, early func(Glimpse), scripts ...string) (sections, error) {
	mark := rand.Text()
	vars["mark"] = mark
	script := assets.Node("observe.sh")
	for _, name := range scripts {
		script += assets.Node(name)
	}
	answer := &glimpser{mark: mark, tell: early}
	if _, err := runner.Run(ctx, remote.Command{Script: compact(script) + "\nsection end\n", Vars: vars, Stdout: answer, Tidy: true}); err != nil {
		return nil, fmt.Errorf("looking at the host: %w", err)
	}
	s := splitSections(string(answer.output), mark)
	if !s.has("end") {
		return nil, fmt.Errorf("looking at the host: its answer stopped after %d bytes", len(answer.output))
	}
	return s, nil
}

// compact drops comments and indentation. What is left fits TCP's first window, which saves a round trip.
func compact(script string) string {
	var code strings.Builder
	for line := range strings.Lines(script) {
		if line = strings.TrimLeft(line, "\t"); !strings.HasPrefix(line, "#") {
			code.WriteString(line)
		}
	}
	return code.String()
}

func joinLines[T string | int | netip.Addr](items []T) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintln(&text, item)
	}
	return text.String()
}

// SysctlPath is a key's file. As for sysctl(8), a slash in a dotted key stands for a dot.
func SysctlPath(key string) string {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = swapDotsAndSlashes.Replace(key)
	}
	return "/proc/sys/" + key
}

var swapDotsAndSlashes = strings.NewReplacer(".", "/", "/", ".")

func sysctlPaths(keys []string) []string {
	paths := make([]string, len(keys))
	for i, key := range keys {
		paths[i] = SysctlPath(key)
	}
	return paths
}
