package test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// site starts a server whose manifest can manage the folder $dir.
func site(t testing.TB, manifest string, files harness.Files, args ...string) (server *harness.Server, dir string) {
	dir = t.TempDir()
	all := harness.Files{"production/manifests/00.pp": "$dir = '" + dir + "'", "production/manifests/site.pp": manifest}
	maps.Copy(all, files)
	return harness.StartServer(t, all, append([]string{"--autosign", "true"}, args...)...), dir
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func requireContent(t testing.TB, path, want string) {
	t.Helper()
	if got := contentOf(path); got != want {
		t.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func TestAgentEnrollsRenewsAndReports(t *testing.T) {
	server, dir := site(t, `
		filebucket { 'server': path => false }
		file { "${dir}/role": content => "${trusted['extensions']['pp_role']} ${facts['site']} 100%+", backup => server }`,
		harness.Files{"production/modules/m/facts.d/site.sh": "#!/bin/sh\necho site='a b+%20'"}, "--autosign", "false")
	harness.Files{"role": "old"}.Write(t, dir)
	agent := server.NewAgent("web1", fmt.Sprintf("server_list = %s, localhost:%d", harness.Loopback(harness.ReservePorts(t)), server.Port))
	harness.Files{"csr_attributes.yaml": "custom_attributes:\n  challengePassword: open\nextension_requests:\n  pp_role: web\n"}.Write(t, agent.Folder)
	agent.Test(1, "ca sign --certname web1")
	server.Run("ca", "sign", "--certname", "web1")

	agent.Expect([]string{"--test", "--noop"}, 0, "(noop)", "-old")
	agent.Test(2, "content changed")
	requireContent(t, dir+"/role", "web a b+%20 100%+")
	harness.Contains(t, contentOf(agent.Path("var/public/last_run_summary.yaml")), "changed: 1", "converged_environment: production")
	harness.Contains(t, server.Run("log", "--node", "web1"), "report")

	serial := func() string {
		block, _ := pem.Decode([]byte(contentOf(agent.Path("ssl/certs/web1.pem"))))
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		return certificate.SerialNumber.String()
	}
	before := serial()
	harness.Files{"puppet.conf": contentOf(agent.Path("puppet.conf")) + "hostcert_renewal_interval = 20y\ncrl_refresh_interval = 0\n"}.Write(t, agent.Folder)
	harness.Lacks(t, agent.Test(0, "renewed the certificate").Stderr, "could not")
	if serial() == before {
		t.Error("the certificate was not replaced")
	}
}

func TestAgentRefusesAnAuthorityWithAnotherFingerprint(t *testing.T) {
	server, _ := site(t, "", nil)
	server.NewAgent("web1", "ca_fingerprint = "+strings.Repeat("ab", 32)).Test(1, "ca_fingerprint")
}

func TestAgentFollowsTheServersEnvironmentAndFallsBackOnItsCache(t *testing.T) {
	server, dir := site(t, `fail('the wrong environment')`, harness.Files{"canary/modules/m/facts.d/where.txt": "where=canary"})
	server.Deploy(harness.Files{"canary/manifests/site.pp": `file { '` + dir + `/a': content => $facts['where'] }`})
	server.Run("classify", "apply", harness.TempFile(t, "groups.yaml", "groups:\n  - name: all\n    rule: $facts['kernel'] == 'Linux'\n    environment: canary\n"))
	agent := server.NewAgent("web1", "")
	agent.Test(2, "assigns the environment canary")
	harness.Lacks(t, agent.Test(0).Stderr, "assigns")

	once := []string{"--onetime", "--detailed-exitcodes"}
	server.Deploy(harness.Files{"canary/manifests/site.pp": `fail('broken code')`})
	harness.Files{"a": "drift"}.Write(t, dir)
	agent.Test(1, "broken code")
	agent.Expect(once, 2, "broken code", "cached catalog")
	server.Stop()
	harness.Files{"a": "drift"}.Write(t, dir)
	agent.Expect(once, 2, "cached catalog")
	requireContent(t, dir+"/a", "canary")
}

func TestAFailedPluginSyncStopsTheRun(t *testing.T) {
	server, dir := site(t, `file { "${dir}/a": content => 'managed' }`, nil)
	agent := server.NewAgent("web1", "")
	agent.Test(2)
	if err := os.RemoveAll(agent.Path("var/bunraku-plugins")); err != nil {
		t.Fatal(err)
	}
	harness.Files{"var/bunraku-plugins": "a file is in the way"}.Write(t, agent.Folder)
	harness.Files{"a": "drift"}.Write(t, dir)
	agent.Expect([]string{"--onetime"}, 1, "syncing plug-ins")
	requireContent(t, dir+"/a", "drift")
}

func TestLocalModulesAreNeverLoaded(t *testing.T) {
	server, dir := site(t, `gadget { "${dir}/a": ensure => present }
		file { "${dir}/b": content => Deferred('m::origin'), checksum => md5lite }
		file { "${dir}/c": source => 'puppet:///modules/m/c', audit => mode }`, harness.Files{
		"production/modules/m/files/c":                          "served",
		"production/modules/m/lib/puppet/feature/foo.rb":        `Puppet.features.add(:foo) { true }`,
		"production/modules/m/lib/puppet/functions/m/origin.rb": `Puppet::Functions.create_function(:'m::origin') { def origin; 'server'; end }`,
		"production/modules/m/lib/puppet/type/gadget.rb":        `Puppet::Type.newtype(:gadget) { ensurable; newparam(:name) }`,
		"production/modules/m/lib/puppet/provider/gadget/base.rb": `Puppet::Type.type(:gadget).provide(:base) {
			confine true: false; def exists?; File.exist?(name); end; def create; File.write(name, 'server'); end }`,
		"production/modules/m/lib/puppet/provider/gadget/a_child.rb": `Puppet::Type.type(:gadget).provide(:a_child, parent: :base) { confine feature: :foo }`,
	})
	agent := server.NewAgent("web1", "")
	broken := harness.Files{}
	for _, folder := range []string{"code/modules/m/lib", "code/environments/production/modules/m/lib", "var/lib"} {
		for _, file := range []string{"puppet/feature/foo.rb", "puppet/provider/gadget/base.rb", "puppet/functions/m/origin.rb", "puppet/type/gadget.rb", "facter/foo.rb"} {
			broken[folder+"/"+file] = "File.write('" + dir + "/loaded', __FILE__); raise 'broken'"
		}
	}
	broken.Write(t, agent.Folder)
	agent.Test(2)
	for name, want := range map[string]string{"a": "server", "b": "server", "c": "served", "loaded": ""} {
		requireContent(t, filepath.Join(dir, name), want)
	}
}

func TestBothAgentsShareACertificateAndALock(t *testing.T) {
	server, dir := site(t, `exec { 'hold': command => "touch ${dir}/held; while test -e ${dir}/hold; do sleep 0.1; done", provider => shell }`, nil)
	host := harness.NewHost(t)
	stock := func() harness.Result { return host.Puppet(server, "web1", "agent", "--test") }
	ours := func(args ...string) *exec.Cmd {
		return host.Command(append([]string{harness.Binary(t), "agent", "--server", "localhost:" + strconv.Itoa(server.Port),
			"--certname", "web1", "--confdir", "/etc/web1", "--vardir", "/var/web1", "--ssldir", "/var/web1/ssl"}, args...)...)
	}
	held := func() bool { return os.Remove(dir+"/held") == nil }
	release := func() {
		if err := os.Remove(dir + "/hold"); err != nil {
			t.Fatal(err)
		}
	}

	harness.Files{"hold": ""}.Write(t, dir)
	finished := make(chan harness.Result, 1)
	go func() { finished <- stock() }()
	harness.Eventually(t, "the stock agent's run", held)
	harness.Contains(t, harness.Finish(t, ours("--test")).Stderr, "another run is in progress")
	release()
	<-finished

	harness.Files{"hold": ""}.Write(t, dir)
	running := harness.Start(t, ours("--test"))
	running.Await("our run", held)
	harness.Contains(t, stock().Stdout, "already in progress")
	harness.Contains(t, harness.Finish(t, ours("--test")).Stderr, "another run is in progress")
	release()
	if code := running.Wait(); code != 2 {
		t.Errorf("our run exited with %d", code)
	}

	harness.Finish(t, ours("--disable", "under repair"))
	harness.Contains(t, host.Read("/var/web1/state/agent_disabled.lock"), `{"disabled_message":"under repair"}`)
	harness.Contains(t, harness.Finish(t, ours("--test")).Stderr, "under repair")
	harness.Finish(t, ours("--enable"))
	harness.Contains(t, harness.Finish(t, ours("--test")).Stderr, "Applied catalog")
}

func TestKillDuringARunLeavesNoPartialFileAndNoLock(t *testing.T) {
	const size = 64 << 20
	source := filepath.Join(t.TempDir(), "source")
	if err := os.WriteFile(source, make([]byte, size), 0o644); err != nil {
		t.Fatal(err)
	}
	server, dir := site(t, `file { "${dir}/a": source => '`+source+`', mode => '0600' }`, nil)
	agent := server.NewAgent("web1", "")
	// A kill can come too late. It counts once it has come while the new file was open.
	for attempt := 0; attempt == 0 || contentOf(dir+"/a") != "old"; attempt++ {
		if attempt == 20 {
			t.Fatal("the agent was never caught writing")
		}
		harness.Files{"a": "old"}.Write(t, dir)
		running := harness.Start(t, agent.Command("--test", "--show-diff=false"))
		for !running.Ended() && !writesIn(running.Pid(), dir) {
		}
		running.Kill()
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if content := contentOf(filepath.Join(dir, entry.Name())); content != "old" && len(content) != size {
				t.Fatalf("%s was left with %d bytes", entry.Name(), len(content))
			}
		}
	}
	agent.Test(2)
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || len(contentOf(dir+"/a")) != size {
		t.Errorf("the next run left %v", entries)
	}
}

// writesIn reports whether a process has a new file open in a folder.
func writesIn(pid int, folder string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); filepath.Dir(target) == folder && filepath.Base(target) != "a" {
			return true
		}
	}
	return false
}

