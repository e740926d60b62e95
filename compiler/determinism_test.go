package compiler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// tangledSite shares all that an environment caches among nodes that load it in
// different orders, and has the features in which Puppet lets one compile affect the next.
var tangledSite = map[string]string{
	"manifests/site.pp": `
		Notify { before => [Notify['last']] }
		node /^(\w+)-(\d+)$/ {
			$number = Integer($2)
			notify { 'last': before => undef }
			$facts['roles'].each |$role| { include "role::${role}" }
		}`,
	"modules/role/manifests/web.pp": `
		class role::web (Role::Tree $tree = [1, { 'k' => [2] }]) {
			Integer[0, $number % 5].each |$i| { role::site { "site ${i}": port => 80 + $i } }
			Notify <| tag == 'role::site' |> { withpath => true } -> notify { 'web': }
		}`,
	"modules/role/manifests/db.pp": `
		class role::db (Role::Branch $branch = { 'k' => [1] }) inherits role::base {
			File['/base'] { mode => '0600' }
			@@notify { "db ${number}": message => role::label($facts['memory']) }
			Notify <<| |>>
		}`,
	"modules/role/manifests/base.pp": `class role::base { file { '/base': mode => '0644', content => Sensitive("key ${number}") } }`,
	"modules/role/manifests/broken.pp": `
		class role::broken { include role::base File['/base'] { mode => '0666' } }`,
	"modules/role/manifests/site.pp": `
		define role::site (Role::Tree $port) { notify { $title: message => epp('role/site.epp', { 'port' => $port }) } }`,
	"modules/role/templates/site.epp": `<% |$port| %><%= role::label($port) %> <%= inline_epp(['<%= $number %', '>'].join) %>`,
	"modules/role/functions/label.pp": `function role::label(Role::Tree $v) >> String { "${v} on ${facts['os']}" }`,
	"modules/role/types/tree.pp":      `type Role::Tree = Variant[Integer, Array[Variant[Role::Tree, Role::Branch]]]`,
	"modules/role/types/branch.pp":    `type Role::Branch = Hash[String, Role::Tree]`,
}

func randomNode(t testing.TB, random *rand.Rand) inputs.Node {
	roles := []string{`"web"`, `"db"`, `"base"`, `"web"`, `"db"`, `"broken"`}
	random.Shuffle(len(roles), func(i, j int) { roles[i], roles[j] = roles[j], roles[i] })
	facts := fmt.Sprintf(`{"roles": [%s], "os": "os%d", "memory": %d}`, strings.Join(roles[:1+random.IntN(3)], ","), random.IntN(3), random.IntN(100))
	return testNode(t, fmt.Sprintf("node-%d", random.IntN(100)), facts)
}

// outcome is every byte of a compile that callers rely on, with the folder's name taken out.
func outcome(t testing.TB, environment *compiler.Environment, root string, node inputs.Node) string {
	result, err := environment.Compile(t.Context(), node, inputs.Alone{}, compiler.Request{})
	text := fmt.Appendln(nil, err, result.Reads().Files, result.Reads().Facts, result.Secrets, result.Warnings)
	if err == nil {
		text, err = result.Catalog.AppendJSON(text)
		for i := 0; err == nil && i < len(result.Exports); i++ {
			text, err = result.Exports[i].AppendJSON(text)
		}
		if err != nil {
			t.Error(err)
		}
	}
	return strings.ReplaceAll(string(text), strings.TrimSuffix(root, "/production"), "")
}

func TestRaceARequestGivesTheSameBytesInAnyOrderWarmOrCold(t *testing.T) {
	const nodes, rounds, threads = 24, 6, 8
	random := rand.New(rand.NewPCG(1, 2))
	requests, cold := make([]inputs.Node, nodes), make([]string, nodes)
	for i := range requests {
		requests[i] = randomNode(t, random)
		environment, root := openEnvironment(t, newCompiler(t), testSettings(), tangledSite)
		cold[i] = outcome(t, environment, root, requests[i])
	}
	failed := func(text string) bool { return !strings.HasPrefix(text, "<nil>") }
	if !slices.ContainsFunc(cold, failed) || !slices.ContainsFunc(cold, func(text string) bool { return strings.Contains(text, "80 on os") }) {
		t.Fatalf("the nodes should both fail and succeed: %q", cold)
	}

	shared := newCompiler(t)
	for range rounds {
		environment, root := openEnvironment(t, shared, testSettings(), tangledSite)
		var group sync.WaitGroup
		for range threads {
			order := random.Perm(nodes)
			group.Go(func() {
				for _, i := range order {
					if got := outcome(t, environment, root, requests[i]); got != cold[i] {
						t.Errorf("%s differs from its cold compile:\n%s\n%s", requests[i].Certname, got, cold[i])
					}
				}
			})
		}
		group.Wait()
	}
}

func TestReadsNameOnlyWhatWasUsed(t *testing.T) {
	environment, root := openEnvironment(t, newCompiler(t), testSettings(), tangledSite)
	for range 2 {
		node := testNode(t, "node-1", `{"roles": ["db"], "os": "Debian", "memory": 1, "uptime": 5}`)
		result, err := environment.Compile(t.Context(), node, inputs.Alone{}, compiler.Request{})
		if err != nil {
			t.Fatal(err)
		}
		for file, want := range map[string]bool{
			"manifests/site.pp": true, "modules/role/manifests/base.pp": true, "modules/role/manifests/init.pp": true,
			"modules/role/types/tree.pp": true, "modules/role/functions/label.pp": true, "modules/role/manifests/web.pp": false,
		} {
			if slices.Contains(result.Reads().Files, root+"/"+file) != want {
				t.Errorf("%s: read is %v", file, !want)
			}
		}
		facts := result.Reads().Facts
		if facts.Digest(node.Facts) != facts.Digest(node.Facts.With(value.String("uptime"), value.Int(6))) {
			t.Error("a fact that nothing used counts as read")
		}
		if facts.Digest(node.Facts) == facts.Digest(node.Facts.With(value.String("memory"), value.Int(2))) {
			t.Error("a fact that was used does not count as read")
		}
		if len(result.Reads().Selectors) != 1 {
			t.Errorf("the collector is on record as %v", result.Reads().Selectors)
		}
	}
}
