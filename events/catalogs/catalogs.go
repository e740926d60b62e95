// Package catalogs stores catalogs so that what they share is stored, and held
// in memory, once.
//
// A catalog's JSON is cut into runs of resources and of edges. The cuts depend
// on content alone, so catalogs that share a stretch share its runs. A run that
// two nodes have had becomes a blob of its own. All others stay in the catalog's
// root blob, so that storing a catalog is most often one write.
package catalogs

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"hash/maphash"
	"slices"

	"bunraku/events"
	"bunraku/events/blob"
	"bunraku/events/catalog"
	"bunraku/events/recent"
	"bunraku/events/value"
)

const (
	// runCacheSize is in bytes of JSON.
	runCacheSize = 64 << 20
	// fingerprintCacheBytes holds about 100,000 runs.
	fingerprintCacheBytes = 21 << 20
)

// Store reads and writes catalogs. It is safe for concurrent use.
type Store struct {
	blobs *blob.Store
	runs  *recent.Cache[events.Blob, []byte]
	// firstSeen maps a run's fingerprint to that of the first node that had it.
	// It only guides where a run is kept, so a collision costs nothing but a blob.
	firstSeen *recent.Cache[uint64, uint64]
	seed      maphash.Seed
}

// New returns the catalogs in a store of blobs.
func New(blobs *blob.Store) *Store {
	return &Store{
		blobs:     blobs,
		runs:      recent.NewCache(runCacheSize, recent.SizeOfBytes[events.Blob]).Fading(),
		firstSeen: recent.NewCache(fingerprintCacheBytes, recent.FixedSize[uint64, uint64]),
		seed:      maphash.MakeSeed(),
	}
}

// Hash returns the SHA-256 of a catalog's JSON with a null version, code_id and catalog_uuid.
func Hash(c *catalog.Catalog) (events.Hash, error) {
	laid := layouts.Get().(*layout)
	defer layouts.Put(laid)
	err := laid.fill(c)
	return events.Sum(laid.text), err
}

// Put stores a catalog.
func (s *Store) Put(ctx context.Context, c *catalog.Catalog) (events.CatalogRef, error) {
	laid := layouts.Get().(*layout)
	defer layouts.Put(laid)
	if err := laid.fill(c); err != nil {
		return events.CatalogRef{}, err
	}
	root, node := &laid.root, maphash.String(s.seed, c.Name)
	root.reset()
	for i, run := range laid.runs() {
		if i == 0 || !s.shared(run, node) {
			root.addText(run)
			continue
		}
		address, err := s.blobs.Put(ctx, run)
		if err != nil {
			return events.CatalogRef{}, err
		}
		root.addBlob(address)
	}
	address, err := s.blobs.Put(ctx, root.encoded, root.links...)
	return events.CatalogRef{
		Hash: events.Sum(laid.text), Blob: address, Resources: len(c.Resources),
		Version: c.Version, CodeID: c.CodeID, UUID: c.UUID,
	}, err
}

// shared reports whether another node has had a run.
func (s *Store) shared(run []byte, node uint64) bool {
	if len(run) < minRun {
		return false
	}
	fingerprint := maphash.Bytes(s.seed, run)
	first, seen := s.firstSeen.Get(fingerprint)
	switch {
	case !seen:
		s.firstSeen.Add(fingerprint, node)
	case first != node && first != 0:
		s.firstSeen.Add(fingerprint, 0) // From now on, for the first node too.
	}
	return seen && first != node
}

// AppendJSON appends a catalog in Puppet's JSON, with the version, code ID and UUID of its reference.
func (s *Store) AppendJSON(ctx context.Context, out []byte, ref events.CatalogRef) ([]byte, error) {
	runs, err := s.readRuns(ctx, ref)
	if err != nil {
		return nil, err
	}
	if runs[0].text, err = stamp(runs[0].text, ref); err != nil {
		return nil, fmt.Errorf("catalog %s: %w", ref.Hash.Short(), err)
	}
	size := 0
	for _, run := range runs {
		size += len(run.text)
	}
	out = slices.Grow(out, size+1)
	for _, run := range runs {
		out = append(out, run.text...)
	}
	return out, nil
}

// Check reads each stored part of a catalog, which holds it against its address.
func (s *Store) Check(ctx context.Context, ref events.CatalogRef) error {
	_, err := s.readRuns(ctx, ref)
	return err
}

func (s *Store) readRuns(ctx context.Context, ref events.CatalogRef) ([]Run, error) {
	runs, err := s.listRuns(ctx, ref)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		if run.text != nil {
			continue
		}
		if runs[i].text, err = s.run(ctx, run.Address); err != nil {
			return nil, fmt.Errorf("catalog %s: %w", ref.Hash.Short(), err)
		}
	}
	return runs, nil
}

// listRuns leaves the shared runs unread.
func (s *Store) listRuns(ctx context.Context, ref events.CatalogRef) ([]Run, error) {
	encoded, links, err := s.blobs.GetLinked(ctx, ref.Blob)
	if err != nil {
		return nil, err
	}
	runs, err := root{encoded, links}.runs()
	if err != nil {
		return nil, fmt.Errorf("catalog %s: %w", ref.Hash.Short(), err)
	}
	return runs, nil
}

func (s *Store) run(ctx context.Context, address events.Blob) ([]byte, error) {
	if run, ok := s.runs.Get(address); ok {
		return run, nil
	}
	run, err := s.blobs.Get(ctx, address)
	if err == nil {
		s.runs.Add(address, run)
	}
	return run, err
}

// stamp fills in the three members that are stored as null. A quotation mark
// within a string is escaped, so nothing but those members can match.
func stamp(head []byte, ref events.CatalogRef) ([]byte, error) {
	before, after, found := bytes.Cut(head, []byte(`,"version":null,"code_id":null,"catalog_uuid":null`))
	if !found {
		return nil, errRoot
	}
	members, err := json.Marshal(struct {
		Version value.Data `json:"version"`
		CodeID  *string    `json:"code_id"`
		UUID    *string    `json:"catalog_uuid"`
	}{ref.Version, nullIfEmpty(ref.CodeID), nullIfEmpty(ref.UUID)})
	if err != nil {
		return nil, err
	}
	return slices.Concat(before, []byte(","), members[1:len(members)-1], after), nil
}

func nullIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// Get returns a stored catalog.
func (s *Store) Get(ctx context.Context, ref events.CatalogRef) (*catalog.Catalog, error) {
	text, err := s.AppendJSON(ctx, nil, ref)
	if err != nil {
		return nil, err
	}
	return catalog.Parse(text)
}
