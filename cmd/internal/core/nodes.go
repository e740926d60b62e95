package core

import (
	"context"
	"time"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/queue"
	"bunraku/events/wait"
)

// houseInterval is the longest gap between looks at expiry and checkpoints.
const houseInterval = 5 * time.Second

// Deactivate takes a node out of service and withdraws its exports, until it
// submits facts again.
func (s *Service) Deactivate(ctx context.Context, actor, certname string) error {
	state, err := s.View.Current(ctx)
	if err != nil {
		return err
	}
	switch node := state.Nodes.Get(certname); {
	case node == nil:
		return UnknownNode(certname)
	case !node.Active() && !node.Withdrawal.Expired:
		return nil
	}
	_, _, err = s.View.Append(ctx, events.Draft{Node: certname, Actor: actor, Body: &events.NodeDeactivated{}})
	return err
}

func (s *Service) keepHouse(ctx context.Context) {
	interval := houseInterval
	if s.config.NodeTTL > 0 {
		interval = min(interval, s.config.NodeTTL/4)
	}
	for wait.For(ctx, interval) == nil {
		s.report(ctx, "expiring silent nodes", s.expire(ctx, time.Now()))
		s.report(ctx, "saving a checkpoint", s.View.CheckpointIfDue(ctx, time.Now()))
	}
}

// expire withdraws the nodes that have been silent for too long.
func (s *Service) expire(ctx context.Context, now time.Time) error {
	if s.config.NodeTTL == 0 {
		return nil
	}
	state := s.View.State()
	for name, node := range state.Nodes.All() {
		if !node.Active() || state.Silence(node, now) <= s.config.NodeTTL {
			continue
		}
		// Every member comes to the same conclusion, and the first to say so wins.
		expired := &events.NodeExpired{Submission: node.Submission.Stamp.Sequence}
		draft := events.Draft{Node: name, Actor: s.config.Name, Cause: node.Submission.Stamp.ID, Body: expired}
		_, _, err := s.View.AppendAfter(ctx, draft, node.LastWithdrawal)
		if err != nil && !journal.IsConflict(err) {
			return err
		}
		s.config.Logger.Info().Str("node", name).Msg("a silent node has expired")
	}
	return nil
}

// requeueAfterLosses calls requeue at the start, and whenever another server's requests are lost.
func (s *Service) requeueAfterLosses(ctx context.Context) {
	for {
		s.requeue(ctx)
		select {
		case <-s.Store.Queue.Lost():
		case <-ctx.Done():
			return
		}
	}
}

// requeue asks again for the compiles that submissions had called for, since the queue is in memory.
func (s *Service) requeue(ctx context.Context) {
	state := s.View.State()
	for name, node := range state.Nodes.All() {
		basis := node.Basis()
		if !node.Active() || basis != nil && basis.Position >= node.Submission.Stamp.Sequence {
			continue
		}
		// Facts that an agent brought were answered, or the agent will ask again.
		if basis != nil && !node.Submission.Plugins.IsZero() {
			continue
		}
		verdict, err := s.Engine.Check(ctx, state, node)
		if err == nil && verdict.Reason != "" && !verdict.Reason.Shared() && verdict.Reason != events.CodeChanged {
			err = s.enqueue(ctx, name, queue.Background)
		}
		if err != nil {
			s.report(ctx, "queueing compiles after a restart", err)
			return
		}
	}
}
