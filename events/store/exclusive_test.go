package store_test

import (
	"testing"
	"time"

	"bunraku/events/store"
	"bunraku/events/storetest"
)

func TestUnusedBlobsOfAnEarlierRunGoUnlessAWorkerMayHaveCachedThem(t *testing.T) {
	for hadWorker, wantDeleted := range map[bool]int{false: 1, true: 0} {
		ctx, options := t.Context(), store.Options{Data: t.TempDir(), BusListen: "127.0.0.1:0", Scratch: true}
		s := storetest.With(t, options)
		if hadWorker {
			invitation := &store.Invitation{Key: s.Key, Members: []string{s.Bus.Address()}}
			check(must(store.Attach(ctx, store.Options{Join: invitation})).Close())
		}
		must(s.Blobs.Put(ctx, []byte("unused")))
		reused := must(s.Blobs.Put(ctx, []byte("about to be named by an event")))
		check(s.Close())

		s = storetest.With(t, options)
		must(s.Blobs.Put(ctx, must(s.Blobs.Get(ctx, reused))))
		if got := must(s.Retain(ctx, time.Now(), time.Hour)).Blobs; got != wantDeleted {
			t.Errorf("hadWorker=%v: %d blobs were deleted, want %d", hadWorker, got, wantDeleted)
		}
		must(s.Blobs.Get(ctx, reused))
	}
}
