package test

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"bunraku/test/harness"
)

var soakLength = flag.Duration("soak.length", 30*time.Minute, "how long BenchmarkSoak holds the load")

const soakSamples = 90

// gauge is something of a server's that must level off.
type gauge struct {
	unit string
	// noise is the rise that means nothing, beyond a tenth of the level.
	noise float64
	read  func() float64
	taken []float64
}

// BenchmarkSoak holds a server under a mixed load, and requires that all it
// holds levels off. It takes the fleet's flags; -artifacts keeps heap profiles.
func BenchmarkSoak(b *testing.B) {
	load, began := startMixedLoad(b), time.Now()
	gauges := gaugesOf(b, load.Server)
	fmt.Printf("%8s", "time")
	for _, g := range gauges {
		fmt.Printf("%15s", g.unit)
	}
	fmt.Println()
	sample := func() {
		// The profile also collects garbage, so that the heap is only what is live.
		profile := load.Request(http.MethodGet, "/debug/pprof/heap?gc=1", "").Expect(b, http.StatusOK).Body
		harness.Files{fmt.Sprintf("heap-%02d.pprof", len(gauges[0].taken)): profile}.Write(b, b.ArtifactDir())
		fmt.Printf("%8s", time.Since(began).Round(time.Second))
		for _, g := range gauges {
			g.taken = append(g.taken, g.read())
			fmt.Printf("%15.0f", g.taken[len(g.taken)-1])
		}
		fmt.Println()
	}
	load.runUntil(time.Now().Add(*soakLength), append(load.chores(), chore{"samples", *soakLength / soakSamples, sample}))
	if b.Failed() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(load.done)) {
		fmt.Printf("%8d %s\n", load.done[name], name)
	}
	for _, g := range gauges {
		middle, last, level := levelsOff(g.taken, g.noise)
		fmt.Printf("%-15s %5.0f in the middle third, %5.0f in the last\n", g.unit, middle, last)
		if b.ReportMetric(last, g.unit); !level {
			b.Errorf("%s does not level off", g.unit)
		}
	}
	load.Stop()
}

// levelsOff compares the medians of the last two thirds of the samples. The first third is for caches to fill.
func levelsOff(samples []float64, noise float64) (middle, last float64, level bool) {
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/2] }
	third := len(samples) / 3
	middle, last = median(samples[third:2*third]), median(samples[2*third:])
	return middle, last, last <= 1.1*middle+noise
}

func TestASoakTellsALeakFromNoise(t *testing.T) {
	for _, c := range []struct {
		samples []float64
		level   bool
	}{
		{[]float64{10, 50, 90, 100, 95, 104, 300, 99, 101}, true},
		{[]float64{100, 106, 112, 118, 124, 130, 136, 142, 148}, false},
		{[]float64{1, 1, 1, 1, 1, 2, 2, 2, 1}, true},
	} {
		if _, _, level := levelsOff(c.samples, 1); level != c.level {
			t.Errorf("%v: level is %t", c.samples, level)
		}
	}
}

func gaugesOf(b *testing.B, server *harness.Server) []*gauge {
	pid := strconv.Itoa(server.Pid())
	metric := func(name string) float64 {
		number, found := numberAfter(server.Request(http.MethodGet, "/metrics", "").Body, "\n"+name+" ")
		if !found {
			b.Fatal("no metric ", name)
		}
		return number
	}
	return []*gauge{
		{unit: "heap-MB", noise: 4, read: func() float64 { return metric("go_memstats_heap_alloc_bytes") / (1 << 20) }},
		{unit: "server-MB", noise: 16, read: func() float64 { return proportionalMegabytes(pid) }},
		{unit: "ruby-MB", noise: 48, read: func() float64 { return proportionalMegabytes(descendants(pid)...) }},
		{unit: "goroutines", noise: 10, read: func() float64 { return metric("go_goroutines") }},
		{unit: "open-files", noise: 10, read: func() float64 { return metric("process_open_fds") }},
		{unit: "ruby-processes", noise: 1, read: func() float64 { return float64(len(descendants(pid))) }},
		{unit: "code-copies", noise: 1, read: func() float64 { return float64(codeCopies(pid)) }},
	}
}

func numberAfter(text, label string) (number float64, found bool) {
	_, rest, _ := strings.Cut(text, label)
	_, err := fmt.Sscan(rest, &number)
	return number, err == nil
}

// proportionalMegabytes counts shared pages once, and a process that has just ended as nothing.
func proportionalMegabytes(pids ...string) (total float64) {
	for _, pid := range pids {
		kilobytes, _ := numberAfter(contentOf("/proc/"+pid+"/smaps_rollup"), "\nPss:")
		total += kilobytes / 1024
	}
	return total
}

func descendants(pid string) (all []string) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		for child := range strings.FieldsSeq(contentOf(thread)) {
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// codeCopies counts the snapshots that are unpacked for Ruby, in the folder that the server holds open.
func codeCopies(pid string) int {
	descriptors, _ := filepath.Glob("/proc/" + pid + "/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(filepath.Base(target), "bunraku-code-") {
			copies, _ := filepath.Glob(target + "/*-*")
			return len(copies)
		}
	}
	return 0
}
