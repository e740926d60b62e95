package store_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/storetest"
)

func TestGatedEventWaitsForTheClusterVersion(t *testing.T) {
	data, ctx := t.TempDir(), t.Context()
	s := storetest.Open(t, data)
	gated := &events.Checkpoint{Format: events.SupportedVersion()}
	if _, err := s.Log.Append(ctx, events.Draft{Body: gated}); !errors.Is(err, journal.ErrClusterVersion) || s.Log.CanAppend(gated) {
		t.Fatalf("Append at the initial version returned %v", err)
	}
	check(s.Upgrade(ctx))
	check(s.Upgrade(ctx))
	at := must(s.Log.Replay(ctx, events.Position{}, 0, func(events.Event) error { return nil }))
	if at.Sequence != 1 {
		t.Errorf("the log has %d events, want only the upgrade", at.Sequence)
	}

	t.Log("the version outlives the event that raised it")
	must(s.Log.Checkpoint(ctx, at, must(s.Blobs.Put(ctx, []byte("{}"))), s.Log.ClusterVersion()))
	if dropped := must(s.Retain(ctx, time.Now().Add(time.Hour), time.Minute)); dropped.Events != 1 {
		t.Fatalf("retention dropped %+v", dropped)
	}
	check(s.Close())
	if got := storetest.Open(t, data).Log.ClusterVersion(); got != events.SupportedVersion() {
		t.Errorf("the version after a restart is %d, want %d", got, events.SupportedVersion())
	}
}

func TestUnsupportedClusterVersionIsRefused(t *testing.T) {
	data := t.TempDir()
	s := storetest.Open(t, data)
	follower := s.Log.Follow(t.Context(), events.Position{}, func(events.Event) error { return nil })
	must(s.Log.Append(t.Context(), events.Draft{Body: &events.ClusterUpgraded{Version: events.SupportedVersion() + 1}}))
	<-follower.Done()
	check(s.Close())
	for _, err := range []error{follower.Err(), refusal(t, store.Options{Data: data})} {
		if !strings.Contains(err.Error(), "upgrade this binary") {
			t.Errorf("got %v", err)
		}
	}
}

func TestWorkerWithoutAVersionBlocksTheUpgrade(t *testing.T) {
	external, _ := externalNATS(t, true)
	s := storetest.With(t, store.Options{Data: t.TempDir(), External: external})
	// This is how a worker of the first release connects.
	worker := must(nats.Connect(external.URL, nats.Name("bunraku")))
	defer worker.Close()
	must(worker.SubscribeSync("queued.>"))
	check(worker.Flush())

	check(s.Upgrade(t.Context()))
	status := s.VersionStatus(t.Context())
	if status.Current != events.InitialVersion || len(status.Blockers) != 1 || !strings.HasPrefix(status.Blockers[0], "worker 127.0.0.1:") {
		t.Errorf("with the worker connected, the status is %+v", status)
	}
	check(worker.Drain())
	for s.Log.ClusterVersion() != events.SupportedVersion() {
		check(s.Upgrade(t.Context()))
	}
}
