package blob

import (
	"context"
	"io"
	"slices"

	"bunraku/events"
)

// partData is how much of a split blob one part holds.
const partData = partSize - frameOverhead

// partWriter stores a blob as it is written, and holds at most one part of it.
type partWriter struct {
	ctx     context.Context
	store   *Store
	stored  []events.Blob
	pending []byte
}

func (w *partWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(w.pending) == partData {
			if err := w.flush(); err != nil {
				return len(data) - len(rest), err
			}
		}
		taken := min(len(rest), partData-len(w.pending))
		w.pending, rest = append(w.pending, rest[:taken]...), rest[taken:]
	}
	return len(data), nil
}

func (w *partWriter) flush() error {
	address, err := w.store.writeFrame(w.ctx, frame{kind: whole, data: w.pending})
	w.stored, w.pending = append(w.stored, address), w.pending[:0]
	return err
}

// finish returns the blob's address. Its links are known last and read first, so they get parts of their own.
func (w *partWriter) finish(links []events.Blob) (events.Blob, error) {
	if content := (frame{kind: whole, links: links, data: w.pending}); len(w.stored) == 0 && content.size() <= partSize {
		return w.store.writeFrame(w.ctx, content)
	}
	head := &partWriter{ctx: w.ctx, store: w.store}
	if _, err := head.Write(frame{kind: whole, links: links}.appendTo(nil)); err != nil {
		return events.Blob{}, err
	}
	for _, unfinished := range []*partWriter{head, w} {
		if err := unfinished.flush(); err != nil {
			return events.Blob{}, err
		}
	}
	return w.store.writeFrame(w.ctx, frame{kind: split, links: slices.Concat(head.stored, w.stored)})
}

// partReader gives a blob's data, and fetches each part when it gets there.
type partReader struct {
	ctx       context.Context
	store     *Store
	unread    []byte
	unfetched []events.Blob
}

// open reads a blob as far as the end of its links.
func (s *Store) open(ctx context.Context, address events.Blob) (*partReader, []events.Blob, error) {
	found, err := s.read(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	r := &partReader{ctx: ctx, store: s}
	if found.kind == split {
		for r.unfetched = found.links; len(r.unread) < headSize(r.unread) && len(r.unfetched) > 0; {
			if err := r.fetch(); err != nil {
				return nil, nil, err
			}
		}
		found, err = decodeFrame(r.unread)
	}
	r.unread = found.data
	return r, found.links, err
}

func (r *partReader) fetch() error {
	part, err := r.store.read(r.ctx, r.unfetched[0])
	if err == nil {
		r.unread, r.unfetched = append(r.unread, part.data...), r.unfetched[1:]
	}
	return err
}

func (r *partReader) Read(into []byte) (int, error) {
	for len(r.unread) == 0 {
		if len(r.unfetched) == 0 {
			return 0, io.EOF
		}
		if err := r.fetch(); err != nil {
			return 0, err
		}
	}
	count := copy(into, r.unread)
	r.unread = r.unread[count:]
	return count, nil
}

func (r *partReader) all() ([]byte, error) {
	for r.unread = slices.Grow(r.unread, len(r.unfetched)*partData); len(r.unfetched) > 0; {
		if err := r.fetch(); err != nil {
			return nil, err
		}
	}
	return r.unread, nil
}
