package test

import (
	"net/http"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// startDataServer starts a server whose node "web" has the message "A B", from a.yaml and b.yaml in a watched datadir.
func startDataServer(t *testing.T) (server *harness.Server, datadir string) {
	t.Helper()
	datadir = t.TempDir()
	harness.Files{"a.yaml": "a: a1", "b.yaml": "b: b1"}.Write(t, datadir)
	server = harness.StartServer(t, harness.Files{
		siteManifest:            `notify { 'data': message => "${lookup(a)} ${lookup(b)}" }`,
		"production/hiera.yaml": "{version: 5, hierarchy: [{name: data, datadir: '" + datadir + "', paths: [a.yaml, b.yaml]}]}",
	})
	server.Submit(harness.Node{Certname: "web", Facts: map[string]any{}})
	return server, datadir
}

func TestASingleServerPicksUpDataThatChangedWhileItWasDown(t *testing.T) {
	t.Parallel()
	server, datadir := startDataServer(t)
	for _, version := range []string{"a2", "a1"} {
		server.Stop()
		harness.Files{"a.yaml": "a: " + version}.Write(t, datadir)
		server.Start()
		waitForMessage(t, server, "web", "data", version+" b1")
	}
}

func TestWatchedDataThatLinksToUndeployedCodeIsPublishedWithoutIt(t *testing.T) {
	t.Parallel()
	server, datadir := startDataServer(t)
	harness.Files{"production/b.yaml": "b: deployed"}.Write(t, server.Environments)
	moveAway(t, datadir+"/b.yaml")
	links(t, datadir, map[string]string{"b.yaml": server.Environments + "/production/b.yaml"})
	server.Run("deploy")
	harness.Files{"production/b.yaml": "b: undeployed"}.Write(t, server.Environments)
	harness.Files{"a.yaml": "a: a2"}.Write(t, datadir)
	waitForMessage(t, server, "web", "data", "a2 deployed")
}

func TestAMemberWithAnOlderCopyDoesNotRevertWatchedData(t *testing.T) {
	t.Parallel()
	first, datadir := startDataServer(t)
	cluster, replica := harness.Grow(t, first), t.TempDir()
	lagging := cluster.Members[2]
	write := func(directory string, files harness.Files, want string) {
		t.Helper()
		files.Write(t, directory)
		waitForMessage(t, first, "web", "data", want)
	}
	// expectOutdatedCopy waits for the lagging member's watcher to react to what change does.
	expectOutdatedCopy := func(want string, change func()) {
		t.Helper()
		change()
		lagging.Await("the watcher has reacted", func() bool {
			return strings.Contains(lagging.Output(), datadir+" is out of date") || strings.Contains(lagging.Output(), "code.data_changed")
		})
		if got := notifyMessages(first.Catalog("web"))["data"]; got != want {
			t.Fatalf("got the message %q, want %q", got, want)
		}
		harness.Contains(t, lagging.Run("status"), datadir+" is out of date")
	}

	lagging.Stop()
	harness.Files{"a.yaml": "a: a1", "b.yaml": "b: b1"}.Write(t, replica)
	lagging.BindMounts = map[string]string{datadir: replica}
	write(datadir, harness.Files{"a.yaml": "a: a2"}, "a2 b1")
	write(datadir, harness.Files{"a.yaml": "a: a3"}, "a3 b1")
	expectOutdatedCopy("a3 b1", lagging.Start)

	// Nor does the older copy come in with a deploy, a cache flush, a rollback or an edit of another file.
	harness.Files{"b.yaml": "b: local edit"}.Write(t, replica)
	harness.Files{"production/README": "one"}.Write(t, first.Environments)
	deployed := lagging.Try("deploy")
	harness.Contains(t, deployed.Stdout+deployed.Stderr, "deployed", datadir+" is out of date")
	lagging.Request(http.MethodDelete, flushCachePath, "").Expect(t, http.StatusNoContent)
	lagging.Run("rollback", "production")
	expectNotifies(t, first, "web", map[string]string{"data": "a3 b1"})

	// A copy that has advanced while the member was down, but not far enough.
	lagging.Stop()
	harness.Files{"a.yaml": "a: a2", "b.yaml": "b: b1"}.Write(t, replica)
	expectOutdatedCopy("a3 b1", lagging.Start)

	// Once its copy has caught up, the member's changes count, a deliberate revert too.
	harness.Files{"a.yaml": "a: a3"}.Write(t, replica)
	lagging.Await("the copy has caught up", func() bool { return !strings.Contains(lagging.Run("status"), "is out of date") })
	write(replica, harness.Files{"a.yaml": "a: a2"}, "a2 b1")

	// So do changes to an up-to-date copy while the member is down, unless they restore earlier content.
	lagging.Await("the member has logged its change", func() bool { return strings.Contains(lagging.Output(), "code.data_changed") })
	lagging.Stop()
	harness.Files{"b.yaml": "b: b2"}.Write(t, replica)
	lagging.Start()
	waitForMessage(t, first, "web", "data", "a2 b2")
	lagging.Stop()
	harness.Files{"a.yaml": "a: a1", "b.yaml": "b: b1"}.Write(t, replica)
	expectOutdatedCopy("a2 b2", lagging.Start)

	lagging.Run("deploy", "--force")
	expectNotifies(t, first, "web", map[string]string{"data": "a1 b1"})
}
