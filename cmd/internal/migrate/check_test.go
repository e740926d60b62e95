package migrate

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	assessment, root := checkSite(t, map[string]string{
		"puppet/puppet.conf": "\ufeff[main]\r\ncertname = old.example.com\r\n[server]\r\nnode_terminus = exec\r\nexternal_nodes = $confdir/node.rb\r\n" +
			"reports = foreman, puppetdb\r\nstoreconfigs = true\r\nmax_errors = 3\r\n[agent]\r\nordering = random\r\n",
		"puppet/autosign.conf":               "*.example.com",
		"puppet/foreman.yaml":                ":puppetdir: /var/puppet\n",
		"puppet/fileserver.conf":             "[keys]\npath /srv/keys\n[open]\npath /srv/open\nallow *\n",
		"puppetserver/conf.d/webserver.conf": "webserver: { ssl-host: 0.0.0.0, ssl-port: 8150 }",
		"puppetserver/conf.d/ca.conf":        "certificate-authority.allow-subject-alt-names = true",
		"puppetserver/conf.d/jruby.conf":     "jruby-puppet: { server-var-dir: /var/lib/puppetserver, master-code-dir: /srv/code }",
		"puppetserver/conf.d/auth.conf": formatAuthConf(`{ name: flush, sort-order: 200, allow: { certname: CI.example.com },
			match-request: { type: path, method: DELETE, path: "/puppet-admin-api/v1/environment-cache" } }`) + "authorization.allow-header-cert-info: true",
	})

	want := "map[allow_auto_renewal:false allow_subject_alt_names:true autosign:/puppet/autosign.conf certname:old.example.com fileserverconfig:/puppet/fileserver.conf " +
		"grant:[ci.example.com=cache-flush] listen::8150 puppet_conf:/puppet/puppet.conf reports:foreman,puppetdb vardir:/var/lib/puppetserver yamldir:/var/puppet/yaml]"
	if got := strings.ReplaceAll(fmt.Sprint(assessment.Server), root, ""); got != want {
		t.Errorf("the configuration:\n got %s\nwant %s", got, want)
	}
	assertActions(t, assessment, "puppet.conf: max_errors", "puppet.conf: environment_timeout", "auth.conf: authorization.allow-header-cert-info",
		"jruby.conf: jruby-puppet.master-code-dir", "PuppetDB's conf.d", "the mount keys")
}

