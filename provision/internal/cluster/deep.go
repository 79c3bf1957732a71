package cluster

import (
	"context"
	"reflect"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
)

// deepLook is a look at a blank host, which included the slow checks.
type deepLook struct {
	asked facts.Query
	seen  *facts.Host
}

// observe gives a blank host its slow checks within the first look, and spares it them while it stays blank.
func (s *Session) observe(ctx context.Context, conn *remote.Conn, q facts.Query) (*facts.Host, error) {
	stored, _ := s.deep.Load(conn)
	earlier, _ := stored.(deepLook)
	stands := earlier.seen != nil && reflect.DeepEqual(earlier.asked, q)
	asked := q
	q.DeepIfBlank = !stands
	seen, err := facts.ObserveEagerly(ctx, conn, q, func(g facts.Glimpse) { s.connectEarly(ctx, conn, g) })
	switch {
	case err != nil || seen.Ledger.Cluster != "" || seen.K3s.Installed:
	case stands:
		seen.KeepDeep(earlier.seen)
	case seen.Deep:
		s.deep.Store(conn, deepLook{asked, seen})
	}
	return seen, err
}
