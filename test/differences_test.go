package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"bunraku/events/catalog"
	"bunraku/test/harness"
)

// These tests hold the server to the places where it differs from Puppet on
// purpose. Those of the ENC, redirects, lookup and the filebucket are with their topics.

func resourceText(t *testing.T, compiled *catalog.Catalog, ref string) string {
	t.Helper()
	at := slices.Index(resourceNames(compiled), ref)
	if at < 0 {
		t.Fatalf("no %s among %v", ref, resourceNames(compiled))
	}
	return string(must(compiled.Resources[at].MarshalJSON()))
}

func TestExportsDifferFromPuppetsOnPurpose(t *testing.T) {
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `
		$me = $trusted['certname']
		@@notify { ["${me} z", "${me} a"]: tag => 'ordered' }
		@@notify { "${me} both": tag => ['x', 'y', 'negated'] }
		@@notify { "${me} only y": tag => ['y', 'negated'] }
		@@file { "/${me}": content => Sensitive('hunter2'), owner => 'declared' }
		@@notify { "${me} rich": tag => 'rich', message => {'zebra' => Deferred('join', [['a']]), 'b' => Binary('AAE='), 'ant' => Sensitive('s')} }
		if $facts['clash'] { @@notify { 'same': tag => 'ordered' } }
		if $facts['collects'] {
		  Notify <<| tag == 'ordered' or tag == 'rich' |>>
		  Notify <<| tag == 'negated' and tag != 'x' |>>
		  if $me == 'mm' { File <<| |>> { owner => 'overridden' } } else { File <<| |>> }
		}`})
	nodes, collects := map[string]*harness.Peer{}, map[string]any{"collects": true}
	for _, name := range []string{"zz", "mm", "aa"} {
		nodes[name] = server.Enroll(name)
		nodes[name].Catalog("production", collects)
	}
	middle, first := nodes["mm"].Catalog("production", collects), nodes["aa"].Catalog("production", collects)

	t.Run("collected resources and rows have a fixed order", func(t *testing.T) {
		ordered := slices.DeleteFunc(resourceNames(middle), func(ref string) bool { return !strings.HasSuffix(ref, " z]") && !strings.HasSuffix(ref, " a]") })
		if got := strings.Join(ordered, ""); got != "Notify[mm z]Notify[mm a]Notify[aa z]Notify[aa a]Notify[zz z]Notify[zz a]" {
			t.Errorf("got %s", got)
		}
		if got := strings.Join(strings.Fields(server.Run("query", "nodes[certname] {}", "--json")), ""); got != `[{"certname":"aa"},{"certname":"mm"},{"certname":"zz"}]` {
			t.Errorf("got %s", got)
		}
	})
	t.Run("exports arrive as declared", func(t *testing.T) {
		harness.Contains(t, resourceText(t, first, "File[/mm]"), `"content":"hunter2"`, `"owner":"declared"`, `"sensitive_parameters":["content"]`)
		harness.Contains(t, resourceText(t, middle, "File[/mm]"), `"owner":"overridden"`)
		harness.Contains(t, resourceText(t, first, "Notify[zz rich]"), `{"zebra":{"__ptype":"Deferred","name":"join","arguments":[["a"]]},`+
			`"b":{"__ptype":"Binary","__pvalue":"AAE="},"ant":{"__ptype":"Sensitive","__pvalue":"s"}}`)
	})
	t.Run("a negated tag means one thing", func(t *testing.T) {
		names := strings.Join(resourceNames(middle), "")
		harness.Contains(t, names, "mm only y", "aa only y")
		harness.Lacks(t, names, "both")
	})
	t.Run("a duplicate names both exporters", func(t *testing.T) {
		nodes["aa"].Catalog("production", map[string]any{"clash": true})
		nodes["zz"].Catalog("production", map[string]any{"clash": true})
		nodes["mm"].CheckIn("production", collects).Expect(t, http.StatusInternalServerError, "Notify[same]", "aa", "zz", "site.pp:8")
	})
}

func TestAByteOrderMarkIsIgnored(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		"production/manifests/site.pp": "\ufeffnotify { \"${lookup('first')} ${lookup('second')}\": }\r\n",
		"production/hiera.yaml":        "\ufeffversion: 5\r\nhierarchy: [{name: common, path: common.yaml}]\r\n",
		"production/data/common.yaml":  "\ufefffirst: one\r\nsecond: two\r\n",
	})
	server.Enroll("web1").CheckIn("production", nil).Expect(t, http.StatusOK, "one two")
}
