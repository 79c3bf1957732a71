package facts

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/release"
)

// Datastore is where a server keeps the cluster's data.
type Datastore string

// The datastores that a disk can show.
const (
	NoDatastore Datastore = ""
	SQLite      Datastore = "sqlite"
	Etcd        Datastore = "etcd"
)

// K3s is what a host holds of k3s.
type K3s struct {
	// Installed is set when a k3s service or its data is there. A binary alone does not count.
	Installed bool
	// Running is set when a k3s service is up or starting, so that its ports are its own.
	Running bool

	Services []Service
	Binary   Binary
	// Staged is the digest of a binary that was uploaded but is not yet in place.
	Staged string
	// Images holds the sizes of the image archives that we have sent, by name.
	Images map[string]int64
	// Files holds config.yaml, the unit and their like, by path.
	Files   map[string]File
	DropIns []string

	Datastore Datastore
	// Joined is set once a server has given this node its certificates.
	Joined       bool
	NodePassword bool
	Token        string
	AgentToken   string
	Kubeconfig   []byte

	// Record is the cluster's description as last applied. Servers hold it.
	Record []byte
	// Settled is the version that last came up healthy here under our care.
	Settled release.Version
	// Pending is set from the moment k3s's files change until it is healthy with them.
	Pending *Pending
	// Unfinished is zero unless a restore or its like has begun here.
	Unfinished Unfinished
	// Lock is set while a run holds this host.
	Lock *Lock
}

// Service is one of the init system's k3s services.
type Service struct {
	Name string
	// Active is set once k3s has said that it is ready; Starting, until then.
	Active, Starting bool
	Enabled          bool
	// Instance changes with every start.
	Instance string
}

// Binary is /usr/local/bin/k3s. Its digest is empty when there is none.
type Binary struct {
	SHA256  string
	Version release.Version
	// Verified is set when it is untouched since we checked it against its release.
	Verified bool
}

// Pending describes the service as it was just before its files changed.
type Pending struct {
	Since    time.Time // by the node's clock
	Instance string
}

// Lock is another run's hold on a host.
type Lock struct {
	Owner   string
	Silence time.Duration // since its last heartbeat
}

// Service returns the named service, or a stopped and disabled one.
func (k K3s) Service(name string) Service {
	if i := slices.IndexFunc(k.Services, func(s Service) bool { return s.Name == name }); i >= 0 {
		return k.Services[i]
	}
	return Service{}
}

func parseK3s(s sections) K3s {
	k := K3s{
		Services:     ParseServices(s["k3s-services"]),
		Binary:       parseBinary(s.text("k3s-binary")),
		Staged:       word(s.text("k3s-staged"), 0),
		Files:        parseK3sFiles(s),
		DropIns:      s.lines("k3s-drop-ins"),
		Joined:       s.has("k3s-joined"),
		NodePassword: s.has("k3s-node-password"),
		Token:        s.text("k3s-token"),
		AgentToken:   s.text("k3s-agent-token"),
		Kubeconfig:   []byte(s["kubeconfig"]),
		Record:       []byte(s["k3s-record"]),
		Pending:      ParsePending(s.text("k3s-pending")),
		Unfinished:   parseUnfinished(s.text("k3s-unfinished")),
		Lock:         parseLock(s.lines("k3s-lock")),
	}
	k.Images = map[string]int64{}
	for _, line := range s.lines("k3s-images") {
		size, name, _ := strings.Cut(line, " ")
		k.Images[name], _ = strconv.ParseInt(size, 10, 64)
	}
	k.Settled, _ = release.Parse(s.text("k3s-settled"))
	switch {
	case s.has("k3s-etcd"):
		k.Datastore = Etcd
	case s.has("k3s-sqlite"):
		k.Datastore = SQLite
	}
	k.Running = slices.ContainsFunc(k.Services, func(s Service) bool { return s.Active || s.Starting })
	k.Installed = len(k.Services) > 0 || k.Datastore != NoDatastore || k.Joined
	return k
}

// word returns the i-th word of text, or nothing.
func word(text string, i int) string {
	if words := strings.Fields(text); i < len(words) {
		return words[i]
	}
	return ""
}

func parseBinary(text string) Binary {
	version, _ := release.Parse(word(text, 1))
	return Binary{SHA256: word(text, 0), Version: version, Verified: word(text, 2) == "verified"}
}

func parseK3sFiles(s sections) map[string]File {
	files := map[string]File{}
	for _, line := range s.lines("k3s-modes") {
		mode, _ := strconv.ParseUint(word(line, 0), 8, 32)
		path := word(line, 1)
		files[path] = File{Content: []byte(s["k3s-file "+path]), Mode: fs.FileMode(mode)}
	}
	return files
}

// ParseServices reads the output of `systemctl show`, leaving out units that do not exist.
func ParseServices(text string) []Service {
	var services []Service
	for block := range strings.SplitSeq(text, "\n\n") {
		values := map[string]string{}
		for line := range strings.Lines(block) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values[key] = value
		}
		state := values["ActiveState"]
		service := Service{
			Name:     strings.TrimSuffix(values["Id"], ".service"),
			Active:   state == "active",
			Starting: state == "activating",
			Enabled:  values["UnitFileState"] == "enabled",
			Instance: values["InvocationID"],
		}
		if service.Name != "" && (values["LoadState"] != "not-found" || service.Active || service.Starting) {
			services = append(services, service)
		}
	}
	return services
}

// ParsePending reads the marker that is written before k3s's files change. It returns nil for none.
func ParsePending(text string) *Pending {
	since, err := strconv.ParseInt(word(text, 0), 10, 64)
	if err != nil {
		return nil
	}
	return &Pending{Since: time.Unix(since, 0), Instance: word(text, 1)}
}

func parseLock(lines []string) *Lock {
	if len(lines) < 3 {
		return nil
	}
	silence, _ := strconv.Atoi(lines[0])
	return &Lock{Owner: lines[2], Silence: time.Duration(silence) * time.Second}
}
