package catalogs_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"testing"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/catalogs"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func hostKeys(nodes int) (keys []*catalog.Resource) {
	random, key := rand.NewChaCha8([32]byte{}), make([]byte, 256)
	for i := range nodes {
		must(random.Read(key))
		keys = append(keys, &catalog.Resource{
			Type: "Sshkey", Title: fmt.Sprint("node", i), Tags: []string{"sshkey", "class", "ssh"}, File: "/code/ssh.pp", Line: 3,
			Parameters: value.HashOf(value.String("key"), value.String(base64.StdEncoding.EncodeToString(key))),
		})
	}
	return keys
}

// collector has every key, its own first, as a node that collects them does.
func collector(node int, keys []*catalog.Resource) *catalog.Catalog {
	c := &catalog.Catalog{Name: keys[node].Title, Environment: "production", Resources: []*catalog.Resource{keys[node]}}
	c.Resources = append(append(c.Resources, keys[:node]...), keys[node+1:]...)
	for _, resource := range c.Resources {
		c.Edges = append(c.Edges, catalog.Edge{Source: "Class[Ssh]", Target: resource.Ref()})
	}
	return c
}

func TestStoredCatalogIsServedByteForByte(t *testing.T) {
	data, keys := t.TempDir(), hostKeys(100)
	s := storetest.Open(t, data)
	stamped := collector(2, keys)
	stamped.Version, stamped.CodeID, stamped.UUID = value.Data{Value: value.String(`a "version"`)}, "code", "uuid"
	tricky := &catalog.Catalog{Name: `,"version":null,"code_id":null,"catalog_uuid":null`, Version: value.Data{Value: value.Int(7)}}
	all := []*catalog.Catalog{collector(0, keys), collector(1, keys), collector(2, keys), stamped, tricky}
	var refs []events.CatalogRef
	for _, c := range all {
		refs = append(refs, must(s.Catalogs.Put(t.Context(), c)))
	}
	if refs[2].Hash != refs[3].Hash || refs[1].Hash == refs[2].Hash || refs[3].Hash != must(catalogs.Hash(stamped)) {
		t.Error("the hash must follow all but the version, code ID and UUID")
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	s = storetest.Open(t, data)
	for i, c := range all {
		if got, want := string(must(s.Catalogs.AppendJSON(t.Context(), nil, refs[i]))), string(must(c.AppendJSON(nil))); got != want {
			t.Errorf("catalog %d is served as\n%.300s\nin place of\n%.300s", i, got, want)
		}
	}
}

// storeFleet stores some of the catalogs of a fleet, and returns the bytes and writes that each took after the first few.
func storeFleet(t testing.TB, s *store.Store, keys []*catalog.Resource, count int) (bytes, writes float64) {
	const first = 4
	before := must(s.Blobs.Extent(t.Context()))
	for i := range first + count {
		if i == first {
			before = must(s.Blobs.Extent(t.Context()))
		}
		must(s.Catalogs.Put(t.Context(), collector(i*len(keys)/(first+count), keys)))
	}
	after := must(s.Blobs.Extent(t.Context()))
	return float64(after.Bytes-before.Bytes) / float64(count), float64(after.Last-before.Last) / float64(count)
}

func TestHostKeysAreStoredOnce(t *testing.T) {
	keys := hostKeys(2000)
	// The keys alone are 512,000 bytes that do not compress.
	if bytes, writes := storeFleet(t, storetest.New(t), keys, 30); bytes > 30_000 || writes > 1.5 {
		t.Errorf("each catalog takes %.0f bytes in %.1f writes", bytes, writes)
	}
}

func BenchmarkHostKeys(b *testing.B) {
	for _, nodes := range []int{1000, 10_000} {
		s, keys := storetest.With(b, store.Options{Data: b.TempDir()}), hostKeys(nodes)
		bytes, writes := storeFleet(b, s, keys, 100)
		c := collector(1, keys)
		ref := must(s.Catalogs.Put(b.Context(), c))
		b.Run(fmt.Sprint("store/", nodes), func(b *testing.B) {
			for b.Loop() {
				must(s.Catalogs.Put(b.Context(), c))
			}
			b.ReportMetric(bytes, "stored-bytes")
			b.ReportMetric(writes, "writes")
		})
		b.Run(fmt.Sprint("serve/", nodes), func(b *testing.B) {
			var text []byte
			for b.Loop() {
				text = must(s.Catalogs.AppendJSON(b.Context(), text[:0], ref))
			}
			b.SetBytes(int64(len(text)))
		})
	}
}
