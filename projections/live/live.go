// Package live keeps the projections up to date with the log, and saves them
// from time to time so that a start need not replay it all.
package live

import (
	"context"
	"sync"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/projections"
)

// View is the state as of the latest event. State changes only by following the
// log, never by a member's own write, so all members hold the same.
type View struct {
	store    *store.Store
	follower *journal.Follower

	mutex    sync.Mutex
	state    *projections.State
	position events.Position
	// changed is closed at the next event. It is nil while nobody waits.
	changed chan struct{}
}

// Open loads the last checkpoint, applies the events after it, and follows the
// log until Close.
func Open(ctx context.Context, from *store.Store) (*View, error) {
	checkpoint, err := from.Log.LastCheckpoint(ctx)
	if err != nil {
		return nil, err
	}
	view := &View{store: from}
	if view.state, view.position, err = Restore(ctx, from, checkpoint); err != nil {
		return nil, err
	}
	view.follower = from.Log.Follow(context.WithoutCancel(ctx), view.position, view.apply)
	if err := view.follower.Barrier(ctx); err != nil {
		view.Close()
		return nil, err
	}
	return view, nil
}

func (v *View) apply(event events.Event) error {
	next := v.State().Apply(event)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.state, v.position = next, event.Position()
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
	return nil
}

// Close stops following the log.
func (v *View) Close() { v.follower.Stop() }

// Done is closed when the view no longer follows the log. Err then says why.
func (v *View) Done() <-chan struct{} { return v.follower.Done() }

// Err returns why the view no longer follows the log, or nil.
func (v *View) Err() error { return v.follower.Err() }

// State returns the latest state that has been folded.
func (v *View) State() *projections.State {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.state
}

// Changed returns the latest state, and a channel that closes when there is a later one.
func (v *View) Changed() (*projections.State, <-chan struct{}) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.state, v.changed
}

// Current returns a state that holds every event acknowledged before the call.
func (v *View) Current(ctx context.Context) (*projections.State, error) {
	err := v.follower.Barrier(ctx)
	return v.State(), err
}

// Await returns the first state that it finds to meet a condition. With an
// error, it returns the last one that it tried.
func (v *View) Await(ctx context.Context, met func(*projections.State) bool) (*projections.State, error) {
	for {
		state, changed := v.Changed()
		if met(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-v.Done():
			return state, v.Err()
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

// Append adds an event, and returns it with a state that holds it.
func (v *View) Append(ctx context.Context, draft events.Draft) (events.Event, *projections.State, error) {
	event, err := v.store.Log.Append(ctx, draft)
	return v.folded(ctx, event, err)
}

// AppendAfter is Append on the condition of journal.Log.AppendAfter.
func (v *View) AppendAfter(ctx context.Context, draft events.Draft, last uint64) (events.Event, *projections.State, error) {
	event, err := v.store.Log.AppendAfter(ctx, draft, last)
	return v.folded(ctx, event, err)
}

func (v *View) folded(ctx context.Context, event events.Event, err error) (events.Event, *projections.State, error) {
	if err == nil {
		err = v.follower.Wait(ctx, event.Sequence)
	}
	return event, v.State(), err
}
