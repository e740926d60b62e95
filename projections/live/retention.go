package live

import (
	"context"
	"errors"
	"time"

	"bunraku/events"
	"bunraku/events/store"
	"bunraku/projections"
)

// errCutoffReached ends a replay at the first event that is not before the cutoff.
var errCutoffReached = errors.New("the cutoff is reached")

// CheckpointBefore saves the state as of the last event before cutoff, so that
// retention can drop all up to there. It does nothing if a checkpoint is that recent.
func CheckpointBefore(ctx context.Context, from *store.Store, cutoff time.Time) error {
	checkpoint, err := from.Log.LastCheckpoint(ctx)
	if err != nil {
		return err
	}
	state, position, err := Restore(ctx, from, checkpoint)
	if err != nil {
		return err
	}
	hasHistory := false
	_, err = from.Log.Replay(ctx, position, 0, func(event events.Event) error {
		if !event.Time.Before(cutoff) {
			return errCutoffReached
		}
		switch event.Body.(type) {
		case *events.Checkpoint, *events.Trimmed:
		default:
			hasHistory = true
		}
		state, position = state.Apply(event), event.Position()
		return nil
	})
	if err != nil && !errors.Is(err, errCutoffReached) {
		return err
	}
	if !hasHistory {
		return nil
	}
	return saveCheckpoint(ctx, from, state, position)
}

func saveCheckpoint(ctx context.Context, to *store.Store, state *projections.State, position events.Position) error {
	saved, err := to.Blobs.PutJSON(ctx, state)
	if err == nil {
		_, err = to.Log.Checkpoint(ctx, position, saved, to.Log.ClusterVersion())
	}
	return err
}
