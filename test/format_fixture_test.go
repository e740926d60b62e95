package test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/events/value"
	"bunraku/projections/live"
	"bunraku/test/harness"
)

const fixtureAgent = "agent.example"

// agentFiles are what an agent keeps from one run to the next, below its vardir.
var agentFiles = []string{"state/bunraku.json", "client_data/catalog/" + fixtureAgent + ".json"}

func agentFixture(t *testing.T, fixture string) {
	server := harness.StartServer(t, harness.Files{siteManifest: "notify { 'from the cache': }"}, "--autosign", "true")
	agent := server.NewAgent(fixtureAgent, "")
	agent.Test(2)
	copyFiles(t, agent.Path("var"), filepath.Join(fixture, "agent"), agentFiles)
}

// storeFixture keeps a store that retention has trimmed, with every type of event
// in it, and a checkpoint of nearly all of them.
func storeFixture(t *testing.T, fixture string) {
	server := harness.StartServer(t, countingSite(1), "--serverip", "192.0.2.1")
	server.Stop()
	withStore(t, server, func(stored *store.Store, view *live.View) {
		check(t, view.Checkpoint(t.Context()))
		origin, err := stored.Log.LastCheckpoint(t.Context())
		check(t, err)
		check(t, stored.Log.Trim(t.Context(), *origin))
	})
	server.Start()
	server.Submit(counted("a.example", 1))
	first := harness.Decode[store.Summary](t, server.Run("fsck", "--json")).End.Sequence
	harness.Files{"first-catalog": fmt.Sprint(first)}.Write(t, fixture)
	makeHistory(t, server)
	server.Stop()
	withStore(t, server, func(stored *store.Store, view *live.View) {
		appendRareEvents(t, view)
		missing := events.Types()
		for event, err := range stored.Log.Read(t.Context(), journal.Filter{}) {
			check(t, err)
			missing = slices.DeleteFunc(missing, func(name events.Type) bool { return name == event.Type })
		}
		if len(missing) > 0 {
			t.Fatalf("the fixture lacks %v", missing)
		}
	})
	server.Run("backup", filepath.Join(fixture, "backup"))
	kept := filepath.Join(fixture, "data")
	check(t, os.CopyFS(filepath.Join(kept, "streams"), os.DirFS(filepath.Join(server.Data, "streams"))))
	copyFiles(t, server.Data, kept, []string{"store.json", "store.key", "store.mark"})
}

func withStore(t *testing.T, stopped *harness.Server, use func(*store.Store, *live.View)) {
	stored := storetest.Open(t, stopped.Data)
	view, err := live.Open(t.Context(), stored)
	check(t, err)
	use(stored, view)
	view.Close()
	check(t, stored.Close())
}

func makeHistory(t *testing.T, server *harness.Server) {
	site := countingSite(2)
	site["production/manifests/more.pp"] = `
		Notify <<| |>>
		notify { file('base/text'): }
		notify { "tier ${tier}": message => Sensitive('hunter2') }
		notify { 'generated': message => generate('/bin/echo', 'text') }
		warning('a warning')`
	site["production/modules/base/files/text"] = "from a file"
	server.Run("classify", "apply", harness.TempFile(t, "groups.yaml", `groups: [{name: all, rule: "$facts['count'] > 0", parameters: {tier: canary}}]`))
	server.Deploy(site)
	server.Submit(counted("a.example", 2), counted("b.example", 2), counted("gone.example", 2))
	server.Deploy(harness.Files{"production/manifests/broken.pp": "fail('broken')"})
	server.Try("catalog", "a.example")
	server.Run("rollback", "production")
	server.Run("catalog", "a.example")
	server.Report("a.example", "changed", "a change")
	server.Run("node", "deactivate", "gone.example")

	bucket := fmt.Sprintf("%sfile_bucket_file/sha256/%x//etc/motd%s", v3, sha256.Sum256([]byte("old")), inProduction)
	server.Enroll("enrolled.example").Request(http.MethodPut, bucket, "old").Expect(t, http.StatusOK)
	server.Enroll("cleaned.example")
	server.Run("ca", "clean", "cleaned.example")
}

// appendRareEvents writes by hand what would take a fleet, a second datacenter or a week to happen.
func appendRareEvents(t *testing.T, view *live.View) {
	add := func(node string, bodies ...events.Body) {
		for _, body := range bodies {
			_, _, err := view.Append(t.Context(), events.Draft{Node: node, Actor: "test", Body: body})
			check(t, err)
		}
	}
	state, now, sum := view.State(), time.Now(), events.Sum(nil)
	authority, production := state.Certificates.Authority.AuthorityEstablished, state.Code.Current.Environments.Get("production").Deployment
	exports := []*catalog.Resource{{Type: "Host", Title: "far.example", Exported: true, Tags: []string{"host"}}}
	terms := events.Terms{Types: []string{"host"}, Tags: []string{"host"}, Environments: []string{"production"}, Sensitive: true, Facts: []string{"count"}, Classes: true}
	add("",
		&events.ServerStarted{Server: "localhost", Datacenter: state.Datacenter}, &authority,
		&events.CertificatesImported{Holders: []events.ImportedHolder{{Name: "imported.example", Serials: []events.Serial{{Number: "2", Expires: now}}}}},
		&events.DataChanged{Environments: []*events.Deployment{&production}},
		&events.NodesAssigned{Nodes: []string{"a.example"}, Rollout: state.Rollout.Began.Sequence, Watch: true},
		&events.RolloutHalted{Rollout: state.Rollout.Began.Sequence, Reason: "a reason", Nodes: []string{"a.example"}}, &events.RolloutResumed{},
		&events.LinkOffered{Peer: "far", Token: sum, Expires: now, Terms: terms},
		&events.LinkEstablished{Peer: "far", Key: sum, Terms: terms, Addresses: []string{"127.0.0.1:1"}, Token: []byte("token")},
		&events.ExportsImported{Peer: "far", Withdrawn: []string{"other.example"}, Nodes: []*events.SharedNode{{
			Name: "far.example", Environment: "production", Seen: now, Resources: exports, Secrets: []string{"a secret"},
			Facts: value.HashOf(value.String("count"), value.Int(1)), Classes: []string{"Main"}, Version: 1,
		}}},
	)
	add("migrated.example", &events.ExportsMigrated{Resources: exports})
	add("gone.example", &events.NodeExpired{Submission: 1})
	add("a.example", &events.ReuseRefused{Reason: events.CallChanged, Place: "site.pp:1"}, &events.ReuseRefuted{Environment: "production", Snapshot: sum, Difference: "a difference"})
	check(t, view.Checkpoint(t.Context()))
	add("", &events.LinkRemoved{Peer: "far"})
}
