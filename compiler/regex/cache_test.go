package regex

import (
	"strconv"
	"strings"
	"testing"
)

func TestLongPatternsDoNotAccumulateInTheCache(t *testing.T) {
	for i := range 200 {
		MustCompile(strconv.Itoa(i) + strings.Repeat("x", 10_000))
	}
	sourceBytes := 0
	for source := range cache.patterns.Range {
		sourceBytes += len(source.(string))
	}
	if sourceBytes == 0 || sourceBytes > 1<<20 {
		t.Errorf("the cache holds patterns of %d bytes, want some and at most 1 MiB", sourceBytes)
	}
}
