package migrate

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
)

var knownServerSettings = []knownSetting{
	{keys: "authorization.version", values: "1", verdict: NotNeeded},
	{keys: "authorization.allow-header-cert-info", values: "false", verdict: NotNeeded},
	{keys: "authorization.allow-header-cert-info", verdict: NeedsAction, note: "a node is known by its certificate alone: pass TLS through the proxy"},
	{keys: "webserver.client-auth", values: "want", verdict: CarriesOver},
	{keys: "webserver.client-auth", verdict: NeedsAction, note: "a client certificate is always requested, and enrollment and status need none"},
	{keys: "webserver.port webserver.host", verdict: NeedsAction, note: "there is no port without TLS"},
	{keys: "webserver.ssl-protocols webserver.cipher-suites http-client.ssl-protocols http-client.cipher-suites", verdict: NeedsAction, note: "TLS 1.2 and 1.3 are used, with Go's cipher suites"},
	{keys: "global.logging-config webserver.access-log-config", verdict: NotNeeded, note: "the server logs to standard error, and each request at the level debug"},
	{keys: `webserver.max-threads webserver.acceptor-threads webserver.selector-threads webserver.ssl-acceptor-threads webserver.ssl-selector-threads
		webserver.idle-timeout-milliseconds webserver.queue-max-size webserver.request-header-max-size webserver.shutdown-timeout-seconds webserver.gzip-enable
		jruby-puppet.max-active-instances jruby-puppet.max-requests-per-instance jruby-puppet.max-queued-requests jruby-puppet.max-retry-delay
		jruby-puppet.borrow-timeout jruby-puppet.flush-timeout jruby-puppet.compile-mode jruby-puppet.multithreaded jruby-puppet.instance-creation-concurrency
		jruby-puppet.environment-class-cache-enabled jruby-puppet.disable-i18n jruby-puppet.profiling-mode jruby-puppet.profiler-output-file
		certificate-authority.serial-lock-timeout-seconds certificate-authority.crl-lock-timeout-seconds certificate-authority.inventory-lock-timeout-seconds
		http-client.idle-timeout-milliseconds http-client.connect-timeout-milliseconds`, verdict: NotNeeded, note: "it tunes Jetty or JRuby"},
	{keys: "jruby-puppet.server-run-dir jruby-puppet.master-run-dir jruby-puppet.server-log-dir jruby-puppet.master-log-dir", verdict: NotNeeded},
	{keys: "jruby-puppet.environment-vars.*", verdict: NeedsAction, note: "give this variable to the server's process"},
	{keys: "certificate-authority.enable-infra-crl", values: "false", verdict: NotNeeded},
	{keys: "certificate-authority.enable-infra-crl", verdict: NeedsAction, note: "agents get the full CRL"},
	{keys: "versioned-code.code-id-command versioned-code.code-content-command", verdict: NotNeeded, note: "static catalogs come from the snapshot"},
	{keys: "metrics.registries.puppetserver.reporters.graphite.enabled metrics.reporters.graphite.enabled", values: "true", verdict: NeedsAction, note: "nothing is sent to Graphite: scrape /metrics"},
	{keys: "metrics.* profiler.enabled http-client.metrics-enabled jruby-puppet.track-lookups", verdict: NotNeeded, note: "metrics are at /metrics, in Prometheus's format"},
	{keys: "product.* dropsonde.*", verdict: NotNeeded, note: "Bunraku sends no telemetry"},
}

// defaultMountPoints are the URL prefixes of Puppet Server's services, by service name.
var defaultMountPoints = map[string]string{
	"certificate-authority-service": "/puppet-ca", "master-service": "/puppet", "legacy-routes-service": "",
	"puppet-admin-service": "/puppet-admin-api", "status-service": "/status", "metrics-webservice": "/metrics",
}

// checkServerConfig reports each setting, rule and service of Puppet Server.
func (c *checker) checkServerConfig() {
	if c.serverDir == "" {
		c.find(NeedsAction, "Puppet Server's conf.d", "it is not beside puppet.conf, so its settings and authorization rules were not checked")
		return
	}
	settings := readConfigDir(filepath.Join(c.serverDir, "conf.d"), "", c.blockGrants)
	for _, setting := range settings {
		c.checkServerSetting(setting, settings)
	}
	if settings.lookup("certificate-authority.allow-auto-renewal") == "" {
		c.carry("allow-auto-renewal, which is off by default in Puppet Server", "allow_auto_renewal", "false")
	}
	c.checkAuthRules()
	c.checkServices()
}

