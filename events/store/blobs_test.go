package store_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"bunraku/events"
	"bunraku/events/storetest"
)

func TestBlobsOfAnySizeComeBackWhole(t *testing.T) {
	// A part holds this much, and this many links fill more than one.
	const part, manyLinks = 768<<10 - 5, 30_000
	s, ctx := storetest.Open(t, t.TempDir()), t.Context()
	for _, size := range []int{0, 1, part - 32, part - 1, part, part + 1, 2 * part, 2*part + 1} {
		for _, count := range []int{0, 1, manyLinks} {
			data, links := noise(1, size), slices.Repeat([]events.Blob{{1}}, count)
			address := must(s.Blobs.Put(ctx, data, links...))
			got, gotLinks, err := s.Blobs.GetLinked(ctx, address)
			streamed := must(io.ReadAll(must(s.Blobs.Reader(ctx, address))))
			if err != nil || !bytes.Equal(got, data) || !bytes.Equal(streamed, data) || !slices.Equal(gotLinks, links) {
				t.Errorf("%d bytes with %d links came back as %d (%d streamed) with %d: %v", size, count, len(got), len(streamed), len(gotLinks), err)
			}
		}
		text, decoded := strings.Repeat("x", size), ""
		address := must(s.Blobs.PutJSON(ctx, text))
		if check(s.Blobs.GetJSON(ctx, address, &decoded)); decoded != text || address != must(s.Blobs.Put(ctx, []byte(`"`+text+`"`))) {
			t.Errorf("a text of %d bytes came back as %d, or has another address than its JSON", size, len(decoded))
		}
	}
}
