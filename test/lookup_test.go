package test

import (
	"net/http"
	"strings"
	"testing"

	"bunraku/test/harness"
)

const lookupHierarchy = `version: 5
hierarchy:
  - {name: tier, path: "tier/%{::tier}.yaml"}
  - {name: os, path: "os/%{facts.os}.yaml"}
  - {name: common, path: common.yaml}
`

func TestLookupReadsTheEnvironmentThatTheAgentGets(t *testing.T) {
	site := harness.Files{}
	for _, environment := range []string{"production", "development"} {
		site[environment+"/hiera.yaml"] = lookupHierarchy
		site[environment+"/manifests/site.pp"] = "$tier = 'gold'\nnotify { lookup('where'): }"
		site[environment+"/data/common.yaml"] = "where: common"
		site[environment+"/data/tier/gold.yaml"] = "where: gold in " + environment
	}
	server := harness.StartServer(t, site)
	server.Run("classify", "apply", harness.TempFile(t, "groups.yaml", `groups:
  - name: canaries
    rule: $trusted['extensions']['pp_role'] != 'ppserver'
    environment: development
`))
	where := func(node string, flags ...string) string {
		return strings.TrimSpace(server.Run(append([]string{"lookup", "where", "--node", node, "--render-as", "s"}, flags...)...))
	}
	master, web := server.Enroll("master", "pp_role", "ppserver"), server.Enroll("web1", "pp_role", "web")
	master.CheckIn("production", nil).Expect(t, http.StatusOK, "gold in production")
	web.CheckIn("development", nil).Expect(t, http.StatusOK, "gold in development")

	// However facts arrive, and whatever they claim, the certificate decides.
	const forged = `{"name":"master","values":{"trusted":{"extensions":{"pp_role":"web"}}}}`
	for _, upload := range []func(){
		func() {},
		func() {
			master.Request(http.MethodPut, v3+"facts/master"+inProduction, forged).Expect(t, http.StatusOK)
		},
		func() {
			server.Request(http.MethodPut, v3+"facts/master"+inProduction, forged, "Accept", "application/json").Expect(t, http.StatusOK)
		},
		func() { server.Submit(harness.Node{Certname: "master", Facts: map[string]any{"os": "Debian"}}) },
	} {
		upload()
		if plain, compiled := where("master"), where("master", "--compile"); plain != "gold in production" || compiled != plain {
			t.Errorf("got %q, and with --compile %q", plain, compiled)
		}
	}
	if got := where("web1") + ", " + where("web1", "--environment", "production"); got != "gold in development, gold in production" {
		t.Errorf("got %q", got)
	}
	harness.Contains(t, where("web1", "--explain"), "canaries", "!= 'ppserver'", "development/data/tier/gold.yaml")
	harness.Contains(t, server.Run("classify", "explain", "web1"), "canaries", "!= 'ppserver'")

	server.Submit(harness.Node{Certname: "stranger", Facts: map[string]any{}})
	for node, want := range map[string]string{"stranger": "identity of stranger is unknown", "absent": "no facts"} {
		if result := server.Try("lookup", "where", "--node", node); result.ExitCode == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: got %+v", node, result)
		}
	}
}

func TestLookupFlags(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		"production/hiera.yaml":          lookupHierarchy,
		"production/manifests/site.pp":   "$tier = 'none'",
		"production/data/os/Debian.yaml": "list: [c, '--a']\nmap: {x: {a: 1}}\nos: deb",
		"production/data/os/RedHat.yaml": "os: rpm",
		"production/data/common.yaml": "list: [b, a]\nmap: {x: {b: 2}, z: 'yes'}\nnothing: ~\npassword: hunter2\n" +
			"lookup_options: {password: {convert_to: Sensitive}}",
	})
	server.Enroll("web1").Catalog("production", map[string]any{"os": "Debian"})
	facts := harness.TempFile(t, "facts.json", `{"os": "RedHat"}`)
	for arguments, want := range map[string]string{
		"os":                                "--- deb",
		"missing os --json":                 `"deb"`,
		"os --facts " + facts:               "--- rpm",
		"missing --default x --render-as s": "x",
		"nothing --json":                    "null",
		"map --merge hash":                  "---\nx:\n  a: 1\nz: \"yes\"",
		"map --merge deep --render-as json": `{"x":{"b":2,"a":1},"z":"yes"}`,
		"map.x.a --type Integer":            "--- 1",
		"list --merge unique --json":        `["c","--a","b","a"]`,
		"password --render-as s":            "Sensitive [value redacted]",
		"password --render-as s --reveal":   "hunter2",
		"list --merge deep --json --sort-merged-arrays --knock-out-prefix=--": `["b","c"]`,
	} {
		if got := strings.TrimSpace(server.Run(append([]string{"lookup", "--node", "web1"}, strings.Fields(arguments)...)...)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", arguments, got, want)
		}
	}
	for arguments, want := range map[string]string{
		"missing": "no value for missing", "os --type Integer": "Integer", "os --merge all": "--merge must", "os --sort-merged-arrays": "--merge deep",
	} {
		if result := server.Try(append([]string{"lookup", "--node", "web1"}, strings.Fields(arguments)...)...); result.ExitCode == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: got %+v", arguments, result)
		}
	}
	harness.Lacks(t, server.Run("lookup", "password", "--node", "web1", "--explain")+server.Run("lookup", "password", "--node", "web1", "--explain", "--json"), "hunter2")
	harness.Contains(t, server.Run("lookup", "--node", "web1", "--explain-options"), "convert_to")
}
