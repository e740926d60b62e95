package snapshot

import (
	"context"

	"bunraku/events"
)

// CopyRoots returns the snapshot base with the given roots as the snapshot donor has them. It does not read the disk.
func (s *Store) CopyRoots(ctx context.Context, base, donor events.SnapshotRef, roots []string) (_ events.SnapshotRef, err error) {
	c := s.newCapture(roots, nil)
	if c.donor, err = s.Open(ctx, donor); err != nil {
		return events.SnapshotRef{}, err
	}
	if err := c.keep(ctx, base); err != nil {
		return events.SnapshotRef{}, err
	}
	return c.store(ctx)
}

// Scan is Recapture that stores nothing. The tree's listings and digests can be read, but not its new content.
func (s *Store) Scan(ctx context.Context, base events.SnapshotRef, roots []string) (*Tree, error) {
	c := s.newCapture(roots, nil)
	if err := c.keep(ctx, base); err != nil {
		return nil, err
	}
	c.packer.write = func([]byte) (events.Blob, error) { return events.Blob{}, nil }
	return c.run(ctx)
}
