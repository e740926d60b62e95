package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"bunraku/events/atomicfile"
	"bunraku/events/backup"
	"bunraku/events/journal"
	"bunraku/events/vault"
)

// Backup writes the store as of now, checking all that it reads. Writers carry on meanwhile.
// A member that has no quorum writes its own replica.
func (s *Store) Backup(ctx context.Context, out io.Writer) (Summary, error) {
	if s.lacksQuorum(ctx) {
		return BackupReplica(ctx, Options{Data: s.folder.path, KeyFile: s.folder.keyPath}, out)
	}
	start, err := s.Log.Start(ctx)
	if err != nil {
		return Summary{}, err
	}
	writer, err := backup.NewWriter(out, s.Key)
	if err == nil {
		err = writer.Write(backup.Item{Start: &start})
	}
	if err != nil {
		return Summary{}, err
	}
	summary, _, err := s.inspect(ctx, inspector{
		record: func(record journal.Record) error {
			return writer.Write(backup.Item{Event: &backup.Event{Sequence: record.Sequence, Subject: record.Subject, JSON: record.JSON}})
		},
		blob: func(packed []byte) error { return writer.Write(backup.Item{Blob: packed}) },
	})
	if err != nil {
		return summary, s.advise(err)
	}
	if summary.Start != start {
		return summary, errTrimmedMeanwhile
	}
	return summary, writer.Write(backup.Item{End: &summary.End})
}

// load creates the log and the blobs, which must not exist, from a backup.
func (s *Store) load(ctx context.Context, in io.Reader) (Summary, error) {
	reader, err := backup.NewReader(in, s.Key)
	if err != nil {
		return Summary{}, err
	}
	for {
		item, err := reader.Read()
		switch {
		case err != nil:
		case item.Start != nil:
			err = s.openStreams(ctx, item.Start.Sequence+1)
		case item.Event != nil:
			err = s.Log.Copy(ctx, journal.Record{Sequence: item.Event.Sequence, Subject: item.Event.Subject, JSON: item.Event.JSON})
		case item.End == nil:
			err = s.Blobs.Copy(ctx, item.Blob)
		default:
			summary, _, err := s.inspect(ctx, unhurried(ctx, 1<<50))
			if err == nil && summary.End != *item.End {
				err = fmt.Errorf("the copy ends at %v, but the backup at %v", summary.End, *item.End)
			}
			return summary, err
		}
		if err != nil {
			return Summary{}, err
		}
	}
}

// unpack makes a new folder within parent into a scratch store that holds a backup.
func unpack(ctx context.Context, in io.Reader, parent string, options Options) (*Store, Summary, error) {
	if _, err := vault.ReadKey(options.KeyPath()); err != nil {
		return nil, Summary{}, fmt.Errorf("a backup is encrypted under its store's key; name that with --store-key: %w", err)
	}
	data, err := os.MkdirTemp(parent, "bunraku-restoring-")
	if err != nil {
		return nil, Summary{}, err
	}
	s := newStore()
	s.closers = append(s.closers, func() error { return os.RemoveAll(data) })
	var summary Summary
	if err = s.start(ctx, Options{Data: data, KeyFile: options.KeyPath(), Scratch: true, Logger: options.Logger}); err == nil {
		summary, err = s.load(ctx, in)
	}
	if err != nil {
		return nil, summary, errors.Join(err, s.Close())
	}
	return s, summary, nil
}

// OpenBackup opens a checked copy of a backup, without a server. The copy is
// encrypted like any store, and is removed on Close. The options name the key.
func OpenBackup(ctx context.Context, file string, options Options) (*Store, error) {
	s, _, err := unpackFile(ctx, file, options)
	return s, err
}

// CheckBackup makes sure that a backup can be restored, by doing so in a temporary folder.
func CheckBackup(ctx context.Context, file string, options Options) (Summary, error) {
	s, summary, err := unpackFile(ctx, file, options)
	if err != nil {
		return summary, err
	}
	return summary, s.Close()
}

func unpackFile(ctx context.Context, file string, options Options) (*Store, Summary, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, Summary{}, err
	}
	defer in.Close()
	s, summary, err := unpack(ctx, in, "", options)
	if err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return s, summary, err
}

// Restore makes a data folder that holds no store into a single server's, from a
// backup. The options name the folder and the key.
func Restore(ctx context.Context, in io.Reader, options Options) (Summary, error) {
	if err := CheckOwner(options.Data); err != nil {
		return Summary{}, err
	}
	target, err := lockFolder(options.Data)
	if err != nil {
		return Summary{}, err
	}
	defer target.lock.Close()
	for _, name := range []string{identityFile, streamsFolder} {
		if _, err := os.Lstat(target.file(name)); err == nil {
			return Summary{}, fmt.Errorf("%s already holds a store: move the folder aside, or restore into another", options.Data)
		}
	}
	s, summary, err := unpack(ctx, in, options.Data, options)
	if err != nil {
		return summary, err
	}
	// The move comes after everything else is closed, and just before the removal.
	remove := s.closers[0]
	s.closers[0] = func() error { return errors.Join(s.folder.moveTo(target), remove()) }
	return summary, s.Close()
}

// moveTo moves a closed store, its identity last.
func (f *folder) moveTo(target *folder) error {
	for _, name := range []string{streamsFolder, markFile} {
		if err := os.Rename(f.file(name), target.file(name)); err != nil {
			return err
		}
	}
	if err := unix.Syncfs(int(target.lock.Fd())); err != nil {
		return err
	}
	target.identity = f.identity
	return target.save()
}

// BackupTo is Backup into a file, which appears whole or not at all.
func (s *Store) BackupTo(ctx context.Context, file string) (summary Summary, err error) {
	err = atomicfile.Stream(file, 0o600, func(out io.Writer) error {
		summary, err = s.Backup(ctx, out)
		return err
	})
	return summary, err
}
