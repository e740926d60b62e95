package test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"testing"

	"bunraku/events"
	"bunraku/events/store"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/test/harness"
)

func TestReplayHoldsACheckpointAgainstItsEventsAndNotItsSpelling(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, countingSite(1))
	server.Submit(counted("a.example", 1))
	server.Stop()
	checkpoint := func(alter func(projections.State) projections.State) {
		withStore(t, server, func(stored *store.Store, view *live.View) {
			at, err := stored.Log.Replay(t.Context(), events.Position{}, 0, func(events.Event) error { return nil })
			check(t, err)
			text, err := json.Marshal(new(alter(*view.State())), jsontext.Multiline(true))
			check(t, err)
			state, err := stored.Blobs.Put(t.Context(), text)
			check(t, err)
			_, err = stored.Log.Checkpoint(t.Context(), at, state, stored.Log.ClusterVersion())
			check(t, err)
		})
	}
	checkpoint(func(state projections.State) projections.State { return state })
	harness.Contains(t, server.Run("replay", "--verify"), " 0 differ")

	checkpoint(func(state projections.State) projections.State {
		state.Nodes = state.Nodes.Without("a.example")
		return state
	})
	result := server.Try("replay", "--verify")
	if harness.Contains(t, result.Stdout+result.Stderr, "holds another state"); result.ExitCode == 0 {
		t.Error("a checkpoint that lost a node passed")
	}
}