func TestApply(t *testing.T) {
	dir, own := t.TempDir(), t.TempDir()
	harness.Files{
		"site.pp":                     `notice($trusted['authenticated']) include m`,
		"modules/m/manifests/init.pp": `class m { file { '` + dir + `/a': source => 'puppet:///modules/m/a' } }`,
		"modules/m/files/a":           "local",
		"broken.pp":                   `include missing`,
	}.Write(t, own)
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{own + "/site.pp", "--noop", "--detailed-exitcodes"}, 0, "(noop)"},
		{[]string{own + "/site.pp", "--detailed-exitcodes"}, 2, "local"},
		{[]string{own + "/site.pp", "--detailed-exitcodes"}, 0, "Applied catalog"},
		{[]string{"-e", "notify { 'hello': }"}, 0, "hello"},
		{[]string{"-e", "exec { '/bin/false': }"}, 1, "returned 1"},
		{[]string{"-e", "exec { '/bin/false': }", "--detailed-exitcodes"}, 4, "returned 1"},
		{[]string{own + "/broken.pp"}, 1, "broken.pp:1"},
		{[]string{own + "/missing.pp"}, 1, "missing.pp"},
	} {
		result := harness.Try(t, append([]string{"apply", "--confdir", own, "--vardir", own, "--basemodulepath", own + "/modules"}, c.args...)...)
		if result.ExitCode != c.code || !strings.Contains(result.Stderr, c.says) {
			t.Errorf("%v: exit code %d, want %d and %q:\n%s", c.args, result.ExitCode, c.code, c.says, result.Stderr)
		}
	}
	requireContent(t, dir+"/a", "local")
}
