package facts

import "strings"

// PuppetMajorVersion returns the major version of the installed Puppet or OpenVox, or 0 if none is found.
func (m Machine) PuppetMajorVersion() int {
	if version := m.read("opt/puppetlabs/puppet/VERSION"); version != "" {
		return int(leadingNumber(version))
	}
	// Debian's and Fedora's packages.
	for _, libraryDir := range []string{"usr/lib/ruby/vendor_ruby", "usr/share/ruby/vendor_ruby"} {
		if _, version, found := strings.Cut(m.read(libraryDir, "puppet/version.rb"), "PUPPETVERSION = "); found {
			return int(leadingNumber(strings.TrimLeft(version, `'"`)))
		}
	}
	return 0
}
