package migrate

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"bunraku/compiler/types"
)

var knownPuppetDBSettings = []knownSetting{
	{keys: `database.subname database.subprotocol database.classname database.user database.username database.password database.connection-*
		database.migrat* database.conn-* database.maximum-pool-size database.partition-* database.stats database.log-statements database.log-slow-statements
		database.statements-cache-size database.syntax_pgs database.schema-check-interval database.gc-interval* database.node-purge-gc-batch-limit
		read-database.*`, verdict: NotNeeded, note: "there is no PostgreSQL"},
	{keys: "database.facts-blocklist-type database.facts-blacklist-type", verdict: NotNeeded, note: "it only qualifies facts-blocklist"},
	{keys: "database.report-ttl database.resource-events-ttl database.node-purge-ttl", verdict: NeedsAction, note: "history is kept for ever unless `retention` is set, which applies to all events"},
	{keys: "command-processing.reject-large-commands", values: "true", verdict: NeedsAction, note: "requests have fixed size limits"},
	{keys: "command-processing.* global.vardir global.logging-config global.product-name global.update-server puppetdb.disable-update-checking developer.* metrics.*", verdict: NotNeeded},
	{keys: "puppetdb.log-queries", values: "false", verdict: NotNeeded},
	{keys: "puppetdb.query-timeout-max", values: "0", verdict: NotNeeded},
	{keys: "puppetdb.query-timeout-default puppetdb.query-timeout-max", verdict: NeedsAction, note: "`query_timeout` is one limit for all queries, and cannot be turned off"},
	{keys: "puppetdb.certificate-allowlist puppetdb.certificate-whitelist", verdict: NeedsAction, note: "grant `read` to each certname in this file that needs it; that right also lists certificates and classes"},
	{keys: "jetty.port", verdict: NeedsAction, note: "there is no port without TLS: a dashboard or script that uses it needs a certificate with the right `read`"},
	{keys: "jetty.ssl-port", verdict: NeedsAction, note: "queries use the server's port, or `puppetdb_listen` once PuppetDB is stopped, and need the right `read`"},
	{keys: "jetty.ssl-protocols jetty.cipher-suites", verdict: NeedsAction, note: "TLS 1.2 and 1.3 are used, with Go's cipher suites"},
	{keys: `jetty.host jetty.ssl-host jetty.ssl-key jetty.ssl-cert jetty.ssl-ca-cert jetty.ssl-cert-chain jetty.ssl-crl-path jetty.client-auth jetty.access-log-config
		jetty.max-threads jetty.graceful-shutdown-timeout jetty.request-header-max-size`, verdict: NotNeeded, note: "queries use the server's own port and certificate"},
	{keys: "nrepl.enabled", values: "true", verdict: NeedsAction, note: "there is no REPL"},
	{keys: "nrepl.*", verdict: NotNeeded},
	{keys: "authorization.version", values: "1", verdict: NotNeeded},
}

// knownTerminusSettings are those of puppetdb.conf, which configures Puppet Server's client of PuppetDB.
var knownTerminusSettings = []knownSetting{
	{keys: `main.server_urls main.server main.port main.soft_write_failure main.server_url_timeout main.min_successful_submissions
		main.command_broadcast main.sticky_read_failover main.verify_client_certificate main.include_catalog_edges`, verdict: NotNeeded},
	{keys: "main.include_unchanged_resources", values: "false", verdict: NotNeeded},
	{keys: "main.include_unchanged_resources", verdict: NeedsAction, note: "reports are stored without unchanged resources"},
	{keys: "main.submit_only_server_urls", verdict: NeedsAction, note: "nothing is submitted to another PuppetDB"},
	{keys: "main.fact_names_blocklist main.fact_names_blocklist_regex", verdict: NeedsAction, note: blocklistNote},
}

