package modules_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler/inputs"
	"bunraku/compiler/internal/scratch"
	"bunraku/compiler/modules"
)

func open(t *testing.T, settings modules.Settings, cache *modules.Cache, name string) *modules.Environment {
	t.Helper()
	env, err := modules.Open(inputs.NewCode(inputs.Disk{}), settings, cache, name)
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func TestEnvironmentConf(t *testing.T) {
	root, settings := scratch.Site(t, map[string]string{
		"environments/dev/environment.conf": "modulepath = site:ROOT/vendor/*/modules:$basemodulepath\nmanifest = main.pp\n" +
			"config_version = bin/version.sh $environmentpath $environment\nstatic_catalogs = false\n",
		"vendor/b/modules/ntp/manifests/init.pp": "", "vendor/a/modules/ntp/manifests/init.pp": "", "elsewhere/x": "", "modules/Not-one/x": "",
	})
	if err := os.Symlink(root+"/elsewhere", root+"/modules/linked"); err != nil {
		t.Fatal(err)
	}
	env := open(t, settings, modules.NewCache(), "dev")
	all, err := env.Modules(modules.NewReader(env.Code))
	got := append([]string{env.MainManifest, env.ConfigVersion}, env.ModulePath...)
	for _, module := range all {
		got = append(got, module.Dir)
	}
	want := []string{
		"/environments/dev/main.pp", "/environments/dev/bin/version.sh /environments dev",
		"/environments/dev/site", "/vendor/a/modules", "/vendor/b/modules", "/modules", "/vendor/a/modules/ntp", "/modules/linked",
	}
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.ReplaceAll(strings.Join(got, "\n"), root, "")); diff != "" || err != nil || env.StaticCatalogs {
		t.Error(diff, err, env.StaticCatalogs)
	}
}

func TestANameCannotLeaveItsFolder(t *testing.T) {
	_, settings := scratch.Site(t, map[string]string{"environments/dev/modules/m/manifests/init.pp": "", "environments/dev/secret.pp": ""})
	for _, name := range []string{"nope", "..", "dev/modules", ""} {
		if _, err := modules.Open(inputs.NewCode(inputs.Disk{}), settings, modules.NewCache(), name); !errors.Is(err, modules.ErrNoEnvironment) {
			t.Errorf("the environment %q gave %v", name, err)
		}
	}
	env := open(t, settings, modules.NewCache(), "dev")
	if files := env.ClassFiles(modules.NewReader(env.Code), "m::../../../secret"); files != nil {
		t.Errorf("found %v", files)
	}
}

func TestRememberedAnswersAreStillRecorded(t *testing.T) {
	root, settings := scratch.Site(t, map[string]string{"environments/dev/x": "", "modules/m/manifests/a.pp": "class m::a::b {}"})
	env := open(t, settings, modules.NewCache(), "dev")
	for range 2 {
		r := modules.NewReader(env.Code)
		if files := env.ClassFiles(r, "m::a::b"); !slices.Equal(files, []string{root + "/modules/m/manifests/a.pp"}) {
			t.Errorf("found %v", files)
		}
		for _, path := range []string{"environments/dev/environment.conf", "environments/dev/modules/m", "modules/m/metadata.json", "modules/m/manifests/a/b.pp"} {
			if !slices.Contains(r.Reads().Files, root+"/"+path) {
				t.Errorf("the miss of %s is not on record", path)
			}
		}
	}
}

func TestOneTextIsParsedOnceAndNamedByEachPath(t *testing.T) {
	const code = `notice("\q")`
	root, settings := scratch.Site(t, map[string]string{"environments/a/manifests/site.pp": code, "environments/b/manifests/z/other.pp": code})
	cache := modules.NewCache()
	var manifests []*modules.Manifest
	for _, name := range []string{"a", "b"} {
		env := open(t, settings, cache, name)
		main, err := env.Main(modules.NewReader(env.Code))
		if err != nil {
			t.Fatal(err)
		}
		manifests = append(manifests, main...)
	}
	if a, b := manifests[0], manifests[1]; a.Program != b.Program || a.Warnings[0].File != a.Path || b.Warnings[0].File != root+"/environments/b/manifests/z/other.pp" {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestReadSettings(t *testing.T) {
	got, err := modules.ReadSettings("/srv/puppet/puppet.conf", "[main]\ncodedir = /srv/code\nstrict = off\nhttp_proxy_password = p\n"+
		"[master]\nstrict = warning\nstrict_variables = false\nreportdir = $statedir/reports\n[agent]\nenvironmentpath = /no\n")
	want := modules.DefaultSettings()
	want.Confdir, want.SSLDir, want.HieraConfig, want.Codedir = "/srv/puppet", "/srv/puppet/ssl", "/srv/puppet/hiera.yaml", "/srv/code"
	want.EnvironmentPath[0], want.BaseModulePath[0] = "/srv/code/environments", "/srv/code/modules"
	want.Strict, want.StrictVariables = "warning", false
	want.Conf = map[string]string{"codedir": "/srv/code", "strict": "warning", "strict_variables": "false", "reportdir": "$statedir/reports"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := modules.ReadSettings("/p.conf", "strict = very"); err == nil || !strings.Contains(err.Error(), `/p.conf: strict: "very"`) {
		t.Errorf("a wrong value gave %v", err)
	}
}
