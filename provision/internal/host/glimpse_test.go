//go:build linux

package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
)

func TestALookBeginsWithTheWayToTheAPI(t *testing.T) {
	const kubeconfig = "users: []\n"
	root := t.TempDir()
	for name, text := range map[string]string{"var/lib/k3s-wizard/cluster": "home\nid\n", "etc/rancher/k3s/k3s.yaml": kubeconfig} {
		must(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	var early facts.Glimpse
	seen, err := facts.ObserveEagerly(t.Context(), newTree(root, localTools(t)), facts.Query{}, func(g facts.Glimpse) { early = g })
	must(t, err)
	if early.Cluster != "home" || string(early.Kubeconfig) != kubeconfig {
		t.Errorf("the glimpse is %q", early)
	}
	if seen.Ledger.ID != "id" || string(seen.K3s.Kubeconfig) != kubeconfig {
		t.Errorf("the whole look has the ID %q and the kubeconfig %q", seen.Ledger.ID, seen.K3s.Kubeconfig)
	}
}
