package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bunraku/events/catalog"
	"bunraku/test/harness"
)

// classifier is an ENC whose answer a test can change.
type classifier struct {
	t       *testing.T
	program string
}

func newClassifier(t *testing.T) classifier {
	return classifier{t, harness.TempFile(t, "enc", "#!/bin/sh\n. \"$0.body\"\n")}
}

func (c classifier) runs(script string) {
	harness.Files{"enc.body": script}.Write(c.t, filepath.Dir(c.program))
}

func (c classifier) answers(yaml string) { c.runs("cat <<'END'\n" + yaml + "\nEND\n") }

func resourceNames(compiled *catalog.Catalog) (names []string) {
	for _, resource := range compiled.Resources {
		names = append(names, resource.Ref())
	}
	return names
}

func TestEveryMasterGivesTheSameCatalogWhateverOrderTheENCPrints(t *testing.T) {
	site := harness.Files{
		"production/modules/rsyslog/manifests/init.pp":   `class rsyslog($v = 0) { notify { "rsyslog ${v}": } }`,
		"production/modules/rsyslog/manifests/client.pp": `class rsyslog::client($w = 0) inherits rsyslog { notify { "client ${w}": } }`,
		"production/modules/apt/manifests/init.pp":       `class apt { notify { 'apt': } }`,
		"production/modules/ntp/manifests/init.pp":       `class ntp { notify { 'ntp': } }`,
	}
	var catalogs []*catalog.Catalog
	for _, answer := range []string{
		"classes: {rsyslog::client: {w: 2}, ntp: , rsyslog: {v: 1}, apt: {}}",
		"classes: {apt: {}, rsyslog: {v: 1}, ntp: , rsyslog::client: {w: 2}}",
	} {
		enc := newClassifier(t)
		enc.answers(answer)
		node := harness.StartServer(t, site, "--external-nodes", enc.program).Enroll("web1")
		catalogs = append(catalogs, node.Catalog("production", nil))

		enc.answers("classes: [ntp, apt]")
		if names := resourceNames(node.Catalog("production", nil)); slices.Index(names, "Notify[ntp]") > slices.Index(names, "Notify[apt]") {
			t.Errorf("a list lost its order: %v", names)
		}
	}
	first, second := resourceNames(catalogs[0]), resourceNames(catalogs[1])
	if !slices.Equal(first, second) || !slices.Equal(catalogs[0].Classes, catalogs[1].Classes) {
		t.Errorf("the masters disagree:\n%v %v\n%v %v", first, catalogs[0].Classes, second, catalogs[1].Classes)
	}
	notices := slices.DeleteFunc(first, func(name string) bool { return name[0] != 'N' })
	if want := []string{"Notify[rsyslog 1]", "Notify[client 2]", "Notify[apt]", "Notify[ntp]"}; !slices.Equal(notices, want) {
		t.Errorf("got %v", notices)
	}
}

func TestAFailingENCFailsTheCompile(t *testing.T) {
	enc := newClassifier(t)
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `class app { notify { "app ${tier}": } }`},
		"--external-nodes", enc.program, "--external-timeout", "5s")
	node := server.Enroll("web1")
	enc.answers("classes: [app]\nparameters: {tier: gold}")
	node.CheckIn("production", map[string]any{"tier": "a fact"}).Expect(t, http.StatusOK, "app gold")
	for script, want := range map[string]string{
		"echo 'classes: []'; exit 1":  "exit status 1",
		"true":                        "empty",
		"echo 'environment: missing'": "missing",
		"sleep 600":                   "did not finish",
	} {
		enc.runs(script)
		node.CheckIn("production", nil).Expect(t, http.StatusInternalServerError, "RUNTIME_ERROR", want)
	}
	enc.runs("echo 'cannot log in with hunter2' >&2; exit 1")
	harness.Lacks(t, node.CheckIn("production", nil).Expect(t, http.StatusInternalServerError).Body, "hunter2")
	server.AwaitOutput("cannot log in")
	harness.Contains(t, server.Run("log", "--node", "web1"), "classification.changed", "catalog.failed")
	enc.answers("classes: [app]\nparameters: {tier: tin}")
	node.CheckIn("production", nil).Expect(t, http.StatusOK, "app tin")
}

func TestASitesProgramsTakePartInACheckIn(t *testing.T) {
	enc, yamlDir := newClassifier(t), t.TempDir()
	enc.runs(fmt.Sprintf(`echo "parameters: {seen: $(sed -n 's/^  rack: //p' %s/facts/$1.yaml)}"`, yamlDir))
	server := harness.StartServer(t, harness.Files{
		"production/manifests/site.pp": `notify { "${seen} ${trusted['external']['owner']} ${trusted['extensions']['room']} ${facts.keys}": }`,
	}, "--external-nodes", enc.program, "--yamldir", yamlDir, "--facts-blocklist", "userdata",
		"--trusted-external-command", harness.TempFile(t, "cmdb", "#!/bin/sh\necho \"{\\\"owner\\\": \\\"$1-team\\\"}\"\n"),
		"--trusted-oid-mapping-file", harness.TempFile(t, "oids.yaml", "oid_mapping:\n  '1.3.6.1.4.1.34380.1.2.1': {shortname: room, longname: Room}\n"))
	node := server.Enroll("web1", "1.3.6.1.4.1.34380.1.2.1", "cellar")
	node.CheckIn("production", map[string]any{"rack": "r7", "userdata": "hunter2"}).Expect(t, http.StatusOK, "r7 web1-team cellar [rack]")

	// Foreman would upload whatever the file holds, so facts that are only tried out stay out of it.
	server.Try("lookup", "key", "--node", "web1", "--facts", harness.TempFile(t, "facts.yaml", "rack: imagined"))
	written, err := os.ReadFile(yamlDir + "/facts/web1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, string(written), "--- !ruby/object:Puppet::Node::Facts\nname: web1\n", "rack: r7")
	harness.Lacks(t, string(written)+node.Get(v3+"facts/web1"+inProduction).Body, "hunter2")
}

func TestARedirectKeepsExportsAndCleaningWithdrawsThem(t *testing.T) {
	const site = `node 'lb' { Notify <<| |>> } node default { @@notify { "member ${trusted['certname']}": } }`
	enc := newClassifier(t)
	enc.answers("{}")
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": site, "testing/manifests/site.pp": site}, "--external-nodes", enc.program)
	web, balancer := server.Enroll("web1"), server.Enroll("lb")
	web.Catalog("production", nil)
	if fallback := web.Catalog("nowhere", nil); fallback.Environment != "production" {
		t.Errorf("a missing environment led to %s", fallback.Environment)
	}

	enc.runs(`if [ $1 = web1 ]; then echo 'environment: testing'; else echo '{}'; fi`)
	web.Get(v3+"node/web1"+inProduction).Expect(t, http.StatusOK, `"environment":"testing"`)
	if redirect := web.Catalog("production", nil); redirect.Environment != "testing" || len(redirect.Resources) != 0 {
		t.Errorf("got %+v", redirect)
	}
	balancer.CheckIn("production", nil).Expect(t, http.StatusOK, "member web1")
	web.Get(v3+"catalog/web1"+inProduction).Expect(t, http.StatusOK, `"environment":"testing"`, "Stage")

	server.Run("ca", "clean", "--certname", "web1")
	harness.Lacks(t, balancer.CheckIn("production", nil).Expect(t, http.StatusOK).Body, "member web1")
}
