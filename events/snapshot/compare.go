package snapshot

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	maxTouchedBytes = 16 << 20
	touchedOverhead = 100
)

// Difference is how two snapshots differ to a compile, which sees content and
// listings but not modes or owners. It is safe for concurrent use.
type Difference struct {
	before, after *Tree
	touched       sync.Map // path → bool
	touchedBytes  atomic.Int64
}

// Compare returns the difference between two snapshots.
func Compare(before, after *Tree) *Difference { return &Difference{before: before, after: after} }

// MemorySize estimates the most bytes that the difference can come to retain.
func (d *Difference) MemorySize() int {
	return d.before.MemorySize() + d.after.MemorySize() + maxTouchedBytes
}

// Touches reports whether a path, by whatever links it goes, reads differently.
func (d *Difference) Touches(name string) bool {
	if touched, ok := d.touched.Load(name); ok {
		return touched.(bool)
	}
	_, before, beforeErr := d.before.find("stat", name, true)
	_, after, afterErr := d.after.find("stat", name, true)
	touched := !alike(before, after) || beforeErr != nil && beforeErr.Error() != afterErr.Error()
	if d.touchedBytes.Add(int64(len(name)+touchedOverhead)) <= maxTouchedBytes {
		d.touched.Store(name, touched)
	}
	return touched
}

// Paths lists the files and links that were added, changed or removed, by their real paths.
func (d *Difference) Paths() []string {
	var paths []string
	for _, tree := range []*Tree{d.before, d.after} {
		for real, found := range tree.nodes {
			if (found.Kind == File || found.Kind == Link) && !alike(d.before.nodes[real], d.after.nodes[real]) {
				paths = append(paths, real)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func alike(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Digest == b.Digest && a.Target == b.Target && slices.Equal(a.names, b.names)
}
