package test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bunraku/events/catalog"
	"bunraku/events/value"
	"bunraku/test/harness"
)

const siteManifest = "production/manifests/site.pp"

// membersSite has every node export itself, and collect all with a mixed-case tag.
var membersSite = harness.Files{siteManifest: `
@@notify { "member ${trusted['certname']}": message => $facts['ip'], tag => 'hcdV.conf-a-b' }
Notify <<| tag == 'hcdV.conf-a-b' |>>
`}

func member(number int) harness.Node {
	return harness.Node{Certname: fmt.Sprintf("n%03d.example.com", number), Facts: map[string]any{"ip": fmt.Sprint("10.0.0.", number)}}
}

func members(count int) (nodes []harness.Node) {
	for number := range count {
		nodes = append(nodes, member(number))
	}
	return nodes
}

// notifyMessages maps the title of each notify to its message.
func notifyMessages(compiled *catalog.Catalog) map[string]string {
	found := map[string]string{}
	for _, resource := range compiled.Resources {
		if resource.Type == "Notify" {
			message, _ := value.Dig(resource.Parameters, "message").(value.String)
			found[resource.Title] = string(message)
		}
	}
	return found
}

func expectNotifies(t *testing.T, server *harness.Server, node string, want map[string]string) {
	t.Helper()
	if got := notifyMessages(server.Catalog(node)); !maps.Equal(got, want) {
		t.Errorf("%s has %v, want %v", node, got, want)
	}
}

type loggedEvent struct {
	Sequence uint64 `json:"sequence"`
	Type     string `json:"type"`
	Node     string `json:"node"`
	Time     string `json:"time"`
}

func loggedEvents(t *testing.T, server *harness.Server, filters ...string) (logged []loggedEvent) {
	t.Helper()
	for line := range strings.Lines(server.Run(append([]string{"log", "--json"}, filters...)...)) {
		logged = append(logged, harness.Decode[loggedEvent](t, line))
	}
	return logged
}

// compiledDuring returns the nodes that were compiled while something was done, sorted.
func compiledDuring(t *testing.T, server *harness.Server, do func()) (nodes []string) {
	t.Helper()
	head := loggedEvents(t, server, "--last", "1")[0].Sequence
	do()
	for _, event := range loggedEvents(t, server, "--type", "catalog", "--since", fmt.Sprint(head+1)) {
		nodes = append(nodes, event.Node)
	}
	slices.Sort(nodes)
	return nodes
}

func expectCompiles(t *testing.T, server *harness.Server, what string, do func(), want ...string) {
	t.Helper()
	if got := compiledDuring(t, server, do); !slices.Equal(got, want) {
		t.Errorf("%s compiled %v, want %v", what, got, want)
	}
}

func startWatch(t *testing.T, server *harness.Server, node string) *harness.Process {
	t.Helper()
	watch := harness.Start(t, harness.Command(t, "watch", node, "--json", "--data", server.Data))
	watch.AwaitOutput("watching")
	return watch
}

func TestJoiningNodesSettleInTwoCompilesEach(t *testing.T) {
	const count = 60
	server := harness.StartServer(t, membersSite)
	if compiles := len(compiledDuring(t, server, func() { server.Submit(members(count)...) })); compiles > 2*count+count/2 {
		t.Errorf("%d nodes took %d compiles", count, compiles)
	}
	all := map[string]string{}
	for _, node := range members(count) {
		all["member "+node.Certname] = node.Facts["ip"].(string)
	}
	expectCompiles(t, server, "asking settled nodes", func() {
		expectNotifies(t, server, member(0).Certname, all)
		expectNotifies(t, server, member(count-1).Certname, all)
	})

	server.Run("node", "deactivate", member(1).Certname)
	delete(all, "member "+member(1).Certname)
	expectCompiles(t, server, "asking after a deactivation", func() { expectNotifies(t, server, member(0).Certname, all) }, member(0).Certname)
	harness.Contains(t, server.Try("catalog", member(1).Certname).Stderr, "out of service")

	server.Run("facts", "submit", "--wait", harness.FactsFile(t, member(1)))
	all["member "+member(1).Certname] = "10.0.0.1"
	expectNotifies(t, server, member(0).Certname, all)
}

