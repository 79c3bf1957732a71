//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const k3sData = "/var/lib/rancher/k3s"

func (s *site) tokenOn(t *testing.T, i int) string {
	t.Helper()
	token := s.host(t, i, "cat /etc/rancher/k3s/cluster-token")
	return token[strings.LastIndex(token, ":")+1:]
}

// admits reports whether server i lets a node in with that password.
func (s *site) admits(t *testing.T, i int, password string) bool {
	t.Helper()
	return s.run(t, "curl", "-fsk", "--noproxy", "*", "-u", "node:"+password, "https://"+address(i)+":6443/v1-k3s/readyz").code == 0
}

func certificateFor(t *testing.T, life time.Duration) []byte {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(life)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func TestRotationAndRecovery(t *testing.T) {
	s := startLab(t, 6)
	servers, hosts := []int{3, 4, 5}, []int{3, 4, 5, 6}
	s.apply(t, labProfile(servers, []int{6}, withVIP(newerK3s)))
	witness := s.plantWitness(t)

	t.Run("the token, after a killed try", func(t *testing.T) {
		old := s.tokenOn(t, 3)
		run := s.begin(t, "rotate-token")
		run.until(t, "turn")
		must(t, run.cmd.Process.Kill())
		output := run.end().String()
		s.headless(t, "apply", "--yes").want(t, 2).finding(t, "unfinished-operation")
		fresh := s.tokenOn(t, 3)
		output += s.headless(t, "rotate-token", "--yes").want(t, 0).String()
		for _, i := range hosts {
			if s.tokenOn(t, i) != fresh {
				t.Errorf("host %d has another token", i)
			}
		}
		for _, i := range servers {
			if s.admits(t, i, old) || !s.admits(t, i, fresh) {
				t.Errorf("host %d does not admit the new token alone", i)
			}
		}
		if strings.Contains(output, old) || strings.Contains(output, fresh) {
			t.Error("a token was shown")
		}
		s.wantSettled(t)
	})
	t.Run("certificates", func(t *testing.T) {
		s.host(t, 4, fmt.Sprintf("echo '%s' >%s/server/tls/client-auth-proxy.crt", certificateFor(t, 10*24*time.Hour), k3sData))
		if warning := s.headless(t, "status").finding(t, "certificate-expiry"); warning.Node != "node-4" {
			t.Errorf("the warning is about %s", warning.Node)
		}
		held := func() []string {
			const serving = "cksum <" + k3sData + "/server/tls/serving-kube-apiserver.crt"
			return []string{s.host(t, 3, serving), s.host(t, 4, serving), s.host(t, 5, serving), s.host(t, 6, "cksum <"+k3sData+"/agent/client-kubelet.crt"), s.read(t, kubeconfigFile)}
		}
		before, longestGap := held(), s.pollAPI(t)
		s.headless(t, "rotate-certificates", "--yes").want(t, 0)
		t.Logf("the API's longest gap was %s", longestGap())
		for i, now := range held() {
			if now == before[i] {
				t.Errorf("certificate %d of %d is the old one", i+1, len(before))
			}
		}
		// kube-vip may restart with its server, and take a moment to be ready again.
		var status outcome
		eventually(t, "the cluster to be healthy", func() error { status = s.headless(t, "status"); return status.err() })
		if strings.Contains(status.stdout, "certificate-expiry") {
			t.Errorf("still a warning: %s", status)
		}
		s.wantReady(t, hosts...)
	})
	t.Run("recovery from one server, past a stale learner", func(t *testing.T) {
		s.headless(t, "recover", "--yes", "--node", "node-4").want(t, 2).finding(t, "no-recovery")
		agent := s.instance(t, 6)
		s.switchOff(t, 3)
		s.reimageAll(t, 5)
		if offer := s.headless(t, "status").want(t, 1).finding(t, "quorum-lost"); offer.Node != "node-4" {
			t.Errorf("recovery is offered from %s", offer.Node)
		}
		s.headless(t, "apply", "--yes", "--skip-node", "node-3").want(t, 2).finding(t, "quorum-lost")
		s.headless(t, "recover", "--yes").want(t, 0).finding(t, "server-may-come-back")
		s.wantWitness(t, witness, 4)
		s.wantEtcdMembers(t, 4)

		s.host(t, 4, etcdctl+"--endpoints https://127.0.0.1:2379 member add ghost --learner --peer-urls https://"+address(1)+":2380")
		s.reimageAll(t, 3)
		planned := s.headless(t, "plan").want(t, 3).result(t).Changes
		if !slices.ContainsFunc(planned, func(c change) bool { return c.Step == "evict" && strings.Contains(c.Summary, address(1)) }) {
			t.Errorf("the plan does not name the learner: %v", planned)
		}
		s.headless(t, "apply", "--yes").want(t, 0)
		s.wantWitness(t, witness, servers...)
		s.wantEtcdMembers(t, servers...)
		s.wantReady(t, hosts...)
		if s.instance(t, 6) != agent {
			t.Error("the agent was restarted")
		}
		s.wantSettled(t)
	})
}
