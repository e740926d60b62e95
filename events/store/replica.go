package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"bunraku/events"
	"bunraku/events/blob"
	"bunraku/events/journal"
)

// quorumTimeout outlasts an election. After it, a backup reads this member's replica alone.
const quorumTimeout = 12 * time.Second

// IsMember reports whether the data directory is a cluster member's.
func IsMember(dataDirectory string) bool {
	found, err := readIdentity(dataDirectory)
	return err == nil && found.Mode == Member
}

// lacksQuorum reports whether this is a member whose streams have no leader.
func (s *Store) lacksQuorum(ctx context.Context) bool {
	if s.folder == nil || s.folder.Mode != Member {
		return false
	}
	probing, cancel := context.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	return s.probeStreams(probing) != nil && ctx.Err() == nil
}

// BackupReplica writes a backup from the files of one member, which may be stopped or
// have no quorum. NATS serves no replica without a leader, so this reads a temporary copy.
func BackupReplica(ctx context.Context, options Options, out io.Writer) (summary Summary, err error) {
	member := &folder{path: options.Data}
	if err := member.identify(options.KeyPath()); err != nil {
		return summary, err
	}
	mark, err := journal.OpenMark(member.file(markFile))
	if err != nil {
		return summary, err
	}
	lastSeen := mark.Acknowledged()
	if err := mark.Close(); err != nil {
		return summary, err
	}
	directory, err := os.MkdirTemp("", "bunraku-replica-")
	if err != nil {
		return summary, err
	}
	defer os.RemoveAll(directory)
	scratch := Options{Data: directory, KeyFile: options.KeyPath(), Scratch: true, Logger: options.Logger}
	if err := copyReplica(ctx, member, scratch); err != nil {
		return summary, fmt.Errorf("copying the replica in %s: %w", options.Data, err)
	}
	err = withStreams(ctx, scratch, func(copied *Store) error {
		head, err := copied.Log.Head(ctx)
		if err != nil {
			return err
		}
		end, err := copied.findLastCompleteEvent(ctx)
		if err != nil {
			return err
		}
		copied.Log = copied.Log.Prefix(end)
		summary, err = copied.Backup(ctx, out)
		summary.WithoutQuorum, summary.OmittedEvents = true, max(head, lastSeen)-end
		return err
	})
	return summary, err
}

// withStreams calls use on a single server's store, without the checks of Open.
func withStreams(ctx context.Context, options Options, use func(*Store) error) (err error) {
	s := newStore()
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.start(ctx, options); err != nil {
		return err
	}
	if err := s.openStreams(ctx, 0); err != nil {
		return err
	}
	return use(s)
}

// copyReplica creates a single server's store that holds a member's message blocks.
// It copies nothing else, since a single server refuses a replicated stream's configuration.
func copyReplica(ctx context.Context, member *folder, scratch Options) error {
	if err := withStreams(ctx, scratch, func(*Store) error { return nil }); err != nil {
		return err
	}
	for _, name := range []string{journal.StreamName, blob.StreamName} {
		blocks := filepath.Join("jetstream/$G/streams", name, "msgs")
		target := filepath.Join(scratch.Data, streamsFolder, blocks)
		if err := os.RemoveAll(target); err != nil {
			return err
		}
		if err := os.CopyFS(target, os.DirFS(filepath.Join(member.streams(), blocks))); err != nil {
			return err
		}
		// The index is encrypted for the replicated stream. NATS rebuilds it from the blocks.
		if err := os.RemoveAll(filepath.Join(target, "index.db")); err != nil {
			return err
		}
	}
	return nil
}

// findLastCompleteEvent returns the sequence up to which every event's blobs are present.
// The log and the blobs replicate independently, so a member's log may be ahead.
func (s *Store) findLastCompleteEvent(ctx context.Context) (uint64, error) {
	survey, err := s.Blobs.Survey(ctx, func([]byte) error { return nil })
	if err != nil {
		return 0, err
	}
	start, err := s.Log.Start(ctx)
	if err != nil {
		return 0, err
	}
	errIncomplete := errors.New("a blob is missing")
	end, err := s.Log.Verify(ctx, start, func(record journal.Record) error {
		addresses, err := events.BlobsOf(record.JSON)
		if err != nil {
			return err
		}
		missing, err := survey.Need(ctx, addresses)
		if len(missing) > 0 {
			return errIncomplete
		}
		return err
	})
	if err != nil && !errors.Is(err, errIncomplete) {
		return 0, err
	}
	// Without its retention event, a trimmed log could not be restored.
	trimmed, err := s.Log.Last(ctx, new(events.Trimmed).EventType().Topic(), "")
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return 0, err
	}
	if end.Sequence < max(trimmed.Sequence, 1) {
		return 0, fmt.Errorf("this member's replica lacks event %d or its blobs", end.Sequence+1)
	}
	return end.Sequence, nil
}
