package facts

import (
	"fmt"
	"strings"

	"bunraku/agent/system"
	"bunraku/events/value"
)

// legacyNames pairs each flat name of Facter 2 with the structured fact that it repeats.
const legacyNames = `architecture os.architecture hardwaremodel os.hardware operatingsystem os.name osfamily os.family
operatingsystemrelease os.release.full operatingsystemmajrelease os.release.major
lsbdistrelease os.distro.release.full lsbmajdistrelease os.distro.release.major lsbminordistrelease os.distro.release.minor
lsbdistcodename os.distro.codename lsbdistdescription os.distro.description lsbdistid os.distro.id
selinux os.selinux.enabled selinux_enforced os.selinux.enforced selinux_current_mode os.selinux.current_mode
selinux_config_mode os.selinux.config_mode selinux_config_policy os.selinux.config_policy selinux_policyversion os.selinux.policy_version
hostname networking.hostname domain networking.domain fqdn networking.fqdn macaddress networking.mac
ipaddress networking.ip netmask networking.netmask network networking.network
ipaddress6 networking.ip6 netmask6 networking.netmask6 network6 networking.network6 scope6 networking.scope6
id identity.user gid identity.group hardwareisa processors.isa processorcount processors.count physicalprocessorcount processors.physicalcount
memorysize memory.system.total memoryfree memory.system.available swapsize memory.swap.total swapfree memory.swap.available
uptime system_uptime.uptime uptime_days system_uptime.days uptime_hours system_uptime.hours uptime_seconds system_uptime.seconds
bios_release_date dmi.bios.release_date bios_vendor dmi.bios.vendor bios_version dmi.bios.version manufacturer dmi.manufacturer
boardassettag dmi.board.asset_tag boardmanufacturer dmi.board.manufacturer boardproductname dmi.board.product boardserialnumber dmi.board.serial_number
chassisassettag dmi.chassis.asset_tag chassistype dmi.chassis.type productname dmi.product.name serialnumber dmi.product.serial_number uuid dmi.product.uuid
rubyplatform ruby.platform rubysitedir ruby.sitedir rubyversion ruby.version augeasversion augeas.version`

// Legacy returns the flat facts that repeat structured ones.
func Legacy(facts *value.Hash) *value.Hash {
	flat := table{}
	repeat := func(name string, from value.Value, path ...string) {
		if found := value.Dig(from, path...); found != value.Undef {
			flat[name] = found
		}
	}
	for words := strings.Fields(legacyNames); len(words) > 0; words = words[2:] {
		repeat(words[0], facts, strings.Split(words[1], ".")...)
	}
	if system.Find("lsb_release") == "" {
		// Facter takes these from that command alone.
		for _, name := range []string{"lsbdistcodename", "lsbdistdescription", "lsbdistid"} {
			delete(flat, name)
		}
	}
	for name, path := range map[string]string{
		"memorysize_mb": "system.total_bytes", "memoryfree_mb": "system.available_bytes",
		"swapsize_mb": "swap.total_bytes", "swapfree_mb": "swap.available_bytes",
	} {
		if bytes, ok := value.Dig(facts, strings.Split("memory."+path, ".")...).(value.Int); ok {
			flat[name] = value.Float(bytes) / (1 << 20)
		}
	}
	models, _ := value.Dig(facts, "processors", "models").(value.Array)
	for i, model := range models {
		flat[fmt.Sprint("processor", i)] = model
	}
	servers := table{"system": value.Dig(facts, "networking", "dhcp")}
	flat.text("interfaces", each(value.Dig(facts, "networking", "interfaces"), func(name string, link value.Value) {
		for legacy, field := range map[string]string{
			"ipaddress": "ip", "ipaddress6": "ip6", "macaddress": "mac", "mtu": "mtu", "scope6": "scope6",
			"netmask": "netmask", "netmask6": "netmask6", "network": "network", "network6": "network6",
		} {
			repeat(legacy+"_"+name, link, field)
		}
		if server := value.Dig(link, "dhcp"); server != value.Undef {
			servers[name] = server
		}
	}))
	flat.nest("dhcp_servers", servers)
	flat.text("blockdevices", each(value.Dig(facts, "disks"), func(name string, disk value.Value) {
		repeat("blockdevice_"+name+"_size", disk, "size_bytes")
		repeat("blockdevice_"+name+"_model", disk, "model")
		repeat("blockdevice_"+name+"_vendor", disk, "vendor")
	}))
	each(value.Dig(facts, "ssh"), func(name string, key value.Value) {
		repeat("ssh"+name+"key", key, "key")
		flat.text("sshfp_"+name, fmt.Sprint(value.Dig(key, "fingerprints", "sha1"), "\n", value.Dig(key, "fingerprints", "sha256")))
	})
	return flat.hash()
}

// each visits the entries of a hash, and returns their names with commas between.
func each(entries value.Value, visit func(name string, entry value.Value)) string {
	hash, _ := entries.(*value.Hash)
	var names []string
	for name, entry := range hash.All() {
		names = append(names, fmt.Sprint(name))
		visit(fmt.Sprint(name), entry)
	}
	return strings.Join(names, ",")
}