func TestASubscriberIsRecompiledUnasked(t *testing.T) {
	server := harness.StartServer(t, membersSite)
	watch := startWatch(t, server, member(0).Certname)
	server.Run("facts", "submit", harness.FactsFile(t, member(0)))
	watch.AwaitOutput("10.0.0.0")
	server.Run("facts", "submit", harness.FactsFile(t, member(7)))
	watch.AwaitOutput("10.0.0.7")
	server.Deploy(harness.Files{siteManifest: "notify { 'new code': }"})
	watch.AwaitOutput("new code")
	server.Stop()
	if watch.Wait() == 0 {
		t.Error("the watch hid that the server had stopped")
	}
}

func TestExportsThatNeverSettleAreStoppedAndNamed(t *testing.T) {
	server := harness.StartServer(t, harness.Files{siteManifest: `
define ping(String $text) { @@pong { 'pong': text => "${text}." } }
define pong(String $text) { @@ping { 'ping': text => "${text}." } }
case $trusted['certname'] {
  'a': { Ping <<| |>> }
  'b': { if $facts['serve'] { @@ping { 'ping': text => '' } } else { Pong <<| |>> } }
  default: { notify { 'bystander': } }
}
`})
	node := func(name string, serve bool) harness.Node {
		return harness.Node{Certname: name, Facts: map[string]any{"serve": serve}}
	}
	server.Submit(node("a", false), node("b", true), node("c", false))
	result := server.Try("facts", "submit", "--wait", harness.FactsFile(t, node("b", false)))
	if result.ExitCode == 0 {
		t.Error("the wait succeeded")
	}
	harness.Contains(t, result.Stderr, "exports do not settle among a, b\n")
	harness.Contains(t, server.Run("status"), "exports do not settle among a, b\n")
	// An agent that asks is still served.
	server.Catalog("a")
	server.Catalog("b")
}

func TestAFailedCompileKeepsTheLastExports(t *testing.T) {
	server := harness.StartServer(t, harness.Files{siteManifest: "if $facts['ip'] == 'bad' { fail('no address') }\n" + membersSite[siteManifest]})
	server.Submit(members(2)...)
	broken := harness.Node{Certname: member(1).Certname, Facts: map[string]any{"ip": "bad"}}
	harness.Contains(t, server.Try("facts", "submit", "--wait", harness.FactsFile(t, broken)).Stderr, "no address", "1 node failed")
	harness.Contains(t, server.Try("catalog", broken.Certname).Stderr, "site.pp:1", "no address")
	harness.Contains(t, server.Run("status"), "1 failing", "no address")
	expectNotifies(t, server, member(0).Certname, map[string]string{"member n000.example.com": "10.0.0.0", "member n001.example.com": "10.0.0.1"})
}

func TestAcknowledgedFactsSurviveAKillAndSettleTheSame(t *testing.T) {
	const count = 150
	server := harness.StartServer(t, membersSite)
	server.Run("facts", "submit", harness.FactsFile(t, members(count)...))
	server.Kill()
	server.Start()
	if logged := loggedEvents(t, server, "--type", "facts.submitted"); len(logged) != count {
		t.Fatalf("%d of %d submissions are there", len(logged), count)
	}
	harness.Eventually(t, "every node is compiled unasked", func() bool {
		compiled := map[string]bool{}
		for _, event := range loggedEvents(t, server, "--type", "catalog.published") {
			compiled[event.Node] = true
		}
		return len(compiled) == count
	})
	if got := notifyMessages(server.Catalog(member(0).Certname)); len(got) != count {
		t.Errorf("the first node collects %d of %d", len(got), count)
	}
}

