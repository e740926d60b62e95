package test

import (
	"fmt"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// maxCascadeCompiles is far above the cascade limit of 24, and far below what an endless loop reaches.
const maxCascadeCompiles = 200

// queryLoopSite has a and b each export one more than the other's export, read through puppetdb_query.
var queryLoopSite = harness.Files{siteManifest: `
if $facts['peer'] {
  $rows = puppetdb_query("resources[parameters] { type = 'Notify' and exported = true and title = '${facts['peer']}' }")
  @@notify { $trusted['certname']: message => $rows.reduce(1) |$sum, $row| { $sum + $row['parameters']['message'] } }
} else {
  notify { "unrelated ${facts['run']}": }
}
`}

func countCompiles(t *testing.T, server *harness.Server) int {
	t.Helper()
	return harness.Decode[struct {
		Compiles int `json:"compiles"`
	}](t, server.Run("status", "--json")).Compiles
}

// waitForCascadeLimit waits until status names the nodes of a loop, and fails if they keep compiling.
func waitForCascadeLimit(t *testing.T, server *harness.Server, nodeList string) {
	t.Helper()
	harness.Eventually(t, "the cascade is stopped", func() bool {
		if compiles := countCompiles(t, server); compiles > maxCascadeCompiles {
			t.Fatalf("the cascade has reached %d compiles", compiles)
		}
		return strings.Contains(server.Run("status"), "exports do not settle among "+nodeList+"\n")
	})
}

func TestExportsThatDeriveFromQueryRowsHitTheCascadeLimit(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, queryLoopSite)
	startWatch(t, server, "a")
	startWatch(t, server, "b")
	server.Run("facts", "submit", harness.FactsFile(t,
		harness.Node{Certname: "a", Facts: map[string]any{"peer": "b"}}, harness.Node{Certname: "b", Facts: map[string]any{"peer": "a"}}))
	waitForCascadeLimit(t, server, "a, b")

	// A node that gives neither query a row does not restart the loop.
	for run := range 3 {
		expectCompiles(t, server, "an unrelated check-in", func() {
			server.Try("facts", "submit", "--wait", harness.FactsFile(t, harness.Node{Certname: "c", Facts: map[string]any{"peer": false, "run": run}}))
		}, "c")
	}

	// A change to a member's own inputs is compiled, and here ends the loop.
	server.Submit(harness.Node{Certname: "b", Facts: map[string]any{"peer": "nobody"}})
	harness.Contains(t, server.Run("query", "--json", `resources[parameters] { type = "Notify" and title = "a" }`), "2")
	harness.Lacks(t, server.Run("status"), "do not settle")
}

func TestAQueryOfTheNodesOwnCatalogTimeHitsTheCascadeLimit(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{siteManifest: `notify { "${puppetdb_query('catalogs[catalog_uuid, producer_timestamp] {}').length > 5}": }`})
	facts := harness.FactsFile(t, harness.Node{Certname: "a", Facts: map[string]any{}})
	harness.Start(t, harness.Command(t, "facts", "submit", "--wait", facts, "--data", server.Data))
	waitForCascadeLimit(t, server, "a")
}

func TestALoopThroughTwoDatacentersHitsTheCascadeLimit(t *testing.T) {
	t.Parallel()
	east, west := startDatacenter(t, "east", queryLoopSite), startDatacenter(t, "west", queryLoopSite)
	startWatch(t, east.Server, "a")
	startWatch(t, west.Server, "b")
	east.Submit(harness.Node{Certname: "a", Facts: map[string]any{"peer": "b"}})
	west.Submit(harness.Node{Certname: "b", Facts: map[string]any{"peer": "a"}})
	east.link(t, west, 0, "--classes")
	harness.Eventually(t, "the cascade is stopped", func() bool {
		if compiles := countCompiles(t, east.Server); compiles > maxCascadeCompiles {
			t.Fatalf("the cascade has reached %d compiles", compiles)
		}
		return strings.Contains(east.Run("status")+west.Run("status"), "exports do not settle")
	})
}

func TestRepeatedFactChangesAreNotMistakenForACascade(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{siteManifest: `
$rows = puppetdb_query('facts[value] { name = "run" and certname = "source" }')
notify { 'run': message => $rows.map |$row| { $row['value'] }.join }
`})
	server.Submit(harness.Node{Certname: "reader", Facts: map[string]any{}})
	for run := range 30 {
		server.Submit(harness.Node{Certname: "source", Facts: map[string]any{"run": run}})
	}
	expectCompiles(t, server, "reading a current catalog", func() { expectNotifies(t, server, "reader", map[string]string{"run": "29"}) })
}

func TestTheKeyOrderOfAFactDoesNotChangeQueryRows(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{siteManifest: `
if $trusted['certname'] == 'reader' {
  notify { 'disks': message => String(puppetdb_query('facts[value] { name = "disks" }')) }
  [
    'inventory[facts, trusted]', 'inventory[facts.disks.sdb]', 'factsets[facts, hash]', 'fact_contents[path, value]',
  ].each |$entity| { notify { $entity: message => String(puppetdb_query("${entity} { certname = 'source' }")) } }
}
`})
	submit := func(facts, extensions string) {
		line := fmt.Sprintf(`{"certname":"source","facts":%s,"extensions":%s}`, facts, extensions)
		server.Run("facts", "submit", "--wait", harness.TempFile(t, "facts.jsonl", line))
	}
	submit(`{"os":"x","disks":{"sdb":{"size":9007199254740993,"parts":[{"b":1.0,"a":2},1]},"sda":{}}}`, `{"pp_role":"r","pp_zone":"z"}`)
	server.Submit(harness.Node{Certname: "reader", Facts: map[string]any{}})
	expectCompiles(t, server, "facts in another key order", func() {
		submit(`{"disks":{"sda":{},"sdb":{"parts":[{"a":2,"b":1.0},1],"size":9007199254740993}},"os":"x"}`, `{"pp_zone":"z","pp_role":"r"}`)
	}, "source")
	const want = `[{'value' => {'sda' => {}, 'sdb' => {'parts' => [{'a' => 2, 'b' => 1.0}, 1], 'size' => 9007199254740993}}}]`
	if got := notifyMessages(server.Catalog("reader"))["disks"]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
