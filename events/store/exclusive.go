package store

import (
	"errors"
	"os"

	"bunraku/events/atomicfile"
)

// exclusiveFile exists while no other process can have cached which blobs are stored.
// Retention can then delete unused blobs of earlier runs without waiting for blobGrace.

func (f *folder) markExclusive() error { return atomicfile.Write(f.file(exclusiveFile), nil, 0o600) }

// markShared must succeed before another process is admitted to the store.
func (f *folder) markShared() error {
	if err := removeIfExists(f.file(exclusiveFile)); err != nil {
		return err
	}
	directory, err := os.Open(f.path)
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

func (s *Store) isExclusive() bool {
	_, err := os.Stat(s.folder.file(exclusiveFile))
	return err == nil && s.folder.Mode == Single && s.Bus.Alone()
}
