package test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// debianModules is where Debian's puppet-module packages put concat and stdlib.
const debianModules = "/usr/share/puppet/modules"

var stockSite = harness.Files{
	"production/manifests/site.pp": `fail('the classifier sends this node elsewhere')`,
	"web/manifests/site.pp":        `include "role::${trusted['extensions']['pp_role']}"`,
	"web/modules/role/manifests/web.pp": `class role::web {
	  package { 'hello-site': ensure => installed, provider => dpkg, source => '/srv/hello-site.deb' }
	  file { '/srv/tree': ensure => directory, source => 'puppet:///modules/role/tree', recurse => true, purge => true }
	  filebucket { 'server': path => false }
	  file { '/srv/motd': source => 'puppet:///modules/role/a motd+', backup => 'server' }
	  file { '/srv/live': source => 'puppet:///extra/live' }
	  file { '/srv/password': content => Sensitive("hunter2\n") }
	  file { '/srv/deferred': content => Deferred('role::shout', ['late']) }
	  concat { '/srv/joined': }
	  concat::fragment { 'second': target => '/srv/joined', order => 2, content => "${facts['synced']} ${facts['external']}\n" }
	  concat::fragment { 'first': target => '/srv/joined', order => 1, source => 'puppet:///modules/role/tree/top' }
	  marker { '/srv/marker': ensure => present }
	}`,
	"web/modules/role/files/a motd+":        "new motd\n",
	"web/modules/role/files/tree/top":       "top\n",
	"web/modules/role/files/tree/sub/leaf":  "leaf\n",
	"web/modules/role/facts.d/external.sh":  "#!/bin/sh\necho external=executable\n",
	"web/modules/role/lib/facter/synced.rb": `Facter.add(:synced) { setcode { '50% + synced' } }`,
	"web/modules/role/lib/puppet/functions/role/shout.rb": `Puppet::Functions.create_function(:'role::shout') do
	  def shout(text); text.upcase; end
	end`,
	"web/modules/role/lib/puppet/type/marker.rb": `Puppet::Type.newtype(:marker) { ensurable; newparam(:path) { isnamevar } }`,
	"web/modules/role/lib/puppet/provider/marker/ruby.rb": `Puppet::Type.type(:marker).provide(:ruby) do
	  def exists?; File.exist?(resource[:path]); end
	  def create; File.write(resource[:path], 'marked'); end
	  def destroy; File.delete(resource[:path]); end
	end`,
}

func TestAStockAgentBootstrapsAppliesAndConverges(t *testing.T) {
	if _, err := os.Stat(debianModules + "/concat"); err != nil {
		t.Fatal("this test needs the package puppet-module-puppetlabs-concat: ", err)
	}
	live := t.TempDir()
	harness.Files{"live": "from a mount"}.Write(t, live)
	server := harness.NewServer(t, stockSite, "--autosign", "true",
		"--external-nodes", harness.TempFile(t, "enc", "#!/bin/sh\necho 'environment: web'\n"),
		"--fileserverconfig", harness.TempFile(t, "fileserver.conf", "[extra]\n  path "+live+"\n  allow *\n"))
	links(t, server.Environments+"/web/modules", map[string]string{"concat": debianModules + "/concat", "stdlib": debianModules + "/stdlib"})
	server.Start()

	host := harness.NewHost(t)
	host.Write(harness.Files{
		"etc/web1/csr_attributes.yaml": "extension_requests: {pp_role: web}",
		"srv/motd":                     "old motd\n",
		"srv/tree/stray":               "",
		"srv/deb/DEBIAN/control":       "Package: hello-site\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: a test\n",
		"srv/deb/srv/packaged":         "packaged",
	})
	if built := host.Try("dpkg-deb", "--build", "/srv/deb", "/srv/hello-site.deb"); built.ExitCode != 0 {
		t.Fatal(built.Stderr)
	}
	// With --environment the agent skips the node request, and is redirected by the catalog's.
	if first := host.Puppet(server, "web1", "agent", "--test", "--environment", "production"); first.ExitCode != 2 {
		t.Fatalf("the first run gave %d:\n%s%s", first.ExitCode, first.Stdout[max(0, len(first.Stdout)-3000):], first.Stderr)
	}
	for path, want := range map[string]string{
		"packaged": "packaged", "tree/sub/leaf": "leaf\n", "motd": "new motd\n", "live": "from a mount", "password": "hunter2\n",
		"deferred": "LATE", "joined": "top\n50% + synced executable\n", "marker": "marked",
	} {
		if got := host.Read("/srv/" + path); got != want {
			t.Errorf("%s holds %q", path, got)
		}
	}
	if _, err := os.Stat(host.Path("/srv/tree/stray")); err == nil {
		t.Error("a stray file was not purged")
	}
	server.Request(http.MethodGet, fmt.Sprintf("%sfile_bucket_file/sha256/%x?environment=web", v3, sha256.Sum256([]byte("old motd\n"))), "",
		"Accept", "application/octet-stream").Expect(t, http.StatusOK, "old motd")

	if second := host.Puppet(server, "web1", "agent", "--test"); second.ExitCode != 0 || strings.Contains(second.Stderr, "Warning") || strings.Contains(second.Stdout, "Notice: /") {
		t.Errorf("the second run gave %d:\n%s%s", second.ExitCode, second.Stdout, second.Stderr)
	}
	history := server.Run("log", "--node", "web1", "--json")
	harness.Contains(t, history, `"status":"changed"`, `"status":"unchanged"`)
	harness.Lacks(t, history, "hunter2")
}
