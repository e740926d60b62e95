package modules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/puppetconf"
)

// The values of the strict setting.
const (
	StrictError   = "error"
	StrictWarning = "warning"
	StrictOff     = "off"
)

// Settings are those of Puppet's settings that change a compile. A deploy
// stores them. Paths are absolute.
type Settings struct {
	EnvironmentPath []string `json:"environmentpath"`
	BaseModulePath  []string `json:"basemodulepath"`
	// VendorModuleDir holds the modules that come with Puppet. If empty, it is where Puppet's packages put them.
	VendorModuleDir string `json:"vendormoduledir,omitzero"`
	// HieraConfig is the global layer's hiera.yaml. If empty, there is no such layer.
	HieraConfig                   string `json:"hiera_config"`
	DefaultManifest               string `json:"default_manifest"`
	DisablePerEnvironmentManifest bool   `json:"disable_per_environment_manifest"`

	Strict          string `json:"strict"`
	StrictVariables bool   `json:"strict_variables"`
	Storeconfigs    bool   `json:"storeconfigs"`
	StaticCatalogs  bool   `json:"static_catalogs"`
	// DataBindingTerminus is hiera, or none to leave the global layer to the hiera functions.
	DataBindingTerminus string `json:"data_binding_terminus"`

	Confdir  string `json:"confdir"`
	Codedir  string `json:"codedir"`
	Vardir   string `json:"vardir"`
	SSLDir   string `json:"ssldir"`
	Certname string `json:"certname"`

	// Conf holds the server's settings from puppet.conf, interpolated, for $settings.
	Conf map[string]string `json:"conf,omitempty"`
	// PrivateKeys gives the fingerprint that each eyaml key file had at the
	// deploy. It is nil without a server, where any key will do.
	PrivateKeys map[string]string `json:"private_keys,omitzero"`
}

// DefaultSettings returns Puppet 8's defaults, with storeconfigs on.
func DefaultSettings() Settings {
	return Settings{
		EnvironmentPath:     []string{"/etc/puppetlabs/code/environments"},
		BaseModulePath:      []string{"/etc/puppetlabs/code/modules", "/opt/puppetlabs/puppet/modules"},
		HieraConfig:         "/etc/puppetlabs/puppet/hiera.yaml",
		DefaultManifest:     "./manifests",
		Strict:              StrictError,
		StrictVariables:     true,
		Storeconfigs:        true,
		StaticCatalogs:      true,
		DataBindingTerminus: "hiera",
		Confdir:             "/etc/puppetlabs/puppet",
		Codedir:             "/etc/puppetlabs/code",
		Vardir:              "/opt/puppetlabs/server/data/puppetserver",
		SSLDir:              "/etc/puppetlabs/puppet/ssl",
		Certname:            "localhost",
	}
}

// ReadSettings returns what a server takes from the puppet.conf at an absolute
// path, whose folder is the confdir.
func ReadSettings(path, text string) (Settings, error) {
	file, err := puppetconf.Parse(path, text)
	if err != nil {
		return Settings{}, err
	}
	written := file.Values("server", "master", puppetconf.Main)
	delete(written, "http_proxy_password")
	settings := DefaultSettings()
	raw := settings.ByName()
	maps.Copy(raw, map[string]string{
		"confdir": filepath.Dir(path), "ssldir": "$confdir/ssl", "hiera_config": "$confdir/hiera.yaml",
		"environmentpath": "$codedir/environments", "basemodulepath": "$codedir/modules:/opt/puppetlabs/puppet/modules",
	})
	if raw["confdir"] == "/etc/puppet" {
		// Debian's packages.
		raw["codedir"], raw["basemodulepath"] = "/etc/puppet/code", "$codedir/modules:/usr/share/puppet/modules"
	}
	maps.Copy(raw, written)

	settings.Conf = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		expanded, failure := puppetconf.Expand(raw[name], func(name string) (string, bool) { text, set := raw[name]; return text, set })
		if failure == nil {
			failure = settings.Set(name, expanded)
		} else if _, ours := settings.fields()[name]; !ours {
			// It refers to one of the many defaults that no compile needs.
			expanded, failure = raw[name], nil
		}
		if failure != nil {
			err = errors.Join(err, diagnostic.Errorf(diagnostic.Place{File: path}, "%s: %w", name, failure))
		}
		if _, set := written[name]; set {
			settings.Conf[name] = expanded
		}
	}
	return settings, err
}

// A field points at a setting of one of three kinds.
type field struct {
	text    *string
	choices []string
	flag    *bool
	paths   *[]string
}

func (s *Settings) fields() map[string]field {
	return map[string]field{
		"environmentpath": {paths: &s.EnvironmentPath}, "basemodulepath": {paths: &s.BaseModulePath},
		"hiera_config": {text: &s.HieraConfig}, "default_manifest": {text: &s.DefaultManifest},
		"disable_per_environment_manifest": {flag: &s.DisablePerEnvironmentManifest},
		"strict":                           {text: &s.Strict, choices: []string{StrictError, StrictWarning, StrictOff}},
		"strict_variables":                 {flag: &s.StrictVariables},
		"storeconfigs":                     {flag: &s.Storeconfigs},
		"static_catalogs":                  {flag: &s.StaticCatalogs},
		"data_binding_terminus":            {text: &s.DataBindingTerminus, choices: []string{"hiera", "none"}},
		"confdir":                          {text: &s.Confdir}, "codedir": {text: &s.Codedir}, "vardir": {text: &s.Vardir},
		"ssldir": {text: &s.SSLDir}, "certname": {text: &s.Certname},
	}
}

// Set takes a setting by Puppet's name and spelling. It passes over any that is not among the fields.
func (s *Settings) Set(name, text string) error {
	switch f := s.fields()[name]; {
	case name == "vendormoduledir":
		s.VendorModuleDir = text
	case f.flag != nil:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		*f.flag = strings.EqualFold(text, "true")
	case f.paths != nil:
		*f.paths = nil
		for _, path := range splitPaths(text) {
			absolute, err := filepath.Abs(path)
			if err != nil {
				return err
			}
			*f.paths = append(*f.paths, absolute)
		}
	case f.choices != nil && !slices.Contains(f.choices, text):
		return fmt.Errorf("%q is not one of %s", text, strings.Join(f.choices, ", "))
	case f.text != nil:
		*f.text = text
	}
	return nil
}

// ByName spells the settings as puppet.conf would.
func (s *Settings) ByName() map[string]string {
	texts := map[string]string{"run_mode": "server"}
	maps.Copy(texts, s.Conf)
	for name, f := range s.fields() {
		switch {
		case f.flag != nil:
			texts[name] = strconv.FormatBool(*f.flag)
		case f.paths != nil:
			texts[name] = strings.Join(*f.paths, ":")
		default:
			texts[name] = *f.text
		}
	}
	texts["default_manifest"] = cmp.Or(s.DefaultManifest, "./manifests")
	return texts
}

// Severity returns what the strict setting makes of a doubtful construct, or false if it is ignored.
func (s *Settings) Severity() (diagnostic.Severity, bool) {
	if s.Strict == StrictWarning {
		return diagnostic.Warning, true
	}
	return diagnostic.Error, s.Strict != StrictOff
}

func splitPaths(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ':' })
}
