package server

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bunraku/cmd/internal/core"
	"bunraku/compiler"
	"bunraku/compiler/classify"
	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/events/value"
)

var (
	seeds = flag.Uint64("seeds", 4, "how many random histories to try")
	steps = flag.Int("steps", 150, "how long each is")
)

// TestEveryServedCatalogEqualsAColdCompile runs a random history on a server,
// and beside it on a model that has no log, no cache and no reuse.
func TestEveryServedCatalogEqualsAColdCompile(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newTimeline(t, seed)
			moves := []func(){
				h.checkIn, h.checkIn, h.checkIn, h.checkIn, h.checkIn, h.checkIn, h.ask, h.ask, h.ask, h.submitAndSettle,
				h.deploy, h.deploy, h.rollback, h.regroup, h.deactivate, h.changeOutside, h.restart,
			}
			for range *steps {
				pick(h.random, moves...)()
			}
			if h.reused == 0 || h.reused == h.served {
				t.Errorf("%d of %d catalogs were reused, so the history tested only one path", h.reused, h.served)
			}
		})
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// versions holds what each file may be. An empty one is absent.
func versions(outside string) map[string][]string {
	files := map[string][]string{
		"manifests/site.pp": {`
			include base
			if $facts['role'] { include "role::${facts['role']}" }
			if $facts['disks']['sda']['size'] == 3 and $facts['noise'] == 3 { fail('too large') }
			notify { 'tier': message => "${getvar('tier')} ${environment} ${trusted['extensions']['pp_zone']}" }`},
		"manifests/more.pp":         {"", "", "notify { 'more': message => $facts['disks'].keys }"},
		"hiera.yaml":                {"{version: 5, hierarchy: [{name: h, paths: ['%{trusted.certname}.yaml', 'role-%{facts.role}.yaml', common.yaml]}]}"},
		"data/common.yaml":          {"base::word: one", "base::word: two", "base::word: '%{facts.noise}'"},
		"data/role-web.yaml":        {"", "base::word: web", "unused: 1"},
		"README":                    {"", "one", "two"},
		"modules/base/files/motd":   {"one", "two"},
		"modules/base/files/choice": {"", "chosen"},
		"modules/base/manifests/init.pp": {
			`class base($word, $extra = 0) { notify { 'word': message => "${word} ${extra}" } }`,
			`class base($word, $extra = 0) { notify { 'word': message => file('base/choice', 'base/motd') } }`,
			`class base($word, $extra = 0) { @@notify { "key ${trusted['certname']}": message => $word, tag => 'Keys' } Notify <<| tag == 'keys' |>> }`,
		},
		"modules/role/manifests/web.pp": {
			`class role::web { @@notify { "web ${trusted['certname']}": message => $facts['disks']['sda']['size'], tag => 'web' } }`,
			`class role::web { @@notify { "web ${trusted['certname']}": message => file('` + outside + `'), tag => 'web' } }`,
			`class role::web { }`,
		},
		"modules/role/manifests/lb.pp": {
			`class role::lb { Notify <<| tag == 'web' |>> }`,
			`class role::lb { Notify <<| message == 1 or title == 'web n0' |>> }`,
		},
	}
	for _, node := range nodeNames[:2] {
		files["data/"+node+".yaml"] = []string{"", "base::word: own", "base::extra: 5"}
	}
	return files
}

var (
	nodeNames    = []string{"n0", "n1", "n2", "n3", "n4"}
	environments = []string{"production", "development"}
	groupFiles   = []string{
		"groups: []",
		"groups: [{name: a, rule: \"$facts['noise'] == 1\", environment: development}]",
		"groups: [{name: a, rule: \"$trusted['extensions']['pp_zone'] == 'east'\", parameters: {tier: east}}]",
		"groups: [{name: a, classes: {base: {extra: 1}}}, {name: b, parent: a, rule: \"$facts['role'] == 'lb'\", classes: {base: {extra: 2}}}]",
		"groups: [{name: a, parameters: {tier: a}}, {name: b, rule: \"$facts['noise'] == 2\", parameters: {tier: b}}]",
	}
)

// modelNode is what the model knows of an active node.
type modelNode struct {
	facts, extensions *value.Hash
	exports           []*catalog.Resource
}

type timeline struct {
	t       *testing.T
	ctx     context.Context
	random  *rand.Rand
	config  Config
	server  *Server
	code    string
	outside string

	// deployed has each environment's files, the current ones last.
	deployed       map[string][]map[string]string
	groups         []events.Group
	nodes          map[string]*modelNode
	served, reused int
}

