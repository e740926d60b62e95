package test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// probeFunction returns "readable" or "denied" for a path, and never its content.
const probeFunction = `Puppet::Functions.create_function(:probe) do
  def probe(path, mode = 'r')
    File.open(path == 'own source' ? __FILE__ : path, mode) { mode == 'r' ? 'readable' : 'writable' }
  rescue Errno::EACCES, Errno::EPERM
    'denied'
  end
end`

// probeManifest probes each path of the fact paths from Ruby, and from a program that generate runs.
const probeManifest = `$facts['paths'].each |$path| {
  notify { "ruby ${path}": message => probe($path) }
  notify { "generate ${path}": message => generate('/bin/sh', '-c', 'if head -c 0 "$0" 2>/dev/null; then printf readable; else printf denied; fi', $path) }
}
`

func probeFiles(manifest string) harness.Files {
	return harness.Files{siteManifest: manifest, "production/lib/puppet/functions/probe.rb": probeFunction}
}

func assertProbes(t *testing.T, server *harness.Server, want string, paths ...string) {
	t.Helper()
	messages := checkIn(t, server, "a", map[string]any{"paths": paths})
	for _, path := range paths {
		for _, caller := range []string{"ruby ", "generate "} {
			if got := messages[caller+path]; got != want {
				t.Errorf("%s%s: got %q, want %q", caller, path, got, want)
			}
		}
	}
}

func TestModuleCodeCannotReadTheServersSecrets(t *testing.T) {
	directory := t.TempDir()
	key, config := filepath.Join(directory, "store.key"), filepath.Join(directory, "bunraku.yaml")
	harness.Files{"bunraku.yaml": "log-level: info", "neighbor": "text"}.Write(t, directory)
	server := harness.NewServer(t, probeFiles(probeManifest+`
notify { 'environment': message => inline_template('<%= ENV.keys.grep(/^BUNRAKU_/).size %>') }
notify { 'tempfile': message => inline_template('<%= Tempfile.create { |file| file.write("text") } %>') }
notify { 'vardir': message => probe("${settings::vardir}/new", 'w') }
notify { 'code': message => probe('own source', 'a') }
notify { 'cache': message => probe("${facts['cache']}/new", 'w') }
notify { 'library': message => probe(inline_template('<%= $LOADED_FEATURES.grep(/.puppet.rb$/).last %>'), 'a') }
`), "--store-key", key, "--config", config, "--ruby-cache", directory+"/cache", "--vardir", directory+"/var/lib")
	operatorKey := server.Credential("key.pem")
	harness.Files{"production/environment.conf": "config_version = head -c 0 " + operatorKey + " 2>/dev/null && echo readable || echo denied"}.Write(t, server.Environments)
	server.Start()
	harness.Contains(t, server.Run("status"), "confined by Landlock")

	messages := checkIn(t, server, "a", map[string]any{"paths": []string{}, "cache": directory + "/cache"})
	for title, want := range map[string]string{"environment": "0", "tempfile": "4", "vardir": "writable", "code": "denied", "cache": "denied", "library": "denied"} {
		if messages[title] != want {
			t.Errorf("%s: got %q, want %q", title, messages[title], want)
		}
	}
	if got := fmt.Sprint(server.Catalog("a").Version.Value); got != "denied" {
		t.Errorf("config_version: got %q, want denied", got)
	}

	server.Deploy(harness.Files{siteManifest: probeManifest})
	secrets := []string{
		key, config, operatorKey, server.Data + "/ca/authority.pem", server.Data + "/ssl/private_keys/localhost.pem", server.Data + "/store.mark",
		fmt.Sprintf("/proc/%d/environ", server.Pid()), fmt.Sprintf("/proc/%d/mem", server.Pid()),
	}
	assertProbes(t, server, "denied", secrets...)
	harness.Files{"created later": "text"}.Write(t, directory)
	assertProbes(t, server, "readable", directory+"/neighbor", directory+"/created later", server.Data+"/ssl/certs/ca.pem", "/etc/passwd", "/proc/self/status")

	// Puppet code reads files in the server's own process, and so does a deploy.
	server.Deploy(harness.Files{siteManifest: `notify { 'content': message => Binary.new(binary_file($facts['path'])) }`})
	links := filepath.Join(server.Environments, "production", "links")
	for i, secret := range secrets {
		if err := os.Symlink(secret, fmt.Sprint(links, i)); err != nil {
			t.Fatal(err)
		}
	}
	server.Run("deploy")
	for i, secret := range secrets {
		for _, path := range []string{secret, fmt.Sprint(links, i)} {
			result := server.Try("facts", "submit", "--wait", harness.FactsFile(t, harness.Node{Certname: "a", Facts: map[string]any{"path": path}}))
			if result.ExitCode == 0 || !strings.Contains(result.Stdout+result.Stderr, "permission denied") {
				t.Errorf("binary_file(%s): got exit code %d, %s%s", path, result.ExitCode, result.Stdout, result.Stderr)
			}
		}
	}
}

