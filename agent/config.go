package agent

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"bunraku/agent/client"
	"bunraku/agent/facts"
	"bunraku/agent/plugins"
	"bunraku/compiler/modules"
	"bunraku/events/identity"
)

// Config is all that an agent is told.
type Config struct {
	Client client.Config
	Paths  Paths
	// Environment is the one to ask for. EnvironmentSet is false if that is only the default.
	Environment    string
	EnvironmentSet bool

	Noop, ShowDiff, IgnoreSchedules bool
	Tags, SkipTags                  []string
	// Before and After are command lines that run around each catalog.
	Before, After string

	// Interval is the time between full runs; the first waits for up to Splay.
	Interval, Splay time.Duration
	// WaitForCertificate is the time between tries at enrolling, or 0 to give up.
	WaitForCertificate time.Duration
	// UseCache applies the last catalog when no new one can be had.
	UseCache                bool
	Report, ReportUnchanged bool

	// Code says where the manifests and modules of Apply are.
	Code modules.Settings

	LegacyFacts, CloudFacts bool
	// Ruby is the interpreter, or empty for the one that Puppet is installed with.
	Ruby string
	Log  zerolog.Logger
}

// Paths are where an agent keeps things. Most are a stock agent's too.
type Paths struct {
	ConfDir, VarDir, SSLDir, CodeDir string
	Lock, Disabled                   string
	CachedCatalog, Classes, Summary  string
	Bucket, History                  string
	Plugins                          plugins.Folder
	// ExternalFacts are the host's own folders of them.
	ExternalFacts []string
}

// The sections of puppet.conf that apply besides main.
const (
	AgentSection = "agent"
	ApplySection = "user"
)

// ReadConfig reads puppet.conf. given holds settings, by Puppet's names, that override it.
func ReadConfig(ctx context.Context, given map[string]string, section string, log zerolog.Logger) (Config, error) {
	s, err := readSettings(given, section)
	if err != nil {
		return Config{}, err
	}
	if _, set := s.explicit("certname"); !set {
		s.defaults["certname"] = strings.ToLower(facts.Local.FQDN(ctx))
	}
	config := Config{
		Client: readClient(ctx, s), Paths: readPaths(s), Environment: s.text("environment"),
		Noop: s.flag("noop"), ShowDiff: s.flag("show_diff"), IgnoreSchedules: s.flag("ignoreschedules"),
		Tags: s.list("tags"), SkipTags: s.list("skip_tags"), Before: s.text("prerun_command"), After: s.text("postrun_command"),
		Interval: max(s.duration("runinterval"), time.Second), WaitForCertificate: s.duration("waitforcert"),
		UseCache: s.flag("usecacheonfailure"), Report: s.flag("report"), ReportUnchanged: !s.flag("exclude_unchanged_resources"),
		Code: readCode(s), LegacyFacts: s.flag("include_legacy_facts"), Log: log,
	}
	config.Client.Log = log
	_, config.EnvironmentSet = s.explicit("environment")
	if s.flag("splay") {
		config.Splay = s.duration("splaylimit")
	}
	// Going ahead without these would apply what the operator has ruled out.
	for _, name := range []string{"use_cached_catalog", "strict_environment_mode"} {
		if s.flag(name) {
			s.fail(name, "this agent does not support it")
		}
	}
	for _, name := range []string{"node_name_fact", "node_name_value"} {
		if text := s.text(name); text != "" && text != config.Client.Certname {
			s.fail(name, "this agent does not support it: a node's name is that of its certificate")
		}
	}
	return config, s.failure
}

func readPaths(s *settings) Paths {
	paths := Paths{
		ConfDir: s.path("confdir"), VarDir: s.path("vardir"), SSLDir: s.path("ssldir"), CodeDir: s.path("codedir"),
		Lock: s.path("agent_catalog_run_lockfile"), Disabled: s.path("agent_disabled_lockfile"),
		CachedCatalog: filepath.Join(s.path("client_datadir"), "catalog", s.text("certname")+".json"),
		Classes:       s.path("classfile"), Summary: s.path("lastrunfile"), Bucket: s.path("clientbucketdir"),
		History:       filepath.Join(s.path("statedir"), "bunraku.json"),
		Plugins:       plugins.Folder(filepath.Join(s.path("vardir"), "bunraku-plugins")),
		ExternalFacts: []string{"/opt/puppetlabs/facter/facts.d", "/etc/facter/facts.d", "/etc/puppetlabs/facter/facts.d"},
	}
	if home, _ := os.UserHomeDir(); os.Geteuid() != 0 {
		paths.ExternalFacts = []string{filepath.Join(home, ".puppetlabs/opt/facter/facts.d"), filepath.Join(home, ".facter/facts.d")}
	}
	return paths
}

