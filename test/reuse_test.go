package test

import (
	"encoding/json/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/events/catalog"
	"bunraku/test/harness"
)

// checkIn asks for a catalog as a tool does, with the facts and the result stored.
func checkIn(t *testing.T, server *harness.Server, certname string, facts map[string]any) map[string]string {
	t.Helper()
	body, err := json.Marshal(map[string]any{
		"certname": certname, "environment": "production", "facts": map[string]any{"values": facts},
		"persistence": map[string]bool{"facts": true, "catalog": true},
	}, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	reply := server.Request(http.MethodPost, "/puppet/v4/catalog", string(body), "Content-Type", "application/json", "Accept", "application/json")
	if reply.Status != http.StatusOK {
		t.Fatalf("status %d: %s", reply.Status, reply.Body)
	}
	return notifyMessages(harness.Decode[struct {
		Catalog *catalog.Catalog `json:"catalog"`
	}](t, reply.Body).Catalog)
}

func TestOnlyAFactThatWasReadCostsACompile(t *testing.T) {
	server := harness.StartServer(t, harness.Files{siteManifest: `
$names = $facts['mountpoints'].filter |$name, $mount| { $name =~ /^.srv/ }.map |$name, $mount| { "${name}=${mount['device']}" }
notify { 'mounts': message => "${names.join(' ')} ${facts['optional']}" }
`})
	facts := func(free int, device string, more map[string]any) map[string]any {
		more["mountpoints"] = map[string]any{"/": map[string]any{"device": free}, "/srv": map[string]any{"device": device, "free": free}}
		return more
	}
	step := func(what string, facts map[string]any, want string, compiled ...string) {
		t.Helper()
		expectCompiles(t, server, what, func() {
			if got := checkIn(t, server, "a", facts)["mounts"]; got != want {
				t.Errorf("after %s: got %q, want %q", what, got, want)
			}
		}, compiled...)
	}
	step("the first check-in", facts(1, "sda", map[string]any{}), "/srv=sda ", "a")
	step("facts that nothing read", facts(2, "sda", map[string]any{"uptime": 5}), "/srv=sda ")
	step("a fact that was read", facts(2, "sdb", map[string]any{}), "/srv=sdb ", "a")
	step("a fact that was missed", facts(2, "sdb", map[string]any{"optional": "here"}), "/srv=sdb here", "a")
	server.Stop()
	server.Start()
	step("a restart", facts(3, "sdb", map[string]any{"optional": "here"}), "/srv=sdb here")
	harness.Contains(t, server.Run("status"), "1 of 1 check-in")
}

func TestADeployMarksOnlyTheNodesThatReadIt(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		siteManifest:                               "include $facts['role']\nnotify { 'key': message => lookup('key') }",
		"production/hiera.yaml":                    "{version: 5, hierarchy: [{name: all, paths: ['nodes/%{trusted.certname}.yaml', common.yaml]}]}",
		"production/README":                        "text",
		"production/data/common.yaml":              "key: common",
		"production/modules/web/manifests/init.pp": "class web {}",
		"production/modules/db/manifests/init.pp":  "class db {}",
	})
	node := func(name, role string) harness.Node {
		return harness.Node{Certname: name + ".example.com", Facts: map[string]any{"role": role}}
	}
	nodes := []harness.Node{node("db1", "db"), node("web1", "web"), node("web2", "web")}
	server.Submit(nodes...)
	deploying := func(file, content string) func() {
		return func() {
			server.Deploy(harness.Files{"production/" + file: content})
			server.Submit(nodes[0])
		}
	}
	expectCompiles(t, server, "a file that nothing reads", deploying("README", "other text"))
	expectCompiles(t, server, "a node's new Hiera file", deploying("data/nodes/web1.example.com.yaml", "key: own"), "web1.example.com")
	expectNotifies(t, server, "web1.example.com", map[string]string{"key": "own"})
	expectCompiles(t, server, "one role's class", deploying("modules/db/manifests/init.pp", "class db { notify { 'db': } }"), "db1.example.com")
	expectCompiles(t, server, "a new main manifest", deploying("manifests/more.pp", "notify { 'more': }"),
		"db1.example.com", "web1.example.com", "web2.example.com")
}

func TestAVolatileCallIsMadeOnceAtEachCheckIn(t *testing.T) {
	outside := t.TempDir()
	harness.Files{"answer": "one", "ask": "#!/bin/sh\necho >>" + outside + "/calls\ncat " + outside + "/answer\n"}.Write(t, outside)
	server := harness.StartServer(t, harness.Files{siteManifest: "\nnotify { 'answer': message => generate('" + outside + "/ask') }"}, "--audit-rate", "1")
	step := func(what, want string, calls int, compiled ...string) {
		t.Helper()
		expectCompiles(t, server, what, func() {
			if got := checkIn(t, server, "a", map[string]any{})["answer"]; got != want {
				t.Errorf("after %s: got %q, want %q", what, got, want)
			}
		}, compiled...)
		if made, _ := os.ReadFile(filepath.Join(outside, "calls")); len(made) != calls {
			t.Errorf("after %s there have been %d calls, want %d", what, len(made), calls)
		}
	}
	step("the first check-in", "one", 1, "a")
	step("the same outcome", "one", 2)
	harness.Eventually(t, "the reuse is checked", func() bool { return strings.Contains(server.Run("status"), "1 checked") })
	harness.Lacks(t, server.Run("status"), "blocked", "off for")
	harness.Files{"answer": "two"}.Write(t, outside)
	step("another outcome", "two", 3, "a")
	harness.Contains(t, server.Run("status"), "blocked on 1 node", "site.pp:2")
}

func TestAWatchedDataFolderNeedsNoDeploy(t *testing.T) {
	private := t.TempDir()
	harness.Files{"common.yaml": "key: first"}.Write(t, private)
	code := func(title string) harness.Files {
		return harness.Files{
			siteManifest:            "notify { '" + title + "': message => lookup('key') }",
			"production/hiera.yaml": "{version: 5, hierarchy: [{name: private, datadir: " + private + ", paths: [new/folder.yaml, common.yaml]}]}",
		}
	}
	server := harness.StartServer(t, code("old code"))
	server.Submit(member(0))
	becomes := func(title, message string) {
		t.Helper()
		harness.Eventually(t, title+" has "+message, func() bool { return notifyMessages(server.Catalog(member(0).Certname))[title] == message })
	}
	code("new code").Write(t, server.Environments)
	harness.Files{"common.yaml": "key: second"}.Write(t, private)
	becomes("old code", "second")
	server.Run("deploy")
	harness.Files{"new/folder.yaml": "key: third"}.Write(t, private)
	becomes("new code", "third")
	server.Run("rollback", "production")
	expectNotifies(t, server, member(0).Certname, map[string]string{"old code": "third"})

	server.Stop()
	harness.Files{"new/folder.yaml": "key: while down"}.Write(t, private)
	server.Start()
	becomes("old code", "while down")
}