// checkSite runs Check on files, which are laid over a site that needs no action. It also returns the site's directory.
func checkSite(t *testing.T, files map[string]string) (Assessment, string) {
	t.Helper()
	root, all := t.TempDir(), map[string]string{
		"puppet/puppet.conf":            "[server]\ncertname = old.example.com\nstoreconfigs = false\nenvironment_timeout = unlimited\n",
		"puppetserver/conf.d/auth.conf": formatAuthConf(),
	}
	maps.Copy(all, files)
	for name, content := range all {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	site, err := FindSite(root + "/puppet/puppet.conf")
	if err != nil {
		t.Fatal(err)
	}
	return Check(site), root
}

// assertActions compares the subjects that need action, apart from the certificates that no test site has.
func assertActions(t *testing.T, assessment Assessment, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range assessment.Findings {
		if finding.Verdict == NeedsAction && finding.Subject != "the CA" && finding.Subject != "the server's certificate" {
			got = append(got, finding.Subject)
			t.Logf("%s: %s", finding.Subject, finding.Note)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("subjects that need action:\n got %q\nwant %q", got, want)
	}
}

func TestASiteThatIgnoresExportsIsWarned(t *testing.T) {
	assessment, _ := checkSite(t, map[string]string{"puppet/puppet.conf": "[server]\nenvironment_timeout = unlimited\n"})
	assertActions(t, assessment, "exported resources")
}

func TestEverySettingIsCarriedOverOrReported(t *testing.T) {
	const caConf, databaseINI = "puppetserver/conf.d/ca.conf", "puppetdb/conf.d/database.ini"
	for name, test := range map[string]struct {
		files   map[string]string
		flags   map[string]string
		actions []string
	}{
		"ca-ttl overrides ca_ttl": {
			files: map[string]string{caConf: `certificate-authority: { ca-ttl: "90d" }`, "puppet/puppet.conf": "ca_ttl = 5y\nstoreconfigs = false\nenvironment_timeout = unlimited"},
			flags: map[string]string{"ca_ttl": "90d"},
		},
		"sum of durations": {
			files: map[string]string{caConf: `certificate-authority { ca-ttl = "1y 1d", auto-renewal-cert-ttl = 30d, allow-auto-renewal = true }`},
			flags: map[string]string{"ca_ttl": "31622400s", "auto_renewal_cert_ttl": "30d", "allow_auto_renewal": "true"},
		},
		"renewal stays off": {files: map[string]string{caConf: "certificate-authority.allow-auto-renewal: false"}, flags: map[string]string{"allow_auto_renewal": "false"}},
		"invalid values": {
			files:   map[string]string{caConf: "certificate-authority { ca-ttl: 2w, allow-subject-alt-names: yes }", databaseINI: "[database]\nnode-ttl = 14 days"},
			flags:   map[string]string{"ca_ttl": "", "allow_subject_alt_names": "", "node_ttl": ""},
			actions: []string{"ca.conf: certificate-authority.ca-ttl", "ca.conf: certificate-authority.allow-subject-alt-names", "PuppetDB's database.ini: database.node-ttl"},
		},
		"PuppetDB with CRLF and a BOM": {
			files:   map[string]string{databaseINI: "\ufeff; comment\r\n[database]\r\npassword = hunter2\r\nnode-ttl = 30d\r\nfacts-blocklist = ec2_userdata, token\r\nreport-ttl = 3d\r\n"},
			flags:   map[string]string{"node_ttl": "30d", "facts_blocklist": ""},
			actions: []string{"PuppetDB's database.ini: database.facts-blocklist", "PuppetDB's database.ini: database.report-ttl"},
		},
		"PuppetDB in HOCON": {
			files:   map[string]string{"puppetdb/conf.d/database.conf": `database: { node-ttl: 0s, facts-blacklist: ["a.*"], facts-blacklist-type: regex }`},
			flags:   map[string]string{"node_ttl": "0s"},
			actions: []string{"PuppetDB's database.conf: database.facts-blacklist"},
		},
		"PuppetDB without garbage collection": {files: map[string]string{databaseINI: "[database]\nnode-ttl = 7d\ngc-interval = 0"}, flags: map[string]string{"node_ttl": "0"}},
		"PuppetDB on another host": {
			files:   map[string]string{"puppet/puppetdb.conf": "; comment\n[main]\nserver_urls = https://db.example.com:8081\nfact_names_blocklist = token\n"},
			actions: []string{"PuppetDB's conf.d", "puppetdb.conf: main.fact_names_blocklist"},
		},
		"unknown settings": {
			files: map[string]string{
				"puppetserver/conf.d/extra.yaml": "webserver: {key-password: hunter2}", "puppetserver/conf.d/extra.json": `{"file-sync": {"enabled": true}}`,
				databaseINI: "[database-replica]\npassword = hunter2", "puppet/routes.yaml": "server: {facts: {terminus: puppetdb, cache: json}, report: {terminus: rest}}",
			},
			actions: []string{"extra.yaml: webserver.key-password", "extra.json: file-sync.enabled", "PuppetDB's database.ini: database-replica.password", "routes.yaml: server.report.terminus"},
		},
		"unreadable files": {
			files:   map[string]string{"puppetserver/conf.d/broken.conf": "{ a: ", "puppetserver/conf.d/extra.edn": "{}", caConf: "# comment\rcertificate-authority.ca-ttl: 1d\r", databaseINI: "[database]\npassword hunter2", "puppetdb/conf.d/repl.ini": "[nrepl]\nenabled = false"},
			actions: []string{"broken.conf", "extra.edn", "ca.conf", "PuppetDB's database.ini"},
		},
		"disabled CA": {
			files:   map[string]string{"puppetserver/services.d/ca.cfg": "#puppetlabs.services.ca.a/a\r\npuppetlabs.services.ca.b/certificate-authority-disabled-service\r\n"},
			actions: []string{"ca.cfg: puppetlabs.services.ca.b/certificate-authority-disabled-service"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assessment, _ := checkSite(t, test.files)
			for flag, want := range test.flags {
				if got, _ := assessment.Server[flag].(string); got != want {
					t.Errorf("%s = %q, want %q", flag, got, want)
				}
			}
			assertActions(t, assessment, test.actions...)
			if text := fmt.Sprint(assessment); strings.Contains(text, "hunter2") {
				t.Errorf("the assessment shows a password: %s", text)
			}
		})
	}
}
