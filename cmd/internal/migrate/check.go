package migrate

import (
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/fileserver"
)

// Verdict says what becomes of a part of a site's configuration.
type Verdict string

// The verdicts.
const (
	CarriesOver Verdict = "carries over"
	NotNeeded   Verdict = "not needed"
	// NeedsAction marks what does not carry over by itself.
	NeedsAction Verdict = "needs action"
)

// Finding is one part of a site's configuration.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	Note    string  `json:"note,omitzero"`
}

// Assessment is what carries over from a site, and the configuration that matches it.
type Assessment struct {
	Findings []Finding `json:"findings"`
	// Server holds the flags of `bunraku server`, each a text or a list of texts.
	Server map[string]any `json:"server"`
	// CADir is the folder to give to `ca import`.
	CADir string `json:"cadir,omitzero"`
	// CompareRule is the rule for auth.conf that `migrate compare` needs.
	CompareRule string `json:"compare_rule"`
}

type checker struct {
	*Site
	Assessment
	// findingByFlag holds the index in Findings of the setting that each flag came from.
	findingByFlag map[string]int
	// ruleLists are the occurrences of authorization.rules. policy is nil unless there is exactly one.
	ruleLists configSettings
	policy    *authPolicy
	// grantBlocker is the subject of the first finding that makes the effect of the rules uncertain.
	grantBlocker string
}

// Check reads a site's configuration. It changes nothing.
func Check(site *Site) Assessment {
	c := &checker{Site: site, findingByFlag: map[string]int{}}
	c.Server = map[string]any{"puppet_conf": site.confFile, "certname": site.Certname()}
	c.CompareRule = fmt.Sprintf(`{ name: %q, sort-order: 100, allow: %q, match-request: { type: path, method: post, path: "/puppet/v4/catalog" } },`, compareRuleName, site.Certname())
	for _, name := range slices.Sorted(maps.Keys(site.settings.Conf)) {
		c.checkSetting(name, site.settings.Conf[name])
	}
	if c.setting("storeconfigs", "") == "" {
		c.find(NeedsAction, "exported resources", "Puppet Server ignores them, and here they would take effect: set storeconfigs in puppet.conf, to false for no change")
	}
	if c.setting("environment_timeout", "0") != "unlimited" {
		c.find(NeedsAction, "puppet.conf: environment_timeout", "Puppet Server reloads changed code by itself, and Bunraku only on `bunraku deploy` or a cache flush: run one after each change")
	}
	c.checkCA()
	c.checkServerConfig()
	c.checkPuppetDBConfig()
	c.checkDefaultFiles()
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return strings.Compare(string(a.Verdict), string(b.Verdict)) })
	return c.Assessment
}

func (c *checker) find(verdict Verdict, subject, note string) {
	c.Findings = append(c.Findings, Finding{verdict, subject, note})
}

// carry sets a flag from a setting, which takes precedence over any earlier setting for that flag.
func (c *checker) carry(subject, flag, text string) {
	if index, isSet := c.findingByFlag[flag]; isSet {
		c.Findings[index].Verdict, c.Findings[index].Note = NotNeeded, "overridden by "+subject
	}
	c.Server[flag], c.findingByFlag[flag] = text, len(c.Findings)
	c.find(CarriesOver, subject, "")
}

// Settings of puppet.conf, by what becomes of them.
const (
	// readInPlace are read from puppet.conf by the server itself.
	readInPlace = ` environmentpath basemodulepath codedir confdir vardir hiera_config default_manifest disable_per_environment_manifest
		strict strict_variables static_catalogs data_binding_terminus external_nodes trusted_external_command trusted_oid_mapping_file
		storeconfigs vendormoduledir digest_algorithm certname cadir ssldir hostcert hostprivkey localcacert `
	sameFlag = ` autosign ca_ttl reporturl yamldir server_datadir `
	// obsolete belong to agents, or to machinery that has no counterpart here.
	obsolete = ` server server_list ca_server ca_port report_server environment runinterval splay splaylimit report pluginsync noop
		usecacheonfailure show_diff waitforcert classfile localconfig use_srv_records srv_domain preferred_serialization_format
		logdir rundir pidfile statedir publicdir reportdir bucketdir factpath libdir user group log_level syslogfacility
		facts_terminus node_cache_terminus catalog_cache_terminus thin_storeconfigs
		environment_timeout always_retry_plugins ca ca_name keylength disable_warnings disable_i18n fileserverconfig route_file
		hostcrl certificate_revocation ssl_client_header ssl_client_verify_header dns_alt_names parser stringify_facts `
)

