package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"bunraku/events/internal/squeeze"
)

// A delta is a list of edits. Each inserts some new bytes, moves a cursor in the
// base, and copies from there. The four parts of the edits are kept in a column
// each and compressed apart, since a column is far more regular than a row: the
// inserted bytes of a report are nearly all digits.
//
// The stored form is a version byte, then each column's size and bytes. The
// empty delta changes nothing.
const deltaVersion = 1

const (
	insertedBytes = iota
	insertLengths
	// moves are relative to where the cursor would be had the new bytes replaced as many old ones.
	moves
	copyLengths
	columnCount
)

type columns [columnCount][]byte

const (
	// anchor is how many bytes must agree for a copy from near the cursor.
	anchor = 8
	// reach is how far from the cursor such a copy is looked for.
	reach = 6
	// nearTries is how many bytes may pass before a copy is looked for everywhere.
	nearTries = 32
	// block is how many bytes must agree for a copy from anywhere.
	block = 32
)

func diff(base, content []byte) []byte {
	if bytes.Equal(base, content) {
		return nil
	}
	var out columns
	finder := finder{base: base}
	for cursor := 0; len(content) > 0; {
		inserted, from := finder.next(content, cursor)
		copied := commonPrefix(base[from:], content[inserted:])
		out[insertedBytes] = append(out[insertedBytes], content[:inserted]...)
		out[insertLengths] = binary.AppendUvarint(out[insertLengths], uint64(inserted))
		out[moves] = binary.AppendVarint(out[moves], int64(from-cursor-inserted))
		out[copyLengths] = binary.AppendUvarint(out[copyLengths], uint64(copied))
		content, cursor = content[inserted+copied:], from+copied
	}
	delta := []byte{deltaVersion}
	for _, column := range out {
		size := uint64(len(column)) << 1
		if packed := squeeze.Pack(column); len(packed) < len(column) {
			column, size = packed, uint64(len(packed))<<1|1
		}
		delta = append(binary.AppendUvarint(delta, size), column...)
	}
	return delta
}

// finder finds where content takes up the base again.
type finder struct {
	base []byte
	// blocks maps the hash of each block of the base to its end. It is built on first need.
	blocks []int32
}

// next returns how many bytes of content are new, and where in the base those after them are.
func (f *finder) next(content []byte, cursor int) (inserted, from int) {
	for ; inserted+anchor <= len(content); inserted++ {
		rest := content[inserted:]
		if inserted < nearTries {
			if from, ok := f.near(rest, cursor+inserted); ok {
				return inserted, from
			}
		} else if from, ok := f.far(rest); ok {
			for inserted > 0 && from > 0 && content[inserted-1] == f.base[from-1] {
				inserted, from = inserted-1, from-1
			}
			return inserted, from
		}
	}
	return len(content), 0
}

func (f *finder) near(content []byte, expected int) (from int, ok bool) {
	wanted := binary.LittleEndian.Uint64(content)
	for distance := range reach + 1 {
		for _, from := range [...]int{expected + distance, expected - distance} {
			if from >= 0 && from+anchor <= len(f.base) && binary.LittleEndian.Uint64(f.base[from:]) == wanted {
				return from, true
			}
		}
	}
	return 0, false
}

func (f *finder) far(content []byte) (from int, ok bool) {
	if len(content) < block {
		return 0, false
	}
	if f.blocks == nil {
		f.blocks = make([]int32, 1<<bits.Len(uint(2*len(f.base)/block)))
		for end := block; end <= len(f.base); end += block {
			*f.slot(f.base[end-block:]) = int32(end)
		}
	}
	end := int(*f.slot(content))
	return end - block, end > 0 && bytes.Equal(f.base[end-block:end], content[:block])
}

func (f *finder) slot(text []byte) *int32 {
	var hash uint64
	for offset := 0; offset < block; offset += 8 {
		hash = (bits.RotateLeft64(hash, 29) ^ binary.LittleEndian.Uint64(text[offset:])) * 0x9e3779b97f4a7c15
	}
	return &f.blocks[int(hash>>32)&(len(f.blocks)-1)]
}

func commonPrefix(a, b []byte) int {
	limit, n := min(len(a), len(b)), 0
	for ; n+8 <= limit; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

var errDelta = errors.New("it does not fit its base")

func patch(base, delta []byte) ([]byte, error) {
	if len(delta) == 0 {
		return base, nil
	}
	in, err := unpackColumns(delta)
	if err != nil {
		return nil, err
	}
	content := make([]byte, 0, len(base)+len(in[insertedBytes]))
	for cursor := int64(0); len(in[insertLengths]) > 0; {
		inserted, a := binary.Uvarint(in[insertLengths])
		move, b := binary.Varint(in[moves])
		copied, c := binary.Uvarint(in[copyLengths])
		cursor += int64(inserted) + move
		if min(a, b, c) <= 0 || inserted > uint64(len(in[insertedBytes])) ||
			cursor < 0 || cursor > int64(len(base)) || copied > uint64(len(base[cursor:])) {
			return nil, errDelta
		}
		content = append(append(content, in[insertedBytes][:inserted]...), base[cursor:][:copied]...)
		cursor += int64(copied)
		in = columns{in[insertedBytes][inserted:], in[insertLengths][a:], in[moves][b:], in[copyLengths][c:]}
	}
	return content, nil
}

func unpackColumns(delta []byte) (in columns, err error) {
	if delta[0] != deltaVersion {
		return in, errors.New("it was written by a newer release: upgrade this binary")
	}
	delta = delta[1:]
	for i := range in {
		size, n := binary.Uvarint(delta)
		if n <= 0 || size>>1 > uint64(len(delta)-n) {
			return in, errDelta
		}
		in[i], delta = delta[n:][:size>>1], delta[n:][size>>1:]
		if size&1 == 1 {
			if in[i], err = squeeze.Unpack(in[i]); err != nil {
				return in, err
			}
		}
	}
	return in, nil
}
