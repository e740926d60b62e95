package compiler_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

var update = flag.Bool("update", false, "rewrite the expectations in testdata/*.pp")

// TestLanguage runs the cases in testdata/*.pp. testdata/README.md gives their format.
func TestLanguage(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.pp")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	shared := newCompiler(t)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".pp"), func(t *testing.T) {
			preamble, cases := readCases(t, path)
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					got := c.run(t, shared)
					if *update {
						c.want = got
					} else if diff := cmp.Diff(c.want, got); diff != "" || len(got) == 0 {
						t.Errorf("%s: want (-), got (+):\n%s", path, diff)
					}
				})
			}
			if *update {
				writeCases(t, path, preamble, cases)
			}
		})
	}
}

func newCompiler(t testing.TB) *compiler.Compiler {
	c := compiler.New(compiler.Options{})
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// languageCase is one small environment, and what compiling it should give.
type languageCase struct {
	name string
	// lines are the case as written, without its expectations.
	lines, want []string
	files       map[string]string
	options     map[string]string
}

func readCases(t *testing.T, path string) (preamble []string, cases []*languageCase) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var c *languageCase
	var file string
	for line := range strings.Lines(string(text)) {
		mark, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch {
		case mark == "#==":
			c, file = &languageCase{name: rest, files: map[string]string{}, options: map[string]string{}}, "manifests/site.pp"
			cases = append(cases, c)
		case c == nil:
			preamble = append(preamble, line)
			continue
		case mark == "#>":
			c.want = append(c.want, rest)
			continue
		case mark == "#--":
			file = rest
			c.files[file] = ""
		case mark == "#!":
			option, argument, _ := strings.Cut(rest, " ")
			c.options[option] = argument
		default:
			c.files[file] += line
		}
		c.lines = append(c.lines, line)
	}
	// The blank line between two cases belongs to neither.
	for _, c := range cases {
		for name, content := range c.files {
			c.files[name] = strings.TrimRight(content, "\n") + "\n"
		}
	}
	return preamble, cases
}

