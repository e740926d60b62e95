package snapshot

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"bunraku/events"
	"bunraku/events/blob"
	"bunraku/events/recent"
)

const (
	// The limits of the caches, in bytes. Each of fileCacheBytes holds about 200,000 files.
	treeCacheBytes = 100 << 20
	packCacheBytes = 32 << 20
	fileCacheBytes = 64 << 20
	// minTreeCount trees are cached even if they exceed treeCacheBytes, since a deploy compares them.
	minTreeCount = 4
)

// Store captures and opens snapshots. It is safe for concurrent use.
type Store struct {
	blobs *blob.Store
	// private holds paths that no snapshot may include.
	private []string
	trees   *recent.Cache[events.Blob, *Tree]
	packs   *recent.Cache[events.Blob, []byte]
	digests *recent.Cache[stamp, events.Hash]
	written *recent.Cache[events.Hash, written]
	drafts  sync.Map // events.Blob → *Tree
	loading sync.Mutex
	copies  copies
}

// New returns the snapshots in a store of blobs. No link can lead a capture to a private path.
func New(blobs *blob.Store, private ...string) *Store {
	return &Store{
		blobs: blobs, private: private,
		trees:   recent.NewCache(treeCacheBytes, func(_ events.Blob, tree *Tree) int { return min(tree.MemorySize(), treeCacheBytes/(minTreeCount+1)) }),
		packs:   recent.NewCache(packCacheBytes, recent.SizeOfBytes[events.Blob]),
		digests: recent.NewCache(fileCacheBytes, recent.FixedSize[stamp, events.Hash]),
		written: recent.NewCache(fileCacheBytes, func(digest events.Hash, file written) int { return recent.SizeOfEntry(digest, file.extents) }),
	}
}

// Close removes the unpacked copies.
func (s *Store) Close() error { return s.copies.close() }

// Open returns a snapshot's tree. It reads the listing, and no content yet.
func (s *Store) Open(ctx context.Context, ref events.SnapshotRef) (*Tree, error) {
	if draft, ok := s.drafts.Load(ref.Blob); ok {
		return draft.(*Tree), nil
	}
	cached, err := s.cachedTree(ctx, ref)
	if err != nil {
		return nil, err
	}
	// The caller gets a tree of its own, so that the cache keeps no unpacked copy alive.
	return &Tree{store: s, id: cached.id, roots: cached.roots, nodes: cached.nodes}, nil
}

func (s *Store) cachedTree(ctx context.Context, ref events.SnapshotRef) (*Tree, error) {
	if tree, ok := s.trees.Get(ref.Blob); ok {
		return tree, nil
	}
	s.loading.Lock()
	defer s.loading.Unlock()
	if tree, ok := s.trees.Get(ref.Blob); ok {
		return tree, nil
	}
	tree, err := s.load(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("snapshot %s: %w", ref.ID.Short(), err)
	}
	s.trees.Add(ref.Blob, tree)
	return tree, nil
}

func (s *Store) pack(ctx context.Context, address events.Blob) ([]byte, error) {
	if pack, ok := s.packs.Get(address); ok {
		return pack, nil
	}
	pack, err := s.blobs.Get(ctx, address)
	if err == nil {
		s.packs.Add(address, pack)
	}
	return pack, err
}

// Capture stores files and folders, which need not exist, as they all were at one
// instant, except for some paths that the snapshot then does not cover. It stores
// no content again that one of the like snapshots has.
func (s *Store) Capture(ctx context.Context, roots, except []string, like ...events.SnapshotRef) (events.SnapshotRef, error) {
	c := s.newCapture(roots, except)
	for _, ref := range like {
		if ref.IsZero() {
			continue
		}
		if tree, err := s.Open(ctx, ref); err == nil {
			c.packer.learn(tree)
		} else if !errors.Is(err, blob.ErrNotFound) {
			return events.SnapshotRef{}, err
		}
	}
	return c.store(ctx)
}

// Recapture returns a snapshot with only the given roots read again.
func (s *Store) Recapture(ctx context.Context, base events.SnapshotRef, roots []string) (events.SnapshotRef, error) {
	c := s.newCapture(roots, nil)
	if err := c.keep(ctx, base); err != nil {
		return events.SnapshotRef{}, err
	}
	return c.store(ctx)
}

// Draft is Recapture that stores nothing, and reads each root from the folder
// that it maps to. Open finds the draft until release is called.
func (s *Store) Draft(ctx context.Context, base events.SnapshotRef, from map[string]string) (ref events.SnapshotRef, release func(), err error) {
	c := s.newCapture(slices.Collect(maps.Keys(from)), nil)
	if err := c.keep(ctx, base); err != nil {
		return ref, nil, err
	}
	for root, folder := range from {
		if c.moved[c.realPath(path.Clean(root))], err = filepath.EvalSymlinks(folder); err != nil {
			return ref, nil, err
		}
	}
	packs := map[events.Blob][]byte{}
	c.packer.write = func(pack []byte) (events.Blob, error) {
		address := events.Blob(events.Sum(pack))
		packs[address] = bytes.Clone(pack)
		return address, nil
	}
	tree, err := c.run(ctx)
	if err != nil {
		return ref, nil, err
	}
	tree.unstored = packs
	ref = events.SnapshotRef{ID: tree.id, Blob: events.Blob(events.Sum([]byte(rand.Text())))}
	s.drafts.Store(ref.Blob, tree)
	return ref, func() { s.drafts.Delete(ref.Blob) }, nil
}
