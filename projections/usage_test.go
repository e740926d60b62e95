package projections

import (
	"testing"
	"time"

	"bunraku/events"
)

func TestExcessDrainsAtTheDailyAllowance(t *testing.T) {
	s := newStory()
	s.State = s.Apply(events.Event{
		Sequence: 2, Time: s.now, Node: "web1", Body: &events.FactsSubmitted{},
		Charge: events.Charge{Account: "web1", BlobBytes: 99 << 20}, StoredBytes: 1 << 20,
	})
	for elapsed, want := range map[time.Duration]int64{0: 100 << 20, day: 36 << 20, 2 * day: 0} {
		if got := s.Usage.Get("web1").At(s.now.Add(elapsed)).ExcessBytes; got != want {
			t.Errorf("after %s the excess is %d, want %d", elapsed, got, want)
		}
	}
	for _, wantCount := range []int{1, 0} {
		s.now = s.now.Add(day)
		s.add("", &events.Checkpoint{})
		if s.Usage.Len() != wantCount {
			t.Errorf("the state holds %d accounts, want %d", s.Usage.Len(), wantCount)
		}
	}
}

func TestBackupsCountUntilRetentionDropsThem(t *testing.T) {
	s := newStory()
	first := s.add("web1", &events.FileBackedUp{Checksum: "a", Size: 100 << 20})
	s.add("web1", &events.FileBackedUp{Checksum: "b", Size: 50 << 20})
	s.add("web1", &events.FileBackedUp{Checksum: "c", Size: 1})
	if got, want := s.UsedBucketBytes("web1"), int64(150<<20+minBackupBytes); got != want {
		t.Errorf("the bucket uses %d bytes, want %d", got, want)
	}
	s.add("", &events.Trimmed{Origin: events.Checkpoint{At: first.Position()}})
	if got, want := s.UsedBucketBytes("web1"), int64(50<<20+minBackupBytes); got != want {
		t.Errorf("after retention the bucket uses %d bytes, want %d", got, want)
	}
}
