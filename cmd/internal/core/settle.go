package core

import (
	"context"
	"slices"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events/queue"
	"bunraku/projections"
)

const progressInterval = 200 * time.Millisecond

// Progress says how far a pass over the out-of-date nodes has come.
type Progress struct {
	Pass  int `json:"pass"`
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Settle compiles every node that is out of date, and then those that this puts
// out of date, until none is. It returns the state at the end, and the nodes of
// any exports that would never settle.
//
// Nodes whose own inputs changed go first, and their collectors only when all of
// them are done, so N joining nodes cost 2N compiles and not N².
func (s *Service) Settle(ctx context.Context, report func(Progress) error) (_ *projections.State, restless []string, _ error) {
	var began uint64
	for pass := 1; ; pass++ {
		state, err := s.View.Current(ctx)
		if err != nil {
			return nil, nil, err
		}
		if pass == 1 {
			began = state.Sequence
		}
		found, err := s.survey(ctx, state)
		if err != nil {
			return nil, nil, err
		}
		// On a busy site some check-in is always under way. Later ones are not this call's.
		due := slices.DeleteFunc(found.own, func(node *projections.Node) bool { return node.Submission.Stamp.Sequence > began })
		if len(due) == 0 {
			due = found.shared
		}
		if len(due) == 0 {
			return state, found.restless(state), nil
		}
		if err := s.compileAll(ctx, due, Progress{Pass: pass, Total: len(due)}, report); err != nil {
			return nil, nil, err
		}
	}
}

// survey sorts the active nodes that are out of date by why.
type survey struct {
	own, shared, unsettled, needSync []*projections.Node
}

func (s *Service) survey(ctx context.Context, state *projections.State) (found survey, _ error) {
	for _, node := range state.Nodes.All() {
		if !node.Active() {
			continue
		}
		switch verdict, err := s.Engine.Check(ctx, state, node); {
		case err != nil:
			return found, err
		case verdict.NeedsSync:
			found.needSync = append(found.needSync, node)
		case verdict.Unsettled():
			found.unsettled = append(found.unsettled, node)
		case verdict.Reason.Shared():
			found.shared = append(found.shared, node)
		case verdict.Reason != "":
			found.own = append(found.own, node)
		}
	}
	return found, ctx.Err()
}

func (s survey) restless(state *projections.State) []string {
	if len(s.unsettled) == 0 {
		return nil
	}
	names := worker.Restless(state)
	if len(names) == 0 {
		for _, node := range s.unsettled {
			names = append(names, node.Name)
		}
	}
	return names
}

// compileAll queues the nodes, and waits until each has a new result or needs none.
func (s *Service) compileAll(ctx context.Context, pending []*projections.Node, progress Progress, report func(Progress) error) error {
	for _, node := range pending {
		if err := s.enqueue(ctx, node.Name, queue.Background); err != nil {
			return err
		}
	}
	for checked := time.Now(); len(pending) > 0; {
		if err := report(progress); err != nil {
			return err
		}
		state, err := s.awaitResults(ctx, progressInterval, pending...)
		if err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(node *projections.Node) bool { return hasNewResult(state, node) })
		progress.Done = progress.Total - len(pending)
		if time.Since(checked) < recheckInterval {
			continue
		}
		// A worker that finds nothing to compile writes nothing, and the queue can lose requests.
		if depth, err := s.Store.Queue.Depth(ctx); err != nil || depth == 0 {
			return err
		}
		if len(pending) > 0 {
			if verdict, err := s.Engine.Check(ctx, state, state.Nodes.Get(pending[0].Name)); err == nil && !verdict.Due() {
				pending = pending[1:]
			}
		}
		checked = time.Now()
	}
	progress.Done = progress.Total
	return report(progress)
}
