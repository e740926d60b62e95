package test

import (
	"flag"
	"fmt"
	"io/fs"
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

// These benchmarks run a real site. Give them -benchtime 1x and -timeout 0.
var (
	fleetSite    = flag.String("fleet.site", "", "the environment's folder")
	fleetModules = flag.String("fleet.modules", "", "the basemodulepath")
	fleetFacts   = flag.String("fleet.facts", "", "the nodes, as `facts submit` reads them")
	fleetLater   = flag.String("fleet.later", "", "some of the same nodes, at a later run")
	fleetData    = flag.String("fleet.node-data", "data/nodes/%s.yaml", "where the site's Hiera looks for a node's own data")
)

type fleetStatus struct {
	Compiles int `json:"compiles"`
	Queue    int `json:"queue"`
	Nodes    struct {
		Active    int `json:"active"`
		OutOfDate int `json:"out_of_date"`
	} `json:"nodes"`
}

// fleet is a server with the flags' site deployed.
type fleet struct {
	*harness.Server
	b *testing.B
}

func startFleet(b *testing.B) fleet {
	if *fleetSite == "" || *fleetFacts == "" {
		b.Fatal("give -fleet.site, -fleet.modules and -fleet.facts")
	}
	server := harness.NewServer(b, nil, "--basemodulepath", *fleetModules)
	if err := os.CopyFS(filepath.Join(server.Environments, "production"), os.DirFS(*fleetSite)); err != nil {
		b.Fatal(err)
	}
	server.Start()
	return fleet{server, b}
}

func (f fleet) status() fleetStatus {
	return harness.Decode[fleetStatus](f.b, f.Run("status", "--json"))
}

func (f fleet) timed(unit string, do func()) {
	began := time.Now()
	do()
	f.b.ReportMetric(time.Since(began).Seconds(), unit)
}

func (f fleet) nodes(path string) (nodes []harness.Node) {
	for line := range strings.Lines(f.read(path)) {
		nodes = append(nodes, harness.Decode[harness.Node](f.b, line))
	}
	return nodes
}

func (f fleet) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		f.b.Fatal(err)
	}
	return string(text)
}

// settle brings the fleet up to date, by submitting its first node's facts again.
func (f fleet) settle() {
	first, _, _ := strings.Cut(f.read(*fleetFacts), "\n")
	f.Run("facts", "submit", "--wait", harness.TempFile(f.b, "first.jsonl", first))
}

// hashes returns each node's latest catalog hash, from the log.
func (f fleet) hashes() map[string]string {
	hashes := map[string]string{}
	for line := range strings.Lines(f.Run("log", "--json", "--type", "catalog.published")) {
		event := harness.Decode[struct {
			Node string `json:"node"`
			Body struct {
				Catalog struct {
					Hash string `json:"hash"`
				} `json:"catalog"`
			} `json:"body"`
		}](f.b, line)
		hashes[event.Node] = event.Body.Catalog.Hash
	}
	return hashes
}

// peakMegabytes adds up the most that the server and each of its Ruby processes have held.
func (f fleet) peakMegabytes() float64 { return f.peakOf(strconv.Itoa(f.Pid())) }

func (f fleet) peakOf(pid string) float64 {
	_, rest, _ := strings.Cut(f.read("/proc/"+pid+"/status"), "VmHWM:")
	kilobytes, _ := strconv.ParseFloat(strings.Fields(rest + " 0")[0], 64)
	total := kilobytes / 1024
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, thread := range threads {
		for child := range strings.FieldsSeq(f.read(thread)) {
			total += f.peakOf(child)
		}
	}
	return total
}

// storedBytes leaves out the unpacked copies of code, which are a cache.
func (f fleet) storedBytes() (total float64) {
	err := filepath.WalkDir(f.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".blk") {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				total += float64(info.Size())
			}
		}
		return err
	})
	if err != nil || total == 0 {
		f.b.Fatal("measuring the store:", err)
	}
	return total
}

// BenchmarkFleetSettlesAndSurvivesAKill settles a fleet, then does so again on
// an empty store with a kill -9 half way, and compares all catalogs.
func BenchmarkFleetSettlesAndSurvivesAKill(b *testing.B) {
	f := startFleet(b)
	f.timed("settle-s", func() { f.Run("facts", "submit", "--wait", *fleetFacts) })
	settled, want := f.status(), f.hashes()
	b.ReportMetric(float64(settled.Compiles), "compiles")
	b.ReportMetric(f.peakMegabytes(), "peak-MB")
	f.Stop()
	if err := os.RemoveAll(f.Data); err != nil {
		b.Fatal(err)
	}

	f.Start()
	f.Run("facts", "submit", *fleetFacts)
	harness.Eventually(b, "half the nodes are compiled", func() bool { return f.status().Compiles >= settled.Nodes.Active/2 })
	f.Kill()
	f.Start()
	if survived := f.status().Nodes.Active; survived != settled.Nodes.Active {
		b.Fatalf("%d of %d acknowledged nodes are there", survived, settled.Nodes.Active)
	}
	f.settle()
	if !maps.Equal(f.hashes(), want) {
		b.Error("the fleet settled on other catalogs after the kill")
	}
}

// BenchmarkLargeFleet measures a deploy that concerns one node, a restart, and
// what a check-in that changes nothing adds to the store.
func BenchmarkLargeFleet(b *testing.B) {
	f := startFleet(b)
	f.timed("settle-s", func() { f.Run("facts", "submit", "--wait", *fleetFacts) })
	settled, later := f.status(), f.nodes(*fleetLater)
	b.ReportMetric(float64(settled.Compiles), "compiles")

	f.timed("deploy-s", func() {
		f.Deploy(harness.Files{"production/" + fmt.Sprintf(*fleetData, later[len(later)-1].Certname): "benchmark::added: true\n"})
	})
	f.timed("status-s", func() { b.ReportMetric(float64(f.status().Nodes.OutOfDate), "marked-by-deploy") })
	f.settle()
	b.ReportMetric(float64(f.status().Compiles-settled.Compiles), "compiled-by-deploy")

	var peers []*harness.Peer
	for _, node := range later {
		var extensions []string
		for _, name := range slices.Sorted(maps.Keys(node.Extensions)) {
			extensions = append(extensions, name, node.Extensions[name])
		}
		peers = append(peers, f.Enroll(node.Certname, extensions...))
	}
	runAll := func(nodes []harness.Node) {
		for i, peer := range peers {
			report := harness.AgentRun{Catalog: peer.Catalog("production", nodes[i].Facts)}.Report()
			peer.Request(http.MethodPut, "/puppet/v3/report/"+peer.Certname+"?environment=production", report).Expect(b, http.StatusOK)
		}
	}
	runAll(f.nodes(*fleetFacts))
	before := f.storedBytes()
	runAll(later)
	b.ReportMetric((f.storedBytes()-before)/float64(len(peers)), "B/check-in")
	b.ReportMetric(f.storedBytes()/(1<<20), "store-MB")
	f.measureQueries()
	b.ReportMetric(f.peakMegabytes(), "peak-MB")

	f.Kill()
	f.timed("restart-s", f.Start)
	f.measureHistory()
}
