package hiera_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/internal/scratch"
	"bunraku/compiler/modules"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// What one environment's lookups give is tested through whole compiles, in ../testdata/hiera.pp.

// node is a hiera.Scope in which the facts are the variables.
type node struct {
	*hiera.Session
	reader  *inputs.Reader
	secrets taint.Tracker
}

func (n *node) Variable(name string) (value.Value, bool) {
	if name == "facts" {
		return n.reader.Node.Facts, true
	}
	return n.reader.Node.Facts.Lookup(strings.TrimPrefix(name, "::"))
}

func (*node) Call(name string, args []value.Value) (value.Value, error) {
	if name != "new" {
		return nil, errors.New("unknown function")
	}
	return types.New(args[0].(types.Type), args[1:], nil)
}

func (*node) ClassName() string                     { return "web::site" }
func (*node) Type(text string) (value.Value, error) { return types.Parse(text, nil) }
func (*node) Warn(*diagnostic.Diagnostic)           {}
func (n *node) Secrets() *taint.Tracker             { return &n.secrets }

// ask spells the answer or the error.
func (n *node) ask(query hiera.Query) string {
	answer, err := n.Lookup(n, query)
	switch {
	case err != nil:
		return err.Error()
	case !answer.Found:
		return "not found"
	}
	return types.Text(answer.Value)
}

func key(name string) hiera.Query { return hiera.Query{Keys: []string{name}} }

// site returns a function that starts a compile in the environment dev, given facts as names and values.
func site(t testing.TB, settings modules.Settings) func(facts ...string) *node {
	env, err := modules.Open(inputs.NewCode(inputs.Disk{}), settings, modules.NewCache(), "dev")
	if err != nil {
		t.Fatal(err)
	}
	data := hiera.New(env)
	return func(facts ...string) *node {
		reader := inputs.NewReader(inputs.Node{Facts: value.HashOf(value.Strings(facts)...)}, env.Code, inputs.Alone{})
		return &node{Session: data.NewSession(reader), reader: reader}
	}
}

var threeLayers = map[string]string{
	"hiera.yaml":                        "version: 5",
	"data/common.yaml":                  "m::list: [global]\nlookup_options: {m::list: {merge: unique}, m::pin: {convert_to: Sensitive}}",
	"environments/dev/hiera.yaml":       "version: 5\nhierarchy: [{name: Roles, path: '%{facts.role}.yaml'}]",
	"environments/dev/data/web.yaml":    "m::list: ['%{facts.role}']\nm::pin: '4711'",
	"environments/dev/data/unused.yaml": "m::list: [unused]",
	"modules/m/hiera.yaml":              "version: 5",
	"modules/m/data/common.yaml":        "m::list: [module]",
}

func TestLayersMergeAndEveryCompileRecordsWhatItRead(t *testing.T) {
	root, settings := scratch.Site(t, threeLayers)
	start := site(t, settings)
	for range 2 {
		n := start("role", "web", "uptime", "1")
		answer, err := n.Lookup(n, key("m::list"))
		files := []string{root + "/data/common.yaml", root + "/environments/dev/data/web.yaml", root + "/modules/m/data/common.yaml"}
		if err != nil || types.Text(answer.Value) != "[global, web, module]" || !slices.Equal(answer.Files, files) {
			t.Fatalf("got %v, %v", answer, err)
		}
		reads := n.reader.Reads()
		for _, file := range append(files, root+"/hiera.yaml", root+"/modules/m/hiera.yaml", root+"/environments/dev/modules/m") {
			if !slices.Contains(reads.Files, file) {
				t.Errorf("%s is not on record", file)
			}
		}
		if len(reads.Facts.Entries) != 1 || reads.Facts.Keys {
			t.Errorf("more than the role was read: %+v", reads.Facts)
		}
	}
	db := start("role", "db")
	if got := db.ask(key("m::list")); got != "[global, module]" || !slices.Contains(db.reader.Reads().Files, root+"/environments/dev/data/db.yaml") {
		t.Errorf("another node got %s, having read %v", got, db.reader.Reads().Files)
	}
}

func TestExplain(t *testing.T) {
	root, settings := scratch.Site(t, threeLayers)
	n := site(t, settings)("role", "web")
	_, got, err := n.Explain(n, key("m::pin"), hiera.Explaining{Keys: true})
	want := `Searching for "m::pin"
  Global Data Provider (hiera configuration version 5)
    Using configuration "/hiera.yaml"
    Hierarchy entry "Common"
      Path "/data/common.yaml"
        Original path: "common.yaml"
        No such key: "m::pin"
  Environment Data Provider (hiera configuration version 5)
    Using configuration "/environments/dev/hiera.yaml"
    Hierarchy entry "Roles"
      Path "/environments/dev/data/web.yaml"
        Original path: "%{facts.role}.yaml"
        Found key: "m::pin" value: Sensitive [value redacted]
  Applying convert_to lookup_option with arguments "Sensitive"
`
	if diff := cmp.Diff(want, strings.ReplaceAll(got, root, "")); diff != "" || err != nil {
		t.Error(diff, err)
	}
	_, got, _ = n.Explain(n, key("m::list"), hiera.Explaining{Keys: true, Options: true})
	for _, part := range []string{`Found key: "lookup_options"`, "Merge strategy unique", `Interpolation on "%{facts.role}"`, `Merged result: ["global", "web", "module"]`} {
		if !strings.Contains(got, part) {
			t.Errorf("%s is not in\n%s", part, got)
		}
	}
}

