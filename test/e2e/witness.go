//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The releases between which scenarios upgrade.
const (
	previousMinorK3s = "v1.33.4+k3s1"
	olderK3s         = "v1.34.0+k3s1"
	newerK3s         = "v1.34.3+k3s1"
)

// withVIP is the rest of a profile that has a VIP and as little else as it can.
func withVIP(version string) string {
	return fmt.Sprintf("k3s:\n  version: %s\n  disable: [traefik]\napi: {address: %s}\nloadBalancer: {provider: none}\n", version, labVIP)
}

// plantWitness writes an object that only this cluster's data holds, and returns its UID.
func (s *site) plantWitness(t *testing.T) string {
	t.Helper()
	s.write(t, "witness.json", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "witness"}}`)
	return s.kubectl(t, "apply", "-f", "witness.json", "-o", "jsonpath={.metadata.uid}")
}

// wantWitness checks that each of the servers, asked on its own address, has the object.
func (s *site) wantWitness(t *testing.T, uid string, servers ...int) {
	t.Helper()
	for _, i := range servers {
		if got := s.kubectl(t, "--server", "https://"+address(i)+":6443", "get", "configmap", "witness", "--ignore-not-found", "-o", "jsonpath={.metadata.uid}"); got != uid {
			t.Fatalf("host %d has the witness %q, want %q", i, got, uid)
		}
	}
}

const etcdctl = "cd " + k3sData + "/server/tls/etcd && /opt/lab/bin/etcdctl --cacert server-ca.crt --cert client.crt --key client.key "

// wantEtcdMembers asks etcd itself, through the first of the hosts, whether exactly those are its voters.
func (s *site) wantEtcdMembers(t *testing.T, hosts ...int) {
	t.Helper()
	var got, want []string
	for line := range strings.Lines(s.host(t, hosts[0], etcdctl+"--endpoints https://127.0.0.1:2379 member list")) {
		fields := strings.Split(strings.TrimSpace(line), ", ")
		got = append(got, fields[2][:max(0, strings.LastIndex(fields[2], "-"))]+" learner="+fields[len(fields)-1])
	}
	for _, i := range hosts {
		want = append(want, fmt.Sprintf("node-%d learner=false", i))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("etcd's members are %v, want %v", got, want)
	}
}

// wantVersion checks that every kubelet reports that release.
func (s *site) wantVersion(t *testing.T, version string) {
	t.Helper()
	running := strings.Fields(s.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"))
	if !slices.Equal(slices.Compact(running), []string{version}) {
		t.Fatalf("the kubelets run %v, want %s", running, version)
	}
}

// instances is instance for several hosts.
func (s *site) instances(t *testing.T, hosts ...int) (all []string) {
	t.Helper()
	for _, i := range hosts {
		all = append(all, s.instance(t, i))
	}
	return all
}

// moveLeader makes host i etcd's leader, which is the hardest case, and gives it the address of host to.
// It returns once its peers have elected another.
func (s *site) moveLeader(t *testing.T, i, to int, peers ...int) {
	t.Helper()
	id := strings.Split(s.host(t, i, etcdctl+"--endpoints https://127.0.0.1:2379 endpoint status"), ", ")[1]
	var endpoints []string
	for _, server := range append([]int{i}, peers...) {
		endpoints = append(endpoints, "https://"+address(server)+":2379")
	}
	s.host(t, i, etcdctl+"--endpoints "+strings.Join(endpoints, ",")+" move-leader "+id)
	s.host(t, i, "ip address del "+address(i)+"/24 dev eth0 && ip address add "+address(to)+"/24 dev eth0 && ip route replace default via 192.168.77.1")
	for _, peer := range peers {
		server := "--server=https://" + address(peer) + ":6443"
		// A write needs a leader, while /readyz may still give its earlier answer.
		s.kubectl(t, server, "annotate", "--overwrite", "configmap", "witness", "through="+address(peer))
		s.kubectl(t, server, "get", "--raw", "/readyz")
	}
}
