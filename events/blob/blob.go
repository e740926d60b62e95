// Package blob stores compressed content under its hash.
//
// A blob lists the blobs that it depends on, so that collection and backup can
// follow them without knowing what any blob means.
package blob

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"bunraku/events"
	"bunraku/events/internal/squeeze"
	"bunraku/events/recent"
	"bunraku/events/stream"
)

// StreamName is the JetStream stream that holds the blobs.
const StreamName = "BUNRAKU_BLOBS"

const (
	subjectPrefix = "blob."
	// partSize keeps each message under NATS's usual limit, even if it does not compress.
	partSize = 768 << 10
	// cacheSize is in compressed bytes.
	cacheSize = 64 << 20
	// Fresh is how long a writer trusts that a blob it has seen is still there.
	// After that it writes the blob again. Collection spares far younger blobs
	// than it takes, so writers and collection need no lock between them.
	Fresh = 6 * time.Hour
)

// ErrNotFound is returned for an address under which nothing is stored.
var ErrNotFound = errors.New("no such blob")

// Store is the blobs of one datacenter. It is safe for concurrent use.
type Store struct {
	stream *stream.Stream
	cache  *recent.Cache[events.Blob, cached]
	// openSequence is the stream's last sequence at Open. No blob up to there counts as Fresh.
	openSequence uint64
}

type cached struct {
	packed  []byte
	written time.Time
}

// Open finds or creates the store.
func Open(ctx context.Context, broker stream.Broker) (*Store, error) {
	opened, err := stream.Open(ctx, broker, jetstream.StreamConfig{
		Name:              StreamName,
		Subjects:          []string{subjectPrefix + "*"},
		MaxMsgsPerSubject: 1,
		DenyPurge:         true,
		AllowDirect:       true,
	})
	if err != nil {
		return nil, err
	}
	extent, err := opened.Extent(ctx)
	cache := recent.NewCache(cacheSize, func(address events.Blob, known cached) int { return recent.SizeOfBytes(address, known.packed) })
	return &Store{stream: opened, cache: cache, openSequence: extent.Last}, err
}

// Most frames are made only to find, by their hash, that they are stored already.
var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Put stores data of any size, which keeps the linked blobs alive, and returns
// once it is synced.
func (s *Store) Put(ctx context.Context, data []byte, links ...events.Blob) (events.Blob, error) {
	if content := (frame{kind: whole, links: links, data: data}); content.size() <= partSize {
		return s.writeFrame(ctx, content)
	}
	parts := &partWriter{ctx: ctx, store: s}
	if _, err := parts.Write(data); err != nil {
		return events.Blob{}, err
	}
	return parts.finish(links)
}

func (s *Store) writeFrame(ctx context.Context, content frame) (events.Blob, error) {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	*buffer = content.appendTo((*buffer)[:0])
	return s.write(ctx, *buffer)
}

func (s *Store) write(ctx context.Context, encoded []byte) (events.Blob, error) {
	address := events.Blob(events.Sum(encoded))
	if known, ok := s.cache.Get(address); ok && time.Since(known.written) < Fresh {
		return address, nil
	}
	packed, written := squeeze.Pack(encoded), time.Now().Round(0)
	if err := s.publish(ctx, address, packed); err != nil {
		return events.Blob{}, err
	}
	s.remember(address, packed, written)
	return address, nil
}

func (s *Store) publish(ctx context.Context, address events.Blob, packed []byte) error {
	if err := s.stream.CheckWritable(ctx); err != nil {
		return err
	}
	if meter := stream.MeterFrom(ctx); meter != nil {
		// The write goes on to its event, which records the charge, even if the caller disconnects.
		ctx = context.WithoutCancel(ctx)
		meter.Add(int64(len(packed)))
	}
	if _, err := s.stream.Publish(ctx, subjectPrefix+address.String(), nil, packed); err != nil {
		return fmt.Errorf("storing a blob: %w", err)
	}
	return nil
}

func (s *Store) remember(address events.Blob, packed []byte, written time.Time) {
	s.cache.Add(address, cached{packed: bytes.Clone(packed), written: written})
}

// Get returns a blob's data, checked against its address. The caller owns it.
func (s *Store) Get(ctx context.Context, address events.Blob) ([]byte, error) {
	data, _, err := s.GetLinked(ctx, address)
	return data, err
}

// GetLinked is Get that also returns the links, as they were given to Put.
func (s *Store) GetLinked(ctx context.Context, address events.Blob) ([]byte, []events.Blob, error) {
	content, links, err := s.open(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	data, err := content.all()
	return data, links, err
}

// Reader is Get for a blob that is too large to hold.
func (s *Store) Reader(ctx context.Context, address events.Blob) (io.Reader, error) {
	content, _, err := s.open(ctx, address)
	return content, err
}

func (s *Store) read(ctx context.Context, address events.Blob) (frame, error) {
	if known, ok := s.cache.Get(address); ok {
		encoded, err := squeeze.Unpack(known.packed)
		if err != nil {
			return frame{}, err
		}
		return decodeFrame(encoded)
	}
	found, err := s.fetch(ctx, address)
	if err != nil {
		return frame{}, err
	}
	if found.sequence <= s.openSequence {
		found.written = time.Time{}
	}
	s.remember(address, found.packed, found.written)
	return decodeFrame(found.encoded)
}

// fetch reads a blob from the stream.
func (s *Store) fetch(ctx context.Context, address events.Blob) (stored, error) {
	query := stream.Query{LastOf: subjectPrefix + address.String()}
	altered := false
	for attempt := range s.stream.Attempts() {
		get := s.stream.Peek
		if attempt == 1 {
			get = s.stream.Ask
		}
		message, err := get(ctx, query)
		if errors.Is(err, stream.ErrNotFound) {
			continue
		} else if err != nil {
			return stored{}, err
		}
		if found, intact := s.check(message); intact && found.address == address {
			return found, nil
		}
		altered = true
	}
	if altered {
		return stored{}, s.stream.Damagef("blob %s was altered", address)
	}
	return stored{}, fmt.Errorf("%w: %s; if retention has not dropped it, run fsck", ErrNotFound, address)
}

// PutJSON stores a value, linked to every blob that it names.
func (s *Store) PutJSON(ctx context.Context, v any) (events.Blob, error) {
	parts := &partWriter{ctx: ctx, store: s}
	links, err := events.EncodeTo(parts, v)
	if err != nil {
		return events.Blob{}, err
	}
	return parts.finish(links)
}

// GetJSON is the reverse of PutJSON.
func (s *Store) GetJSON(ctx context.Context, address events.Blob, into any) error {
	content, err := s.Reader(ctx, address)
	if err != nil {
		return err
	}
	if err := json.UnmarshalRead(content, into); err != nil {
		return fmt.Errorf("blob %s: %w", address, err)
	}
	return nil
}

// Extent returns how much the store holds.
func (s *Store) Extent(ctx context.Context) (stream.Extent, error) { return s.stream.Extent(ctx) }