func writeCases(t *testing.T, path string, preamble []string, cases []*languageCase) {
	texts := make([]string, len(cases))
	for i, c := range cases {
		texts[i] = strings.TrimRight(strings.Join(c.lines, ""), "\n") + "\n"
		for _, line := range c.want {
			texts[i] += "#> " + line + "\n"
		}
	}
	if err := os.WriteFile(path, []byte(strings.Join(preamble, "")+strings.Join(texts, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
}

// openEnvironment lays files out as the environment "production", and returns it with its folder.
func openEnvironment(t testing.TB, c *compiler.Compiler, settings modules.Settings, files map[string]string) (*compiler.Environment, string) {
	settings.EnvironmentPath = []string{t.TempDir()}
	root := filepath.Join(settings.EnvironmentPath[0], "production")
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	environment, err := c.Open(inputs.NewCode(inputs.Disk{}), settings, "production")
	if err != nil {
		t.Fatal(err)
	}
	return environment, root
}

func testSettings() modules.Settings {
	settings := modules.DefaultSettings()
	settings.BaseModulePath, settings.HieraConfig = nil, ""
	return settings
}

const defaultFacts = `{"kernel": "Linux", "os": {"family": "Debian", "release": {"major": "12"}}, "networking": {"fqdn": "web01.example.com"}}`

func testNode(t testing.TB, certname, facts string) inputs.Node {
	return inputs.Node{
		Certname:    certname,
		Facts:       parseJSON(t, facts).(*value.Hash),
		Trusted:     compiler.Trusted(certname, nil),
		ServerFacts: compiler.ServerFacts("localhost", "127.0.0.1"),
	}
}

func parseJSON(t testing.TB, text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func (c *languageCase) option(name, otherwise string) string {
	if text, given := c.options[name]; given {
		return text
	}
	return otherwise
}

func (c *languageCase) run(t *testing.T, shared *compiler.Compiler) []string {
	settings := testSettings()
	settings.Strict = c.option("strict", settings.Strict)
	settings.StrictVariables = c.option("strict_variables", "true") == "true"
	environment, root := openEnvironment(t, shared, settings, c.files)

	node := testNode(t, c.option("node", "web01.example.com"), c.option("facts", defaultFacts))
	node.Parameters = parseJSON(t, c.option("parameters", "{}")).(*value.Hash)
	var err error
	if node.Classes, node.ClassesUnordered, err = compiler.ParseClasses(parseJSON(t, c.option("classes", "[]"))); err != nil {
		t.Fatal(err)
	}
	var world fleet
	for peer := range strings.FieldsSeq(c.option("peers", "")) {
		result, err := environment.Compile(t.Context(), testNode(t, peer, defaultFacts), inputs.Alone{}, compiler.Request{})
		if err != nil {
			t.Fatal(err)
		}
		world.add(peer, result.Exports)
	}

	show := strings.Fields(c.option("show", ""))
	result, err := environment.Compile(t.Context(), node, world, compiler.Request{})
	lines := describe(t, result, err, show)
	relative := strings.NewReplacer(root+"/manifests/site.pp:", "line ", root+"/", "", "\n", `\n`)
	for i, line := range lines {
		lines[i] = strings.TrimRight(relative.Replace(columns.ReplaceAllString(line, "$1")), " ")
	}
	return lines
}

var columns = regexp.MustCompile(`(\.e?pp:\d+):\d+`)

// fleet is a World in which other nodes have exported resources.
type fleet struct {
	inputs.Alone
	exports []catalog.Export
}

func (f *fleet) add(node string, exports []*catalog.Resource) {
	for _, resource := range exports {
		f.exports = append(f.exports, catalog.Export{Node: node, Resource: resource})
	}
}

func (f fleet) Exports(selector catalog.Selector) ([]catalog.Export, error) {
	return slices.DeleteFunc(slices.Clone(f.exports), func(e catalog.Export) bool { return !selector.Matches(e.Resource) }), nil
}

// describe spells out a compile's outcome, one thing a line.
func describe(t testing.TB, result *compiler.Result, failure error, show []string) (lines []string) {
	for _, notice := range result.Notices {
		lines = append(lines, "notice: "+notice.Text)
	}
	for _, warning := range result.Warnings {
		lines = append(lines, "warning: "+warning.Error())
	}
	if slices.Contains(show, "secrets") {
		lines = append(lines, fmt.Sprintf("secrets: %q", result.Secrets))
	}
	if failure != nil {
		lines = append(lines, "error: "+failure.Error())
		if slices.Contains(show, "chain") {
			for _, step := range diagnostic.From(failure, diagnostic.Place{}).Chain {
				lines = append(lines, "in: "+step.String())
			}
		}
		return lines
	}
	const builtIn = 3 // Stage[main], Class[Settings] and Class[main]
	for _, resource := range result.Catalog.Resources[builtIn:] {
		lines = append(lines, describeResource(t, resource, show))
	}
	for _, resource := range result.Exports {
		lines = append(lines, "@@"+describeResource(t, resource, show))
	}
	if slices.Contains(show, "edges") {
		for _, edge := range result.Catalog.Edges[builtIn-1:] {
			lines = append(lines, edge.Source+" contains "+edge.Target)
		}
	}
	if slices.Contains(show, "classes") {
		lines = append(lines, fmt.Sprint("classes: ", result.Catalog.Classes))
	}
	return lines
}

func describeResource(t testing.TB, resource *catalog.Resource, show []string) string {
	line := resource.Ref()
	if resource.Parameters.Len() > 0 {
		parameters, err := resource.Parameters.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		line += " " + string(parameters)
	}
	if len(resource.Sensitive) > 0 {
		line += fmt.Sprint(" sensitive=", resource.Sensitive)
	}
	if slices.Contains(show, "tags") {
		line += fmt.Sprint(" tags=", slices.Sorted(slices.Values(resource.Tags)))
	}
	if slices.Contains(show, "lines") {
		line += fmt.Sprint(" line=", resource.Line)
	}
	return line
}