func (c *checker) checkServerSetting(setting configSetting, all configSettings) {
	switch key, text := setting.key, setting.text(); {
	case key == "authorization.rules":
		c.ruleLists = append(c.ruleLists, setting)
	case key == "webserver.ssl-port":
		host := strings.Trim(all.lookup("webserver.ssl-host"), "[]")
		if host == "0.0.0.0" {
			host = ""
		}
		if _, err := strconv.ParseUint(text, 10, 16); err != nil {
			c.find(NeedsAction, setting.subject(), fmt.Sprintf("%q is not a port number", text))
		} else {
			c.carry(setting.subject(), "listen", net.JoinHostPort(host, text))
		}
	case key == "webserver.ssl-host" && all.lookup("webserver.ssl-port") != "":
		c.find(CarriesOver, setting.subject(), "")
	case oneOf("webserver.ssl-cert webserver.ssl-key webserver.ssl-ca-cert webserver.ssl-cert-chain webserver.ssl-crl-path", key):
		if isWithin(text, c.sslDir(), c.CADir) {
			c.find(NotNeeded, setting.subject(), "the server issues its own certificate from the imported CA")
		} else {
			c.find(NeedsAction, setting.subject(), "it is outside the ssldir and the cadir; Bunraku presents and accepts only certificates of the imported CA")
		}
	case oneOf("certificate-authority.allow-subject-alt-names certificate-authority.allow-authorization-extensions certificate-authority.allow-auto-renewal", key):
		if oneOf("true false", text) {
			c.carry(setting.subject(), flagNameOf(key), text)
		} else {
			c.find(NeedsAction, setting.subject(), fmt.Sprintf("%q is neither true nor false", text))
		}
	case key == "certificate-authority.ca-ttl", key == "certificate-authority.auto-renewal-cert-ttl":
		c.carryLifetime(setting)
	case oneOf("jruby-puppet.gem-home jruby-puppet.gem-path jruby-puppet.ruby-load-path", key):
		c.checkRubyPaths(setting, all.lookup("jruby-puppet.gem-home"))
	case strings.HasPrefix(key, "web-router-service."):
		if expected, known := defaultMountPoints[key[strings.LastIndex(key, "/")+1:]]; known && text == expected {
			c.find(NotNeeded, setting.subject(), "")
		} else {
			c.blockGrants(setting.subject(), "Bunraku serves only Puppet Server's default services, at their default paths")
		}
	case key == "jruby-puppet.use-legacy-auth-conf", strings.HasPrefix(key, "puppet-admin."), strings.HasPrefix(key, "certificate-authority.certificate-status."):
		c.checkLegacyAuthorization(setting)
	case !c.checkServerDirectory(setting):
		c.classifySetting(setting, knownServerSettings)
	}
}

// flagNameOf returns the last part of a dotted key, with underscores.
func flagNameOf(key string) string {
	return strings.ReplaceAll(key[strings.LastIndex(key, ".")+1:], "-", "_")
}

func isWithin(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return dir != "" && strings.HasPrefix(filepath.Clean(path), filepath.Clean(dir)+"/")
	})
}

// checkLegacyAuthorization reports the settings that take precedence over the rules.
func (c *checker) checkLegacyAuthorization(setting configSetting) {
	if oneOf("use_legacy_auth_conf=false authorization_required=true client_whitelist=[]", flagNameOf(setting.key)+"="+setting.text()) {
		c.find(NotNeeded, setting.subject(), "")
	} else {
		c.blockGrants(setting.subject(), "it overrides auth.conf: write the grants by hand")
	}
}

var lifetimeTerm = regexp.MustCompile(`(\d{1,9})([ydhms])`)

