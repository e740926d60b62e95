package snapshot

import (
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"time"

	"bunraku/events"
	"bunraku/events/blob"
)

// packSize is how much content one blob holds. Small files compress far better
// together, and each blob is a synced write.
const packSize = 256 << 10

// packer gathers the content that no earlier snapshot has into packs.
type packer struct {
	store *Store
	// write stores a pack. For a draft, it only keeps it.
	write func(pack []byte) (events.Blob, error)
	known map[events.Hash][]extent
	// added is the content that this packer wrote.
	added []events.Hash

	buffer []byte
	// address is filled in when the buffer is written.
	address *events.Blob
}

// written is content that this process stored a short while ago.
type written struct {
	extents []extent
	at      time.Time
}

func (p *packer) learn(tree *Tree) {
	for _, found := range tree.nodes {
		if found.Kind == File {
			p.known[found.Digest] = found.extents
		}
	}
}

func (p *packer) find(digest events.Hash) ([]extent, bool) {
	if extents, ok := p.known[digest]; ok {
		return extents, true
	}
	// Older content may belong to no deploy, and so be collected.
	lately, ok := p.store.written.Get(digest)
	return lately.extents, ok && time.Since(lately.at) < blob.Fresh
}

// recall fills in a file that has not changed since it was last read.
func (p *packer) recall(unchanged stamp, file *node) (ok bool) {
	if file.Digest, ok = p.store.digests.Get(unchanged); ok {
		file.extents, ok = p.find(file.Digest)
	}
	return ok
}

func (p *packer) remember(unchanged stamp, file *node) {
	p.store.digests.Add(unchanged, file.Digest)
}

// add reads a file once for its digest and, if that is new, again for its content.
func (p *packer) add(content io.ReadSeeker, file *node) (err error) {
	hash := sha256.New()
	if file.Size, err = io.CopyBuffer(hash, struct{ io.Reader }{content}, make([]byte, min(file.Size+1, packSize))); err != nil {
		return err
	}
	hash.Sum(file.Digest[:0])
	var known bool
	if file.extents, known = p.find(file.Digest); known {
		return nil
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	hash.Reset()
	if file.extents, err = p.pack(io.TeeReader(content, hash), file.Size); err != nil {
		return err
	}
	if events.Hash(hash.Sum(nil)) != file.Digest {
		return changing{"it"}
	}
	p.known[file.Digest], p.added = file.extents, append(p.added, file.Digest)
	return nil
}

func (p *packer) pack(content io.Reader, size int64) (extents []extent, err error) {
	for size > 0 {
		if int64(len(p.buffer))+size > packSize {
			if err := p.flush(); err != nil {
				return nil, err
			}
		}
		at := extent{pack: p.address, offset: len(p.buffer), length: int(min(size, packSize))}
		p.buffer = slices.Grow(p.buffer, at.length)[:at.offset+at.length]
		if _, err := io.ReadFull(content, p.buffer[at.offset:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, changing{"it"}
		} else if err != nil {
			return nil, err
		}
		extents, size = append(extents, at), size-int64(at.length)
	}
	return extents, nil
}

func (p *packer) flush() (err error) {
	if len(p.buffer) > 0 {
		*p.address, err = p.write(p.buffer)
		p.buffer, p.address = p.buffer[:0], new(events.Blob)
	}
	return err
}
