package test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/test/harness"
)

const flushCachePath = "/puppet-admin-api/v1/environment-cache"

// layeredSite is a server whose one node takes a notify from each kind of input.
type layeredSite struct {
	*harness.Server
	t *testing.T
	// root holds the inputs that lie outside the environmentpath.
	root string
}

var layeredNotifies = map[string]string{"exported": "yes", "shared": "module", "local": "module", "linked": "module", "data": "private nested local"}

func newLayeredSite(t *testing.T) *layeredSite {
	t.Helper()
	root := t.TempDir()
	harness.Files{
		"hiera.yaml": `{version: 5, hierarchy: [{name: private, datadir: private, path: common.yaml},
		  {name: nested, datadir: private/nested, path: common.yaml}]}`,
		"private/common.yaml":              "{classes: [shared, local, linked], private: private}",
		"private/nested/common.yaml":       "nested: nested",
		"modules/shared/manifests/init.pp": "class shared { notify { 'shared': message => module } }",
		"linked/manifests/init.pp":         "class linked { notify { 'linked': message => module } }",
	}.Write(t, root)
	server := harness.NewServer(t, harness.Files{
		siteManifest: `lookup(classes, undef, undef, []).include
			notify { 'data': message => ['private', 'nested', 'local'].map |$key| { lookup($key, undef, undef, '-') }.join(' ') }
			@@notify { 'exported': message => yes } Notify <<| |>>`,
		"production/hiera.yaml":                      "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
		"production/data/common.yaml":                "local: local",
		"production/modules/local/manifests/init.pp": "class local { notify { 'local': message => module } }",
		"feature/manifests/site.pp":                  "",
	}, "--hiera-config", root+"/hiera.yaml", "--basemodulepath", root+"/modules")
	links(t, server.Environments+"/production/modules", map[string]string{"linked": root + "/linked"})
	return &layeredSite{server, t, root}
}

func (s *layeredSite) start() {
	s.Start()
	s.Submit(harness.Node{Certname: "web", Facts: map[string]any{}})
	s.expectLastGoodCatalog()
}

func (s *layeredSite) expectLastGoodCatalog() {
	s.t.Helper()
	expectNotifies(s.t, s.Server, "web", layeredNotifies)
}

// moveAway renames path out of the site, and returns the function that restores it.
func moveAway(t *testing.T, path string) (restore func()) {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	if err := os.Rename(path, backup); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		if err := os.RemoveAll(path); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(backup, path); err != nil {
			t.Fatal(err)
		}
	}
}

// expectRefusedDeploy requires that every way to deploy production fails with message, and changes nothing.
func (s *layeredSite) expectRefusedDeploy(message string) {
	s.t.Helper()
	logOffset := len(s.Output())
	for _, args := range [][]string{{"deploy"}, {"deploy", "production"}} {
		result := s.Try(args...)
		if result.ExitCode == 0 {
			s.t.Fatalf("%v succeeded, want the error %q:\n%s", args, message, result.Stdout)
		}
		harness.Contains(s.t, result.Stderr, message, "--force")
	}
	s.Request(http.MethodDelete, flushCachePath+"?environment=production", "").Expect(s.t, http.StatusInternalServerError, message)
	harness.Contains(s.t, s.Run("status"), message)
	s.Await("the server logs "+message, func() bool { return strings.Contains(s.Output()[logOffset:], message) })
	s.expectLastGoodCatalog()
}

func TestADeployRefusesAnInputThatHasLostItsFiles(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	site.start()
	production := site.Environments + "/production"
	for _, path := range []string{
		site.Environments, production, production + "/manifests", production + "/modules", production + "/data",
		site.root + "/modules", site.root + "/linked", site.root + "/private", site.root + "/private/nested", site.root + "/hiera.yaml",
	} {
		reported := path
		if strings.HasSuffix(path, "/linked") {
			reported = production + "/modules/linked"
		}
		restore := moveAway(t, path)
		site.expectRefusedDeploy(reported + " is missing")

		if strings.HasSuffix(path, ".yaml") {
			harness.Files{"hiera.yaml": ""}.Write(t, site.root)
		} else {
			harness.Files{".r10k-deploy.json": "{}", ".git/HEAD": "ref"}.Write(t, path)
		}
		site.expectRefusedDeploy(reported + " is empty")
		restore()
	}
	harness.Lacks(t, site.Run("deploy"), "deployed", "removed")
	site.Await("status has no error", func() bool { return !strings.Contains(site.Run("status"), "--force") })
}

