package compiler_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

var dataSite = map[string]string{
	"hiera.yaml":       "version: 5\nhierarchy:\n  - {name: role, path: '%{role}.yaml'}\n  - {name: common, path: common.yaml}\n",
	"data/web.yaml":    "motd::text: for web nodes\n",
	"data/common.yaml": "motd::text: for all\nmotd::owner: root\n",
	"manifests/site.pp": `
		class motd ($text, $owner) { file { '/etc/motd': content => $text, owner => $owner, group => 'root' } }
		node default {
			$role = 'web'
			include motd
			Notify <<| |>>
			if $facts['broken'] { fail('on purpose') }
		}`,
}

func TestProvenanceNamesClassesDataFilesAndExporters(t *testing.T) {
	environment, root := openEnvironment(t, newCompiler(t), testSettings(), dataSite)
	var world fleet
	world.add("db01", []*catalog.Resource{{Type: "Notify", Title: "hello", File: "/db.pp", Line: 3}})
	result, err := environment.Compile(t.Context(), testNode(t, "web01", "{}"), world, compiler.Request{Provenance: true})
	if err != nil {
		t.Fatal(err)
	}
	web, common := []string{root + "/data/web.yaml"}, []string{root + "/data/common.yaml"}
	for ref, want := range map[string]compiler.Origin{
		"Class[Motd]": {Classes: []string{"Class[main]", "Node[default]"}, Data: map[string][]string{"text": web, "owner": common}},
		// The group is also "root", but not from Hiera.
		"File[/etc/motd]": {Classes: []string{"Class[main]", "Node[default]", "Class[Motd]"}, Data: map[string][]string{"content": web, "owner": common}},
		"Notify[hello]":   {Classes: []string{"Class[main]", "Node[default]"}, Exporter: "db01", File: "/db.pp", Line: 3},
	} {
		if diff := cmp.Diff(want, result.Provenance[ref]); diff != "" {
			t.Errorf("%s: want (-), got (+):\n%s", ref, diff)
		}
	}
}

func TestLookupSeesTheVariablesThatTheCodeSets(t *testing.T) {
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), dataSite)
	for facts, fails := range map[string]bool{`{}`: false, `{"broken": true}`: true} {
		result, err := environment.Lookup(t.Context(), testNode(t, "web01", facts), inputs.Alone{}, compiler.LookupRequest{Keys: []string{"motd::text"}})
		if err != nil || result.Value != value.String("for web nodes") || (result.CompileFailure != nil) != fails {
			t.Errorf("with the facts %s, got %+v, %v", facts, result, err)
		}
	}
}

func TestCallResolvesADeferredValueWithoutTheMainManifest(t *testing.T) {
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), map[string]string{
		"manifests/site.pp":        `fail('not for agents')`,
		"modules/m/functions/f.pp": `function m::f(Sensitive $a, $b) { Sensitive("${a.unwrap} ${b} ${facts['kernel']}") }`,
	})
	args := parseJSON(t, `[{"__ptype": "Sensitive", "__pvalue": "a"}, {"__ptype": "Deferred", "name": "upcase", "arguments": ["b"]}]`)
	got, err := environment.Call(t.Context(), testNode(t, "web01", defaultFacts), "m::f", args.(value.Array))
	if want := parseJSON(t, `{"__ptype": "Sensitive", "__pvalue": "a B Linux"}`); err != nil || !value.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

// partialDisk covers one folder, as a snapshot does.
type partialDisk struct {
	inputs.Disk
	root string
}

func (d partialDisk) Covers(path string) bool { return modules.Within(path, d.root) }

func TestAFileOutsideTheCodeIsAVolatileCall(t *testing.T) {
	outside, settings := filepath.Join(t.TempDir(), "motd.epp"), testSettings()
	shared := newCompiler(t)
	_, root := openEnvironment(t, shared, settings, map[string]string{
		"manifests/site.pp": strings.ReplaceAll(`notice(file('OUTSIDE'), epp('OUTSIDE'))`, "OUTSIDE", outside),
	})
	settings.EnvironmentPath = []string{filepath.Dir(root)}
	environment, err := shared.Open(inputs.NewCode(partialDisk{root: filepath.Dir(root)}), settings, "production")
	if err != nil {
		t.Fatal(err)
	}

	var earlier []inputs.CallRead
	for _, number := range []string{"1", "2"} {
		if err := os.WriteFile(outside, []byte("<%= "+number+" %>"), 0o644); err != nil {
			t.Fatal(err)
		}
		noticed := len(earlier) == 0
		for _, read := range earlier {
			outcome, err := environment.Repeat(t.Context(), read)
			if err != nil {
				t.Fatal(err)
			}
			noticed = noticed || outcome != read.Outcome
		}
		result, err := environment.Compile(t.Context(), testNode(t, "web01", "{}"), inputs.Alone{}, compiler.Request{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := result.Notices[0].Text, "<%= "+number+" %> "+number; got != want || !noticed || len(result.Reads().Calls) == 0 {
			t.Errorf("got %q, want %q; the change was noticed: %v; calls: %v", got, want, noticed, result.Reads().Calls)
		}
		earlier = result.Reads().Calls
	}
}

func TestWithoutStoreconfigsNothingIsCollected(t *testing.T) {
	settings := testSettings()
	settings.Storeconfigs = false
	environment, _ := openEnvironment(t, newCompiler(t), settings, map[string]string{"manifests/site.pp": `@@notify { 'a': } Notify <<| |>>`})
	result, err := environment.Compile(t.Context(), testNode(t, "web01", "{}"), inputs.Alone{}, compiler.Request{})
	if lines := describe(t, result, err, nil); len(lines) != 2 || !strings.Contains(lines[0], "storeconfigs is off") || lines[1] != "@@Notify[a]" {
		t.Errorf("got %q", lines)
	}
}
