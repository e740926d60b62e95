package migrate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const allowCLIAuth = `allow: { extensions: { pp_cli_auth: "true" } }`

// formatRule returns a rule of auth.conf. A path that starts with ^ is a regular expression.
func formatRule(name string, sortOrder int, methods, path, acl string) string {
	request := fmt.Sprintf("type: path, path: %q", path)
	if strings.HasPrefix(path, "^") {
		request = fmt.Sprintf("type: regex, path: %q", path)
	}
	if methods != "" {
		request += ", method: [" + methods + "]"
	}
	return fmt.Sprintf("{ name: %q, sort-order: %d, match-request: { %s }, %s }", name, sortOrder, request, acl)
}

// formatAuthConf returns an auth.conf with rules, followed by the equivalent of Puppet Server's default policy.
func formatAuthConf(rules ...string) string {
	const self, anyCertificate, anyone = `allow: "$1"`, `allow: "*"`, "allow-unauthenticated: true"
	for _, rule := range [][4]string{
		{"catalog", "get, post", "^/puppet/v3/catalog/([^/]+)$", self},
		{"node", "get", "^/puppet/v3/node/([^/]+)$", self},
		{"uploads", "put", "^/puppet/v3/(?:facts|report)/([^/]+)$", self},
		{"files", "get, post", "^/puppet/v3/(static_)?file_(content|metadata)", anyCertificate},
		{"bucket", "get, head, post, put", "/puppet/v3/file_bucket_file", anyCertificate},
		{"listings", "get", "^/puppet/v3/(environments|tasks)", anyCertificate},
		{"status", "get", "/status/v1/", anyone},
		{"downloads", "get", "^/puppet-ca/v1/certificate(/|_revocation_list/ca)", anyone},
		{"csr", "get, put", "/puppet-ca/v1/certificate_request", anyone},
		{"cert status", "get, put, delete", "/puppet-ca/v1/certificate_status", allowCLIAuth},
	} {
		rules = append(rules, formatRule("puppetlabs "+rule[0], 500, rule[1], rule[2], rule[3]))
	}
	rules = append(rules, formatRule("puppetlabs deny all", 999, "", "/", `deny: "*"`))
	return "authorization: { version: 1, rules: [\n" + strings.Join(rules, "\n") + "\n] }\n"
}