func TestADeployRefusesAnUnreadableInput(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	// Without these capabilities, permissions apply to root too.
	command := harness.Command(t, append([]string{
		"server", "--data", site.Data, "--environmentpath", site.Environments, "--certname", "localhost",
		"--listen", harness.Loopback(site.Port), "--bus-listen", harness.Loopback(site.BusPort),
	}, site.Args...)...)
	command.Args = append([]string{"setpriv", "--bounding-set", "-dac_override,-dac_read_search"}, command.Args...)
	command.Path, command.Err = exec.LookPath("setpriv")
	site.Process = harness.Start(t, command)
	site.AwaitReady()
	site.Submit(harness.Node{Certname: "web", Facts: map[string]any{}})

	production := site.Environments + "/production"
	for _, path := range []string{
		site.Environments, production, production + "/modules/local", production + "/data",
		site.root + "/modules", site.root + "/private", site.root + "/hiera.yaml",
	} {
		if err := os.Chmod(path, 0); err != nil {
			t.Fatal(err)
		}
		result := site.Try("deploy")
		if result.ExitCode == 0 {
			t.Fatalf("a deploy succeeded although %s is unreadable:\n%s", path, result.Stdout)
		}
		harness.Contains(t, result.Stderr, path)
		harness.Contains(t, strings.Join(harness.Decode[struct {
			InputErrors []string `json:"input_errors"`
		}](t, site.Run("status", "--json")).InputErrors, "\n"), path)
		site.expectLastGoodCatalog()
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnEmptiedEnvironmentBlocksOnlyItselfUntilForced(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	site.start()
	moveAway(t, site.Environments+"/production")
	harness.Files{"production/.r10k-deploy.json": "{}", "feature/manifests/site.pp": "# changed"}.Write(t, site.Environments)
	harness.Contains(t, site.Try("deploy").Stderr, "production is empty", "deployed: feature")
	harness.Contains(t, site.Run("deploy", "feature"), "unchanged")
	harness.Contains(t, site.Run("query", "resources[title] { exported = true }"), "exported")

	harness.Contains(t, site.Run("deploy", "--force", "production"), "deployed")
	expectNotifies(t, site.Server, "web", map[string]string{})
	harness.Lacks(t, site.Run("status"), "--force")
}

func TestRemovingABranchIsNormalButLosingAllIsNot(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	branches := t.TempDir()
	harness.Files{"one/manifests/site.pp": "", "two/manifests/site.pp": ""}.Write(t, branches)
	site.Args = append(site.Args, "--environmentpath", site.Environments+":"+branches)
	site.start()

	// What an unmounted file system can uncover: the skeleton that Puppet's package installs.
	restore := moveAway(t, site.Environments)
	harness.Files{"production/environment.conf": "# defaults"}.Write(t, site.Environments)
	harness.Contains(t, site.Try("deploy").Stderr, "manifests is missing")
	restore()
	harness.Contains(t, site.Run("deploy", "feature"), "unchanged")

	restore = moveAway(t, branches)
	harness.Contains(t, site.Try("deploy").Stderr, branches+" is missing")
	restore()

	for _, directory := range []string{site.Environments + "/feature", branches + "/one", branches + "/two"} {
		moveAway(t, directory)
		harness.Contains(t, site.Run("deploy"), "removed")
	}
}

func TestANewEnvironmentDoesNotStartWithoutSharedData(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	site.start()
	moveAway(t, site.root+"/private")
	harness.Files{"added/manifests/site.pp": ""}.Write(t, site.Environments)
	harness.Contains(t, site.Try("deploy", "added").Stderr, "private is missing")
}

func TestUnmountingAWatchedDatadirKeepsItsData(t *testing.T) {
	t.Parallel()
	site := newLayeredSite(t)
	datadir, volume := site.root+"/private", filepath.Join(t.TempDir(), "volume")
	if err := os.Rename(datadir, volume); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(datadir, 0o755); err != nil {
		t.Fatal(err)
	}
	site.BindMounts = map[string]string{datadir: volume}
	site.start()
	site.Deploy(harness.Files{"production/README": "a deploy to roll back"})

	site.RunInMountNamespace("umount", "--lazy", datadir)
	message := datadir + " is empty"
	site.Await("the watcher has reacted", func() bool {
		return strings.Contains(site.Output(), message) || strings.Contains(site.Output(), "code.data_changed")
	})
	site.expectLastGoodCatalog()
	harness.Contains(t, site.Run("status"), message)
	site.Run("rollback", "production")
	site.expectLastGoodCatalog()

	// A start with the volume still unmounted keeps the data too.
	site.Stop()
	site.BindMounts = map[string]string{datadir: t.TempDir()}
	site.Start()
	site.AwaitOutput(message)
	site.expectLastGoodCatalog()

	harness.Files{"nested/common.yaml": "nested: remounted"}.Write(t, volume)
	site.RunInMountNamespace("mount", "--bind", volume, datadir)
	waitForMessage(t, site.Server, "web", "data", "private remounted local")
	site.Await("status has no error", func() bool { return !strings.Contains(site.Run("status"), message) })
}

func waitForMessage(t *testing.T, server *harness.Server, certname, title, want string) {
	t.Helper()
	server.Await(certname+" has the message "+want, func() bool { return notifyMessages(server.Catalog(certname))[title] == want })
}
