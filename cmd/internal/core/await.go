package core

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/queue"
	"bunraku/projections"
)

const (
	// longestWait is how long a request waits for a worker.
	longestWait = 15 * time.Minute
	// recheckInterval bounds the wait for a worker that found nothing to compile.
	recheckInterval = 500 * time.Millisecond
	// requeueInterval bounds the wait for a request that the queue has lost.
	requeueInterval = 30 * time.Second
)

// serve waits until a node's result holds, or has seen the event asked.
func (s *Service) serve(ctx context.Context, state *projections.State, certname string, asked uint64, checkIn bool) (*Served, error) {
	var queued time.Time
	for started := time.Now(); time.Since(started) < longestWait; {
		node, err := activeNode(state, certname)
		if err != nil {
			return nil, err
		}
		if basis := node.Basis(); basis != nil && basis.Position >= asked {
			return s.served(state, node, false)
		}
		verdict, refusal, err := s.vet(ctx, state, node, checkIn)
		switch {
		case err != nil:
			return nil, err
		case verdict.NeedsSync:
			return s.servedOutOfSync(ctx, state, node)
		case verdict.Reason == "":
			return s.served(state, node, true)
		case refusal != 0:
			asked, queued = refusal, time.Time{}
		}
		if time.Since(queued) > requeueInterval {
			if err := s.enqueue(ctx, certname, queue.Urgent); err != nil {
				return nil, err
			}
			queued = time.Now()
		}
		if state, err = s.awaitResults(ctx, recheckInterval, node); err != nil {
			return nil, err
		}
		if hasNewResult(state, node) {
			queued = time.Time{}
		}
	}
	return nil, ErrBusy
}

// awaitResults returns when each node has a new result, or sooner if that takes too long.
func (s *Service) awaitResults(ctx context.Context, longest time.Duration, nodes ...*projections.Node) (*projections.State, error) {
	brief, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	state, err := s.View.Await(brief, func(state *projections.State) bool {
		return !slices.ContainsFunc(nodes, func(node *projections.Node) bool { return !hasNewResult(state, node) })
	})
	if brief.Err() != nil {
		err = ctx.Err()
	}
	return state, err
}

func hasNewResult(state *projections.State, node *projections.Node) bool {
	return state.Nodes.Get(node.Name).LastResult != node.LastResult
}

func activeNode(state *projections.State, certname string) (*projections.Node, error) {
	switch node := state.Nodes.Get(certname); {
	case node == nil:
		return nil, UnknownNode(certname)
	case !node.Active():
		return nil, fmt.Errorf("%s: %w until it submits facts again", certname, ErrDeactivated)
	default:
		return node, nil
	}
}

// vet is Engine.Check with what the log cannot show: a new compiler or Ruby library, a failure
// that may pass and, at a check-in, volatile calls. It logs such a reason, so that any worker sees it,
// and then returns that event's sequence.
func (s *Service) vet(ctx context.Context, state *projections.State, node *projections.Node, checkIn bool) (worker.Verdict, uint64, error) {
	verdict, err := s.Engine.Check(ctx, state, node)
	if err != nil || verdict != (worker.Verdict{}) {
		return verdict, 0, err
	}
	refusal, err := s.refuse(ctx, state, node, checkIn)
	if err != nil || refusal == nil {
		return verdict, 0, err
	}
	event, _, err := s.View.Append(ctx, events.Draft{Node: node.Name, Actor: s.config.Name, Cause: node.Submission.Stamp.ID, Body: refusal})
	return worker.Verdict{Reason: refusal.Reason}, event.Sequence, err
}

// refuse returns nil if a result that the log shows to be current may be served.
func (s *Service) refuse(ctx context.Context, state *projections.State, node *projections.Node, checkIn bool) (*events.ReuseRefused, error) {
	switch basis := node.Basis(); {
	case checkIn && basis.Position >= node.Submission.Stamp.Sequence:
		return nil, nil // A worker has been quick.
	case basis.Compiler != worker.Version():
		return &events.ReuseRefused{Reason: events.NewCompiler}, nil
	case node.Failure != nil:
		// Its cause may have lain outside the log, as a missing Ruby does.
		return &events.ReuseRefused{Reason: events.Retried}, nil
	}
	switch changed, err := s.Engine.LibrariesChanged(ctx, node.Basis()); {
	case changed:
		return &events.ReuseRefused{Reason: events.NewCompiler}, nil
	case err != nil || !checkIn:
		return nil, err
	}
	made, changed, err := s.Engine.Repeat(ctx, state, node)
	if err != nil || changed == "" {
		return nil, err
	}
	calls, err := s.Store.Blobs.PutJSON(ctx, made)
	return &events.ReuseRefused{Reason: events.CallChanged, Place: changed, Calls: calls}, err
}

func (s *Service) enqueue(ctx context.Context, certname string, priority queue.Priority) error {
	return s.Store.Queue.Push(ctx, queue.Request{Node: certname, Priority: priority})
}
