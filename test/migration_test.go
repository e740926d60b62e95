package test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// The old site here is a second Bunraku, through the APIs that it shares with Puppet Server and PuppetDB.
func TestMovingASite(t *testing.T) {
	site := func(member, motd string) harness.Files {
		return harness.Files{"production/manifests/site.pp": `
			file { '/etc/motd': content => "` + motd + ` ${Sensitive('hunter2').unwrap}\n" }
			case $trusted['extensions']['pp_role'] {
			  'web': { ` + member + ` }
			  'lb': { Notify <<| tag == 'web' |>> }
			}`}
	}
	const exports = `@@notify { "member ${trusted['certname']}": message => $facts['ip'], tag => 'web' }`
	old := harness.StartServer(t, site(exports, "hello"))
	for name, ip := range map[string]string{"web1": "10.0.0.1", "web2": "10.0.0.2", "retired": "10.0.0.3"} {
		old.Enroll(name, "pp_role", "web").Catalog("production", map[string]any{"ip": ip})
	}
	balancer := old.Enroll("lb", "pp_role", "lb")
	balancer.Catalog("production", map[string]any{"ip": "10.0.0.9"})
	old.Run("node", "deactivate", "retired")

	// At first the exporters do not compile here, so only the import can give the balancer its members.
	moved, authority := harness.NewServer(t, site("fail('not yet')", "hello")), filepath.Join(t.TempDir(), "ca")
	old.Run("ca", "export", authority)
	moved.Run("ca", "import", authority)
	moved.Start()
	migrate := func(args ...string) harness.Result {
		return moved.Try(append(append([]string{"migrate"}, args...),
			"--old-cert", old.Credential("cert.pem"), "--old-key", old.Credential("key.pem"), "--old-cacert", old.Credential("ca.pem"))...)
	}
	imported := migrate("import", "--puppetdb", old.URL(""))
	harness.Contains(t, imported.Stdout, "3 nodes and 2 exports")
	harness.Contains(t, imported.Stderr, "not yet")
	node := moved.Collect(balancer.Applicant)
	harness.Lacks(t, node.CheckIn("production", map[string]any{"ip": "newer"}).Expect(t, http.StatusOK, "10.0.0.1", "10.0.0.2").Body, "retired")

	compare := func(exitCode int, parts ...string) {
		t.Helper()
		history := func() string { return old.Run("log") + moved.Run("log") }
		before := history()
		result := migrate("compare", "--old-server", old.URL(""))
		if result.ExitCode != exitCode || history() != before {
			t.Errorf("exit code %d, or a log changed: %s", result.ExitCode, result.Stderr)
		}
		harness.Contains(t, result.Stdout, parts...)
		harness.Lacks(t, result.Stdout, "hunter2")
	}
	compare(2, "web1 does not compile", "not yet", "1 of 3 nodes would not change")
	moved.Deploy(site(strings.Replace(exports, "'web'", "'web', loglevel => info", 1), "goodbye"))
	compare(2, "3 nodes, such as lb", "File[/etc/motd]", "+goodbye", "2 nodes, such as web1", "@@Notify[member web1]", "0 of 3")
	moved.Deploy(site(exports, "hello"))

	harness.Contains(t, migrate("import", "--puppetdb", old.URL("")).Stdout, "2 nodes", "moved already: 1")
	node.Get(v3+"facts/lb"+inProduction).Expect(t, http.StatusOK, "newer")
	compare(0, "3 of 3 nodes would not change")
	harness.Contains(t, migrate("compare", "--old-server", old.URL(""), "--sample", "1").Stdout, "1 of 1 node")
}

func TestRepeatedImportFollowsPuppetDB(t *testing.T) {
	site := harness.Files{"production/manifests/site.pp": `
		if $trusted['certname'] == 'lb' { Notify <<| |>> } else { @@notify { "member ${trusted['certname']} ${facts['ip']}": } }`}
	old := harness.StartServer(t, site)
	tried := old.Enroll("tried")
	for _, peer := range []*harness.Peer{old.Enroll("expired"), old.Enroll("retired"), tried} {
		peer.Catalog("production", map[string]any{"ip": "first"})
	}
	server, authority := harness.NewServer(t, site, "--node-ttl", "1s"), filepath.Join(t.TempDir(), "ca")
	old.Run("ca", "export", authority)
	server.Run("ca", "import", authority)
	server.Start()
	importNodes := func() {
		t.Helper()
		server.Run("migrate", "import", "--puppetdb", old.URL(""),
			"--old-cert", old.Credential("cert.pem"), "--old-key", old.Credential("key.pem"), "--old-cacert", old.Credential("ca.pem"))
	}
	assertMembers := func(want ...string) {
		t.Helper()
		server.Submit(harness.Node{Certname: "lb"})
		var got []string
		for _, resource := range server.Catalog("lb").Resources {
			if member, ok := strings.CutPrefix(resource.Title, "member "); ok {
				got = append(got, member)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("members = %q, want %q", got, want)
		}
	}

	// The two servers run side by side for longer than node-ttl.
	importNodes()
	harness.Eventually(t, "the imported nodes expire", func() bool { return strings.Count(server.Run("log", "--type", "node.expired"), "node.expired") == 3 })
	server.Stop()
	server.Args = nil
	server.Start()
	importNodes()
	assertMembers("expired first", "retired first", "tried first")

	connectPeer(server, tried).Catalog("production", map[string]any{"ip": "trial"})
	tried.Catalog("production", map[string]any{"ip": "second"})
	old.Run("node", "deactivate", "retired")
	importNodes()
	assertMembers("expired first", "tried second")
}