const blocklistNote = "these facts will be stored and returned by queries. `facts_blocklist` prevents that, but also hides them from compiles, so use it only for facts that no code reads. Imported nodes lack them until they check in"

// checkPuppetDBConfig reports each setting of puppetdb.conf and of PuppetDB's conf.d.
func (c *checker) checkPuppetDBConfig() {
	reportError := func(subject, note string) { c.find(NeedsAction, subject, note) }
	usesPuppetDB := c.setting("storeconfigs", "") != "" && c.settings.Storeconfigs
	if firstPresent(c.inConfdir("puppetdb.conf")) != "" {
		usesPuppetDB = true
		settings, err := c.readTerminusSettings()
		if err != nil {
			reportError("puppetdb.conf", "it was not checked: "+err.Error())
		}
		for _, setting := range settings {
			c.classifySetting(setting, knownTerminusSettings)
		}
	}
	dir := cmp.Or(c.PuppetDBConfDir, firstPresent(filepath.Join(c.settings.Confdir, "..", "puppetdb", "conf.d")))
	if dir == "" {
		if usesPuppetDB {
			reportError("PuppetDB's conf.d", "it is not on this host, so node-ttl, facts-blocklist and the rest were not checked: copy it here and pass --puppetdb-conf")
		}
		return
	}
	settings := readConfigDir(dir, "PuppetDB's ", reportError)
	if len(settings) == 0 {
		reportError("PuppetDB's conf.d", "found no settings in "+dir)
	}
	for _, setting := range settings {
		c.checkPuppetDBSetting(setting)
	}
	for _, key := range []string{"database.gc-interval-expire-nodes", "database.gc-interval"} {
		if minutes, err := strconv.ParseFloat(settings.lookup(key), 64); err == nil {
			if minutes == 0 {
				c.carry("PuppetDB's "+key+" = 0, which turns expiry off", "node_ttl", "0")
			}
			break
		}
	}
}

var puppetDBPeriod = regexp.MustCompile(`^\d{1,9}(ms|[dhms])$`)

func (c *checker) checkPuppetDBSetting(setting configSetting) {
	switch key, text := setting.key, setting.text(); {
	case key == "database.node-ttl" && puppetDBPeriod.MatchString(text):
		c.carry(setting.subject(), "node_ttl", text)
	case key == "database.node-ttl":
		c.find(NeedsAction, setting.subject(), fmt.Sprintf("%q is not a duration such as 14d or 0s", text))
	case (key == "database.facts-blocklist" || key == "database.facts-blacklist") && text == "":
		c.find(NotNeeded, setting.subject(), "")
	case key == "database.facts-blocklist", key == "database.facts-blacklist":
		var facts []string
		for _, fact := range listOf(setting.value) {
			facts = append(facts, types.Text(fact))
		}
		c.find(NeedsAction, setting.subject(), fmt.Sprintf("%s: %s (write a regular expression as /PATTERN/)", blocklistNote, strings.Join(facts, ", ")))
	case key == "authorization.rules":
		c.checkPuppetDBRules(setting)
	default:
		c.classifySetting(setting, knownPuppetDBSettings)
	}
}

// checkPuppetDBRules reports PuppetDB's auth.conf, which governs only its status and metrics.
func (c *checker) checkPuppetDBRules(setting configSetting) {
	for _, document := range listOf(setting.value) {
		subject := setting.file + ": " + textOf(document, "name")
		rule, err := parseAuthRule(document)
		if err != nil {
			c.find(NeedsAction, subject, "the rule was not checked: "+err.Error())
			continue
		}
		switch path := textOf(document, "match-request", "path"); {
		case strings.HasPrefix(path, "/status/v1/") && rule.audience == anyone:
			c.find(CarriesOver, subject, "")
		case path == "/" && rule.allowsNobody():
			c.find(NotNeeded, subject, "")
		default:
			c.find(NeedsAction, subject, "status is open to anyone, and metrics need the right `read`")
		}
	}
}
