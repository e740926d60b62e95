package ruby_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/ruby"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// shared serves the tests that need no pool of their own, so that Puppet's library loads once.
var shared = compiler.New(compiler.Options{})

func TestMain(m *testing.M) {
	defer shared.Close()
	m.Run()
}

func newCompiler(t *testing.T, options ruby.Options) *compiler.Compiler {
	c := compiler.New(compiler.Options{Ruby: options})
	t.Cleanup(func() { c.Close() })
	return c
}

// files maps paths within an environment to their content.
type files map[string]string

// site is one environment under test. Its code gives its answer as the message of Notify[r].
type site struct {
	t           *testing.T
	compiler    *compiler.Compiler
	environment *compiler.Environment
	dir         string
}

func writeFiles(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func newSite(t *testing.T, c *compiler.Compiler, content files) *site {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "production")
	writeFiles(t, dir, files{"manifests/site.pp": ""})
	writeFiles(t, dir, content)
	return openSite(t, c, inputs.Disk{}, dir)
}

func settingsFor(dir string) modules.Settings {
	settings := modules.DefaultSettings()
	settings.EnvironmentPath, settings.BaseModulePath, settings.HieraConfig = []string{filepath.Dir(dir)}, nil, ""
	return settings
}

func openSite(t *testing.T, c *compiler.Compiler, tree inputs.Tree, dir string) *site {
	t.Helper()
	environment, err := c.Open(inputs.NewCode(tree), settingsFor(dir), "production")
	if err != nil {
		t.Fatal(err)
	}
	return &site{t, c, environment, dir}
}

// outcome is one compile, and how many calls Ruby ran for it.
type outcome struct {
	*compiler.Result
	message string
	runs    int64
	err     error
}

func (s *site) compileIn(world inputs.World, code, facts string) outcome {
	s.t.Helper()
	parsed, err := value.ParseJSON([]byte(facts))
	if err != nil {
		s.t.Fatal(err)
	}
	node := inputs.Node{Certname: "web01", Facts: parsed.(*value.Hash), Trusted: compiler.Trusted("web01", nil), ServerFacts: compiler.ServerFacts("localhost", "127.0.0.1")}
	before := s.compiler.RubyStats().Runs
	result, err := s.environment.Compile(s.t.Context(), node, world, compiler.Request{Code: code})
	o := outcome{Result: result, runs: s.compiler.RubyStats().Runs - before, err: err}
	if err == nil {
		for _, resource := range result.Catalog.Resources {
			if resource.Ref() == "Notify[r]" {
				o.message = types.Text(value.Dig(resource.Parameters, "message"))
			}
		}
	}
	return o
}

func (s *site) try(code string) outcome { return s.compileIn(inputs.Alone{}, code, "{}") }

// expect compiles for a node with some facts, and checks the message.
func (s *site) expect(code, facts, want string) outcome {
	s.t.Helper()
	o := s.compileIn(inputs.Alone{}, code, facts)
	if o.err != nil || o.message != want {
		s.t.Fatalf("%s\nwith %s: got %q, %v; want %q", code, facts, o.message, o.err, want)
	}
	return o
}

func (s *site) expectFailure(code string, parts ...string) {
	s.t.Helper()
	err := s.try(code).err
	if err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		s.t.Errorf("%s\ngot the error %v, want one with %q", code, err, parts)
	}
}

func show(expression string) string { return "notify { 'r': message => " + expression + " }" }

// showRuby shows the value of Ruby code that has no single quotes.
func showRuby(code string) string { return show("inline_template('<%= " + code + " %>')") }

func function(name, body string) files {
	return files{"modules/m/lib/puppet/functions/m/" + name + ".rb": "Puppet::Functions.create_function(:'m::" + name + "') do\n" + body + "\nend\n"}
}

func (f files) and(more files) files {
	maps.Copy(f, more)
	return f
}

// record is the world of a replay or a check-in: it answers volatile calls from
// earlier outcomes. Others are made only if allowed.
type record struct {
	inputs.Alone
	calls   []inputs.CallRead
	allowed bool
}

var errUnrecorded = errors.New("the call is not on record")

func (r *record) Outcome(call inputs.Call, perform func() inputs.Outcome) (inputs.Outcome, error) {
	for i, read := range r.calls {
		if value.Equal(read.Call.Arguments.Value, call.Arguments.Value) {
			r.calls = slices.Delete(slices.Clone(r.calls), i, i+1)
			return read.Outcome, nil
		}
	}
	if !r.allowed {
		return inputs.Outcome{}, errUnrecorded
	}
	return perform(), nil
}

// unpacked is a tree that Ruby finds under another folder, as a snapshot is. It covers /site.
type unpacked struct{ root string }

func (u unpacked) Covers(path string) bool            { return modules.Within(path, "/site") }
func (u unpacked) IsDir(path string) (bool, error)    { return inputs.Disk{}.IsDir(u.root + path) }
func (u unpacked) ReadDir(p string) ([]string, error) { return inputs.Disk{}.ReadDir(u.root + p) }
func (u unpacked) ReadFile(p string) ([]byte, error)  { return os.ReadFile(u.root + p) }
func (u unpacked) DiskRoot() (string, error)          { return u.root, nil }

func newUnpackedSite(t *testing.T, content files) *site {
	t.Helper()
	root := t.TempDir()
	writeFiles(t, root+"/site/production", content)
	return openSite(t, shared, unpacked{root}, "/site/production")
}
