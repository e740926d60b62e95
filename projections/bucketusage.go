package projections

import (
	"slices"

	"bunraku/events"
)

const (
	// minBackupBytes is the least that a backed-up file counts for.
	minBackupBytes = 16 << 10
	// backupBatchBytes bounds the number of batches for each node.
	backupBatchBytes = BucketBytes / 32
)

// BucketUsage counts the files that the retained log names, which all stay on disk,
// whether or not a Bucket still lists them.
type BucketUsage struct {
	Batches Table[[]BackupBatch] `json:"batches"`
	// TrimmedSequence is the last event that retention has dropped.
	TrimmedSequence uint64 `json:"trimmed_sequence,omitzero"`
}

// BackupBatch sums consecutive backups of one node. It counts until retention has dropped the last.
type BackupBatch struct {
	LastSequence uint64 `json:"last_sequence"`
	Bytes        int64  `json:"bytes"`
}

// BackupBytes returns what a file of a size counts for against BucketBytes.
func BackupBytes(size int64) int64 { return max(size, minBackupBytes) }

// UsedBucketBytes returns what a node's backups in the retained log count for.
func (s *State) UsedBucketBytes(certname string) (usedBytes int64) {
	for _, batch := range s.listBackupBatches(certname) {
		usedBytes += batch.Bytes
	}
	return usedBytes
}

// listBackupBatches returns a copy of the batches that still count.
func (s *State) listBackupBatches(certname string) []BackupBatch {
	return slices.DeleteFunc(slices.Clone(s.BucketUsage.Batches.Get(certname)), func(batch BackupBatch) bool {
		return batch.LastSequence <= s.BucketUsage.TrimmedSequence
	})
}

func (s *State) applyBucketUsage(event events.Event) {
	usage := &s.BucketUsage
	switch body := event.Body.(type) {
	case *events.FileBackedUp:
		batches := s.listBackupBatches(event.Node)
		if len(batches) == 0 || batches[len(batches)-1].Bytes >= backupBatchBytes {
			batches = append(batches, BackupBatch{})
		}
		last := &batches[len(batches)-1]
		*last = BackupBatch{LastSequence: event.Sequence, Bytes: last.Bytes + BackupBytes(body.Size)}
		usage.Batches = usage.Batches.With(event.Node, batches)
	case *events.Trimmed:
		usage.TrimmedSequence = max(usage.TrimmedSequence, body.Origin.At.Sequence)
	case *events.NodeDeactivated:
		usage.Batches = usage.Batches.Without(event.Node)
	}
}
