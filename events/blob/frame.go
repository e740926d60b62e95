package blob

import (
	"encoding/binary"
	"errors"
	"slices"

	"bunraku/events"
)

// frame is what a blob's address is the hash of: a kind, the count of links, the
// links, and the data.
type frame struct {
	kind  byte
	links []events.Blob
	data  []byte
}

// The kinds of frame.
const (
	whole byte = 1
	// split has no data. The data of its links, joined, is a whole frame.
	split byte = 2
)

const (
	frameOverhead = 1 + 4
	addressSize   = len(events.Blob{})
)

var errFrame = errors.New("a blob is in a form that this release does not know: upgrade this binary")

func (f frame) size() int { return frameOverhead + len(f.links)*addressSize + len(f.data) }

func (f frame) appendTo(out []byte) []byte {
	out = slices.Grow(out, f.size())
	out = binary.BigEndian.AppendUint32(append(out, f.kind), uint32(len(f.links)))
	for _, link := range f.links {
		out = append(out, link[:]...)
	}
	return append(out, f.data...)
}

// headSize tells, from the start of an encoded frame, how much comes before its data.
func headSize(encoded []byte) int {
	if len(encoded) < frameOverhead {
		return frameOverhead
	}
	return frameOverhead + int(binary.BigEndian.Uint32(encoded[1:]))*addressSize
}

func decodeFrame(encoded []byte) (frame, error) {
	head := headSize(encoded)
	if len(encoded) < head || encoded[0] != whole && encoded[0] != split {
		return frame{}, errFrame
	}
	decoded := frame{kind: encoded[0], data: encoded[head:]}
	for link := range slices.Chunk(encoded[frameOverhead:head], addressSize) {
		decoded.links = append(decoded.links, events.Blob(link))
	}
	return decoded, nil
}
