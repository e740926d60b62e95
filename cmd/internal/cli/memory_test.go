package cli

import (
	"runtime"
	"testing"
)

func TestGarbageAllowedFollowsTheLiveHeap(t *testing.T) {
	for liveMB, want := range map[int64]int{0: 600, 20: 600, 100: 250, 200: 150, 20_000: 150} {
		if got := gcPercent(liveMB << 20); got != want {
			t.Errorf("with %d MB live: %d%%, want %d%%", liveMB, got, want)
		}
	}
}

func TestTheMemoryLimitAlwaysLeavesRoomForGarbage(t *testing.T) {
	for use, want := range map[memoryUse]int64{
		{}:                                    1400,
		{live: 900, gaps: 250, runtime: 80}:   1400,
		{live: 1200, gaps: 100, runtime: 160}: 1760,
		{live: 512, gaps: 3200}:               3776,
		{live: 24_000}:                        32_000,
	} {
		if got := memoryLimit(memoryUse{use.live << 20, use.gaps << 20, use.runtime << 20}) >> 20; got != want {
			t.Errorf("with %+v MB: %d MB, want %d MB", use, got, want)
		}
	}
}

func TestWhatIsHeldCountsAsLiveAndNotAsOverhead(t *testing.T) {
	const size = 256 << 20
	held := make([]byte, size)
	runtime.GC()
	if use := memoryInUse(); use.live < size || use.runtime <= 0 || use.runtime+use.gaps >= size {
		t.Errorf("%+v", use)
	}
	runtime.KeepAlive(held)
}
