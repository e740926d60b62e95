package facts

import (
	"cmp"
	"strings"

	"bunraku/events/value"
)

// distribution is what Facter calls a system, by the ID in os-release.
type distribution struct {
	name, family, lsbID string
	// releaseFile has a fuller version than os-release.
	releaseFile string
}

func distributionOf(release map[string]string) distribution {
	const redHatRelease = "etc/redhat-release"
	switch id := release["ID"]; id {
	case "debian":
		return distribution{"Debian", "Debian", "Debian", "etc/debian_version"}
	case "raspbian":
		return distribution{"Raspbian", "Debian", "Raspbian", "etc/debian_version"}
	case "ubuntu", "linuxmint", "devuan":
		name := strings.ToUpper(id[:1]) + id[1:]
		return distribution{name, "Debian", name, ""}
	case "rhel":
		return distribution{"RedHat", "RedHat", "RedHatEnterprise", redHatRelease}
	case "centos":
		return distribution{"CentOS", "RedHat", strings.NewReplacer(" Linux", "", " ", "").Replace(release["NAME"]), redHatRelease}
	case "rocky":
		return distribution{"Rocky", "RedHat", "Rocky", redHatRelease}
	case "almalinux":
		return distribution{"AlmaLinux", "RedHat", "AlmaLinux", redHatRelease}
	case "ol":
		return distribution{"OracleLinux", "RedHat", "OracleServer", "etc/oracle-release"}
	case "fedora":
		return distribution{"Fedora", "RedHat", "Fedora", redHatRelease}
	case "amzn":
		return distribution{"Amazon", "RedHat", "Amazon", ""}
	case "sles", "sles_sap":
		return distribution{"SLES", "Suse", "SUSE", ""}
	case "opensuse-leap", "opensuse-tumbleweed":
		return distribution{"openSUSE", "Suse", "openSUSE", ""}
	case "arch":
		return distribution{"Archlinux", "Archlinux", "Arch", ""}
	case "gentoo":
		return distribution{"Gentoo", "Gentoo", "Gentoo", ""}
	case "alpine":
		return distribution{"Alpine", "Linux", "Alpine", "etc/alpine-release"}
	}
	return distribution{}
}

// operatingSystem leaves out the name and the family of a system that it does
// not know. Facter is then asked instead.
func (m Machine) operatingSystem(kernel, hardware string) table {
	os := table{}
	os.text("hardware", hardware)
	os.text("architecture", hardware)
	if kernel == "SunOS" {
		os.text("family", "Solaris")
		return os
	}
	release := settings(cmp.Or(m.read("etc/os-release"), m.read("usr/lib/os-release")), "=")
	known := distributionOf(release)
	version, description, codename := release["VERSION_ID"], release["PRETTY_NAME"], release["VERSION_CODENAME"]
	if text := m.read(known.releaseFile); known.releaseFile != "" && text != "" {
		version = text
		// As in "Rocky Linux release 9.4 (Blue Onyx)".
		if _, rest, found := strings.Cut(text, " release "); found {
			description = text
			version, codename, _ = strings.Cut(rest, " ")
			codename = strings.Trim(codename, "()")
		}
	}
	if known.family == "Debian" {
		os.text("architecture", map[string]string{"x86_64": "amd64", "i686": "i386"}[hardware])
	}
	versions, distro := table{}, table{}
	versions.text("full", version)
	if parts := strings.Split(version, "."); known.name == "Ubuntu" {
		versions.text("major", version)
	} else if versions.text("major", parts[0]); len(parts) > 1 {
		versions.text("minor", parts[1])
	}
	distro.text("id", known.lsbID)
	distro.text("description", description)
	distro.text("codename", codename)
	distro.nest("release", versions)
	os.text("name", known.name)
	os.text("family", known.family)
	os.nest("release", versions)
	os.nest("distro", distro)
	os.nest("selinux", m.selinux())
	return os
}

func (m Machine) selinux() table {
	config := settings(m.read("etc/selinux/config"), "=")
	enforce := m.read("sys/fs/selinux/enforce")
	if enforce == "" || len(config) == 0 {
		return table{"enabled": value.Bool(false)}
	}
	selinux := table{"enabled": value.Bool(true), "enforced": value.Bool(enforce == "1")}
	selinux.text("current_mode", map[string]string{"0": "permissive", "1": "enforcing"}[enforce])
	selinux.text("config_mode", config["SELINUX"])
	selinux.text("config_policy", config["SELINUXTYPE"])
	selinux.text("policy_version", m.read("sys/fs/selinux/policyvers"))
	return selinux
}
