package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"bunraku/events"
)

// A snapshot is stored as a manifest that names pages of rows, in CBOR, since
// file names need not be UTF-8. Where a page ends depends on the paths alone, so a
// small change to the code writes one pack, one page and the manifest.
const (
	manifestVersion = 1
	rowsPerPage     = 256
)

type manifest struct {
	Version int           `cbor:"version"`
	Roots   [][]byte      `cbor:"roots"`
	Pages   []events.Blob `cbor:"pages"`
}

type page struct {
	Packs []events.Blob `cbor:"packs"`
	Rows  []row         `cbor:"rows"`
}

type row struct {
	_                  struct{} `cbor:",toarray"`
	Path               []byte
	Kind               Kind
	Mode, Owner, Group uint32
	Size               int64
	Digest             events.Hash
	Target             []byte
	// Extents are each an index into the page's packs, an offset and a length.
	Extents [][3]int
}

// identify works out the ID, which leaves out where content is stored.
func (t *Tree) identify() {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", t.roots)
	for _, real := range slices.Sorted(maps.Keys(t.nodes)) {
		n := t.nodes[real]
		fmt.Fprintf(hash, "%s\x00%d %o %d %d %s%s\x00", real, n.Kind, n.Mode, n.Owner, n.Group, n.Digest[:], n.Target)
	}
	hash.Sum(t.id[:0])
}

func (p *page) add(real string, n *node) {
	added := row{
		Path: []byte(real), Kind: n.Kind, Mode: n.Mode, Owner: n.Owner, Group: n.Group,
		Size: n.Size, Digest: n.Digest, Target: []byte(n.Target),
	}
	for _, at := range n.extents {
		index := slices.Index(p.Packs, *at.pack)
		if index < 0 {
			index, p.Packs = len(p.Packs), append(p.Packs, *at.pack)
		}
		added.Extents = append(added.Extents, [3]int{index, at.offset, at.length})
	}
	p.Rows = append(p.Rows, added)
}

func (s *Store) save(ctx context.Context, tree *Tree) (events.SnapshotRef, error) {
	saved := manifest{Version: manifestVersion}
	for _, root := range tree.roots {
		saved.Roots = append(saved.Roots, []byte(root))
	}
	var current page
	for i, real := range slices.Sorted(maps.Keys(tree.nodes)) {
		current.add(real, tree.nodes[real])
		if crc32.ChecksumIEEE([]byte(real))%rowsPerPage == 0 || i == len(tree.nodes)-1 {
			address, err := s.put(ctx, current, current.Packs)
			if err != nil {
				return events.SnapshotRef{}, err
			}
			saved.Pages, current = append(saved.Pages, address), page{}
		}
	}
	address, err := s.put(ctx, saved, saved.Pages)
	return events.SnapshotRef{ID: tree.id, Blob: address}, err
}

func (s *Store) put(ctx context.Context, v any, links []events.Blob) (events.Blob, error) {
	encoded, err := cbor.Marshal(v)
	if err != nil {
		return events.Blob{}, err
	}
	return s.blobs.Put(ctx, encoded, links...)
}

func (s *Store) get(ctx context.Context, address events.Blob, into any) error {
	encoded, err := s.blobs.Get(ctx, address)
	if err != nil {
		return err
	}
	return cbor.Unmarshal(encoded, into)
}

func (s *Store) load(ctx context.Context, ref events.SnapshotRef) (*Tree, error) {
	var saved manifest
	if err := s.get(ctx, ref.Blob, &saved); err != nil {
		return nil, err
	}
	if saved.Version != manifestVersion {
		return nil, fmt.Errorf("its manifest has version %d: upgrade this binary", saved.Version)
	}
	nodes := map[string]*node{}
	for _, address := range saved.Pages {
		var loaded page
		if err := s.get(ctx, address, &loaded); err != nil {
			return nil, err
		}
		for _, r := range loaded.Rows {
			n := &node{Kind: r.Kind, Mode: r.Mode, Owner: r.Owner, Group: r.Group, Size: r.Size, Digest: r.Digest, Target: string(r.Target)}
			for _, at := range r.Extents {
				n.extents = append(n.extents, extent{pack: &loaded.Packs[at[0]], offset: at[1], length: at[2]})
			}
			nodes[string(r.Path)] = n
		}
	}
	tree := newTree(s, nil, nodes)
	for _, root := range saved.Roots {
		tree.roots = append(tree.roots, string(root))
	}
	tree.id = ref.ID
	return tree, nil
}
