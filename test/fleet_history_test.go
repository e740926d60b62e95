package test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bunraku/test/harness"
)

var (
	fleetBase   = flag.String("fleet.base", "site-modules/profile/manifests/base.pp", "a class that every node has")
	fleetReplay = flag.Bool("fleet.replay", true, "compile the whole history again")
)

// medianMilliseconds times a request over a connection that is open already.
func (f fleet) medianMilliseconds(client *http.Client, method, path, body string) float64 {
	times := make([]float64, 11)
	for i := range times {
		began := time.Now()
		f.RequestWith(client, method, path, body).Expect(f.b, http.StatusOK)
		times[i] = time.Since(began).Seconds() * 1000
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func (f fleet) measureQueries() {
	client := f.OperatorClient()
	f.b.ReportMetric(f.medianMilliseconds(client, http.MethodPost, "/pdb/query/v4",
		`{"query":"resources[certname] { type = 'Class' and title = 'Apache' }"}`), "class-query-ms")
	f.timed("first-resource-query-s", func() { f.Run("query", `resources[count()] { type = "Service" }`) })
	f.timed("first-fact-query-s", func() { f.Run("query", `inventory[certname] { facts.os.family = "RedHat" }`) })
	f.b.ReportMetric(f.medianMilliseconds(client, http.MethodPost, "/pdb/query/v4", `{"query":"inventory[certname] { facts.os.family = 'RedHat' }"}`), "fact-query-ms")

	client.Jar, _ = cookiejar.New(nil) // fails only on bad options
	_, signIn, _ := strings.Cut(strings.TrimSpace(f.Run("console")), "/console")
	f.RequestWith(client, http.MethodGet, "/console"+signIn, "")
	for name, page := range map[string]string{"overview": "", "nodes": "nodes", "exports": "exports"} {
		f.b.ReportMetric(f.medianMilliseconds(client, http.MethodGet, "/console/"+page, ""), name+"-page-ms")
	}
}

// measureHistory tries a change that reaches every node, and replays the log.
func (f fleet) measureHistory() {
	proposed := filepath.Join(f.b.TempDir(), "production")
	if err := os.CopyFS(proposed, os.DirFS(filepath.Join(f.Environments, "production"))); err != nil {
		f.b.Fatal(err)
	}
	base := strings.TrimSuffix(strings.TrimSpace(f.read(filepath.Join(proposed, *fleetBase))), "}")
	harness.Files{*fleetBase: base + "  notify { 'proposed': }\n}\n"}.Write(f.b, proposed)
	nodes := f.status().Nodes.Active
	f.timed("impact-s", func() {
		shown := f.Try("impact", proposed)
		harness.Contains(f.b, shown.Stdout+shown.Stderr, "+ Notify[proposed]", fmt.Sprintf("Of %d nodes, %[1]d would change and 0 would newly fail", nodes))
	})
	if *fleetReplay {
		f.timed("replay-s", func() { harness.Contains(f.b, f.Run("replay", "--verify"), " 0 differ") })
	}
	f.b.ReportMetric(f.peakMegabytes(), "history-peak-MB")
}
