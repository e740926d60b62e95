package test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bunraku/test/harness"
)

const (
	oldPassword, newPassword = "first-password", "second-password"
	commonData               = "production/data/common.yaml"
)

func appData(port int, password string) string {
	return fmt.Sprintf("lookup_options: {app::password: {convert_to: Sensitive}}\napp::port: %d\napp::password: %s\n", port, password)
}

// appSite has web nodes, which unwrap a password into a file and export themselves, and a balancer that collects them.
func appSite() harness.Files {
	return harness.Files{
		siteManifest:                        "if $facts['role'] == 'lb' { Notify <<| |>> } else { include app }",
		"production/hiera.yaml":             "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
		commonData:                          appData(80, oldPassword),
		"production/modules/app/files/motd": "hello",
		"production/modules/app/manifests/init.pp": `class app(Integer $port, Sensitive[String] $password) {
  file { '/etc/app.conf': content => "port ${port}\nauth ${password.unwrap}\n" }
  file { '/etc/app.key': content => $password }
  file { '/etc/motd': source => 'puppet:///modules/app/motd' }
  notify { "label ${facts['label']}": }
  @@notify { $trusted['certname']: message => "port ${port}" }
}`,
	}
}

func appNode(certname, role string) harness.Node {
	return harness.Node{Certname: certname, Facts: map[string]any{"role": role, "label": "plain"}}
}

func startAppFleet(t *testing.T, args ...string) *harness.Server {
	server := harness.StartServer(t, appSite(), args...)
	server.Submit(appNode("web1", "web"), appNode("web2", "web"), appNode("lb1", "lb"))
	return server
}

// proposal writes the site with changes into a folder that is not deployed.
func proposal(t *testing.T, changes harness.Files) string {
	files, folder := appSite(), t.TempDir()
	maps.Copy(files, changes)
	files.Write(t, folder)
	return filepath.Join(folder, "production")
}

func TestDiffAndWhyExplainAChangeAndShowNoSecret(t *testing.T) {
	t.Parallel()
	server := startAppFleet(t)
	server.Deploy(harness.Files{commonData: appData(8080, newPassword)})
	server.Submit(appNode("web1", "web"))

	shown := server.Run("diff", "web1")
	harness.Contains(t, shown, "~ File[/etc/app.conf]", "-port 80\n", "+port 8080\n", "content: a secret changed", "~ @@Notify[web1]")
	harness.Contains(t, server.Run("diff", "web1", "--from", "0s"), "No resource differs")

	why := server.Run("why", "web1", "file['/etc/app.conf']")
	harness.Contains(t, why, "init.pp:2", "Class[App]", "port from ", "data/common.yaml", "code.deployed, by bunraku-admin", "+port 8080")
	harness.Contains(t, server.Run("why", "web1", "File[/etc/motd]"), "(first)")
	harness.Contains(t, server.Run("why", "lb1", "Notify[web2]"), "exported by  web2")
	harness.Contains(t, server.Try("why", "web1", "File[/etc/app.cnf]").Stderr, "did you mean File[/etc/app.conf]")

	shown += why + server.Run("diff", "web1", "--json") + server.Run("why", "web1", "File[/etc/app.key]", "--json") +
		server.Run("log", "--json") + server.Run("query", "--json", "resources {}") + server.Run("query", "--json", "catalogs {}")
	harness.Lacks(t, shown+server.Output(), oldPassword, newPassword)
}

func TestImpactTriesAChangeAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	server := startAppFleet(t)
	marker := filepath.Join(t.TempDir(), "called")
	generate := harness.Files{siteManifest: fmt.Sprintf("notify { 'x': message => generate('/usr/bin/touch', '%s') }", marker)}
	before := server.Run("log")
	for name, c := range map[string]struct {
		path string
		code int
		want []string
	}{
		"nothing": {proposal(t, nil), 0, []string{"Of 3 nodes, 0 would change"}},
		"data": {proposal(t, harness.Files{commonData: appData(8080, newPassword)}), 2,
			[]string{"2 nodes (web1, web2)", "+port 8080", "a secret changed", "1 node (lb1)", "~ Notify[web2]", "3 would change"}},
		"a served file": {proposal(t, harness.Files{"production/modules/app/files/motd": "bye"}), 2, []string{"~ File[/etc/motd]", "2 would change"}},
		"a failure":     {proposal(t, harness.Files{commonData: "app::port: eighty"}), 4, []string{"Would fail on 2 nodes", "2 would newly fail"}},
		"a new call":    {proposal(t, generate), 4, []string{"Not known for 3 nodes", "site.pp:1"}},
		"groups":        {harness.TempFile(t, "groups.yaml", "groups: [{name: all, classes: [app]}]"), 2, []string{"1 node (lb1)", "+ Class[App]"}},
	} {
		result := server.Try("impact", c.path)
		if result.ExitCode != c.code {
			t.Errorf("%s: exit code %d, want %d\n%s%s", name, result.ExitCode, c.code, result.Stdout, result.Stderr)
		}
		harness.Contains(t, result.Stdout, c.want...)
		harness.Lacks(t, result.Stdout, oldPassword, newPassword)
	}
	if _, err := os.Stat(marker); err == nil || server.Run("log") != before {
		t.Error("a trial had an effect")
	}
	harness.Contains(t, server.Try("impact", proposal(t, generate), "--allow-calls", "--markdown").Stdout, "### 3 nodes", "```diff\n+ Notify[x]")
}

func TestReplayNeedsOnlyTheLog(t *testing.T) {
	t.Parallel()
	server := startAppFleet(t)
	calls := filepath.Join(t.TempDir(), "calls")
	counter := harness.TempFile(t, "count", "#!/bin/sh\necho >>"+calls+"; wc -l <"+calls)
	server.Deploy(harness.Files{"production/manifests/volatile.pp": fmt.Sprintf("notify { 'count': message => generate('%s') }", counter)})
	server.Submit(appNode("web3", "web"))
	server.Run("node", "deactivate", "web1")
	server.Submit(appNode("lb1", "lb"))
	published := strings.Count(server.Run("log"), "catalog.published")
	for _, path := range []string{server.Environments, counter} {
		if err := os.RemoveAll(path); err != nil {
			t.Fatal(err)
		}
	}

	harness.Contains(t, server.Run("replay", "--verify", "--node", "web3"), "1 catalogs match, 0 differ")
	backup, whole := filepath.Join(t.TempDir(), "backup"), fmt.Sprintf("%d catalogs match, 0 differ", published)
	server.Run("backup", backup)
	server.Stop()
	harness.Contains(t, server.Run("replay", "--verify"), whole)
	harness.Contains(t, server.Run("replay", "--verify", backup), whole)

	blocks, _ := filepath.Glob(filepath.Join(server.Data, "*/jetstream/*/streams/*/msgs/*.blk"))
	for block := range slices.Values(blocks) {
		content, err := os.ReadFile(block)
		if len(content) > 0 && err == nil {
			content[len(content)/2] ^= 1
			err = os.WriteFile(block, content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if result := server.Try("replay", "--verify"); result.ExitCode == 0 || !strings.Contains(result.Stdout+result.Stderr, "damaged") {
		t.Errorf("after a change to %d files: %+v", len(blocks), result)
	}
}

func TestTheDemoRunsWithoutRuby(t *testing.T) {
	t.Parallel()
	command := harness.Command(t, "demo")
	command.Env = append(command.Env, "PATH=")
	result := harness.Finish(t, command)
	harness.Contains(t, result.Stdout+result.Stderr, "exported by  web3.example.com", "5 would change", "catalogs match, 0 differ", "That is the tour")
	if result.ExitCode != 0 {
		t.Errorf("exit code %d", result.ExitCode)
	}
}
