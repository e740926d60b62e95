package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// subscribedFleet is nodes that hold a subscription, and run when the test says so.
type subscribedFleet struct {
	t      *testing.T
	server *harness.Server
	peers  []*harness.Peer
}

func versionedSite(version string) harness.Files {
	return harness.Files{
		siteManifest: "if $trusted['certname'] != 'n5' { include app }",
		"production/modules/app/manifests/init.pp": fmt.Sprintf("class app { notify { 'version %s': } }", version),
	}
}

func newSubscribedFleet(t *testing.T) *subscribedFleet {
	f := &subscribedFleet{t: t, server: harness.StartServer(t, versionedSite("one"), "--autosign", "true")}
	for number := range 6 {
		f.peers = append(f.peers, f.server.Enroll(fmt.Sprint("n", number)))
		f.checkIn(number)
		harness.Start(t, harness.Command(t, "watch", fmt.Sprint("n", number), "--data", f.server.Data)).AwaitOutput("catalog")
	}
	return f
}

func (f *subscribedFleet) checkIn(number int) string {
	form := harness.CatalogForm(f.t, fmt.Sprint("n", number), "production", map[string]any{})
	form.Set("subscriber", "true")
	return f.peers[number].Request(http.MethodPost, fmt.Sprint("/puppet/v3/catalog/n", number, "?environment=production"), form.Encode(),
		"Content-Type", "application/x-www-form-urlencoded", "Accept", "application/json").Expect(f.t, http.StatusOK).Body
}

// run checks a node in, requires a version in its catalog, and reports.
func (f *subscribedFleet) run(number int, version, status string) {
	f.t.Helper()
	harness.Contains(f.t, f.checkIn(number), "version "+version)
	f.server.Report(fmt.Sprint("n", number), status, "ran")
}

func (f *subscribedFleet) awaitStatus(text string) {
	f.t.Helper()
	f.server.Await("the status says "+text, func() bool { return strings.Contains(f.server.Run("status"), text) })
}

func (f *subscribedFleet) awaitEnd() {
	f.t.Helper()
	f.server.Await("the rollout has ended", func() bool { return !strings.Contains(f.server.Run("status"), "rollout") })
}

func TestADeployGoesOutInWavesAndStopsAtANewFailure(t *testing.T) {
	t.Parallel()
	f := newSubscribedFleet(t)

	// The node that the change does not touch moves at once, and one other is the first wave.
	f.server.Deploy(versionedSite("two"))
	f.awaitStatus("2 of 6 subscribers moved, in 1 wave")
	f.run(1, "one", "changed")
	f.run(0, "two", "failed")
	f.awaitStatus("stopped: 1 node that used to succeed failed: n0")
	harness.Files{"feature/manifests/site.pp": ""}.Write(t, f.server.Environments)
	harness.Contains(t, f.server.Try("deploy", "feature").Stderr, "still stopped")
	f.run(1, "one", "changed")

	f.server.Run("rollback", "production")
	f.awaitEnd()
	f.run(0, "one", "changed")

	f.server.Deploy(versionedSite("three"))
	f.awaitStatus("2 of 6 subscribers moved")
	f.server.Run("rollout", "pause")
	f.run(0, "three", "changed")
	f.run(4, "one", "changed")
	f.server.Run("rollout", "resume")
	f.awaitEnd()
	f.run(4, "three", "changed")
}

func TestWatchedDataReachesNodesThatWaitForTheirWave(t *testing.T) {
	t.Parallel()
	f, private := newSubscribedFleet(t), t.TempDir()
	site := func(version string) harness.Files {
		return harness.Files{
			siteManifest:            `notify { "version ` + version + ` with ${lookup('key')}": }`,
			"production/hiera.yaml": "{version: 5, hierarchy: [{name: private, datadir: " + private + ", path: common.yaml}]}",
		}
	}
	harness.Files{"common.yaml": "key: old data"}.Write(t, private)
	site("two").Write(t, f.server.Environments)
	f.server.Run("deploy", "--now")
	f.server.Deploy(site("three"))
	f.awaitStatus("1 of 6 subscribers moved")

	harness.Files{"common.yaml": "key: new data"}.Write(t, private)
	for node, want := range map[string]string{"n0": "version three with new data", "n1": "version two with new data"} {
		f.server.Await(node+" has "+want, func() bool { return strings.Contains(f.server.Run("catalog", node), want) })
	}
	f.server.Run("rollout", "resume", "--all")
	harness.Contains(t, f.checkIn(1), "version three with new data")
	harness.Contains(t, f.server.Run("replay", "--verify"), " 0 differ")
}
