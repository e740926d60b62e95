package inputs

import (
	"slices"
	"testing"
)

func TestACapturedSetIsReadByEveryCompileThatTouchesIt(t *testing.T) {
	code := NewCode(Disk{})
	first := NewReader(Node{}, code, Alone{})
	first.File("/before")
	var inner *FileSet
	outer := first.Capture(func() {
		first.File("/a")
		inner = first.Capture(func() { first.File("/b") })
	})
	// What is touched already must still join a later capture.
	again := first.Capture(func() { first.TouchSet(inner); first.File("/before") })

	for set, want := range map[*FileSet][]string{outer: {"/a", "/b"}, inner: {"/b"}, again: {"/b", "/before"}, nil: nil} {
		second := NewReader(Node{}, code, Alone{})
		second.TouchSet(set)
		if got := second.Reads().Files; !slices.Equal(got, want) {
			t.Errorf("read %v, want %v", got, want)
		}
	}
}
