package core

import (
	"context"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/queue"
	"bunraku/events/wait"
	"bunraku/projections"
)

const (
	// restPerCollector paces the compiles that other nodes cause. After one, a node
	// rests this long for each subscriber that was out of date with it. A lone
	// change goes out at once, and a burst costs compiles in proportion to its length.
	restPerCollector = 20 * time.Millisecond
	longestRest      = time.Minute
	// idleSweep is the gap between sweeps while only facts and results change.
	idleSweep = time.Second
	// busySweep is the gap while a subscriber's compile is under way.
	busySweep = 50 * time.Millisecond
	// Between sweeps there is a pause, in multiples of the time that it took to
	// find the subscribers, of which there may be none, and to check them.
	pausePerSearch = 30
	pausePerCheck  = 3
)

// subscriber is what this member has last done for a node that has one.
type subscriber struct {
	// queued is the node as it was when its compile was asked for.
	queued    *projections.Node
	restUntil time.Time
	// told is the submission and release for which it was told to sync.
	told     [2]uint64
	snapshot events.SnapshotRef
}

// sweeper recompiles subscribers as soon as they are out of date. It holds
// nothing that matters if it is lost, and every member runs one.
type sweeper struct {
	*Service
	known    map[string]*subscriber
	restless bool
}

func (s *Service) keepSubscribersCurrent(ctx context.Context) {
	sweeps := &sweeper{Service: s}
	for {
		state, started := s.View.State(), time.Now()
		subscribed := s.subscribed(state)
		search := time.Since(started)
		next, err := sweeps.sweep(ctx, state, subscribed, started)
		s.report(ctx, "checking subscribers", err)
		if wait.For(ctx, pausePerSearch*search+pausePerCheck*(time.Since(started)-search)) != nil {
			return
		}
		brief, cancel := context.WithDeadline(ctx, next)
		_, err = s.View.Await(brief, func(now *projections.State) bool {
			return !now.Exports.Same(state.Exports) || now.Code.Current.Stamp != state.Code.Current.Stamp || !now.Code.Held.Same(state.Code.Held)
		})
		stopped := err != nil && brief.Err() == nil
		cancel()
		if stopped {
			return
		}
	}
}

func (s *Service) subscribed(state *projections.State) (nodes []*projections.Node) {
	for name, node := range state.Nodes.All() {
		if node.Active() && s.Store.Bus.HasSubscriber(name) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// sweep returns when the next one is due, if nothing happens before.
func (s *sweeper) sweep(ctx context.Context, state *projections.State, subscribed []*projections.Node, now time.Time) (next time.Time, _ error) {
	next = now.Add(idleSweep)
	own, shared, err := s.findDue(ctx, state, subscribed)
	if err != nil || len(own)+len(shared) == 0 {
		return next, err
	}
	depth, err := s.Store.Queue.Depth(ctx)
	if err != nil {
		return next, err
	}
	rest := min(time.Duration(len(shared))*restPerCollector, longestRest)
	for i, node := range append(own, shared...) {
		known, paced := s.known[node.Name], i >= len(own)
		// Asking again would send the request to the back of the queue.
		waiting := depth > 0 && known.queued != nil && known.queued.LastResult == node.LastResult
		if paced && now.Before(known.restUntil) {
			next = earlier(next, known.restUntil)
			continue
		}
		if waiting {
			// The compile under way may have begun before the change.
			next = earlier(next, now.Add(busySweep))
			continue
		}
		if err := s.enqueue(ctx, node.Name, queue.Background); err != nil {
			return next, err
		}
		if known.queued = node; paced {
			known.restUntil = now.Add(rest)
		}
	}
	return next, nil
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// findDue lists the subscribers to compile, and tells the others what they must know.
func (s *sweeper) findDue(ctx context.Context, state *projections.State, subscribed []*projections.Node) (own, shared []*projections.Node, _ error) {
	known, restless := make(map[string]*subscriber, len(s.known)), false
	for _, node := range subscribed {
		name := node.Name
		if known[name] = s.known[name]; known[name] == nil {
			known[name] = &subscriber{}
		}
		verdict, err := s.Engine.Check(ctx, state, node)
		switch {
		case err != nil:
		case verdict.NeedsSync:
			err = s.askToSync(state, node, known[name])
		case verdict.Unsettled():
			restless = true
		case verdict.Reason.Shared():
			shared = append(shared, node)
		case verdict.Reason != "":
			own = append(own, node)
		default:
			known[name].queued = nil
			err = s.announceFiles(ctx, state, node, known[name])
		}
		// One node's trouble must not hold up the rest.
		s.report(ctx, "checking "+name, err)
	}
	if restless && !s.restless {
		s.config.Logger.Error().Strs("nodes", worker.Restless(state)).Msg("exports do not settle, and are no longer pushed")
	}
	s.known, s.restless = known, restless
	return own, shared, ctx.Err()
}

func (s *sweeper) askToSync(state *projections.State, node *projections.Node, known *subscriber) error {
	occasion := [2]uint64{node.Submission.Stamp.Sequence, state.ReleaseOf(node).Stamp.Sequence}
	if known.told == occasion {
		return nil
	}
	known.told = occasion
	return s.Store.Bus.Announce(node.Name, events.Notice{Sequence: state.Sequence, Resync: true})
}

// announceFiles starts a run when a deploy leaves a catalog as it was, but
// changes the files of a module that it takes files from.
func (s *sweeper) announceFiles(ctx context.Context, state *projections.State, node *projections.Node, known *subscriber) error {
	if node.Failure != nil {
		return nil
	}
	release, published := state.ReleaseOf(node), node.Catalog
	before, now := known.snapshot, release.Environments.Get(published.Basis.Environment).Snapshot
	if known.snapshot = now; before.IsZero() && node.Submission.Stamp.Sequence < release.Stamp.Sequence {
		before = published.Basis.Snapshot
	}
	announced := published.Basis.Snapshot.ID == now.ID && published.Changed == published.Stamp.Sequence
	if before.IsZero() || before.ID == now.ID || announced {
		return nil
	}
	if changed, err := s.pointsAtChange(ctx, node, before, now); err != nil || !changed {
		return err
	}
	return s.Store.Bus.Announce(node.Name, events.Notice{Sequence: state.Sequence, Hash: node.Catalog.Ref.Hash, Resync: true})
}