func readCode(s *settings) modules.Settings {
	code := modules.DefaultSettings()
	code.Storeconfigs = false
	for _, name := range []string{
		"confdir", "codedir", "vardir", "ssldir", "certname", "environmentpath", "basemodulepath", "hiera_config", "strict", "strict_variables",
	} {
		if _, set := s.written(name); set {
			if err := code.Set(name, s.text(name)); err != nil {
				s.fail(name, "%v", err)
			}
		}
	}
	// A modulepath stands in for the environment's folder and all that it configures.
	if _, set := s.explicit("modulepath"); set {
		if err := code.Set("basemodulepath", s.text("modulepath")); err != nil {
			s.fail("modulepath", "%v", err)
		}
		code.EnvironmentPath = nil
	}
	return code
}

func readClient(ctx context.Context, s *settings) client.Config {
	config := client.Config{
		Certname: s.text("certname"), Servers: readServers(ctx, s), Proxy: readProxy(s),
		ConnectTimeout: s.duration("http_connect_timeout"), ReadTimeout: s.duration("http_read_timeout"),
		SSL: client.SSL{
			Certificate: s.path("hostcert"), Key: s.path("hostprivkey"), Authority: s.path("localcacert"), Revocations: s.path("hostcrl"),
			IgnoreRevocations: s.text("certificate_revocation") == "false", Fingerprint: s.text("ca_fingerprint"),
			Attributes: s.path("csr_attributes"), AltNames: s.list("dns_alt_names"),
			RenewWithin: s.duration("hostcert_renewal_interval"), RefreshAfter: s.duration("crl_refresh_interval"),
		},
	}
	if err := identity.CheckName(config.Certname); err != nil {
		s.fail("certname", "%v", err)
	}
	switch kind := s.text("key_type"); kind {
	case "ec":
	case "rsa":
		if config.SSL.RSABits, _ = strconv.Atoi(s.text("keylength")); config.SSL.RSABits < 2048 {
			s.fail("keylength", "it must be a number from 2048 up")
		}
	default:
		s.fail("key_type", "%q is neither rsa nor ec", kind)
	}
	return config
}

// readServers lets a server on the command line override all others.
func readServers(ctx context.Context, s *settings) client.Servers {
	var servers client.Servers
	names := s.list("server_list")
	_, named := s.given["server"]
	if named || names == nil {
		names = []string{s.text("server")}
	}
	for _, name := range names {
		servers.List = append(servers.List, client.WithPort(name, s.text("serverport")))
	}
	if s.flag("use_srv_records") && !named {
		if servers.SRVDomain = s.text("srv_domain"); servers.SRVDomain == "" {
			_, servers.SRVDomain = facts.Local.Names(ctx)
		}
	}
	if name := s.text("ca_server"); name != "" {
		servers.CA = client.WithPort(name, s.text("ca_port"))
	}
	if name := s.text("report_server"); name != "" {
		servers.Reports = client.WithPort(name, s.text("report_port"))
	}
	return servers
}

// readProxy lets the environment's variables override the settings, as Puppet does.
func readProxy(s *settings) client.Proxy {
	proxy := client.Proxy{Except: s.list("no_proxy")}
	if names := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY")); names != "" {
		proxy.Except = splitList(names)
	}
	if given, err := url.Parse(cmp.Or(os.Getenv("http_proxy"), os.Getenv("HTTP_PROXY"))); err == nil && given.Host != "" {
		proxy.URL = given
	} else if host := s.text("http_proxy_host"); host != "" && host != "none" {
		proxy.URL = &url.URL{Scheme: "http", Host: net.JoinHostPort(host, s.text("http_proxy_port"))}
	}
	if user := s.text("http_proxy_user"); proxy.URL != nil && proxy.URL.User == nil && user != "" && user != "none" {
		password, _ := s.written("http_proxy_password")
		proxy.URL.User = url.UserPassword(user, password)
	}
	return proxy
}