func TestRollbackOutlastsARestart(t *testing.T) {
	version := func(text string) harness.Files {
		return harness.Files{siteManifest: "notify { 'version': message => '" + text + "' }"}
	}
	node := member(0).Certname
	server := harness.StartServer(t, version("one"))
	server.Submit(member(0))
	first := loggedEvents(t, server, "--last", "1")[0]

	version("two").Write(t, server.Environments)
	harness.Contains(t, server.Run("status"), "not deployed", "site.pp")
	expectNotifies(t, server, node, map[string]string{"version": "one"})
	harness.Contains(t, server.Run("deploy"), "production", "deployed")
	harness.Contains(t, server.Run("deploy"), "unchanged")
	harness.Lacks(t, server.Run("status"), "not deployed")
	expectNotifies(t, server, node, map[string]string{"version": "two"})
	for _, moment := range []string{strconv.FormatUint(first.Sequence, 10), first.Time} {
		harness.Contains(t, server.Run("catalog", node, "--at", moment), `"one"`)
	}
	harness.Contains(t, server.Try("catalog", node, "--at", "1").Stderr, "had no catalog")

	server.Run("rollback", "production")
	server.Stop()
	server.Start()
	expectNotifies(t, server, node, map[string]string{"version": "one"})
	harness.Contains(t, server.Try("rollback", "production").Stderr, "no earlier deploy")
	harness.Contains(t, server.Try("deploy", "nowhere").Stderr, "no such environment")
}

func TestGroupsChooseEnvironmentAndClasses(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		siteManifest:                    "notify { 'where': message => 'production' }",
		"development/manifests/site.pp": `class ntp($server) { notify { 'where': message => "${server} ${tier}" } }`,
	})
	role := func(name string) harness.Node {
		return harness.Node{Certname: name, Facts: map[string]any{}, Extensions: map[string]string{"pp_role": name}}
	}
	server.Submit(role("web"), role("ppserver"))
	groups := harness.TempFile(t, "groups.yaml", `groups:
  - name: canaries
    rule: $trusted['extensions']['pp_role'] != 'ppserver'
    environment: development
    classes: { ntp: { server: ntp1 } }
    parameters: { tier: canary }
`)
	expectCompiles(t, server, "a group change", func() {
		server.Run("classify", "apply", groups)
		expectNotifies(t, server, "web", map[string]string{"where": "ntp1 canary"})
		expectNotifies(t, server, "ppserver", map[string]string{"where": "production"})
	}, "web")
	harness.Contains(t, server.Run("classify", "explain", "web"), `environment development: chosen by group "canaries"`, "!= 'ppserver'")
	harness.Contains(t, server.Run("log", "--node", "web", "--type", "classification"), "development, in canaries")

	// Facts without extensions leave the identity as it was.
	server.Submit(harness.Node{Certname: "ppserver", Facts: map[string]any{"trusted": map[string]any{"extensions": map[string]any{}}}})
	expectNotifies(t, server, "ppserver", map[string]string{"where": "production"})

	server.Run("classify", "apply", harness.TempFile(t, "groups.yaml", "groups: [{name: a, parameters: {x: 1}}, {name: b, parameters: {x: 2}}]"))
	harness.Contains(t, server.Try("catalog", "web").Stderr, `group "a" and group "b" disagree on parameter x`)
	harness.Contains(t, server.Try("classify", "explain", "web").Stderr, "disagree")
}

func TestABadFactsFileSubmitsNothing(t *testing.T) {
	server := harness.StartServer(t, membersSite)
	good := `{"certname":"a","facts":{"ip":"1"}}`
	for bad, want := range map[string]string{
		`{"certname":"b"}`:                  "facts are missing",
		`{"certname":"../b","facts":{}}`:    "../b",
		`{"certname":"b","facts":[]}`:       "expected a JSON object",
		`{"certname":"b","facts":{"a":1`:    "unexpected EOF",
		`{"facts":{},"extensions":{"a":1}}`: "certname is missing",
	} {
		harness.Contains(t, server.Try("facts", "submit", harness.TempFile(t, "facts.jsonl", good+"\n\n"+bad+"\n")).Stderr, "facts.jsonl:3: ", want)
	}
	if logged := loggedEvents(t, server, "--type", "facts"); len(logged) > 0 {
		t.Errorf("%v were logged", logged)
	}
	server.Run("facts", "submit", "--wait", harness.TempFile(t, "facts.jsonl", "\ufeff"+good+"\r\n\r\n"))
	expectNotifies(t, server, "a", map[string]string{"member a": "1"})
}

