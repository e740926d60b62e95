package recent

import (
	"slices"
	"strings"
	"testing"
)

func TestSizeOfFollowsReferencesOnce(t *testing.T) {
	type node struct {
		texts map[int][]string
		next  *node
	}
	cyclic := &node{texts: map[int][]string{1: {strings.Repeat("x", 10_000)}}}
	cyclic.next = cyclic
	if got := SizeOf([]*node{cyclic, cyclic}); got < 10_000 || got > 10_500 {
		t.Errorf("the size is %d, want a little over 10,000", got)
	}
}

func TestRemeasureEvictsForAnEntryThatGrew(t *testing.T) {
	cache := NewCache(10_000, SizeOfEntry[string, *[]byte])
	growing := new([]byte)
	cache.Add("other", new(make([]byte, 4000)))
	cache.Add("growing", growing)
	*growing = make([]byte, 7000)
	cache.Remeasure("growing")
	if got := cache.Keys(); !slices.Equal(got, []string{"growing"}) {
		t.Errorf("the cache holds %v", got)
	}
}
