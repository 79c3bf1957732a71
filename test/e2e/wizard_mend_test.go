//go:build e2e

package e2e

import (
	"errors"
	"regexp"
	"strings"
	"testing"
)

// asked waits for a numbered question that holds the text, and returns it without those before.
func (w *terminal) asked(text string) (question string) {
	w.t.Helper()
	w.await("a question with "+text, func(screen string) bool {
		questions := strings.Split(screen, "\n>")
		question = questions[max(len(questions)-2, 0)]
		return strings.HasSuffix(screen, "\n>") && strings.Contains(question, text)
	})
	return question
}

func (w *terminal) answer(question, text string) {
	w.t.Helper()
	w.asked(question)
	w.typeText(text + string(keyEnter))
}

// pick answers with the numbers of the rows that hold the labels.
func (w *terminal) pick(question string, labels ...string) {
	w.t.Helper()
	var numbers []string
	for _, label := range labels {
		row := regexp.MustCompile(`(?m)^ *(\d+)\. (?:\[.\], address )?` + regexp.QuoteMeta(label) + `\b`).FindStringSubmatch(w.asked(question))
		if row == nil {
			w.t.Fatalf("no row has %s:\n%s", label, w.screen())
		}
		numbers = append(numbers, row[1])
	}
	w.answer(question, strings.Join(numbers, " "))
}

// buildWithPrompts makes hosts 3 to 5 the servers of lab.yaml, in the accessible mode.
func (s *site) buildWithPrompts(t *testing.T) {
	w := s.terminal(t, "--accessible")
	w.pick("What would you like", "Create a cluster")
	w.pick("Which network", "192.168.77.0/24")
	w.pick("2 chosen", address(1), address(2), address(3), address(4), address(5))
	w.answer("3 chosen", "")
	w.answer("trust and pin", "")
	w.see("User (as ssh would choose):")
	w.typeText("lab" + string(keyEnter))
	w.answer("3 of 3 ready", "")
	w.answer("3 servers", "")
	w.pick(choicesTitle, "Name")
	w.see("Name [" + proposedName + "]:")
	w.typeText("lab" + string(keyEnter))
	w.pick("Name, lab", "Load balancer")
	w.pick("bring your own", "None")
	w.pick("Load balancer, None", "Continue")
	w.answer("API VIP", "")
	w.pick("Save and leave", "Save and apply")
	w.see("node-3: running")
	w.press(keyCtrlC)
	w.pick("Stop now?", "Keep going")
	w.seeUnless("lab is ready", "r: retry")
	w.pick("lab is ready", "Quit")
	w.exit().want(t, 0)

	w = s.terminal(t, "--accessible")
	w.answer("lab, ✓ healthy", "q")
	w.exit().want(t, 0)
}

func TestMenuMendsACluster(t *testing.T) {
	const moved = 105
	s := startLab(t, 5)
	var witness string
	inTurn(t,
		stage{"create with plain prompts", func(t *testing.T) {
			s.buildWithPrompts(t)
			s.wantReady(t, 3, 4, 5)
			s.wantSettled(t)
			witness = s.plantWitness(t)
		}},
		stage{"a server moves", func(t *testing.T) {
			s.moveLeader(t, 5, moved, 3, 4)
			w := s.fromMenu(t, "Replace a node", "node-5")
			w.typeText(string(keyClear) + address(moved) + string(keyEnter))
			w.seeUnless("enter trust", "enter try again")
			w.press(keyEnter)
			w.choose("Let it rejoin")
			w.see("make these changes now")
			w.carryOut("lab", "lab is ready")
			s.wantWitness(t, witness, 3, 4, moved)
			s.wantEtcdMembers(t, 3, 4, 5)
		}},
		stage{"go on without a dead server", func(t *testing.T) {
			s.switchOff(t, 5)
			w := s.fromMenu(t, "Apply", "Go on without", "Apply")
			w.seeUnless("✓ lab is ready", "r retry")
			w.quit()
		}},
		stage{"recover", func(t *testing.T) {
			s.switchOff(t, 3)
			eventually(t, "the quorum to be lost", func() error {
				if o := s.headless(t, "status"); !strings.Contains(o.stdout, "quorum-lost") {
					return errors.New(o.String())
				}
				return nil
			})
			w := s.fromMenu(t, "Recover")
			w.see(cursorMark + "node-4")
			w.press(keyEnter)
			w.carryOut("lab", "The cluster runs again on node-4")
			s.wantWitness(t, witness, 4)
			s.wantEtcdMembers(t, 4)
		}},
		stage{"remove the lost servers", func(t *testing.T) {
			for _, node := range []string{"node-3", "node-5"} {
				s.fromMenu(t, "Remove a node", node, "Go on without").carryOut("lab", node+" has left")
			}
			s.wantReady(t, 4)
			if nodes := s.profile(t).Nodes; len(nodes) != 1 {
				t.Errorf("the profile has %v", nodes)
			}
		}},
	)
}