func TestVersion3(t *testing.T) {
	_, settings := scratch.Site(t, map[string]string{
		"hiera.yaml": ":backends: [json, yaml]\n:hierarchy: ['%{calling_class_path}', common]\n:merge_behavior: deeper\n" +
			":json: {datadir: json}\n:yaml:\n  :datadir: ROOT/old/%{::environment}\n",
		"json/common.json":                  `{"h": {"n": {"json": 1}}}`,
		"old/dev/web/site.yaml":             "a: class\nh: {n: {class: 1}}",
		"old/dev/common.yaml":               "a: common",
		"old/dev/extra.yaml":                "a: extra",
		"environments/dev/hiera.yaml":       "version: 4",
		"environments/dev/data/common.yaml": "new: 1",
	})
	n := site(t, settings)("environment", "dev")
	for want, query := range map[string]hiera.Query{
		"class":                          key("a"),
		"extra":                          {Keys: []string{"a"}, Legacy: true, ExtraLevels: []string{"extra"}},
		"{n => {class => 1, json => 1}}": {Keys: []string{"h"}, Legacy: true, Merge: value.String("hash")},
		"{n => {json => 1}}":             {Keys: []string{"h"}, Merge: value.String("hash")},
		"1":                              key("new"),
		"not found":                      {Keys: []string{"new"}, Legacy: true},
	} {
		if got := n.ask(query); got != want {
			t.Errorf("%+v gave %s, want %s", query, got, want)
		}
	}
}

func withData(t testing.TB, data string) func(facts ...string) *node {
	_, settings := scratch.Site(t, map[string]string{"environments/dev/hiera.yaml": "version: 5", "environments/dev/data/common.yaml": data})
	return site(t, settings)
}

func TestAFactCannotAskForOtherData(t *testing.T) {
	start := withData(t, "motd: 'Welcome to %{facts.motto}'\nold: '%{::motto}'\npassword: hunter2")
	for _, name := range []string{"motd", "old"} {
		if got := start("motto", "%{lookup('password')}").ask(key(name)); !strings.Contains(got, "came from the node's facts") {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestRunawayInterpolationEnds(t *testing.T) {
	data := "text0: x\nempty0: ''\nlist0: [x]\ndeep0: x\n"
	for i := range 300 {
		data += fmt.Sprintf("text%d: \"%%{lookup('text%d')}%%{lookup('text%[2]d')}\"\nempty%[1]d: \"%%{lookup('empty%[2]d')}%%{lookup('empty%[2]d')}\"\n", i+1, i)
		data += fmt.Sprintf("list%d: [\"%%{alias('list%d')}\", \"%%{alias('list%[2]d')}\"]\ndeep%[1]d: \"%%{lookup('deep%[2]d')}\"\n", i+1, i)
	}
	data += "big: [" + strings.Repeat("1,", 10_000) + "]\nwide: [" + strings.Repeat(`"%{alias('big')}",`, 1000) + "]\n"
	n := withData(t, data)()
	for _, name := range []string{"wide", "text60", "empty60", "list60", "deep300"} {
		if got := n.ask(key(name)); !strings.Contains(got, "past a limit") {
			t.Errorf("%s gave %.100s", name, got)
		}
	}
	if got := n.ask(key("text2")); got != "xxxx" {
		t.Errorf("the next lookup gave %s", got)
	}
}

func FuzzInterpolation(f *testing.F) {
	for _, seed := range []string{`h."a.b".0`, "%{facts.os} %{ ::os }", "%{alias('h')}", `%{lookup("h.l.1")}%{literal('%')}{`, "%{scope('')}"} {
		f.Add(seed)
	}
	start := withData(f, "h: {a.b: [1], l: [x, '%{os}']}\nsubject: '%{text}'")
	f.Fuzz(func(t *testing.T, text string) {
		n := start("os", "Linux")
		n.ask(key(text))
		got := n.ask(hiera.Query{Keys: []string{"subject"}, Overrides: value.HashOf(value.String("text"), value.String(text))})
		if !strings.Contains(text, "%{") && got != text {
			t.Errorf("plain text became %q", got)
		}
	})
}

// BenchmarkCompile makes the lookups of a large compile: 2,000 parameters of 40 modules, one in ten with data.
func BenchmarkCompile(b *testing.B) {
	const hierarchy = "version: 5\nhierarchy: [{name: a, paths: ['nodes/%{facts.name}.yaml', 'os/%{facts.os}.yaml', '%{::role}.yaml', common.yaml]}]"
	files := map[string]string{"environments/dev/hiera.yaml": hierarchy, "environments/dev/data/web.yaml": "a: 1"}
	var keys []string
	for m := range 40 {
		files[fmt.Sprintf("modules/m%d/hiera.yaml", m)] = hierarchy
		for p := range 50 {
			keys = append(keys, fmt.Sprintf("m%d::server::parameter_%d", m, p))
			if file := map[int]string{0: "environments/dev", 10: fmt.Sprint("modules/m", m)}[p%20]; file != "" {
				files[file+"/data/common.yaml"] += keys[len(keys)-1] + ": value\n"
			}
		}
	}
	_, settings := scratch.Site(b, files)
	start := site(b, settings)
	for b.Loop() {
		n := start("name", "web01", "os", "Debian", "role", "web")
		for i := range keys {
			if _, err := n.Lookup(n, hiera.Query{Keys: keys[i : i+1]}); err != nil {
				b.Fatal(err)
			}
		}
	}
}
