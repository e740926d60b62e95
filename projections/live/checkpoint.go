package live

import (
	"context"
	"fmt"
	"time"

	"bunraku/events"
	"bunraku/events/store"
	"bunraku/projections"
)

// A checkpoint's size grows with the fleet, and so does the gap between two. That
// keeps both the share of the disk that they take and the replay at a start small.
const (
	leastGap   = 5000
	gapPerNode = 3
	// longestGap gives retention, which drops whole segments, a day's precision.
	longestGap = 24 * time.Hour
)

// Restore returns the state that a checkpoint holds. Without one, it is empty.
func Restore(ctx context.Context, from *store.Store, checkpoint *events.Checkpoint) (*projections.State, events.Position, error) {
	state := &projections.State{}
	if checkpoint == nil {
		return state, events.Position{}, nil
	}
	if err := events.CheckVersion(checkpoint.Format); err != nil {
		return nil, checkpoint.At, err
	}
	if err := from.Blobs.GetJSON(ctx, checkpoint.State, state); err != nil {
		return nil, checkpoint.At, fmt.Errorf("loading the checkpoint at event %d: %w", checkpoint.At.Sequence, err)
	}
	return state, checkpoint.At, nil
}

// At returns the state just after an event that the log still holds.
func At(ctx context.Context, from *store.Store, sequence uint64) (*projections.State, error) {
	nearest, err := from.Log.Origin(ctx)
	if err != nil {
		return nil, err
	}
	if nearest != nil && nearest.At.Sequence > sequence {
		return nil, fmt.Errorf("retention has dropped the events up to %d", nearest.At.Sequence)
	}
	segments, err := from.Log.Segments(ctx)
	if err != nil {
		return nil, err
	}
	for _, segment := range segments {
		if segment.At.Sequence <= sequence && (nearest == nil || segment.At.Sequence > nearest.At.Sequence) {
			nearest = &segment.Checkpoint
		}
	}
	state, position, err := Restore(ctx, from, nearest)
	if err != nil || position.Sequence == sequence {
		return state, err
	}
	_, err = from.Log.Replay(ctx, position, sequence, func(event events.Event) error {
		state = state.Apply(event)
		return nil
	})
	return state, err
}

// Checkpoint saves the latest state in the log.
func (v *View) Checkpoint(ctx context.Context) error {
	v.mutex.Lock()
	state, position := v.state, v.position
	v.mutex.Unlock()
	return saveCheckpoint(ctx, v.store, state, position)
}

// CheckpointIfDue saves the state if enough has happened since any member last did.
func (v *View) CheckpointIfDue(ctx context.Context, now time.Time) error {
	state := v.State()
	behind := state.Sequence - state.Segment.Sequence
	if behind >= uint64(max(leastGap, gapPerNode*state.Nodes.Len())) || behind > 0 && now.Sub(state.Segment.Time) >= longestGap {
		return v.Checkpoint(ctx)
	}
	return nil
}
