//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
)

func TestGrowFromSQLiteAndShrink(t *testing.T) {
	s := startLab(t, 6)
	rest := withVIP(newerK3s)
	blankServer, blankAgent := s.traces(t, 5), s.traces(t, 6)
	s.apply(t, labProfile([]int{3}, nil, rest))
	s.host(t, 3, "test -s /var/lib/rancher/k3s/server/db/state.db")
	witness := s.plantWitness(t)

	s.apply(t, labProfile([]int{3, 4, 5}, []int{6}, rest))
	s.wantReady(t, 3, 4, 5, 6)
	s.wantEtcdMembers(t, 3, 4, 5)
	s.wantWitness(t, witness, 3, 4, 5)
	s.host(t, 3, "! grep cluster-init /etc/rancher/k3s/config.yaml")
	s.wantSettled(t)

	s.write(t, profileFile, labProfile([]int{3, 4, 5}, nil, rest))
	s.headless(t, "apply", "--yes").want(t, 2).finding(t, "prune-needed")
	s.headless(t, "apply", "--yes", "--prune").want(t, 0)
	s.wantReady(t, 3, 4, 5)
	s.wantClean(t, 6, blankAgent)

	s.switchOff(t, 4)
	s.headless(t, "apply", "--yes").want(t, 2).finding(t, "unreachable")
	s.headless(t, "apply", "--yes", "--skip-node", "node-4").want(t, 0)
	s.headless(t, "reset", "--yes", "--node", "node-5", "--skip-node", "node-4").want(t, 2).finding(t, "quorum")
	s.headless(t, "reset", "--yes", "--node", "node-4", "--skip-node", "node-4").want(t, 0)
	s.wantEtcdMembers(t, 3, 5)

	s.write(t, profileFile, labProfile([]int{3, 5}, nil, rest))
	s.headless(t, "reset", "--yes", "--node", "node-5").want(t, 0)
	s.wantEtcdMembers(t, 3)
	s.wantReady(t, 3)
	s.wantClean(t, 5, blankServer)
	s.apply(t, labProfile([]int{3}, nil, rest))
	s.wantWitness(t, witness, 3)
	s.wantSettled(t)
}

func TestReplaceServers(t *testing.T) {
	s := startLab(t, 5)
	profile := labProfile([]int{3, 4, 5}, nil, withVIP(newerK3s))
	s.apply(t, profile)
	witness := s.plantWitness(t)

	t.Run("the first server is reimaged", func(t *testing.T) {
		others := s.instances(t, 4, 5)
		s.control(t, "reimage", "3")
		s.headless(t, "apply", "--yes").want(t, 2).finding(t, "host-key-changed")
		key := strings.Fields(s.host(t, 3, "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"))[1]
		profile = strings.Replace(profile, "node-3,", "node-3, hostKey: ssh-ed25519 "+key+",", 1)
		s.write(t, profileFile, profile)
		planned := s.headless(t, "plan").want(t, 3).result(t).Changes
		if !slices.ContainsFunc(planned, func(c change) bool { return c.Step == "forget" }) {
			t.Errorf("the plan does not show the stale Node going: %v", planned)
		}
		s.apply(t, profile)
		s.wantWitness(t, witness, 3, 4, 5)
		s.wantEtcdMembers(t, 3, 4, 5)
		s.wantReady(t, 3, 4, 5)
		if !slices.Equal(others, s.instances(t, 4, 5)) {
			t.Error("another server was restarted")
		}
		s.wantSettled(t)
	})
	t.Run("a server's address changes", func(t *testing.T) {
		const volume, moved = "/var/lib/rancher/k3s/storage/pvc-1/data", 105
		s.host(t, 5, "mkdir -p $(dirname "+volume+") && echo kept >"+volume)
		s.moveLeader(t, 5, moved, 3, 4)
		s.write(t, profileFile, strings.Replace(profile, address(5), address(moved), 1))
		refusal := s.headless(t, "apply", "--yes").want(t, 2).finding(t, "address-changed")
		if !strings.Contains(refusal.Message, address(5)) || !strings.Contains(refusal.Message, address(moved)) {
			t.Errorf("want both addresses named: %s", refusal.Message)
		}
		s.headless(t, "apply", "--yes", "--prune").want(t, 0)
		s.wantWitness(t, witness, 3, 4, moved)
		s.wantEtcdMembers(t, 3, 4, 5)
		s.wantReady(t, 3, 4, 5)
		s.host(t, 5, "grep kept "+volume)
		s.wantSettled(t)
	})
}
