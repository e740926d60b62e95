// Package document stores content that is sent again and again with small
// changes, as facts and reports are.
//
// A version is a base blob and one delta from it, never a chain of deltas, so
// reading costs the same at any age and retention can drop any version.
package document

import (
	"context"
	"fmt"

	"bunraku/events"
	"bunraku/events/blob"
)

// Store reads and writes documents.
type Store struct{ blobs *blob.Store }

// New returns the documents in a store of blobs.
func New(blobs *blob.Store) *Store { return &Store{blobs: blobs} }

// maxDelta keeps an event that holds a delta small.
const maxDelta = 256 << 10

// Put returns content as a delta from the previous version's base, which writes
// nothing. If there is none, or the two have little in common, it stores a new base.
func (s *Store) Put(ctx context.Context, previous events.Document, content []byte) (events.Document, error) {
	if !previous.IsZero() {
		base, err := s.blobs.Get(ctx, previous.Base)
		if err != nil {
			return events.Document{}, err
		}
		// Text compresses to about an eighth, so a larger delta saves nothing.
		if delta := diff(base, content); len(delta) <= min(len(content)/12+64, maxDelta) {
			return events.Document{Base: previous.Base, Delta: delta}, nil
		}
	}
	base, err := s.blobs.Put(ctx, content)
	return events.Document{Base: base}, err
}

// Get returns a document's content.
func (s *Store) Get(ctx context.Context, document events.Document) ([]byte, error) {
	base, err := s.blobs.Get(ctx, document.Base)
	if err != nil {
		return nil, err
	}
	content, err := patch(base, document.Delta)
	if err != nil {
		return nil, fmt.Errorf("a delta from blob %s: %w", document.Base, err)
	}
	return content, nil
}
