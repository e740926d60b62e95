package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"sync"
	"syscall"

	"bunraku/events"
)

// Tree is one snapshot. It is immutable, and safe for concurrent use.
type Tree struct {
	store *Store
	id    events.Hash
	roots []string
	// nodes is keyed by real path.
	nodes map[string]*node
	// unstored holds the packs of a draft.
	unstored map[events.Blob][]byte

	unpacking sync.Mutex
	diskRoot  string
}

// newTree takes over nodes, and lists each folder from them.
func newTree(store *Store, roots []string, nodes map[string]*node) *Tree {
	for _, real := range slices.Sorted(maps.Keys(nodes)) {
		found := nodes[real]
		found.Name, found.names, found.withheld = path.Base(real), nil, nil
		switch parent := nodes[path.Dir(real)]; {
		case real == "/" || parent == nil || found.Kind == absent:
		case found.Kind == withheld:
			parent.withheld = append(parent.withheld, found.Name)
		default:
			parent.names = append(parent.names, found.Name)
		}
	}
	return &Tree{store: store, roots: roots, nodes: nodes}
}

// MemorySize estimates the bytes of the listing, which all trees of one snapshot share.
func (t *Tree) MemorySize() int {
	const bytesPerNode = 500
	return len(t.nodes) * bytesPerNode
}

// Roots returns the paths that were captured, sorted.
func (t *Tree) Roots() []string { return slices.Clone(t.roots) }

var (
	absentNode   = &node{Kind: absent}
	withheldNode = &node{Kind: withheld}
)

func (t *Tree) look(real string) (*node, error) {
	if found, ok := t.nodes[real]; ok {
		return found, nil
	}
	if parent, ok := t.nodes[path.Dir(real)]; ok && parent.Kind == Directory {
		return absentNode, nil
	}
	return withheldNode, nil
}

func (t *Tree) find(operation, name string, followLast bool) (string, *node, error) {
	if !path.IsAbs(name) {
		return "", nil, pathError(operation, name, ErrNotCovered)
	}
	// Most paths that exist are real ones.
	if found, ok := t.nodes[name]; ok && (found.Kind == File || found.Kind == Directory) {
		return name, found, nil
	}
	real, found, err := resolve(name, followLast, t.look)
	if err != nil {
		return "", nil, pathError(operation, name, err)
	}
	return real, found, nil
}

// Covers reports whether the snapshot answers for a path, present or not.
func (t *Tree) Covers(name string) bool {
	_, found, err := t.find("stat", name, true)
	return err == nil && found.Kind != passage || err != nil && !errors.Is(err, ErrNotCovered)
}

// Resolve returns a path with every link in it followed.
func (t *Tree) Resolve(name string) (string, error) {
	real, _, err := t.find("resolve", name, true)
	return real, err
}

// Stat describes what a path leads to.
func (t *Tree) Stat(name string) (Entry, error) { return t.stat(name, true) }

// Lstat is Stat that describes a final link itself.
func (t *Tree) Lstat(name string) (Entry, error) { return t.stat(name, false) }

func (t *Tree) stat(name string, followLast bool) (Entry, error) {
	_, found, err := t.find("stat", name, followLast)
	if err != nil {
		return Entry{}, err
	}
	entry := found.Entry
	if entry.Kind == passage {
		entry.Kind = Directory
	}
	return entry, nil
}

// IsDir reports whether a path leads to a folder.
func (t *Tree) IsDir(name string) (bool, error) {
	entry, err := t.Stat(name)
	return entry.Kind == Directory, err
}

// ReadDir returns the names in a folder, sorted.
func (t *Tree) ReadDir(name string) ([]string, error) {
	_, found, err := t.find("list", name, true)
	switch {
	case err != nil:
		return nil, err
	case found.Kind == passage:
		return nil, pathError("list", name, ErrNotCovered)
	case found.Kind == Unreadable:
		return nil, pathError("list", name, syscall.EACCES)
	case found.Kind != Directory:
		return nil, pathError("list", name, syscall.ENOTDIR)
	}
	return slices.Clone(found.names), nil
}

func (t *Tree) file(name string) (*node, error) {
	_, found, err := t.find("open", name, true)
	switch {
	case err != nil:
		return nil, err
	case found.Kind == Unreadable:
		return nil, pathError("open", name, syscall.EACCES)
	case found.Kind != File:
		return nil, pathError("open", name, syscall.EISDIR)
	}
	return found, nil
}

// ReadFile returns a file's content.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	found, err := t.file(name)
	if err != nil {
		return nil, err
	}
	content := make([]byte, found.Size)
	if _, err := io.ReadFull(&reader{tree: t, extents: found.extents}, content); err != nil {
		return nil, pathError("read", name, err)
	}
	return content, nil
}

// Open reads a file a piece at a time.
func (t *Tree) Open(name string) (io.ReadCloser, error) {
	found, err := t.file(name)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(&reader{tree: t, extents: found.extents}), nil
}

type reader struct {
	tree    *Tree
	extents []extent
	piece   []byte
}

func (r *reader) Read(into []byte) (n int, err error) {
	if len(r.piece) == 0 {
		if len(r.extents) == 0 {
			return 0, io.EOF
		}
		if r.piece, err = r.tree.piece(r.extents[0]); err != nil {
			return 0, err
		}
		r.extents = r.extents[1:]
	}
	n = copy(into, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

// piece has no caller's context: compiles share what a tree answers, so one
// compile's cancellation must not become the answer for all.
func (t *Tree) piece(at extent) (piece []byte, err error) {
	pack, ok := t.unstored[*at.pack]
	if !ok {
		if pack, err = t.store.pack(context.Background(), *at.pack); err != nil {
			return nil, err
		}
	}
	if at.offset+at.length > len(pack) {
		return nil, fmt.Errorf("blob %s is shorter than the snapshot says", at.pack)
	}
	return pack[at.offset:][:at.length], nil
}
