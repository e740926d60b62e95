package blob

import (
	"context"
	"math/rand/v2"

	"bunraku/events/internal/squeeze"
)

// Probe is stream.Stream.Probe for the blobs.
func (s *Store) Probe(ctx context.Context) error { return s.stream.Probe(ctx) }

// ProbeWrite stores a blob of the largest message size. It is always the same blob, so probes do not accumulate.
func (s *Store) ProbeWrite(ctx context.Context) error {
	incompressible := make([]byte, partSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(incompressible) // It never fails.
	return s.Copy(ctx, squeeze.Pack(frame{kind: whole, data: incompressible}.appendTo(nil)))
}