// carryLifetime converts a duration of ca.conf, which is a sum such as "1y 30d".
func (c *checker) carryLifetime(setting configSetting) {
	text := strings.ReplaceAll(setting.text(), " ", "")
	terms := lifetimeTerm.FindAllStringSubmatch(text, -1)
	if len(terms) == 0 || lifetimeTerm.ReplaceAllString(text, "") != "" {
		c.find(NeedsAction, setting.subject(), fmt.Sprintf("%q is not a duration such as 60d or 1y30d", setting.text()))
		return
	}
	if len(terms) > 1 {
		var seconds int64
		for _, term := range terms {
			count, _ := strconv.ParseInt(term[1], 10, 64) // It has at most nine digits.
			seconds += count * map[string]int64{"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}[term[2]]
		}
		text = fmt.Sprintf("%ds", seconds)
	}
	c.carry(setting.subject(), flagNameOf(setting.key), text)
}

// checkRubyPaths reports the gems and libraries that the site added to JRuby.
func (c *checker) checkRubyPaths(setting configSetting, gemHome string) {
	var additions []string
	for _, entry := range listOf(setting.value) {
		switch dir := types.Text(entry); {
		case setting.key == "jruby-puppet.gem-home":
			gems, err := os.ReadDir(filepath.Join(dir, "gems"))
			if err != nil && !os.IsNotExist(err) {
				additions = append(additions, err.Error())
			}
			for _, gem := range gems {
				additions = append(additions, gem.Name())
			}
		case dir != gemHome && !oneOf("vendor_ruby vendor_gems vendored-jruby-gems", filepath.Base(dir)):
			additions = append(additions, dir)
		}
	}
	if len(additions) == 0 {
		c.find(NotNeeded, setting.subject(), "")
	} else {
		c.find(NeedsAction, setting.subject(), "install what modules use of these into the agent's Ruby: "+strings.Join(additions, ", "))
	}
}

// checkServerDirectory reports the directories that Puppet Server imposes on puppet.conf, and returns false for any other setting.
func (c *checker) checkServerDirectory(setting configSetting) bool {
	name := strings.Replace(setting.key, "jruby-puppet.master-", "jruby-puppet.server-", 1)
	expected, isDirectory := map[string]string{
		"jruby-puppet.server-var-dir": c.settings.Vardir, "jruby-puppet.server-code-dir": c.settings.Codedir, "jruby-puppet.server-conf-dir": c.settings.Confdir,
	}[name]
	switch dir := cmp.Or(setting.text(), expected); {
	case !isDirectory:
	case filepath.Clean(dir) == expected:
		c.find(CarriesOver, setting.subject(), "")
	case name == "jruby-puppet.server-var-dir":
		// In another vardir, functions that keep passwords there would make new ones.
		c.carry(setting.subject(), "vardir", dir)
	case name == "jruby-puppet.server-code-dir":
		c.find(NeedsAction, setting.subject(), "set codedir = "+dir+" in puppet.conf")
	default:
		c.find(NeedsAction, setting.subject(), "run this check with --puppet-conf "+filepath.Join(dir, "puppet.conf"))
	}
	return isDirectory
}

// checkServices reports a disabled CA and services that Puppet Server does not ship.
func (c *checker) checkServices() {
	paths, _ := filepath.Glob(filepath.Join(c.serverDir, "services.d", "*.cfg")) // fails only on a bad pattern
	for _, path := range paths {
		content, err := os.ReadFile(path)
		text, decodeErr := diagnostic.Decode(string(content))
		if err := cmp.Or(err, decodeErr); err != nil {
			c.find(NeedsAction, filepath.Base(path), "it was not checked: "+err.Error())
		}
		for line := range strings.Lines(text) {
			service, _, _ := strings.Cut(strings.ReplaceAll(line, ";", "#"), "#")
			service = strings.TrimSpace(service)
			switch subject := filepath.Base(path) + ": " + service; {
			case strings.HasSuffix(service, "/certificate-authority-disabled-service"):
				c.find(NeedsAction, subject, "every Bunraku server signs certificates: migrate on the CA's host, and make this host a member or a worker")
			case service != "" && !strings.HasPrefix(service, "puppetlabs.services.") && !strings.HasPrefix(service, "puppetlabs.trapperkeeper."):
				c.find(NeedsAction, subject, "Bunraku has no such service")
			}
		}
	}
}
