package store

import (
	"context"
	"math"
	"time"

	"bunraku/events"
	"bunraku/events/blob"
)

// blobGrace is how long an unused blob is spared. The margin over blob.Fresh
// is for slow writers and for clocks that disagree.
const blobGrace = 4 * blob.Fresh

// Dropped is what one pass of retention removed.
type Dropped struct {
	Events uint64
	Blobs  int
}

// Retain drops the segments that ended more than window before now, and the blobs
// that nothing left uses. Current state, and replay within the window, stay whole.
func (s *Store) Retain(ctx context.Context, now time.Time, window time.Duration) (dropped Dropped, err error) {
	if dropped.Events, err = s.Trim(ctx, now.Add(-window)); err != nil {
		return dropped, err
	}
	dropped.Blobs, err = s.collect(ctx, now)
	return dropped, err
}

// Trim drops the segments that ended before a time, and returns how many events they held.
func (s *Store) Trim(ctx context.Context, before time.Time) (dropped uint64, err error) {
	start, err := s.Log.Start(ctx)
	if err != nil {
		return 0, err
	}
	segments, err := s.Log.Segments(ctx)
	if err != nil {
		return 0, err
	}
	var origin *events.Checkpoint
	for _, segment := range segments {
		if segment.At.Sequence < start.Sequence {
			continue
		}
		// A checkpoint may be taken long after its position.
		if !segment.Opened.Before(before) && segment.At.Sequence > start.Sequence {
			lastEvent, err := s.Log.Get(ctx, segment.At.Sequence)
			if err != nil {
				return 0, err
			}
			if !lastEvent.Time.Before(before) {
				break
			}
		}
		origin = &segment.Checkpoint
	}
	if origin == nil {
		return 0, nil
	}
	// The checkpoint is about to be the only record of all before it.
	if _, err := s.Blobs.Get(ctx, origin.State); err != nil {
		return 0, err
	}
	return origin.At.Sequence - start.Sequence, s.Log.Trim(ctx, *origin)
}

func (s *Store) collect(ctx context.Context, now time.Time) (int, error) {
	space, err := s.DiskSpace()
	if err != nil {
		return 0, err
	}
	rate := backgroundRate
	if space.State == DiskFull {
		rate = math.MaxInt // Nothing else can be served meanwhile.
	}
	_, survey, err := s.inspect(ctx, unhurried(ctx, rate))
	if err != nil {
		return 0, err
	}
	return survey.Collect(ctx, now.Add(-blobGrace), s.isExclusive())
}
