package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/facts"
	"bunraku/agent/source"
	"bunraku/compiler/puppetconf"
)

// settings resolves Puppet's settings: from the command line, then the
// command's own section of puppet.conf, its main section, and the defaults.
type settings struct {
	given    map[string]string
	file     *puppetconf.File
	section  string
	defaults map[string]string
	failure  error
}

func readSettings(given map[string]string, section string) (*settings, error) {
	s := &settings{given: given, section: section, defaults: defaultSettings(given)}
	path := filepath.Join(s.path("confdir"), "puppet.conf")
	text, err := os.ReadFile(path)
	if err != nil && !source.Missing(err) {
		return nil, err
	}
	s.file, err = puppetconf.Parse(path, string(text))
	return s, err
}

// defaultSettings follows the layout of the Puppet that is installed, so that
// both agents share a certificate, a lock and a cached catalog.
func defaultSettings(given map[string]string) map[string]string {
	defaults := map[string]string{
		"confdir": "/etc/puppetlabs/puppet", "vardir": "/opt/puppetlabs/puppet/cache", "publicdir": "/opt/puppetlabs/puppet/public",
		"codedir": "/etc/puppetlabs/code", "ssldir": "$confdir/ssl", "statedir": "$vardir/state",
		"certdir": "$ssldir/certs", "privatekeydir": "$ssldir/private_keys",
		"hostcert": "$certdir/$certname.pem", "hostprivkey": "$privatekeydir/$certname.pem",
		"localcacert": "$certdir/ca.pem", "hostcrl": "$ssldir/crl.pem", "csr_attributes": "$confdir/csr_attributes.yaml",
		"client_datadir": "$vardir/client_data", "clientbucketdir": "$vardir/clientbucket",
		"agent_catalog_run_lockfile": "$statedir/agent_catalog_run.lock", "agent_disabled_lockfile": "$statedir/agent_disabled.lock",
		"classfile": "$statedir/classes.txt", "lastrunfile": "$publicdir/last_run_summary.yaml",
		"server": "puppet", "masterport": "8140", "serverport": "$masterport", "ca_port": "$serverport", "report_port": "$serverport",
		"http_proxy_port": "3128", "http_connect_timeout": "2m", "http_read_timeout": "10m",
		"environment": "production", "runinterval": "30m", "splaylimit": "$runinterval", "waitforcert": "2m",
		"key_type": "rsa", "keylength": "4096", "hostcert_renewal_interval": "30d", "crl_refresh_interval": "1d",
		"environmentpath": "$codedir/environments", "basemodulepath": "$codedir/modules:/opt/puppetlabs/puppet/modules", "hiera_config": "$confdir/hiera.yaml",
		"usecacheonfailure": "true", "report": "true", "exclude_unchanged_resources": "true",
	}
	// Code that was written for Puppet 7 reads legacy facts, and would silently get undef without them.
	if version := facts.Local.PuppetMajorVersion(); 0 < version && version < 8 {
		defaults["include_legacy_facts"] = "true"
	}
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	switch home, _ := os.UserHomeDir(); {
	case os.Geteuid() != 0:
		for name, folder := range map[string]string{"confdir": "etc/puppet", "codedir": "etc/code", "vardir": "opt/puppet/cache", "publicdir": "opt/puppet/public"} {
			defaults[name] = filepath.Join(home, ".puppetlabs", folder)
		}
	case !exists("/etc/puppetlabs/puppet") && exists("/etc/puppet"):
		// Debian's packages.
		defaults["confdir"], defaults["codedir"] = "/etc/puppet", "/etc/puppet/code"
		defaults["vardir"], defaults["publicdir"] = "/var/cache/puppet", "$vardir/public"
		defaults["basemodulepath"] = "$codedir/modules:/usr/share/puppet/modules"
		if given["confdir"] == "" || given["confdir"] == "/etc/puppet" {
			defaults["ssldir"] = "/var/lib/puppet/ssl"
		}
	}
	if given["vardir"] != "" {
		defaults["publicdir"] = "$vardir/public"
	}
	return defaults
}

// explicit returns a setting as it was written, if it was.
func (s *settings) explicit(name string) (string, bool) {
	if text, set := s.given[name]; set || s.file == nil {
		return text, set
	}
	if text, set := s.file.Get(s.section, name); set {
		return text, true
	}
	return s.file.Get(puppetconf.Main, name)
}

func (s *settings) fail(name, format string, arguments ...any) {
	s.failure = errors.Join(s.failure, fmt.Errorf("the setting %s: %s", name, fmt.Sprintf(format, arguments...)))
}

// written returns a setting before interpolation.
func (s *settings) written(name string) (string, bool) {
	if text, set := s.explicit(name); set {
		return text, true
	}
	text, set := s.defaults[name]
	return text, set
}

func (s *settings) text(name string) string {
	text, _ := s.written(name)
	expanded, err := puppetconf.Expand(text, s.written)
	if err != nil {
		s.fail(name, "%v", err)
	}
	return expanded
}

func (s *settings) path(name string) string {
	path, err := filepath.Abs(s.text(name))
	if err != nil {
		s.fail(name, "%v", err)
	}
	return path
}

func (s *settings) list(name string) []string { return splitList(s.text(name)) }

func splitList(text string) []string {
	if items := strings.Fields(strings.ReplaceAll(text, ",", " ")); len(items) > 0 {
		return items
	}
	return nil
}

func (s *settings) flag(name string) bool {
	text := strings.ToLower(s.text(name))
	if text != "" && text != "true" && text != "false" {
		s.fail(name, "%q is neither true nor false", text)
	}
	return text == "true"
}

func (s *settings) duration(name string) time.Duration {
	text, unit := s.text(name), time.Second
	const day = 24 * time.Hour
	for suffix, length := range map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "y": 365 * day} {
		if number, found := strings.CutSuffix(text, suffix); found {
			text, unit = number, length
			break
		}
	}
	count, err := strconv.ParseUint(text, 10, 31)
	if err != nil || count > uint64(100*365*day/unit) {
		s.fail(name, "%q is not a duration, such as 90, 30m or 2h", s.text(name))
	}
	return time.Duration(count) * unit
}
