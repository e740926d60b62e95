package test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/events"
	"bunraku/test/harness"
)

// requireOutageStatus checks every status endpoint, without a client certificate.
func requireOutageStatus(t *testing.T, server *harness.Server, alert string) {
	t.Helper()
	awaitOutageReport(t, server)
	for path, want := range map[string]string{
		"simple":                   "error",
		"simple/server":            "error",
		"services":                 `"state":"error","active_alerts":[{"severity":"error","message":"` + alert + `"}]`,
		"services/puppetdb-status": `"write_db_up?":false`,
	} {
		reply := server.RequestWith(server.Client(), http.MethodGet, "/status/v1/"+path, "")
		if reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Body, want) || reply.Header.Get("Retry-After") != "" {
			t.Errorf("%s gave %+v, want 503 with %s", path, reply, want)
		}
	}
}

func TestStatusReportsAFullDisk(t *testing.T) {
	t.Parallel()
	disk, server := harness.MountDisk(t), harness.NewServer(t, countingSite(1))
	server.Data = filepath.Join(disk.Path, "data")
	server.Start()
	disk.Fill(0)
	requireOutageStatus(t, server, "the disk is full")
	disk.Free()
	server.AwaitReady()
	server.Submit(counted("a.example", 1))
}

func TestLastMemberReportsTheOutageAndWritesABackup(t *testing.T) {
	t.Parallel()
	cluster := harness.Grow(t, harness.StartServer(t, countingSite(1)))
	a, b, c := cluster.Members[0], cluster.Members[1], cluster.Members[2]
	a.Submit(counted("a.example", 7))
	requireAgreement(t, cluster.Members, "a.example")
	want, key := c.Run("catalog", "a.example"), filepath.Join(c.Data, "store.key")
	requireBackup := func(state string) {
		file := filepath.Join(t.TempDir(), "backup")
		if result := c.Try("backup", file); result.ExitCode != 0 || !strings.Contains(result.Stderr, "its own replica") {
			t.Errorf("the backup of a member that is %s gave %+v", state, result)
			return
		}
		restored := harness.NewServer(t, nil, "--store-key", key)
		restored.Run("restore", file, "--store-key", key)
		restored.Start()
		if got := restored.Run("catalog", "a.example"); got != want {
			t.Errorf("the backup of a member that is %s has the catalog %s, want %s", state, got, want)
		}
		restored.Stop()
	}
	a.Kill()
	b.Kill()
	requireOutageStatus(t, c, "the store is unavailable")
	requireBackup("running")
	c.Kill()
	requireBackup("killed")
	c.Launch()
	c.AwaitOutput("waiting for the store")
	requireBackup("waiting for a quorum")

	t.Log("two restarted members serve while the third stays down")
	b.Start()
	c.AwaitReady()
	b.Submit(counted("a.example", 8))
	harness.Contains(t, c.Run("catalog", "a.example"), `"1 8"`)
}

func TestExternalNATSThatStopsSyncingStopsTheServer(t *testing.T) {
	t.Parallel()
	nats := harness.StartNATS(t)
	server := harness.StartServer(t, countingSite(1), nats.ServerArgs()...)
	nats.Kill()
	nats.SyncInterval = "2m"
	nats.Start()
	if server.Wait() == 0 {
		t.Error("the server exited with code 0")
	}
	harness.Contains(t, server.Output(), "sync_interval: always")
}

func TestRollingUpgradeRaisesTheVersionLast(t *testing.T) {
	t.Parallel()
	oldVersion := events.SupportedVersion() - 1
	oldBinary := harness.BinaryForVersion(t, oldVersion)
	first := harness.NewServer(t, countingSite(0))
	first.Binary = oldBinary
	first.Start()
	cluster := harness.Grow(t, first)
	startOldWorker := func() *harness.Process { return harness.StartWorkerWith(t, oldBinary, "--join", cluster.Invitation) }
	worker := startOldWorker()
	worker.AwaitOutput("ready")
	w := startWorkload(t, cluster.Members...)
	restartWith := func(member *harness.Server, binary string) {
		member.Stop()
		member.Binary = binary
		member.Start()
		logLeader(t, cluster)
		w.awaitServing(member)
		w.deploy(member)
	}
	requireBlocker := func(blocker string) {
		t.Helper()
		first.Await("status names "+blocker, func() bool {
			status := getStoreStatus(first).Version
			if status.Current > oldVersion {
				t.Fatalf("the cluster version rose in spite of %q", blocker)
			}
			return strings.Contains(strings.Join(status.Blockers, "\n"), blocker)
		})
	}
	restartWith(first, "")
	restartWith(cluster.Members[1], "")
	t.Log("a member can go back until the version rises")
	restartWith(cluster.Members[1], oldBinary)
	restartWith(cluster.Members[1], "")
	last := cluster.Members[2]
	requireBlocker(fmt.Sprintf("member %s supports version %d", last.Args[len(last.Args)-1], oldVersion))

	t.Log("a member that is down counts, and so does a connected worker")
	worker.Kill()
	last.Stop()
	requireBlocker("is down")
	worker = startOldWorker()
	worker.AwaitOutput("ready")
	requireBlocker("worker 127.0.0.1:")
	last.Binary = ""
	last.Start()
	requireBlocker("worker 127.0.0.1:")
	worker.Kill()
	first.Await("the version has risen", func() bool { return getStoreStatus(first).Version.Current == events.SupportedVersion() })

	last.Stop()
	last.Binary = oldBinary
	last.Launch()
	for _, process := range []*harness.Process{last.Process, startOldWorker()} {
		if process.Wait() == 0 {
			t.Error("a process of the old version exited with code 0")
		}
		harness.Contains(t, process.Output(), "upgrade this binary")
	}
	last.Binary = ""
	last.Start()
	w.finish()
}
