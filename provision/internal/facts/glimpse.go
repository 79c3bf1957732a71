package facts

import "bytes"

// Glimpse is the first part of a look, which is enough to start connecting to a server's API.
type Glimpse struct {
	// Cluster is the name in the host's ledger.
	Cluster    string
	Kubeconfig []byte
}

// glimpser collects a look's output, and tells once of what precedes the clock.
type glimpser struct {
	mark   string
	tell   func(Glimpse)
	output []byte
}

func (g *glimpser) Write(p []byte) (int, error) {
	end := []byte("\n" + g.mark + " clock\n")
	searched := max(len(g.output)-len(end), 0)
	g.output = append(g.output, p...)
	if g.tell != nil && bytes.Contains(g.output[searched:], end) {
		s := splitSections(string(g.output), g.mark)
		g.tell(Glimpse{Cluster: ParseLedger(s["ledger-owner"], "").Cluster, Kubeconfig: []byte(s["kubeconfig"])})
		g.tell = nil
	}
	return len(p), nil
}
