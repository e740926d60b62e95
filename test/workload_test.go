package test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/test/harness"
)

const (
	agentTimeout  = 2 * time.Second
	agentInterval = 100 * time.Millisecond
)

// workload is agents that each list all servers of a datacenter, and the record of what was acknowledged to them.
type workload struct {
	t       testing.TB
	servers []*harness.Server
	client  *http.Client
	stop    func()

	// written is the last version of the code on disk, and deployed the last that was acknowledged.
	written  int
	deployed atomic.Int64
	// lastServed is when the latest request that got a catalog began.
	lastServed atomic.Int64
	failedRuns atomic.Int64
	probeCount int
	// acknowledged holds each node and count for which a catalog came back.
	acknowledged sync.Map
}

// startWorkload starts agents against servers that have deployed countingSite(0).
func startWorkload(t testing.TB, servers ...*harness.Server) *workload {
	w := &workload{t: t, servers: servers, client: servers[0].OperatorClient()}
	ctx, cancel := context.WithCancel(t.Context())
	var agents sync.WaitGroup
	for number := range 3 {
		agents.Go(func() { w.runAgent(ctx, number) })
	}
	w.stop = func() { cancel(); agents.Wait() }
	t.Cleanup(w.stop)
	return w
}

func (w *workload) awaitProgress() {
	now := time.Now().UnixNano()
	harness.Eventually(w.t, "a catalog is served", func() bool { return w.lastServed.Load() > now })
}

func (w *workload) deploy(member *harness.Server) {
	w.written++
	countingSite(w.written).Write(w.t, member.Environments)
	if member.Try("deploy", "--now").ExitCode == 0 {
		w.deployed.Store(int64(w.written))
	}
}

func (w *workload) runAgent(ctx context.Context, number int) {
	node, failures, lastVersion := fmt.Sprint("agent-", number), 0, 0
	for count := 1; ctx.Err() == nil; count++ {
		start, deployed := time.Now(), int(w.deployed.Load())
		version, served, err := w.checkIn(ctx, agentTimeout, w.servers[count%len(w.servers)], node, count)
		if err != nil {
			time.Sleep(agentInterval)
			// These facts may yet be stored after later ones, so the agent goes on as a new node.
			node = fmt.Sprint("agent-", number, "-", count)
			if failures++; failures%len(w.servers) == 0 && ctx.Err() == nil {
				w.failedRuns.Add(1)
			}
			continue
		}
		if served != count || version < max(lastVersion, deployed) {
			w.t.Errorf("%s sent count %d after it had code %d and code %d was deployed, and got count %d with code %d",
				node, count, lastVersion, deployed, served, version)
		}
		failures, lastVersion = 0, version
		w.acknowledged.Store(fmt.Sprint(node, " ", count), true)
		w.lastServed.Store(max(w.lastServed.Load(), start.UnixNano()))
		time.Sleep(agentInterval)
	}
}

// requireCatalogIfRunning checks that a server that reports running then serves a catalog.
func (w *workload) requireCatalogIfRunning(server *harness.Server) (isRunning bool) {
	w.t.Helper()
	if isRunning = server.IsRunning(); !isRunning || harness.IsPreviousRelease(server.Binary) {
		return isRunning
	}
	w.probeCount++
	_, served, err := w.checkIn(w.t.Context(), harness.Patience, server, "probe", w.probeCount)
	if err != nil || served != w.probeCount {
		w.t.Fatalf("the server on port %d reported running, then answered count %d with count %d: %v", server.Port, w.probeCount, served, err)
	}
	w.acknowledged.Store(fmt.Sprint("probe ", w.probeCount), true)
	return true
}

// awaitServing waits until each server reports running, and requires a catalog as soon as it does.
func (w *workload) awaitServing(servers ...*harness.Server) {
	w.t.Helper()
	for _, server := range servers {
		server.Await(fmt.Sprint("the server on port ", server.Port, " serves"), func() bool { return w.requireCatalogIfRunning(server) })
	}
}

// checkIn returns the version of the code, and the count, that a catalog shows.
func (w *workload) checkIn(ctx context.Context, timeout time.Duration, member *harness.Server, node string, count int) (version, served int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, member.URL("/puppet/v4/catalog"), strings.NewReader(fmt.Sprintf(
		`{"certname":%q,"environment":"production","persistence":{"facts":true,"catalog":true},"facts":{"values":{"count":%d}}}`, node, count)))
	if err != nil {
		return 0, 0, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := w.client.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	var reply struct {
		Catalog catalog.Catalog `json:"catalog"`
	}
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(text, &reply) != nil {
		return 0, 0, fmt.Errorf("%s: %s", response.Status, text)
	}
	for _, resource := range reply.Catalog.Resources {
		if message, ok := value.Dig(resource.Parameters, "message").(value.String); ok {
			_, err = fmt.Sscan(string(message), &version, &served)
		}
	}
	return version, served, err
}

// finish checks that the members agree, and that the log has all that was acknowledged.
func (w *workload) finish() {
	t, first := w.t, w.servers[0]
	w.awaitProgress()
	w.stop()
	first.Submit(counted("last", 1))
	if slices.ContainsFunc(w.servers, func(server *harness.Server) bool { return server.Binary != first.Binary }) {
		// No build reuses another's catalog, so asking each member for one would change the log.
		requireAgreement(t, w.servers)
	} else {
		requireAgreement(t, w.servers, "last")
	}
	file := filepath.Join(t.TempDir(), "backup")
	first.Run("backup", file)
	copied, err := store.OpenBackup(t.Context(), file, store.Options{Data: first.Data})
	if err != nil {
		t.Fatal(err)
	}
	defer copied.Close()
	submissions := 0
	for event, err := range copied.Log.Read(t.Context(), journal.Filter{}) {
		if err != nil {
			t.Fatal(err)
		}
		if submitted, ok := event.Body.(*events.FactsSubmitted); ok {
			text, err := copied.Documents.Get(t.Context(), submitted.Facts)
			var facts struct {
				Count int `json:"count"`
			}
			if err != nil || json.Unmarshal(text, &facts) != nil {
				t.Fatalf("event %d has the facts %s: %v", event.Sequence, text, err)
			}
			submissions++
			w.acknowledged.Delete(fmt.Sprint(event.Node, " ", facts.Count))
		}
	}
	for lost := range w.acknowledged.Range {
		t.Errorf("the log lacks the acknowledged facts of %s", lost)
	}
	t.Logf("%d submissions, %d deploys, and %d catalogs from servers that had just reported running", submissions, w.written, w.probeCount)
}
