package regex

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// maxRemembered is the length of the longest text whose verdict is kept.
const maxRemembered = 200

// verdictOverhead is the bytes of a verdict besides its text. Both count against the cache of patterns.
const verdictOverhead = 32

// verdicts remembers whether recent texts matched a pattern. Parameter types
// test the same paths and addresses for every node. A text displaces whichever
// had its slot, so the table needs no lock and never grows.
type verdicts struct {
	seed  maphash.Seed
	slots [256]atomic.Pointer[verdict]
}

type verdict struct {
	text    string
	matches bool
}

func newVerdicts() *verdicts { return &verdicts{seed: maphash.MakeSeed()} }

func (v *verdicts) of(text string, test func(string) (bool, error)) (bool, error) {
	slot := &v.slots[maphash.String(v.seed, text)%uint64(len(v.slots))]
	if known := slot.Load(); known != nil && known.text == text {
		return known.matches, nil
	}
	matches, err := test(text)
	if err == nil && slot.Swap(&verdict{strings.Clone(text), matches}) == nil {
		cache.size.Add(maxRemembered + verdictOverhead)
	}
	return matches, err
}
