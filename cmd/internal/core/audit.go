package core

import (
	"context"
	"math/rand/v2"

	"bunraku/events"
	"bunraku/projections"
)

// audit is a reused catalog to check, with the state that it was served from.
type audit struct {
	state    *projections.State
	certname string
}

// offerAudit samples a reuse. One audit runs at a time, and a sample that finds
// another waiting is dropped.
func (s *Service) offerAudit(state *projections.State, certname string) {
	if rand.Float64() < s.config.AuditRate {
		select {
		case s.audits <- audit{state, certname}:
		default:
		}
	}
}

func (s *Service) auditReuse(ctx context.Context) {
	for {
		select {
		case sample := <-s.audits:
			s.report(ctx, "checking a reused catalog", s.audit(ctx, sample))
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) audit(ctx context.Context, sample audit) error {
	defer s.audited.Add(1)
	node := sample.state.Nodes.Get(sample.certname)
	difference, err := s.Engine.Audit(ctx, sample.state, node)
	if err != nil || difference == "" {
		return err
	}
	deployment := sample.state.ReleaseOf(node).Environments.Get(node.Catalog.Basis.Environment)
	s.config.Logger.Error().Str("node", node.Name).Str("environment", deployment.Environment).Str("difference", difference).
		Msg("a reused catalog was wrong, so reuse is off for this code")
	_, _, err = s.View.Append(ctx, events.Draft{
		Node: node.Name, Actor: s.config.Name, Cause: node.Catalog.Stamp.ID,
		Body: &events.ReuseRefuted{Environment: deployment.Environment, Snapshot: deployment.Snapshot.ID, Difference: difference},
	})
	return err
}
