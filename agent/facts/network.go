package facts

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/value"
)

// Names returns the host's short name and its domain, which may be empty.
func (m Machine) Names(ctx context.Context) (host, domain string) {
	full, _ := os.Hostname()
	if host, domain, _ = strings.Cut(full, "."); domain != "" {
		return host, domain
	}
	for line := range strings.Lines(m.read("etc/hosts")) {
		entry, _, _ := strings.Cut(line, "#")
		if names := strings.Fields(entry); len(names) > 1 && slices.Contains(names[1:], host) {
			if domain, found := strings.CutPrefix(names[1], host+"."); found {
				return host, domain
			}
		}
	}
	resolver := settings(strings.ReplaceAll(m.read("etc/resolv.conf"), "\t", " "), " ")
	candidates := strings.Fields(resolver["domain"] + " " + resolver["search"])
	if candidates = slices.Compact(slices.DeleteFunc(candidates, func(name string) bool { return name == "." })); len(candidates) == 0 {
		return host, ""
	}
	if len(candidates) > 1 {
		// Only DNS knows which of them the host is in.
		ctx, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		canonical, _ := net.DefaultResolver.LookupCNAME(ctx, host)
		if domain, found := strings.CutPrefix(strings.TrimSuffix(canonical, "."), host+"."); found {
			return host, domain
		}
	}
	return host, candidates[0]
}

// FQDN returns the host's full name.
func (m Machine) FQDN(ctx context.Context) string { return qualified(m.Names(ctx)) }

func qualified(host, domain string) string { return strings.TrimSuffix(host+"."+domain, ".") }

func (m Machine) networking(ctx context.Context) table {
	host, domain := m.Names(ctx)
	networking, interfaces := table{}, table{}
	primary := m.defaultRoute()
	links, _ := net.Interfaces()
	for _, link := range links {
		facts, routable := m.link(link)
		interfaces.nest(link.Name, facts)
		if primary == "" && routable {
			primary = link.Name
		}
		if link.Name == primary {
			networking = maps.Clone(facts)
			delete(networking, "bindings")
			delete(networking, "bindings6")
		}
	}
	// Facter repeats only these of the primary interface.
	maps.DeleteFunc(networking, func(name string, _ value.Value) bool {
		return slices.Contains([]string{"operational_state", "physical", "speed", "duplex"}, name)
	})
	networking.text("primary", primary)
	networking.text("hostname", host)
	networking.text("domain", domain)
	networking.text("fqdn", qualified(host, domain))
	networking.nest("interfaces", interfaces)
	return networking
}

func (m Machine) defaultRoute() string {
	for line := range strings.Lines(m.read("proc/net/route")) {
		const anywhere = "00000000"
		if fields := strings.Fields(line); len(fields) > 7 && fields[1] == anywhere && fields[7] == anywhere && fields[0] != "*" {
			return fields[0]
		}
	}
	return ""
}

// link describes an interface, and says whether it has an address for more than the local link.
func (m Machine) link(link net.Interface) (facts table, routable bool) {
	folder := "sys/class/net/" + link.Name
	physical := m.exists(folder, "device")
	facts = table{"mtu": value.Int(link.MTU), "physical": value.Bool(physical)}
	facts.text("mac", link.HardwareAddr.String())
	facts.text("operational_state", m.read(folder, "operstate"))
	facts.text("dhcp", m.dhcpServer(link))
	if speed := m.read(folder, "speed"); physical && speed != "" {
		facts["speed"] = value.Int(leadingNumber(speed))
		facts.text("duplex", m.read(folder, "duplex"))
	}
	var version4, version6 []netip.Prefix
	addresses, _ := link.Addrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
			version4 = append(version4, prefix)
		} else if err == nil {
			version6 = append(version6, prefix)
		}
	}
	m.addBindings(facts, "", version4)
	m.addBindings(facts, "6", version6)
	return facts, slices.ContainsFunc(slices.Concat(version4, version6), isRoutable)
}

func isRoutable(prefix netip.Prefix) bool {
	address := prefix.Addr()
	return !address.IsLoopback() && !address.IsLinkLocalUnicast() && (address.Is4() || !address.IsPrivate())
}

func (m Machine) addBindings(facts table, suffix string, prefixes []netip.Prefix) {
	var bindings value.Array
	main := max(0, slices.IndexFunc(prefixes, isRoutable))
	for i, prefix := range prefixes {
		address := prefix.Addr()
		mask, _ := netip.AddrFromSlice(net.CIDRMask(prefix.Bits(), address.BitLen()))
		binding := value.HashOf(value.Strings([]string{"address", address.String(), "netmask", mask.String(), "network", prefix.Masked().Addr().String()})...)
		if address.Is6() {
			binding = binding.With(value.String("scope6"), value.String(scope(address))).With(value.String("flags"), m.addressFlags(address))
		}
		if bindings = append(bindings, binding); i == main {
			facts.text("ip"+suffix, address.String())
			facts.text("netmask"+suffix, mask.String())
			facts.text("network"+suffix, prefix.Masked().Addr().String())
			if address.Is6() {
				facts.text("scope6", scope(address))
			}
		}
	}
	if bindings != nil {
		facts["bindings"+suffix] = bindings
	}
}

func scope(address netip.Addr) string {
	switch {
	case address.IsLoopback():
		return "host"
	case address.IsLinkLocalUnicast():
		return "link"
	case netip.MustParsePrefix("fec0::/10").Contains(address):
		return "site"
	}
	return "global"
}

func (m Machine) addressFlags(address netip.Addr) value.Array {
	flags := value.Array{}
	for line := range strings.Lines(m.read("proc/net/if_inet6")) {
		if fields := strings.Fields(line); len(fields) > 4 && fields[0] == hex.EncodeToString(address.AsSlice()) {
			bits, _ := strconv.ParseUint(fields[4], 16, 32)
			for bit, name := range []string{"temporary", "noad", "optimistic", "dadfailed", "homeaddress", "deprecated", "tentative", "permanent"} {
				if bits&(1<<bit) != 0 {
					flags = append(flags, value.String(name))
				}
			}
			break
		}
	}
	return flags
}

// dhcpServer looks in the leases of systemd-networkd, NetworkManager and dhclient.
func (m Machine) dhcpServer(link net.Interface) string {
	server := settings(m.read("run/systemd/netif/leases", strconv.Itoa(link.Index)), "=")["SERVER_ADDRESS"]
	for _, folder := range []string{"var/lib/dhclient", "var/lib/dhcp", "var/lib/NetworkManager"} {
		for _, name := range m.list(folder) {
			if !strings.Contains(name, "lease") {
				continue
			}
			lease := m.read(folder, name)
			if strings.HasSuffix(name, "-"+link.Name+".lease") {
				server = cmp.Or(server, settings(lease, "=")["SERVER_ADDRESS"])
			}
			if _, rest, found := strings.Cut(lease, "dhcp-server-identifier "); found && strings.Contains(lease, `interface "`+link.Name+`"`) {
				identifier, _, _ := strings.Cut(rest, ";")
				server = cmp.Or(server, identifier)
			}
		}
	}
	return server
}