func newTimeline(t *testing.T, seed uint64) *timeline {
	folder := t.TempDir()
	h := &timeline{
		t: t, ctx: t.Context(), random: rand.New(rand.NewPCG(seed, 0)),
		code: filepath.Join(folder, "code"), outside: filepath.Join(folder, "outside"),
		deployed: map[string][]map[string]string{}, nodes: map[string]*modelNode{},
	}
	h.config = testConfig(folder)
	h.must(os.WriteFile(h.outside, []byte("first"), 0o644))
	for _, environment := range environments {
		files := map[string]string{}
		for name, choices := range versions(h.outside) {
			files[name] = choices[0]
		}
		h.deployed[environment] = append(h.deployed[environment], files)
		h.write(environment)
	}
	h.start()
	t.Cleanup(func() { h.must(h.server.Close()) })
	return h
}

func (h *timeline) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *timeline) start() {
	server, err := Start(context.Background(), h.config)
	h.must(err)
	h.server = server
}

func (h *timeline) current(environment string) map[string]string {
	return h.deployed[environment][len(h.deployed[environment])-1]
}

// write makes the disk, which the cold compiles read, hold the current files.
func (h *timeline) write(environment string) {
	for name, content := range h.current(environment) {
		path := filepath.Join(h.code, environment, name)
		h.must(os.RemoveAll(path))
		if content != "" {
			h.must(os.MkdirAll(filepath.Dir(path), 0o755))
			h.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func (h *timeline) deploy() {
	environment, choices := pick(h.random, environments...), versions(h.outside)
	files := maps.Clone(h.current(environment))
	for range 2 {
		name := pick(h.random, slices.Sorted(maps.Keys(choices))...)
		files[name] = pick(h.random, choices[name]...)
	}
	h.t.Log("deploy", environment)
	if !maps.Equal(files, h.current(environment)) {
		h.deployed[environment] = append(h.deployed[environment], files)
		h.write(environment)
	}
	_, err := h.server.Core.Deploy(h.ctx, core.Change{Actor: "test"}, nil)
	h.must(err)
}

func (h *timeline) rollback() {
	environment := pick(h.random, environments...)
	h.t.Log("rollback", environment)
	if stack := h.deployed[environment]; len(stack) > 1 {
		h.deployed[environment] = stack[:len(stack)-1]
		h.write(environment)
		_, err := h.server.Core.Rollback(h.ctx, "test", environment)
		h.must(err)
	}
}

func (h *timeline) regroup() {
	file := pick(h.random, groupFiles...)
	h.t.Log(file)
	groups, err := classify.Parse("groups.yaml", file)
	h.must(err)
	h.groups = groups
	_, err = h.server.Core.SetGroups(h.ctx, core.Change{Actor: "test"}, groups)
	h.must(err)
}

func (h *timeline) deactivate() {
	if name := pick(h.random, nodeNames...); h.nodes[name] != nil {
		h.t.Log("deactivate", name)
		delete(h.nodes, name)
		h.must(h.server.Core.Deactivate(h.ctx, "test", name))
	}
}

func (h *timeline) restart() {
	h.t.Log("restart")
	if h.random.IntN(2) == 0 {
		h.must(h.server.Core.View.Checkpoint(h.ctx))
	}
	h.must(h.server.Close())
	h.start()
}

// changeOutside changes a volatile call's outcome, which only a check-in notices.
func (h *timeline) changeOutside() {
	h.t.Log("change the file outside")
	h.must(os.WriteFile(h.outside, fmt.Append(nil, h.random.IntN(3)), 0o644))
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		served, err := h.server.Core.CheckIn(h.ctx, core.Submission{Certname: name, Actor: "test"})
		h.compare(name, served, err)
	}
}

// newFacts mostly changes what little code reads.
func (h *timeline) newFacts(name string) core.Submission {
	if h.nodes[name] == nil {
		h.nodes[name] = &modelNode{}
	}
	node, facts := h.nodes[name], &value.Hash{}
	text := fmt.Sprintf(`{"role":%s,"disks":{"sda":{"size":%d}%s}}`,
		pick(h.random, `"web"`, `"web"`, `"lb"`, "false"), 1+h.random.IntN(3), pick(h.random, "", `,"sdb":{}`))
	h.must(facts.UnmarshalJSON([]byte(text)))
	if node.facts == nil || h.random.IntN(4) == 0 {
		node.facts, node.extensions = facts, value.HashOf(value.String("pp_zone"), value.String(pick(h.random, "east", "west")))
	}
	node.facts = node.facts.With(value.String("noise"), value.Int(h.random.IntN(4)))
	return core.Submission{
		Certname: name, Actor: "test", Facts: node.facts, Identity: events.Identity{Source: events.FromOperator, Extensions: node.extensions},
	}
}

func (h *timeline) checkIn() {
	name := pick(h.random, nodeNames...)
	served, err := h.server.Core.CheckIn(h.ctx, h.newFacts(name))
	h.compare(name, served, err)
}

func (h *timeline) ask() {
	if name := pick(h.random, nodeNames...); h.nodes[name] != nil {
		served, err := h.server.Core.Latest(h.ctx, name)
		h.compare(name, served, err)
	}
}

// submitAndSettle leaves the order of compiles to the workers. Whichever they
// chose, each catalog must be what a cold compile gives on the others' exports.
func (h *timeline) submitAndSettle() {
	h.t.Log("submit and settle")
	for range 3 {
		h.must(h.server.Core.Submit(h.ctx, h.newFacts(pick(h.random, nodeNames...))))
	}
	state, restless, err := h.server.Core.Settle(h.ctx, func(core.Progress) error { return nil })
	if h.must(err); len(restless) > 0 {
		h.t.Fatal("not settled:", restless)
	}
	for name, node := range h.nodes {
		if node.exports = nil; state.Exports.Of("", name) != nil {
			node.exports = state.Exports.Of("", name).Resources
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		served, err := h.server.Core.Latest(h.ctx, name)
		if h.compare(name, served, err); err == nil && !served.Reused {
			h.t.Fatalf("%s had not settled", name)
		}
	}
}

func (h *timeline) compare(name string, served *core.Served, failure error) {
	h.t.Helper()
	want, wantFailure := h.coldCompile(name)
	if _, failed := errors.AsType[*core.CompileError](failure); failed && wantFailure != nil {
		h.t.Log(name, "fails:", failure)
		return
	}
	if failure != nil || wantFailure != nil {
		h.t.Fatalf("%s: the server says %v, and a cold compile says %v", name, failure, wantFailure)
	}
	h.t.Log(name, "is served, reused:", served.Reused)
	if h.served++; served.Reused {
		h.reused++
	}
	got, err := served.Catalog(h.ctx)
	h.must(err)
	got.Version, got.UUID = want.Catalog.Version, want.Catalog.UUID
	if h.text(got, served.Exports) != h.text(want.Catalog, want.Exports) {
		h.t.Fatalf("%s differs from a cold compile: %v %v", name,
			diff.Catalogs(want.Catalog, got, mask.Mask{}), diff.Exports(want.Exports, served.Exports, mask.Mask{}))
	}
	h.nodes[name].exports = want.Exports
}

func (h *timeline) text(compiled *catalog.Catalog, exports []*catalog.Resource) string {
	text, err := compiled.AppendJSON(nil)
	for _, export := range exports {
		h.must(err)
		text, err = export.AppendJSON(text)
	}
	h.must(err)
	return string(text)
}

func (h *timeline) coldCompile(name string) (*compiler.Result, error) {
	node := h.nodes[name]
	trusted := compiler.Trusted(name, node.extensions)
	classifier, err := classify.New(h.groups)
	h.must(err)
	classified, err := classifier.Node(classify.Subject{
		Trusted: trusted, Facts: node.facts, Deployed: func(name string) bool { return h.deployed[name] != nil },
	})
	if err != nil {
		return nil, err
	}
	cold := compiler.New(compiler.Options{})
	defer cold.Close()
	environment, err := cold.Open(inputs.NewCode(inputs.Disk{}), h.config.Site.Settings, classified.Environment)
	h.must(err)
	return environment.Compile(h.ctx, inputs.Node{
		Certname: name, Facts: node.facts, Trusted: trusted, ServerFacts: h.config.Site.ServerFacts,
		Classes: classified.ClassList(), ClassesUnordered: !classified.Ordered, Parameters: classified.Parameters,
	}, modelWorld{history: h, collector: name}, compiler.Request{})
}

type modelWorld struct {
	inputs.Alone
	history   *timeline
	collector string
}

func (w modelWorld) Exports(selector catalog.Selector) (found []catalog.Export, _ error) {
	for name, node := range w.history.nodes {
		for _, resource := range node.exports {
			if name != w.collector && selector.Matches(resource) {
				found = append(found, catalog.Export{Datacenter: "home", Node: name, Resource: resource})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b catalog.Export) int { return cmp.Compare(a.Node, b.Node) })
	return found, nil
}
