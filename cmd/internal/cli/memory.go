package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"bunraku/events/wait"
)

// Compiles make much short-lived garbage. Go's usual pace, which lets the heap
// double, collects all the time on a small site and holds too much on a large one.
const (
	leastGarbage   = 256 << 20
	leastGCPercent = 150
	mostGCPercent  = 600
	// roomyMemory is how far the process may grow just to make collections rarer.
	roomyMemory = 1400 << 20
)

// paceCollector fits the garbage between collections to the live heap, until
// the context ends. GOGC or GOMEMLIMIT turns it off.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	var percent int
	var limit int64
	for {
		use := memoryInUse()
		// Setting either stops the world, so both move in steps.
		if next := gcPercent(use.live); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		if next := memoryLimit(use); next != limit {
			limit = next
			debug.SetMemoryLimit(limit)
		}
		if wait.For(ctx, 500*time.Millisecond) != nil {
			return
		}
	}
}

// memoryUse is what no collection frees, in bytes.
type memoryUse struct {
	live int64
	// gaps lie between live objects. New ones fill many of them, but not all.
	gaps int64
	// runtime is stacks and bookkeeping.
	runtime int64
}

func memoryInUse() memoryUse {
	const heap = "/memory/classes/heap/"
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: heap + "unused:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: heap + "objects:bytes"}, {Name: heap + "free:bytes"}, {Name: heap + "released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return memoryUse{live: size(0), gaps: size(1), runtime: size(2) - size(1) - size(3) - size(4) - size(5)}
}

func gcPercent(live int64) int {
	const step = 25
	percent := min(100*leastGarbage/max(live, 1), mostGCPercent)
	return max(int(percent)/step*step, leastGCPercent)
}

// memoryLimit makes Go collect sooner, and hand free pages back at once. It always
// leaves room for garbage, as a collection costs as much as is live.
func memoryLimit(use memoryUse) int64 {
	const step = 32 << 20
	room := max(use.live/3, use.gaps+use.live/8)
	return max(roomyMemory, (use.live+use.runtime+room)/step*step)
}
