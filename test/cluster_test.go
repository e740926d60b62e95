package test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"bunraku/events/store"
	"bunraku/test/harness"
)

func TestServerGrowsIntoACluster(t *testing.T) {
	first := harness.StartServer(t, countingSite(1))
	first.Submit(counted("old.example", 1))
	history, authority := first.Run("log", "--json"), readFile(t, first.Credential("ca.pem"))
	cluster := harness.Grow(t, first)
	for i, member := range cluster.Members {
		if !strings.HasPrefix(member.Run("log", "--json"), history) {
			t.Errorf("member %d lacks the history", i)
		}
		if string(readFile(t, member.Credential("ca.pem"))) != string(authority) {
			t.Errorf("member %d has another CA", i)
		}
	}
	applicant := harness.NewApplicant(t, "new.example")
	cluster.Members[1].Apply(applicant)
	cluster.Members[2].Run("ca", "sign", "--certname", applicant.Certname)
	harness.Contains(t, first.Collect(applicant).CheckIn("production", map[string]any{"count": 5}).Body, `"1 5"`)

	cluster.Members[1].Deploy(countingSite(2))
	cluster.Members[2].Submit(counted("old.example", 2))
	requireAgreement(t, cluster.Members, "old.example")

	t.Log("a damaged member is never served from, and can be made anew")
	damaged := cluster.Members[2]
	damaged.Stop()
	damageLog(t, damaged, "replica")
	damaged.Launch()
	// If the damage is in the last event, only a later one shows that the copy is not merely behind.
	first.Submit(counted("old.example", 3))
	harness.Eventually(t, "the damaged member stops", damaged.Ended)
	if !strings.Contains(damaged.Output(), "damaged") {
		t.Errorf("the member said %s", damaged.Output())
	}
	first.Run("fsck")
	if err := os.RemoveAll(damaged.Data); err != nil {
		t.Fatal(err)
	}
	damaged.Start()
	requireAgreement(t, cluster.Members, "old.example")
	damaged.Run("fsck")
}

func TestWorkerCompilesFromTheLogAlone(t *testing.T) {
	server := harness.StartServer(t, countingSite(1))
	if err := os.RemoveAll(server.Environments); err != nil {
		t.Fatal(err)
	}
	invitation := harness.TempFile(t, "invitation", server.Run("cluster", "invite", harness.Loopback(server.BusPort)))
	harness.StartWorker(t, invitation, "extra-worker").AwaitOutput("ready")
	round := 0
	harness.Eventually(t, "the worker has compiled", func() bool {
		var nodes []harness.Node
		for round++; len(nodes) < 20; {
			nodes = append(nodes, counted(fmt.Sprint("n", len(nodes)), round))
		}
		server.Submit(nodes...)
		return strings.Contains(server.Run("log", "--json"), `"extra-worker"`)
	})
	server.Run("replay", "--verify")

	stranger := harness.StartServer(t, nil)
	forged := harness.TempFile(t, "invitation", stranger.Run("cluster", "invite", harness.Loopback(server.BusPort)))
	if worker := harness.StartWorker(t, forged, "stranger"); worker.Wait() == 0 {
		t.Errorf("a worker with another store's key said %s", worker.Output())
	}
}

// requireAgreement checks that all members have the same log, and give the same answers from it.
func requireAgreement(t testing.TB, members []*harness.Server, nodes ...string) {
	t.Helper()
	views := make([]string, len(members))
	defer func() {
		if t.Failed() {
			t.Logf("the members last said:\n%s", strings.Join(views, "\n\n"))
		}
	}()
	// Work may still be under way, so the members are asked until one round finds them at rest.
	harness.Eventually(t, "all members agree", func() bool {
		for i, member := range members {
			views[i] = member.Run("fsck") + member.Run("query", "--json", "nodes {}")
			for _, node := range nodes {
				views[i] += member.Run("catalog", node)
			}
		}
		return len(slices.Compact(slices.Clone(views))) == 1
	})
}

// storeStatus is the store's part of `status --json`.
type storeStatus struct {
	Members []store.Peer        `json:"members"`
	Version store.VersionStatus `json:"cluster_version"`
}

// getStoreStatus returns the zero value if the server cannot report its status.
func getStoreStatus(server *harness.Server) (status storeStatus) {
	data := gjson.Get(server.Try("status", "--json").Stdout, "parts.store.data").Raw
	if json.Unmarshal([]byte(data), &status) != nil {
		return storeStatus{}
	}
	return status
}

// logLeader returns the member that leads the log.
func logLeader(t testing.TB, cluster *harness.Cluster) *harness.Server {
	t.Helper()
	leader := -1
	harness.Eventually(t, "all members are up to date", func() bool {
		if ended := slices.IndexFunc(cluster.Members, func(member *harness.Server) bool { return member.Ended() }); ended >= 0 {
			t.Fatalf("member %d has ended", ended)
		}
		members := getStoreStatus(cluster.Members[0]).Members
		leader = slices.IndexFunc(members, func(member store.Peer) bool { return member.Leader })
		return leader >= 0 && !slices.ContainsFunc(members, func(member store.Peer) bool { return !member.Current })
	})
	return cluster.Members[leader]
}

func TestAnInvitationIsClosedToOtherUsers(t *testing.T) {
	server := harness.StartServer(t, nil, "--link-listen", harness.Loopback(harness.ReservePorts(t)))
	for _, args := range [][]string{{"cluster", "invite", harness.Loopback(server.BusPort)}, {"datacenter", "invite", "far"}} {
		file, err := os.OpenFile(harness.TempFile(t, "invitation", ""), os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		command := harness.Command(t, append(args, "--data", server.Data)...)
		command.Stdout = file
		err = command.Run()
		info, statErr := file.Stat()
		if err := errors.Join(err, statErr, file.Close()); err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm() != 0o600 || info.Size() == 0 {
			t.Errorf("%v left %d bytes with mode %v", args, info.Size(), info.Mode())
		}
	}
}
