package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"bunraku/events/blob"
	"bunraku/events/store"
	"bunraku/events/storetest"
)

func TestReplicaBackupEndsBeforeTheFirstMissingBlob(t *testing.T) {
	data := filled(t, 3)
	earlierBlobs := must(os.ReadFile(blockOf(data, blob.StreamName)))
	s := storetest.Open(t, data)
	must(record(t, s, []byte("fourth")))
	must(record(t, s, []byte("fifth")))
	check(s.Close())
	// The blobs of this replica are two events behind its log.
	check(os.WriteFile(blockOf(data, blob.StreamName), earlierBlobs, 0o600))

	var saved bytes.Buffer
	summary := must(store.BackupReplica(t.Context(), store.Options{Data: data}, &saved))
	if summary.End.Sequence != 3 || summary.OmittedEvents != 2 || !summary.WithoutQuorum {
		t.Errorf("the summary is %+v, want 3 events and 2 omitted", summary)
	}
	restored := must(store.Restore(t.Context(), &saved, store.Options{Data: t.TempDir(), KeyFile: filepath.Join(data, "store.key")}))
	if restored.End != summary.End {
		t.Errorf("the restored log ends at %v, want %v", restored.End, summary.End)
	}
}