func TestGrantsNeverExceedTheRules(t *testing.T) {
	const flushPath, allowCI = "/puppet-admin-api/v1/environment-cache", "allow: ci"
	flush := formatRule("flush", 200, "delete", flushPath, allowCI)
	catalogs := []string{
		formatRule("v3", 200, "get, post", "^/puppet/v3/(?:catalog|node)/([^/]+)$", `allow: ["$1", ci]`),
		formatRule("facts", 200, "put", "^/puppet/v3/facts/([^/]+)$", `allow: ["$1", ci]`),
		formatRule("v4", 200, "post", "^/puppet/v4/catalog/?$", allowCI),
	}
	custom := func(methods, path, acl string) []string {
		return []string{formatRule("custom", 100, methods, path, acl)}
	}
	for name, test := range map[string]struct {
		rules           []string
		otherConf       string
		grants, actions []string
	}{
		"defaults":             {},
		"cache flush":          {rules: []string{flush}, grants: []string{"ci=cache-flush"}},
		"all catalog requests": {rules: catalogs, grants: []string{"ci=catalogs"}},
		"all CA requests": {
			rules:  custom("", "^/puppet-ca/v1/(certificate_status|sign|clean|certificate_revocation_list$)", `allow: [ci, { extensions: { "1.3.6.1.4.1.34380.1.3.39": ["true"] } }]`),
			grants: []string{"ci=ca"},
		},
		"listing certificates": {rules: custom("get", "/puppet-ca/v1/certificate_statuses", `allow: [ci, { extensions: { pp_cli_auth: "true" } }]`), actions: []string{"custom"}},
		"facts of one node":    {rules: custom("put", "/puppet/v3/facts/switch1", allowCI), actions: []string{"custom"}},
		"metrics":              {rules: custom("get", "/metrics", allowCI), actions: []string{"custom"}},
		"classes":              {rules: custom("get", "/puppet/v3/environment_classes", allowCI), actions: []string{"custom"}},
		"v4 catalogs alone":    {rules: catalogs[2:], actions: []string{"v4"}},
		"another method":       {rules: custom("get", flushPath, allowCI), actions: []string{"custom"}},
		"pp_cli_auth flush":    {rules: custom("delete", flushPath, allowCLIAuth), actions: []string{"custom"}},
		"pattern of names":     {rules: custom("delete", flushPath, `allow: "*.example.com"`), actions: []string{"custom"}},
		"unauthenticated":      {rules: custom("delete", flushPath, "allow-unauthenticated: true"), actions: []string{"custom"}},
		"deny list":            {rules: custom("delete", flushPath, `allow: ci, deny: { extensions: { pp_role: test } }`), actions: []string{"custom"}},
		"query parameters": {
			rules:   []string{strings.Replace(flush, "type:", "query-params: { environment: test }, type:", 1)},
			actions: []string{"flush"},
		},
		"regular expression with type path": {rules: []string{strings.Replace(custom("delete", "^"+flushPath, allowCI)[0], "regex", "path", 1)}, actions: []string{"custom"}},
		"shadowed by sort-order":            {rules: append([]string{flush}, custom("", "/puppet-admin-api", `deny: "*"`)...)},
		"shadowed by name":                  {rules: []string{flush, formatRule("a", 200, "", flushPath, "allow: other")}, grants: []string{"other=cache-flush"}},
		"after the final deny":              {rules: []string{formatRule("z", 999, "", flushPath, allowCI)}},
		"one node's catalog is denied": {
			rules:   append(custom("", "^/puppet/v3/catalog/(vault[0-9]+)$", `allow: "$1"`), catalogs...),
			actions: []string{"custom", "facts", "v3", "v4"},
		},
		"Java lookahead":            {rules: append(custom("", "^/puppet-admin-api/(?!v2)", `deny: "*"`), flush), actions: []string{"custom", "flush"}},
		"invalid rule":              {rules: []string{flush, `{ name: custom, match-request: { path: "/" }, deny: "*" }`}, actions: []string{"custom", "flush"}},
		"CA closed to pp_cli_auth":  {rules: custom("put", "/puppet-ca/v1/certificate_status/", `deny: "*"`), actions: []string{"custom"}},
		"status needs certificates": {rules: custom("get", "/status/v1/services", `allow: "*"`), actions: []string{"custom"}},
		"node denied its catalog":   {rules: custom("post", "^/puppet/v3/catalog/([^/]+)$", `allow: "$1", deny: retired`), actions: []string{"custom"}},
		"capture is not the node":   {rules: custom("put", "^/puppet/v3/(report)/.+$", `allow: "$1"`), actions: []string{"custom"}},
		"legacy allowlist": {
			rules: []string{flush}, otherConf: "puppet-admin.client-whitelist: [other]",
			actions: []string{"flush", "puppet-admin.client-whitelist"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assessment, _ := checkSite(t, map[string]string{"puppetserver/conf.d/auth.conf": formatAuthConf(test.rules...) + test.otherConf})
			if got, _ := assessment.Server["grant"].([]string); !slices.Equal(got, test.grants) {
				t.Errorf("grants = %q, want %q", got, test.grants)
			}
			var subjects []string
			for _, action := range test.actions {
				subjects = append(subjects, "auth.conf: "+action)
			}
			assertActions(t, assessment, subjects...)
		})
	}
}

func TestRemovedDefaultRuleIsReported(t *testing.T) {
	var lines []string
	for line := range strings.Lines(formatAuthConf()) {
		if !strings.Contains(line, "cert status") {
			lines = append(lines, line)
		}
	}
	assessment, _ := checkSite(t, map[string]string{"puppetserver/conf.d/auth.conf": strings.Join(lines, "")})
	assertActions(t, assessment, "auth.conf: puppetlabs deny all")
}

func TestMountRestrictedByAuthConfIsNotOpened(t *testing.T) {
	assessment, _ := checkSite(t, map[string]string{
		"puppet/fileserver.conf":        "[keys]\npath /srv/keys\nallow *\n",
		"puppetserver/conf.d/auth.conf": formatAuthConf(formatRule("keys", 400, "", "^/puppet/v3/file_(content|metadata)s?/keys/", "allow: vault")),
	})
	if path, isSet := assessment.Server["fileserverconfig"]; isSet {
		t.Errorf("fileserverconfig = %s, which serves the mount to every node", path)
	}
	assertActions(t, assessment, "auth.conf: keys", "the mount keys")
}