func oneOf(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func (c *checker) checkSetting(name, text string) {
	subject := "puppet.conf: " + name
	switch {
	case name == "node_terminus" && text != "plain" && text != "exec":
		c.find(NeedsAction, subject+" = "+text, "only an executable classifier carries over: use one, or node groups, and remove this line")
	case name == "node_terminus", oneOf(readInPlace, name):
		c.find(CarriesOver, subject, "")
	case name == "autosign" && text != "true" && text != "false" && firstPresent(text) == "":
		c.find(NotNeeded, subject, text+" does not exist, so nothing is autosigned")
	case oneOf(sameFlag, name):
		c.carry(subject, name, text)
	case name == "reports":
		c.Server[name] = strings.ReplaceAll(text, " ", "")
		c.find(CarriesOver, subject, "the log stands in for store and puppetdb; others are loaded from production's modules or Ruby's own library")
	case oneOf("fileserverconfig route_file", name) && firstPresent(text) != "", name == "environment_timeout" && text != "unlimited":
		// Another check reports it.
	case name == "storeconfigs_backend" && text == "puppetdb":
		c.find(NotNeeded, subject, "")
	case name == "facts_terminus" && !oneOf("puppetdb yaml json facter", text), strings.HasSuffix(name, "_cache_terminus") && !oneOf("puppetdb store_configs", text) && text != "":
		c.find(NeedsAction, subject+" = "+text, "facts, nodes and catalogs are stored only in the log")
	case name == "serverport" || name == "masterport":
		c.carry(subject, "listen", ":"+text)
	case oneOf(obsolete, name):
		c.find(NotNeeded, subject, "")
	default:
		c.find(NeedsAction, subject, "only $settings::"+name+" still gives it: check whether the site depends on its effect")
	}
}

func (c *checker) checkCA() {
	credentials := c.Credentials()
	// Agents know the server by the names in its certificate.
	if pair, err := tls.LoadX509KeyPair(credentials.Cert, credentials.Key); err != nil {
		c.find(NeedsAction, "the server's certificate", fmt.Sprintf("set dns_alt_names to the names by which agents reach the server (%v)", err))
	} else {
		names := pair.Leaf.DNSNames
		for _, address := range pair.Leaf.IPAddresses {
			names = append(names, address.String())
		}
		c.Server["dns_alt_names"] = names
		c.find(CarriesOver, "the names in the server's certificate", "")
	}
	if c.CADir = c.caDir(); c.CADir == "" {
		c.find(NeedsAction, "the CA", "it is not on this host: copy its folder here, and import that")
		return
	}
	folder, err := ca.ReadFolder(c.CADir)
	var summary ca.ImportSummary
	if err == nil {
		summary, err = folder.Summary()
	}
	if err != nil {
		c.find(NeedsAction, "the CA in "+c.CADir, err.Error())
		return
	}
	c.find(CarriesOver, "the CA in "+c.CADir, fmt.Sprintf("certificates: %d, revoked: %d, waiting: %d", summary.Certificates, summary.Revoked, summary.Requests))
	for _, warning := range summary.Warnings {
		c.find(NeedsAction, "the CA in "+c.CADir, warning)
	}
}

// checkDefaultFiles looks for the files that Puppet uses without being told to.
func (c *checker) checkDefaultFiles() {
	if list := firstPresent(c.inConfdir("autosign.conf")); list != "" && c.setting("autosign", "") == "" {
		c.carry(list, "autosign", list)
	}
	if strings.HasSuffix(c.setting("external_nodes", ""), "/node.rb") {
		c.checkForeman()
	}
	c.checkRoutes()
	c.checkMounts()
}

var knownRoutes = []knownSetting{
	{keys: "agent.* apply.* user.*", verdict: NotNeeded},
	{keys: "server.facts.terminus master.facts.terminus server.facts.cache master.facts.cache", values: "puppetdb yaml json", verdict: NotNeeded, note: "facts are stored in the log"},
}

func (c *checker) checkRoutes() {
	path := firstPresent(c.setting("route_file", c.inConfdir("routes.yaml")))
	if path == "" {
		return
	}
	routes, err := readConfigFile(path, ".yaml")
	if err != nil {
		c.find(NeedsAction, "routes.yaml", "it was not checked: "+err.Error())
		return
	}
	for _, setting := range flattenSettings("routes.yaml", "", routes) {
		c.classifySetting(setting, knownRoutes)
	}
}

// checkMounts carries fileserver.conf over, unless that would serve files that auth.conf may deny.
func (c *checker) checkMounts() {
	path := firstPresent(c.setting("fileserverconfig", c.inConfdir("fileserver.conf")))
	if path == "" {
		return
	}
	mounts, err := fileserver.ReadMounts(path)
	if err != nil {
		c.find(NeedsAction, "fileserver.conf", err.Error())
	}
	names := slices.Sorted(maps.Keys(mounts))
	restricted := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !mounts[name].HasRule() || c.policy != nil && c.grantBlocker == "" && !c.policy.restrictsMount(name)
	})
	for _, name := range names {
		switch subject := "the mount " + name; {
		case !mounts[name].HasRule():
			c.find(NeedsAction, subject, "say in "+path+" who may read it; `allow *` is every node")
		case len(restricted) > 0:
			c.find(NeedsAction, subject, fmt.Sprintf("no mount is served, because auth.conf may restrict %s: make the allow and deny lines in %s match it, then set fileserverconfig",
				strings.Join(restricted, ", "), path))
		default:
			c.find(CarriesOver, subject, "its allow and deny lines, which Puppet ignores, now count")
		}
	}
	if len(names) > 0 && len(restricted) == 0 {
		c.Server["fileserverconfig"] = path
	}
}

// checkForeman has facts written where Foreman's script looks for them.
func (c *checker) checkForeman() {
	settings, err := readConfigFile(c.inConfdir("foreman.yaml"), "")
	dir := textOf(settings, "puppetdir")
	switch {
	case err != nil || dir == "":
		c.find(NeedsAction, "Foreman's fact files", "if the classifier uploads facts, set yamldir to the yaml folder in its puppetdir")
	case textOf(settings, "fact_extension") == "json":
		c.carry("Foreman's fact files", "server_datadir", dir+"/server_data")
	default:
		c.carry("Foreman's fact files", "yamldir", dir+"/yaml")
	}
}
