package facts

import (
	"testing"

	"pgregory.net/rapid"
)

func TestAGlimpseIsToldOnceAndAsSoonAsItIsWhole(t *testing.T) {
	const (
		first  = "\nMARK ledger-owner\nhome\nid\n\nMARK kubeconfig\nusers: []\n clock\n\nMARK clock\n"
		output = first + "1\n\nMARK clock\n\nMARK end\n"
	)
	rapid.Check(t, func(t *rapid.T) {
		var told []Glimpse
		g := &glimpser{mark: "MARK", tell: func(seen Glimpse) { told = append(told, seen) }}
		for sent := 0; sent < len(output); {
			next := rapid.IntRange(sent+1, len(output)).Draw(t, "cut")
			_, _ = g.Write([]byte(output[sent:next]))
			if sent = next; sent >= len(first) != (len(told) == 1) {
				t.Fatalf("told %d times after %q", len(told), output[:sent])
			}
		}
		if told[0].Cluster != "home" || string(told[0].Kubeconfig) != "users: []\n clock\n" || string(g.output) != output {
			t.Fatalf("told %q of %q", told, g.output)
		}
	})
}
