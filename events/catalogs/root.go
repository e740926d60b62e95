package catalogs

import (
	"encoding/binary"
	"errors"

	"bunraku/events"
)

// root lists a catalog's runs: a version byte, then for each run either its
// length and text, or a zero, which stands for the next of the blob's links.
type root struct {
	encoded []byte
	links   []events.Blob
}

const rootVersion = 1

var errRoot = errors.New("it is stored in a form that this release does not know: upgrade this binary")

func (r *root) reset() { r.encoded, r.links = append(r.encoded[:0], rootVersion), r.links[:0] }

func (r *root) addText(run []byte) {
	if len(run) > 0 {
		r.encoded = append(binary.AppendUvarint(r.encoded, uint64(len(run))), run...)
	}
}

func (r *root) addBlob(address events.Blob) {
	r.encoded = append(r.encoded, 0)
	r.links = append(r.links, address)
}

func (r root) runs() (runs []Run, err error) {
	if len(r.encoded) < 2 || r.encoded[0] != rootVersion {
		return nil, errRoot
	}
	for rest, links := r.encoded[1:], r.links; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) || size == 0 && len(links) == 0 {
			return nil, errRoot
		}
		run := Run{text: rest[n:][:size]}
		if rest = rest[n:][size:]; size == 0 {
			run, links = Run{Address: links[0]}, links[1:]
		}
		runs = append(runs, run)
	}
	return runs, nil
}
