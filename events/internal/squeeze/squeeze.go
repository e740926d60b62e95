// Package squeeze is the compression that all of the store shares.
package squeeze

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Limit is the most that one compressed message may unpack to.
const Limit = 256 << 20

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		// Content is checked by its hash or seal, so a checksum would add nothing.
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20))
		return encoder
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(Limit), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)

// Pack returns data as one zstd frame.
func Pack(data []byte) []byte { return encoder().EncodeAll(data, make([]byte, 0, len(data)/4+64)) }

// Unpack is the reverse of Pack.
func Unpack(packed []byte) ([]byte, error) { return decoder().DecodeAll(packed, nil) }

// IsPacked reports whether data begins as a zstd frame does.
func IsPacked(data []byte) bool { return bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")) }