func TestTheLogFiltersFollowsAndMasks(t *testing.T) {
	server := harness.StartServer(t, harness.Files{siteManifest: `
$secret = Sensitive("hunter${facts['ip']}-long")
@@file { "/etc/${trusted['certname']}": content => $secret, owner => "x ${secret.unwrap} x" }
if $facts['ip'] == '10.0.0.1' { fail("cannot use ${secret.unwrap}") }
`})
	follow := harness.Start(t, harness.Command(t, "log", "--follow", "--type", "catalog.failed", "--data", server.Data))
	server.Submit(member(0))
	server.Try("facts", "submit", "--wait", harness.FactsFile(t, member(1)))
	follow.AwaitOutput("cannot use")
	harness.Lacks(t, follow.Output()+server.Run("log")+server.Run("log", "--json")+server.Run("status")+server.Output(), "hunter10")
	harness.Contains(t, server.Run("log", "--json"), "/etc/n000.example.com")

	for filters, want := range map[string]int{
		"--node n000.example.com":             3,
		"--actor bunraku-admin --type facts":  2,
		"--type facts,catalog.failed":         3,
		"--type facts --last 1":               1,
		"--type facts --since 1h":             2,
		"--until 2001-01-01":                  0,
		"--since 2 --until 3":                 2,
		"--node nobody --type facts --last 5": 0,
	} {
		if got := loggedEvents(t, server, strings.Fields(filters)...); len(got) != want {
			t.Errorf("log %s gave %v, want %d events", filters, got, want)
		}
	}
	harness.Contains(t, server.Try("log", "--type", "catalogue").Stderr, "catalog.published")
}

func TestASilentNodeExpires(t *testing.T) {
	server := harness.StartServer(t, membersSite, "--node-ttl", "1s")
	server.Run("facts", "submit", harness.FactsFile(t, member(0)))
	harness.Eventually(t, "the node expires", func() bool { return strings.Contains(server.Run("status"), "0 active, 1 expired") })
}

func TestAskingForACatalogAsksTheENCAndRetriesAFailure(t *testing.T) {
	outside := t.TempDir()
	answer := func(word string) {
		harness.Files{"enc": "#!/bin/sh\necho 'parameters: {word: " + word + "}'\n"}.Write(t, outside)
	}
	answer("one")
	server := harness.StartServer(t, harness.Files{siteManifest: "notify { $word: message => file('" + outside + "/needed') }"},
		"--external-nodes", outside+"/enc")
	node := member(0).Certname
	harness.Contains(t, server.Try("facts", "submit", "--wait", harness.FactsFile(t, member(0))).Stderr, "needed")
	harness.Files{"needed": "there"}.Write(t, outside)
	expectNotifies(t, server, node, map[string]string{"one": "there"})
	answer("two")
	expectNotifies(t, server, node, map[string]string{"two": "there"})
	if submissions := loggedEvents(t, server, "--type", "facts"); len(submissions) != 2 {
		t.Errorf("two answers of the ENC were logged as %v", submissions)
	}
}

func TestAServerOnEveryAddressStartsQuietly(t *testing.T) {
	t.Parallel()
	server := harness.NewServer(t, nil)
	server.Args = []string{"--bus-listen", fmt.Sprintf(":%d", server.BusPort)}
	server.Start()
	harness.Lacks(t, server.Output(), `"level":"error"`, `"level":"warn"`)
}