func TestUploadedCodeIsConfined(t *testing.T) {
	server := harness.StartServer(t, probeFiles(""))
	server.Submit(harness.Node{Certname: "a", Facts: map[string]any{}})
	upload := t.TempDir()
	probeFiles(fmt.Sprintf(`notify { "key is ${probe('%s/store.key')}": }`, server.Data)).Write(t, upload)
	result := server.Try("impact", upload+"/production", "--environment", "production", "--allow-calls")
	harness.Contains(t, result.Stdout+result.Stderr, "key is denied")
}

func TestModuleCertificateCanOnlyQuery(t *testing.T) {
	server := harness.StartServer(t, probeFiles(`notify { 'key': message => probe($settings::hostprivkey) } notify { 'ssldir': message => $settings::ssldir }`))
	messages := checkIn(t, server, "a", map[string]any{})
	if messages["key"] != "readable" {
		t.Fatalf("hostprivkey is %s", messages["key"])
	}
	pair := must(tls.LoadX509KeyPair(messages["ssldir"]+"/certs/localhost.pem", messages["ssldir"]+"/private_keys/localhost.pem"))
	if slices.Contains(pair.Leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth) {
		t.Error("the certificate can serve TLS")
	}
	if reply := server.RequestWith(server.Client(pair), http.MethodGet, "/pdb/query/v4/nodes", ""); reply.Status != http.StatusOK {
		t.Errorf("a query: got status %d, want 200", reply.Status)
	}
	if reply := server.RequestWith(server.Client(pair), http.MethodDelete, "/puppet-ca/v1/certificate_status/a", ""); reply.Status != http.StatusForbidden {
		t.Errorf("cleaning a certificate: got status %d, want 403", reply.Status)
	}
}

func TestWorkerConfinesModuleCode(t *testing.T) {
	server := harness.StartServer(t, probeFiles(probeManifest+`
notify { 'pid': message => inline_template('<%= File.read("/proc/#{Process.ppid}/stat").split[3] %>') }`), "--workers", "1")
	invitation := harness.TempFile(t, "invitation", server.Run("cluster", "invite", harness.Loopback(server.BusPort)))
	worker := harness.StartWorker(t, invitation, "worker")
	paths, round := []string{invitation, server.Data + "/store.key", server.Credential("key.pem")}, 0
	harness.Eventually(t, "the worker compiles a node", func() bool {
		round++
		var nodes []harness.Node
		for i := range 4 {
			nodes = append(nodes, harness.Node{Certname: fmt.Sprintf("node%d-%d", round, i), Facts: map[string]any{"paths": paths}})
		}
		server.Submit(nodes...)
		for _, node := range nodes {
			if messages := notifyMessages(server.Catalog(node.Certname)); messages["pid"] == fmt.Sprint(worker.Pid()) {
				for title, message := range messages {
					if title != "pid" && message != "denied" {
						t.Errorf("%s: got %q, want denied", title, message)
					}
				}
				return true
			}
		}
		return false
	})
}

func TestRubyRunsUnderALowDataLimit(t *testing.T) {
	environments := t.TempDir()
	harness.Files{siteManifest: `notify { inline_template('limit <%= Process.getrlimit(:DATA).max >> 20 %>'): }`}.Write(t, environments)
	command := harness.Command(t, "compile", "--node", "a", "--facts", harness.TempFile(t, "facts.json", "{}"), "--environmentpath", environments)
	command.Path, command.Args = must(exec.LookPath("prlimit")), append([]string{"prlimit", fmt.Sprint("--data=", 3<<30)}, command.Args...)
	result := harness.Finish(t, command)
	harness.Contains(t, result.Stdout+result.Stderr, "limit 3072")
}

func TestKnownNodesGetAnUpgradedLibrary(t *testing.T) {
	libraries := t.TempDir()
	t.Setenv("RUBYLIB", libraries)
	install := func(version string) {
		harness.Files{"greeting.rb": "require 'greeting/version'", "greeting/version.rb": "GREETING = '" + version + "'"}.Write(t, libraries)
	}
	install("1")
	server := harness.StartServer(t, harness.Files{siteManifest: `notify { 'version': message => inline_template('<% require "greeting" %><%= GREETING %>') }`})
	getVersion := func() string { return checkIn(t, server, "a", map[string]any{})["version"] }
	assertVersion := func(change, want string, compiled ...string) {
		t.Helper()
		expectCompiles(t, server, change, func() {
			if got := getVersion(); got != want {
				t.Fatalf("after %s: got version %q, want %q", change, got, want)
			}
		}, compiled...)
	}
	assertVersion("the first check-in", "1", "a")
	harness.Files{"unrelated.rb": ""}.Write(t, libraries)
	server.Run("deploy")
	assertVersion("installing an unrelated library", "1")
	install("2")
	server.Run("deploy")
	assertVersion("a deploy", "2", "a")
	server.Stop()
	install("3")
	server.Start()
	assertVersion("a restart", "3", "a")
	assertVersion("no change", "3")
	install("4")
	harness.Eventually(t, "the running server notices version 4", func() bool { return getVersion() == "4" })
}
