package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bunraku/cmd/internal/operator"
	"bunraku/compiler/modules"
)

// usualConfs are where Puppet's own packages and Debian's keep puppet.conf.
var usualConfs = []string{"/etc/puppetlabs/puppet/puppet.conf", "/etc/puppet/puppet.conf"}

// Site is a Puppet Server's installation on this host.
type Site struct {
	confFile string
	settings modules.Settings
	// serverDir holds conf.d and, by default, the CA.
	serverDir string
	// PuppetDBConfDir is a copy of PuppetDB's conf.d. If empty, it is looked for beside the confdir.
	PuppetDBConfDir string
}

// FindSite reads the puppet.conf at a path, or in its usual place.
func FindSite(path string) (*Site, error) {
	if path = cmp.Or(path, firstPresent(usualConfs...)); path == "" {
		return nil, errors.New("found no puppet.conf: name it with --puppet-conf")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	site := &Site{confFile: path}
	if site.settings, err = modules.ReadSettings(path, string(text)); err != nil {
		return nil, err
	}
	site.serverDir = firstPresent(site.inConfdir("puppetserver"), site.inConfdir("../puppetserver"))
	return site, nil
}

func firstPresent(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); path != "" && !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}

func (s *Site) inConfdir(name string) string { return filepath.Join(s.settings.Confdir, name) }

// setting returns what puppet.conf says, or else the default given.
func (s *Site) setting(name, unset string) string { return cmp.Or(s.settings.Conf[name], unset) }

// sslDir allows for Debian's packages, which keep it outside the confdir.
func (s *Site) sslDir() string {
	if s.settings.Confdir == "/etc/puppet" {
		return s.setting("ssldir", "/var/lib/puppet/ssl")
	}
	return s.settings.SSLDir
}

func (s *Site) caDir() string {
	usual := []string{filepath.Join(s.sslDir(), "ca")}
	if s.serverDir != "" {
		usual = []string{filepath.Join(s.serverDir, "ca"), usual[0]}
	}
	return s.setting("cadir", firstPresent(usual...))
}

// Certname returns the server's name. Puppet's default is the host's full name,
// which the one private key in its ssldir bears.
func (s *Site) Certname() string {
	if keys, _ := filepath.Glob(filepath.Join(s.sslDir(), "private_keys", "*.pem")); len(keys) == 1 {
		return s.setting("certname", strings.TrimSuffix(filepath.Base(keys[0]), ".pem"))
	}
	hostname, _ := os.Hostname() // without one, reading the certificate fails and says so
	return s.setting("certname", strings.ToLower(hostname))
}

// Credentials returns the server's own certificate, which PuppetDB trusts.
func (s *Site) Credentials() operator.Credentials {
	ssl, file := s.sslDir(), s.Certname()+".pem"
	return operator.Credentials{
		Cert: s.setting("hostcert", filepath.Join(ssl, "certs", file)),
		Key:  s.setting("hostprivkey", filepath.Join(ssl, "private_keys", file)),
		CA:   s.setting("localcacert", filepath.Join(ssl, "certs", "ca.pem")),
	}
}

func (s *Site) readTerminusSettings() (configSettings, error) {
	document, err := readConfigFile(s.inConfdir("puppetdb.conf"), ".ini")
	if err != nil {
		return nil, err
	}
	return flattenSettings("puppetdb.conf", "", document), nil
}

// PuppetDB returns the URL of the site's first PuppetDB.
func (s *Site) PuppetDB() (string, error) {
	settings, err := s.readTerminusSettings()
	if err != nil {
		return "", fmt.Errorf("name PuppetDB with --puppetdb: %w", err)
	}
	first, _, _ := strings.Cut(settings.lookup("main.server_urls"), ",")
	if first = strings.TrimSpace(first); first == "" {
		return "", fmt.Errorf("%s has no server_urls: name PuppetDB with --puppetdb", s.inConfdir("puppetdb.conf"))
	}
	return first, nil
}
