package document

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// report is like an agent's report of a run that changed nothing: all that differs is times.
func report(run uint64, resources int) []byte {
	random := rand.New(rand.NewPCG(run, 0))
	text, nanos := []byte(`{"host":"a.example","resource_statuses":{`), 0
	for i := range resources {
		nanos += random.IntN(900_000)
		text = fmt.Appendf(text, `"File[/etc/%d.conf]":{"title":"/etc/%[1]d.conf","file":"/code/modules/m%d/manifests/init.pp","line":%d,`+
			`"resource_type":"File","evaluation_time":%v,"tags":["file","class","m%[2]d"],"time":"2030-01-01T10:%02[5]d:%02d.%09d+00:00",`+
			`"failed":false,"changed":false,"out_of_sync":false,"skipped":false,"change_count":0,"events":[]},`,
			i, i/20, i%90, float64(random.IntN(900_000))/1e9, run%60, nanos/1e9, nanos%1e9)
	}
	return append(text, "}}"...)
}

func roundTrip(t testing.TB, base, content []byte) []byte {
	t.Helper()
	delta := diff(base, content)
	if got, err := patch(base, delta); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("from %.80q to %.80q gave %.80q, %v", base, content, got, err)
	}
	return delta
}

func TestRepeatedReportIsSmall(t *testing.T) {
	const resources = 700
	if size := len(roundTrip(t, report(1, resources), report(2, resources))); size > 13*resources {
		t.Errorf("the delta takes %d bytes", size)
	}
}

func TestRandomEditsCostLittle(t *testing.T) {
	const seeds = 300
	base, total := report(1, 100), 0
	for seed := range uint64(seeds) {
		random, content := rand.New(rand.NewPCG(seed, 1)), bytes.Clone(base)
		for range 4 {
			at, from, size := random.IntN(len(content)-2000), random.IntN(len(base)-2000), random.IntN(2000)
			inserted := [][]byte{nil, base[from:][:size], fmt.Append(nil, random.Int())}[random.IntN(3)]
			content = slices.Replace(content, at, at+random.IntN(1+size), inserted...)
		}
		total += len(roundTrip(t, base, content))
	}
	if total/seeds > len(base)/20 {
		t.Errorf("a delta from %d bytes takes %d on average", len(base), total/seeds)
	}
}

func FuzzDelta(f *testing.F) {
	f.Add(report(1, 2), report(2, 3))
	f.Add([]byte{}, []byte("a"))
	f.Add([]byte("a"), []byte{})
	f.Add([]byte("base"), diff([]byte("base"), []byte("other")))
	f.Fuzz(func(t *testing.T, base, content []byte) {
		roundTrip(t, base, content)
		_, _ = patch(base, content) // Any bytes may fail as a delta, but none may panic.
	})
}

func BenchmarkDiff(b *testing.B) {
	base, content := report(1, 700), report(2, 700)
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		diff(base, content)
	}
	b.ReportMetric(float64(len(diff(base, content))), "delta-bytes")
}
