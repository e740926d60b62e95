package facts

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"bunraku/agent/source"
	"bunraku/compiler/hocon"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// builtInGroups are Facter's groups of structured facts, where a group differs from the one fact of its name.
// A legacy fact is derived from a structured one, and so is blocked with it.
var builtInGroups = map[string]string{
	"EC2": "ec2_metadata ec2_userdata", "GCE": "gce", "Xen": "xen", "desktop management interface": "dmi",
	"file system": "mountpoints filesystems partitions", "fips": "fips_enabled", "id": "identity",
	"kernel": "kernel kernelversion kernelrelease kernelmajversion", "load_average": "load_averages", "operating system": "os",
	"processor": "processors", "uptime": "system_uptime", "virtualization": "virtual is_virtual cloud", "Solaris zone": "solaris_zones",
}

// FacterConf is the part of facter.conf that decides which facts a node has. The zero value is Facter's default.
type FacterConf struct {
	// ExternalDirs, if set, replace the host's default directories of external facts.
	ExternalDirs []string
	// HasCustomDirs is true if the host has Ruby facts outside any module.
	HasCustomDirs bool
	// BlocksLegacy is true if all legacy facts are blocked.
	BlocksLegacy bool

	// blockedNames are fact names, dotted paths, regular expressions and names of external fact files.
	blockedNames []string
	// blockedPaths matches a whole dotted path. It is nil if nothing is blocked.
	blockedPaths *regexp.Regexp
}

// ReadFacterConf reads the facter.conf of Puppet's packages, or else of Debian's.
// An unreadable file is an error, since ignoring it would submit blocked facts.
func (m Machine) ReadFacterConf() (FacterConf, error) {
	for _, path := range []string{m.path("etc/puppetlabs/facter/facter.conf"), m.path("etc/facter/facter.conf")} {
		text, err := os.ReadFile(path)
		if source.Missing(err) {
			continue
		} else if err != nil {
			return FacterConf{}, err
		}
		document, err := hocon.Parse(path, string(text))
		if err != nil {
			return FacterConf{}, err
		}
		conf, err := parseFacterConf(document)
		if err != nil {
			return FacterConf{}, fmt.Errorf("%s: facts.blocklist: %w", path, err)
		}
		return conf, nil
	}
	return FacterConf{}, nil
}

func parseFacterConf(document value.Value) (conf FacterConf, err error) {
	conf.ExternalDirs = digStrings(document, "global", "external-dir")
	conf.HasCustomDirs = len(digStrings(document, "global", "custom-dir")) > 0
	for _, entry := range digStrings(document, "facts", "blocklist") {
		switch siteGroup := digStrings(document, "fact-groups", entry); {
		case entry == "legacy":
			conf.BlocksLegacy = true
		case siteGroup != nil:
			conf.blockedNames = append(conf.blockedNames, siteGroup...)
		case builtInGroups[entry] != "":
			conf.blockedNames = append(conf.blockedNames, strings.Fields(builtInGroups[entry])...)
		default:
			conf.blockedNames = append(conf.blockedNames, entry)
		}
	}
	if len(conf.blockedNames) > 0 {
		conf.blockedPaths, err = regexp.Compile("^(?:" + strings.Join(conf.blockedNames, "|") + ")$")
	}
	return conf, err
}

// digStrings returns the list, or the single value, at path.
func digStrings(document value.Value, path ...string) (texts []string) {
	found := value.Dig(document, path...)
	items, isList := found.(value.Array)
	if !isList && found != value.Undef {
		items = value.Array{found}
	}
	for _, item := range items {
		texts = append(texts, types.Text(item))
	}
	return texts
}

// RemoveBlocked returns facts without those on the blocklist.
func (c FacterConf) RemoveBlocked(facts *value.Hash) *value.Hash {
	if c.blockedPaths == nil {
		return facts
	}
	return c.removeBlockedBelow("", facts)
}

// removeBlockedBelow filters the hash whose dotted path, with a final dot, is prefix.
func (c FacterConf) removeBlockedBelow(prefix string, facts *value.Hash) *value.Hash {
	retained := value.NewHashBuilder(facts.Len())
	for name, fact := range facts.All() {
		path := prefix + types.Text(name)
		if c.blockedPaths.MatchString(path) {
			continue
		}
		if nested, ok := fact.(*value.Hash); ok {
			fact = c.removeBlockedBelow(path+".", nested)
		}
		retained.Set(name, fact)
	}
	return retained.Hash()
}

func (c FacterConf) blocksFile(name string) bool { return slices.Contains(c.blockedNames, name) }
