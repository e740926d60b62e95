package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/wait"
)

// patience is how long a capture waits for the code to stop changing.
const patience = 30 * time.Second

// capture is the making of one snapshot.
type capture struct {
	*Store
	// roots are read from the disk.
	roots []string
	// base supplies all that its other roots lead to.
	base *Tree
	// donor, if set, is read instead of the disk.
	donor    *Tree
	withheld map[string]bool
	moved    map[string]string
	packer   *packer
}

func (s *Store) newCapture(roots, except []string) *capture {
	c := &capture{
		Store: s, base: &Tree{}, withheld: map[string]bool{}, moved: map[string]string{},
		packer: &packer{store: s, known: map[events.Hash][]extent{}, address: new(events.Blob)},
	}
	for _, root := range roots {
		c.roots = append(c.roots, path.Clean(root))
	}
	slices.Sort(c.roots)
	for _, name := range slices.Concat(s.private, except) {
		if absolute, err := filepath.Abs(name); err == nil {
			c.withheld[c.realPath(absolute)] = true
		}
	}
	return c
}

func (c *capture) keep(ctx context.Context, base events.SnapshotRef) (err error) {
	if base.IsZero() {
		return nil
	}
	if c.base, err = c.Open(ctx, base); err != nil {
		return err
	}
	c.packer.learn(c.base)
	for real, found := range c.base.nodes {
		if found.Kind == withheld {
			c.withheld[real] = true
		}
	}
	return nil
}

// realPath returns where a root was in the base, or else where it is on the disk.
func (c *capture) realPath(root string) string {
	if real, err := c.base.Resolve(root); err == nil {
		return real
	}
	if real, err := filepath.EvalSymlinks(root); err == nil {
		return real
	}
	if parent := path.Dir(root); parent != root {
		return path.Join(c.realPath(parent), path.Base(root))
	}
	return root
}

func (c *capture) store(ctx context.Context) (events.SnapshotRef, error) {
	started := time.Now().Round(0)
	c.packer.write = func(pack []byte) (events.Blob, error) { return c.blobs.Put(ctx, pack) }
	tree, err := c.run(ctx)
	if err != nil {
		return events.SnapshotRef{}, err
	}
	for _, digest := range c.packer.added {
		c.written.Add(digest, written{extents: c.packer.known[digest], at: started})
	}
	return c.save(ctx, tree)
}

// run tries until the disk holds still.
func (c *capture) run(ctx context.Context) (*Tree, error) {
	if relative := slices.IndexFunc(c.roots, func(root string) bool { return !path.IsAbs(root) }); relative >= 0 {
		return nil, fmt.Errorf("%q is not an absolute path", c.roots[relative])
	}
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		tree, err := c.attempt(ctx)
		if _, again := errors.AsType[changing](err); !again {
			return tree, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the code did not hold still for long enough to capture it: %w", err)
		}
		if err := wait.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *capture) attempt(ctx context.Context) (*Tree, error) {
	w := &walk{nodes: map[string]*node{}, withheld: c.withheld, deferred: map[string]bool{}, source: earlier{c.base}}
	for _, root := range c.roots {
		w.deferred[c.realPath(root)] = true
	}
	for _, root := range c.base.roots {
		if !slices.Contains(c.roots, root) {
			if err := w.root(root, outside); err != nil {
				return nil, err
			}
		}
	}
	files := &disk{ctx: ctx, packer: c.packer, moved: c.moved, stamps: map[string]stamp{}}
	w.deferred, w.source = nil, files
	if c.donor != nil {
		w.source = earlier{c.donor}
	}
	for _, root := range c.roots {
		if err := w.root(root, outside); err != nil {
			return nil, err
		}
	}
	if err := files.confirm(); err != nil {
		return nil, err
	}
	if err := c.packer.flush(); err != nil {
		return nil, err
	}
	tree := newTree(c.Store, slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.roots, c.base.roots)))), w.nodes)
	tree.identify()
	return tree, nil
}
