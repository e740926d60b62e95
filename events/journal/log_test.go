package journal_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/storetest"
)

// note is a draft about a node, told from others by a number.
func note(node string, number int) events.Draft {
	return events.Draft{Node: node, Actor: "test", Body: &events.Checkpoint{Segment: number}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sequences(t *testing.T, log *journal.Log, filter journal.Filter) (found []uint64) {
	t.Helper()
	for event, err := range log.Read(t.Context(), filter) {
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, event.Sequence)
	}
	return found
}

func TestReadsBySequenceAndNode(t *testing.T) {
	log := storetest.New(t).Log
	var appended []events.Event
	for i, node := range []string{"a.example", "*", "a.example", "a~example", ">"} {
		appended = append(appended, must(log.Append(t.Context(), note(node, i))))
	}
	if got := must(log.Get(t.Context(), 3)); got.ID != appended[2].ID || got.Body.(*events.Checkpoint).Segment != 2 {
		t.Errorf("event 3 is %+v", got)
	}
	if _, err := log.Get(t.Context(), 6); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("an event past the end gave %v", err)
	}
	for filter, want := range map[journal.Filter][]uint64{
		{}:                              {1, 2, 3, 4, 5},
		{After: 1, Until: 3}:            {2, 3},
		{Node: "a.example"}:             {1, 3},
		{Node: "a.example", Until: 2}:   {1},
		{Node: "*"}:                     {2},
		{Topic: "checkpoint", After: 3}: {4, 5},
		{Topic: "*"}:                    nil,
	} {
		if got := sequences(t, log, filter); !slices.Equal(got, want) {
			t.Errorf("%+v gave %v, want %v", filter, got, want)
		}
	}
}

func TestRaceOneConditionalAppendWins(t *testing.T) {
	log := storetest.New(t).Log
	first := must(log.AppendAfter(t.Context(), note("a", 0), 0))
	must(log.Append(t.Context(), note("b", 0)))
	var winners atomic.Int32
	var racers sync.WaitGroup
	for i := range 16 {
		racers.Go(func() {
			_, err := log.AppendAfter(t.Context(), note("a", i), first.Sequence)
			if err == nil {
				winners.Add(1)
			} else if conflict, ok := errors.AsType[*journal.Conflict](err); !ok || conflict.Last.Sequence != 3 {
				t.Errorf("a loser got %v", err)
			}
		})
	}
	racers.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d appends won", winners.Load())
	}
}

func TestRaceFollowerSeesEveryAcknowledgedWrite(t *testing.T) {
	log := storetest.New(t).Log
	must(log.Append(t.Context(), note("early", 0)))
	var seen sync.Map
	follower := log.Follow(t.Context(), events.Position{}, func(event events.Event) error {
		if _, twice := seen.LoadOrStore(event.ID, true); twice {
			return fmt.Errorf("event %d came twice", event.Sequence)
		}
		return nil
	})
	defer follower.Stop()
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for i := range 50 {
				event := must(log.Append(t.Context(), note("a", i)))
				if err := follower.Barrier(t.Context()); err != nil {
					t.Error(err)
				} else if _, ok := seen.Load(event.ID); !ok {
					t.Errorf("the barrier passed before event %d", event.Sequence)
				}
			}
		})
	}
	writers.Wait()
	replayed := must(log.Replay(t.Context(), events.Position{}, 0, func(events.Event) error { return nil }))
	if replayed != follower.Position() || replayed.Sequence != 201 {
		t.Errorf("a replay ends at %v, the follower at %v", replayed, follower.Position())
	}
}

func TestFollowerThatLagsCatchesUp(t *testing.T) {
	log := storetest.New(t).Log
	const count = 4500 // More than a follower buffers.
	started, release := make(chan struct{}), make(chan struct{})
	applied := 0
	follower := log.Follow(t.Context(), events.Position{}, func(events.Event) error {
		if applied++; applied == 1 {
			close(started)
			<-release
		}
		return nil
	})
	defer follower.Stop()
	for i := range count {
		must(log.Append(t.Context(), note("a", i)))
		<-started
	}
	close(release)
	if err := follower.Wait(t.Context(), count); err != nil || applied != count {
		t.Errorf("applied %d: %v", applied, err)
	}
}

func TestFailedFoldEndsTheWait(t *testing.T) {
	log := storetest.New(t).Log
	broken := errors.New("broken")
	follower := log.Follow(t.Context(), events.Position{}, func(events.Event) error { return broken })
	must(log.Append(t.Context(), note("a", 0)))
	if err := follower.Barrier(t.Context()); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestTrimKeepsTheChainAndConditions(t *testing.T) {
	data := t.TempDir()
	opened := storetest.Open(t, data)
	ctx, log := t.Context(), opened.Log
	ignore := func(events.Event) error { return nil }
	old := must(log.Append(ctx, note("a", 0)))
	must(log.Append(ctx, note("b", 0)))
	at := must(log.Replay(ctx, events.Position{}, 0, ignore))
	must(log.Append(ctx, note("b", 1)))
	checkpoint := must(log.Checkpoint(ctx, at, must(opened.Blobs.Put(ctx, []byte("state"))), 1))
	if err := log.Trim(ctx, *checkpoint); err != nil {
		t.Fatal(err)
	}
	if err := opened.Close(); err != nil {
		t.Fatal(err)
	}

	log = storetest.Open(t, data).Log
	if origin := must(log.Origin(ctx)); *origin != *checkpoint || origin.Segment != 2 {
		t.Errorf("the origin is %+v", origin)
	}
	if got := sequences(t, log, journal.Filter{}); !slices.Equal(got, []uint64{3, 4, 5}) {
		t.Errorf("the log holds %v", got)
	}
	if _, err := log.Replay(ctx, events.Position{}, 0, ignore); !errors.Is(err, journal.ErrTrimmed) {
		t.Errorf("a replay from nothing gave %v", err)
	}
	if _, err := log.Get(ctx, 1); !errors.Is(err, journal.ErrTrimmed) {
		t.Errorf("a dropped event gave %v", err)
	}
	if _, err := log.AppendAfter(ctx, note("a", 1), old.Sequence); err != nil {
		t.Errorf("appending after a dropped event: %v", err)
	}
}

func BenchmarkAppendAndFollow(b *testing.B) {
	log := storetest.With(b, store.Options{Data: b.TempDir()}).Log
	follower := log.Follow(b.Context(), events.Position{}, func(events.Event) error { return nil })
	defer follower.Stop()
	for i := 0; b.Loop(); i++ {
		if err := follower.Wait(b.Context(), must(log.Append(b.Context(), note(fmt.Sprint("node", i%1000), i))).Sequence); err != nil {
			b.Fatal(err)
		}
	}
}
