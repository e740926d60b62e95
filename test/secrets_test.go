package test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"testing"

	"bunraku/test/harness"
)

const firstSecret, secondSecret = "p@ss/word<1>", "0ther&s3cret/2"

// listEncodings returns the forms in which the test site's code writes secrets.
func listEncodings(secrets ...string) (forms []string) {
	for _, secret := range secrets {
		forms = append(forms, secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret)), secret[1:7])
	}
	return forms
}

func newSecretData(port int, password string, isSensitive bool) string {
	data := fmt.Sprintf("port: %d\npassword: '%s'\n", port, password)
	if isSensitive {
		data += "lookup_options: {password: {convert_to: Sensitive}}\n"
	}
	return data
}

func newSecretSite(isSensitive bool) harness.Files {
	return harness.Files{
		"production/hiera.yaml": "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
		commonData:              newSecretData(80, firstSecret, isSensitive),
		siteManifest: `
$port = lookup('port')
$password = lookup('password').unwrap
if $facts['broken'] { class { 'app': port => inline_template('<%= @password.unpack1("H*") %>') } }
file { '/srv/app.conf': content => template('app/app.erb') }
notify { 'slice': message => $password[1, 6] }
notify { 'digit': message => $password.length }`,
		"production/modules/app/manifests/init.pp": "class app(Enum[http] $port) {}",
		"production/modules/app/templates/app.erb": "port <%= @port %>\nurl db://app:<%= ERB::Util.url_encode(@password) %>@db\n<%= [@password].pack('m0') %>\nend\n",
	}
}

func TestTransformedSecretsAreMaskedInEveryOutput(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, newSecretSite(true))
	server.Submit(harness.Node{Certname: "web1", Facts: map[string]any{"broken": false}})

	proposed, directory := newSecretSite(true), t.TempDir()
	maps.Copy(proposed, harness.Files{commonData: newSecretData(8080, secondSecret, true)})
	proposed.Write(t, directory)
	impact := server.Try("impact", filepath.Join(directory, "production"), "--markdown").Stdout
	harness.Contains(t, impact, "-port 80\n", "+port 8080\n", "url db://app:[redacted]@db")

	server.Deploy(harness.Files{commonData: newSecretData(8080, secondSecret, true)})
	server.Submit(harness.Node{Certname: "web1", Facts: map[string]any{"broken": false}})
	difference := server.Run("diff", "web1")
	harness.Contains(t, difference, "-port 80\n", "+port 8080\n", "url db://app:[redacted]@db", "message: a secret changed")
	harness.Contains(t, server.Run("catalog", "web1"), url.QueryEscape(secondSecret))

	resources := server.Run("query", "--json", "resources[title, parameters] {}")
	harness.Contains(t, resources, `port 8080\nurl db://app:[redacted]@db\n[redacted]\nend\n`)
	harness.Contains(t, server.Run("query", "--json", `resources[parameters.message] { title = "digit" }`), `"[redacted]"`)

	server.Try("facts", "submit", "--wait", harness.FactsFile(t, harness.Node{Certname: "web2", Facts: map[string]any{"broken": true}}))
	status := server.Run("status")
	harness.Contains(t, status, "web2", "parameter 'port' expects", "[redacted]")

	shown := impact + difference + resources + status + server.Run("why", "web1", "File[/srv/app.conf]") +
		server.Run("query", "--json", "catalogs {}") + server.Run("log", "--json") + server.Output()
	harness.Lacks(t, shown, listEncodings(firstSecret, secondSecret)...)
}

func TestReportDiffsMaskTransformedSecrets(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, newSecretSite(true), "--autosign", "true")
	host := harness.NewHost(t)
	run := func() string {
		result := host.Puppet(server, "web1", "agent", "--test")
		harness.Contains(t, result.Stdout, "Applied catalog")
		return result.Stdout
	}
	run()
	server.Deploy(harness.Files{commonData: newSecretData(8080, secondSecret, true)})
	harness.Contains(t, run(), "+url db://app:"+url.QueryEscape(secondSecret))

	reports := server.Run("query", "--json", "reports {}") + server.Run("query", "--json", "events {}")
	harness.Contains(t, reports, `-port 80\n`, `+port 8080\n`, `+url db://app:[redacted]@db\n`, "changed [redacted] to [redacted]")
	harness.Lacks(t, reports+server.Run("log", "--json"), listEncodings(firstSecret, secondSecret)...)
	harness.Lacks(t, reports, fmt.Sprintf(`"message":"%d"`, len(secondSecret)), fmt.Sprintf(`"message": "%d"`, len(secondSecret)))
}

