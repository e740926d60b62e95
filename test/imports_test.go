package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the top-level folders. Each may import those after it.
var layers = []string{"test", "cmd", "agent", "compiler", "projections", "events"}

type importRule struct {
	reason string
	// from is a package and those below it, less the exceptions.
	from   string
	except []string
	// banned are prefixes of what they must not depend on, even indirectly.
	banned []string
}

var importRules = []importRule{
	{reason: "the wire forms are leaves", from: "events/value", banned: []string{"github.com/nats-io/", "bunraku/"}},
	{reason: "the wire forms are leaves", from: "events/catalog", banned: []string{"github.com/nats-io/"}},
	{
		reason: "only the worker touches the bus or the projections", from: "compiler", except: []string{"compiler/worker"},
		banned: []string{"github.com/nats-io/", "bunraku/projections"},
	},
	{reason: "checking a manifest needs no evaluator", from: "compiler/syntax", banned: []string{"bunraku/compiler/eval", "bunraku/compiler/types"}},
	{reason: "an agent embeds no server", from: "agent", banned: []string{"github.com/nats-io/nats-server/"}},
}

// dependencies maps each of our packages to all that it depends on.
func dependencies(t *testing.T) map[string][]string {
	t.Helper()
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "bunraku/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		packages[strings.TrimPrefix(fields[0], "bunraku/")] = fields[1:]
	}
	if _, found := packages["cmd/bunraku"]; !found {
		t.Fatalf("go list missed the main package:\n%s", listing)
	}
	return packages
}

func layerOf(name string) int {
	folder, _, _ := strings.Cut(name, "/")
	return slices.Index(layers, folder)
}

func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func TestImportsRunOneWay(t *testing.T) {
	for name, imports := range dependencies(t) {
		if layerOf(name) < 0 {
			t.Errorf("%s is in none of the top-level folders %v", name, layers)
		}
		for _, imported := range imports {
			if ours, ok := strings.CutPrefix(imported, "bunraku/"); ok && layerOf(ours) < layerOf(name) {
				t.Errorf("%s depends on %s, against the direction %s", name, ours, strings.Join(layers, " → "))
			}
		}
	}
}

func TestPackagesKeepToTheirJobs(t *testing.T) {
	packages := dependencies(t)
	for _, rule := range importRules {
		for name, imports := range packages {
			if !within(name, rule.from) || slices.ContainsFunc(rule.except, func(folder string) bool { return within(name, folder) }) {
				continue
			}
			for _, prefix := range rule.banned {
				if at := slices.IndexFunc(imports, func(path string) bool { return strings.HasPrefix(path, prefix) }); at >= 0 {
					t.Errorf("%s depends on %s, but %s", name, imports[at], rule.reason)
				}
			}
		}
	}
}
