package catalogs

import (
	"hash/crc32"
	"iter"
	"sync"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

// A run ends after about this many items, or at maxRun bytes. Shorter runs
// share more, but each shared one is a synced write and an address in every root.
const (
	resourcesPerRun = 16
	edgesPerRun     = 64
	maxRun          = 256 << 10
	// minRun is the least that is worth a blob. No run ends sooner, but at the end of a list.
	minRun = 2 << 10
)

// layout is a catalog's JSON, without version, code ID and UUID, and where its runs end.
// The first run is all that comes before the resources.
type layout struct {
	text []byte
	ends []int
	// root is here so that its buffers are reused too.
	root root
}

var layouts = sync.Pool{New: func() any { return new(layout) }}

func (l *layout) fill(c *catalog.Catalog) (err error) {
	bare := *c
	bare.Version, bare.CodeID, bare.UUID = value.Data{}, "", ""
	l.ends = l.ends[:0]
	start := 0
	l.text, err = bare.AppendJSONParts(l.text[:0], func(part catalog.Part, name string, end int) {
		if size := end - start; part == catalog.OpeningPart || size >= maxRun || size >= minRun && endsRun(part, name) {
			l.ends, start = append(l.ends, end), end
		}
	})
	l.ends = append(l.ends, len(l.text))
	return err
}

// endsRun looks only at an item's name, so that a changed parameter moves no cut.
func endsRun(part catalog.Part, name string) bool {
	// The product spreads the checksum's bits, which alone follow patterns in names.
	hash := crc32.ChecksumIEEE([]byte(name)) * 0x9e3779b1 >> 16
	if part == catalog.EdgePart {
		return hash%edgesPerRun == 0
	}
	return hash%resourcesPerRun == 0
}

func (l *layout) runs() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start := 0
		for i, end := range l.ends {
			if !yield(i, l.text[start:end]) {
				return
			}
			start = end
		}
	}
}