func TestAStringThatBecomesSensitiveIsMaskedInOlderHistoryAndInFacts(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, newSecretSite(false))
	node := harness.Node{Certname: "web1", Facts: map[string]any{"broken": false, "app": map[string]any{"dsn": "db://" + firstSecret}}}
	server.Submit(node)
	server.Report("web1", "changed", "set the password to "+firstSecret)
	server.Deploy(harness.Files{commonData: newSecretData(81, firstSecret, false)})
	server.Submit(node)
	harness.Contains(t, server.Run("query", "--json", "facts {}")+server.Run("query", "--json", "reports {}"), "db://p@ss", "to p@ss")
	sequence := fmt.Sprint(harness.Decode[struct {
		To struct {
			Sequence uint64 `json:"sequence"`
		} `json:"to"`
	}](t, server.Run("diff", "web1", "--json")).To.Sequence)

	// More rotations follow than the state keeps lists of secrets.
	for i, password := range []string{firstSecret, "rotated-1", "rotated-2", "rotated-3", "rotated-4", "rotated-5"} {
		server.Deploy(harness.Files{commonData: newSecretData(90+i, password, true)})
		server.Submit(node)
	}
	older := server.Run("diff", "web1", "--to", sequence)
	harness.Contains(t, older, "-port 80\n", "+port 81\n", "url db://app:[redacted]@db")
	facts := server.Run("query", "--json", "facts {}") + server.Run("query", "--json", "inventory {}") +
		server.Request("GET", "/puppet/v3/facts/web1?environment=production", "", "Accept", "application/json").Body
	harness.Contains(t, facts, "db://[redacted]")
	harness.Lacks(t, server.Run("query", `inventory[certname] { facts.app.dsn ~ "word" }`), "web1")
	harness.Lacks(t, older+facts+server.Run("query", "--json", "reports {}")+server.Run("log", "--json"), listEncodings(firstSecret)[:3]...)
}

func TestTheReportOfAnUnpublishedCatalogShowsNoValue(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, newSecretSite(true), "--autosign", "true")
	server.Submit(harness.Node{Certname: "web1", Facts: map[string]any{"broken": false}})
	server.Deploy(harness.Files{commonData: newSecretData(80, secondSecret, true)})
	preview := harness.Decode[struct {
		Catalog struct {
			UUID string `json:"catalog_uuid"`
		} `json:"catalog"`
	}](t, server.Request("POST", "/puppet/v4/catalog", `{"certname": "web1", "environment": "production", "persistence": {"facts": false, "catalog": false}}`,
		"Content-Type", "application/json", "Accept", "application/json").Expect(t, 200, url.QueryEscape(secondSecret)).Body)

	report := fmt.Sprintf(`{"host": "web1", "time": "2027-01-01T00:00:00Z", "environment": "production", "status": "changed", "report_format": 12,
		"catalog_uuid": %q, "resource_statuses": {}, "logs": [{"level": "notice", "source": "Puppet", "message": %q}]}`, preview.Catalog.UUID, "\n+"+secondSecret)
	server.Request("PUT", "/puppet/v3/report/web1?environment=production", report, "Content-Type", "application/json", "Accept", "application/json").Expect(t, 200)
	shown := server.Run("query", "--json", "reports[logs] {}")
	harness.Contains(t, shown, "[redacted]")
	harness.Lacks(t, shown, "s3cret")
}

func TestQueryRowsKeepTheirSecretsInAnotherNodesCatalog(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{siteManifest: fmt.Sprintf(`
if $trusted['certname'] == 'db1' {
  notify { 'dsn': message => "db://${Sensitive('%s').unwrap}@db1" }
} else {
  $rows = puppetdb_query('resources[parameters] { certname = "db1" and title = "dsn" }')
  notify { 'copy': message => $rows.map |$row| { $row['parameters']['message'].upcase }.join }
}`, firstSecret)})
	server.Submit(host("db1", "10.0.0.1"))
	server.Submit(host("web1", "10.0.0.2"))
	if got, want := notifyMessages(server.Catalog("web1"))["copy"], "DB://P@SS/WORD<1>@DB1"; got != want {
		t.Errorf("the catalog has %q, want %q", got, want)
	}
	shown := server.Run("diff", "web1") + server.Run("query", "--json", "resources {}")
	harness.Contains(t, shown, "DB:[redacted]@DB1")
	harness.Lacks(t, shown, "P@SS")
}

func TestALinkWithholdsExactlyTheExportsComputedFromASecret(t *testing.T) {
	t.Parallel()
	exporter := harness.Files{siteManifest: `
$credentials = Sensitive({user => 'backup', password => 'p@ss/word'})
$password = $credentials.unwrap['password']
@@notify { 'backup job for db1': message => 'backup' }
@@notify { 'url': message => inline_template('postgres://app:<%= ERB::Util.url_encode(@password) %>@db') }`}
	a, b := startDatacenter(t, "ams", exporter), startDatacenter(t, "ber", harness.Files{siteManifest: "Notify <<| |>>"})
	a.Submit(host("db1", "the password is p@ss/word"))
	b.Submit(host("lb1", "10.0.0.2"))

	a.link(t, b, 0, "--facts", "ip")
	b.awaitCollected("lb1", "backup")
	harness.Contains(t, a.Run("status"), "1 export withheld", "Notify[url] of db1")
	harness.Contains(t, b.Run("query", "--json", "facts {}"), "the password is [redacted]")
	harness.Lacks(t, b.Run("catalog", "lb1")+b.Run("log", "--json"), "p%40ss", "p@ss")

	a.link(t, b, 0, "--sensitive")
	b.awaitCollected("lb1", "backup postgres://app:p%40ss%2Fword@db")
	harness.Lacks(t, a.Run("status"), "withheld")
	shown := b.Run("diff", "lb1") + b.Run("log", "--json") + b.Run("query", "--json", "resources {}")
	harness.Contains(t, shown, "postgres://app:[redacted]@db")
	harness.Lacks(t, shown, "p%40ss")
}
