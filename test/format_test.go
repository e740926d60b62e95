package test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/events/store"
	"bunraku/events/storetest"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/test/harness"
)

var writeFixture = flag.String("write-fixture", "", "a new folder under testdata/formats, in which to keep what this release stores")

// TestEveryStoredFormatOpens runs this build on what each format's release stored.
// A released fixture is never written again: a new format gets a new one.
func TestEveryStoredFormatOpens(t *testing.T) {
	if *writeFixture != "" {
		storeFixture(t, *writeFixture)
		agentFixture(t, *writeFixture)
	}
	for format := 1; format <= store.Format; format++ {
		fixture := fmt.Sprint("testdata/formats/", format)
		backup, key := filepath.Join(fixture, "backup"), filepath.Join(fixture, "data/store.key")
		t.Run(fmt.Sprint("data folder ", format), func(t *testing.T) {
			server := harness.NewServer(t, nil, "--node-ttl", "0")
			check(t, os.CopyFS(server.Data, os.DirFS(filepath.Join(fixture, "data"))))
			server.Run("fsck")
			requireNothingIsDropped(t, server.Data)
			requireFixtureServes(t, server, fixture)
		})
		t.Run(fmt.Sprint("backup ", format), func(t *testing.T) {
			server := harness.NewServer(t, nil, "--node-ttl", "0", "--store-key", key)
			server.Run("restore", backup, "--store-key", key)
			requireFixtureServes(t, server, fixture)
		})
		t.Run(fmt.Sprint("agent ", format), func(t *testing.T) {
			server := harness.StartServer(t, nil, "--autosign", "true")
			agent := server.NewAgent(fixtureAgent, "")
			agent.Test(0)
			server.Stop()
			copyFiles(t, filepath.Join(fixture, "agent"), agent.Path("var"), agentFiles)
			log := agent.Expect([]string{"--onetime", "--detailed-exitcodes"}, 2, "applying the cached catalog", "from the cache").Stderr
			harness.Lacks(t, log, "without the history")
		})
	}
}

func requireFixtureServes(t *testing.T, server *harness.Server, fixture string) {
	server.Start()
	server.Submit(counted("c.example", 3))
	harness.Contains(t, server.Run("catalog", "b.example"), `"2 2"`, "from a.example", "from c.example", "from a file", "tier canary", "hunter2")
	harness.Contains(t, server.Run("catalog", "a.example", "--at", string(readFile(t, filepath.Join(fixture, "first-catalog")))), `"1 1"`)
	harness.Contains(t, server.Run("ca", "list", "--all"), "enrolled.example")
	harness.Contains(t, server.Run("query", "--json", `events[message] { certname = "a.example" }`), "a change")
	harness.Lacks(t, server.Run("log", "--json")+server.Run("query", "--json", "resources {}"), "hunter2")
	harness.Contains(t, server.Run("replay", "--verify"), " 0 differ")
	server.Run("rollback", "production")
	harness.Contains(t, server.Run("catalog", "b.example"), `"1 2"`)
}

// requireNothingIsDropped reads a store's JSON strictly. A usual reading would
// pass over a member that has been renamed since, and lose it in silence.
func requireNothingIsDropped(t *testing.T, data string) {
	stored, strictly := storetest.Open(t, data), json.RejectUnknownMembers(true)
	blob := func(address events.Blob, into any) {
		if !address.IsZero() {
			text, err := stored.Blobs.Get(t.Context(), address)
			check(t, err)
			check(t, json.Unmarshal(text, into, strictly))
		}
	}
	start, err := stored.Log.Start(t.Context())
	check(t, err)
	_, err = stored.Log.Verify(t.Context(), start, func(record journal.Record) error {
		var envelope struct {
			Body jsontext.Value `json:"body"`
		}
		event, err := record.Event()
		check(t, err)
		check(t, json.Unmarshal(record.JSON, &envelope))
		switch body := event.Body.(type) {
		case *events.Checkpoint:
			blob(body.State, &projections.State{})
		case *events.Deployed:
			blob(body.Environments[0].Dates, &events.FileDates{})
			check(t, json.Unmarshal(body.Environments[0].Settings, &modules.Settings{}, strictly))
		case *events.CatalogPublished:
			blob(body.Basis.Reads, &events.ReadSet{})
			blob(body.Basis.Calls, &[]inputs.CallRead{})
			blob(body.Messages, &[]events.Message{})
		}
		return json.Unmarshal(envelope.Body, event.Body, strictly)
	})
	check(t, err)
	check(t, stored.Close())
}

func TestACheckpointOfANewerReleaseIsRefused(t *testing.T) {
	_, _, err := live.Restore(t.Context(), nil, &events.Checkpoint{Format: events.SupportedVersion() + 1})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyFiles(t *testing.T, from, to string, names []string) {
	for _, name := range names {
		harness.Files{name: string(readFile(t, filepath.Join(from, name)))}.Write(t, to)
	}
}
