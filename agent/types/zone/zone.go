// Package zone is the zone type, for Solaris and illumos. It takes the
// parameters of Puppet's zone_core module, and works wherever zoneadm and
// zonecfg are.
package zone

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bunraku/agent/resource"
)

// state is a zone's place on the way from absent to running.
type state int

const (
	absent state = iota
	configured
	installed
	running
)

var stateNames = [...]string{"absent", "configured", "installed", "running"}

func (s state) String() string { return stateNames[s] }

type ipType string

const (
	shared    ipType = "shared"
	exclusive ipType = "exclusive"
)

// network is one of a zone's interfaces. An exclusive one has only a name.
type network struct{ physical, address, router string }

func (n network) String() string {
	return strings.TrimRight(n.physical+":"+n.address+":"+n.router, ":")
}

// configuration is what zonecfg keeps. In a desired one, what is empty is not managed.
type configuration struct {
	path, pool, shares string
	ipType             ipType
	autoboot           bool
	networks           []network
	datasets, inherit  []string
}

type zone struct {
	configuration
	name                    string
	ensure                  state
	clone, sysidcfg         string
	createArgs, installArgs string
}

// Build is the type's builder.
func Build(p *resource.Parameters) resource.Resource {
	z := &zone{
		name: p.Namevar("name"), clone: p.Text("clone", ""), sysidcfg: p.Text("sysidcfg", ""),
		createArgs: p.Text("create_args", ""), installArgs: p.Text("install_args", ""),
		ensure: state(slices.Index(stateNames[:], resource.Choice(p, "ensure", running.String(), stateNames[:]...))),
	}
	z.configuration = configuration{
		path: strings.ReplaceAll(p.Text("path", ""), "%s", z.name), pool: p.Text("pool", ""),
		ipType: resource.Choice(p, "iptype", shared, shared, exclusive), autoboot: p.Bool("autoboot", true),
		datasets: p.List("dataset"), inherit: p.List("inherit"),
	}
	if p.Has("shares") {
		z.shares = strconv.Itoa(p.Int("shares", 0, 0))
	}
	z.readNetworks(p)
	z.check(p)
	p.Provider("solaris", "solaris")
	p.Inert("id", "realhostname") // The first is read-only, the second is for templates.
	return z
}

func (z *zone) readNetworks(p *resource.Parameters) {
	if p.Has("ip") {
		z.networks = []network{}
	}
	for _, text := range p.List("ip") {
		var n network
		var addresses string
		n.physical, addresses, _ = strings.Cut(text, ":")
		// Only an IPv4 address can be followed by a router; an IPv6 one has colons of its own.
		if n.address = addresses; strings.Count(addresses, ":") == 1 {
			n.address, n.router, _ = strings.Cut(addresses, ":")
		}
		switch {
		case n.physical == "" || z.ipType == exclusive && addresses != "":
			p.Fail("ip", "%q is not allowed; with an exclusive IP stack, use the name of an interface alone", text)
		case z.ipType == shared && (!isAddress(n.address) || n.router != "" && !isAddress(n.router)):
			p.Fail("ip", "%q is not allowed; use interface:address or interface:address:router", text)
		}
		z.networks = append(z.networks, n)
	}
}

func isAddress(text string) bool {
	_, addressErr := netip.ParseAddr(text)
	_, prefixErr := netip.ParsePrefix(text)
	return addressErr == nil || prefixErr == nil
}

func (z *zone) check(p *resource.Parameters) {
	p.RefuseOption("name", z.name)
	if p.Has("clone") {
		p.RefuseOption("clone", z.clone)
	}
	if z.name == "global" {
		p.Fail("name", "the global zone cannot be managed")
	}
	if p.Has("path") && !filepath.IsAbs(z.path) {
		p.Fail("path", "%q is not an absolute path", z.path)
	}
	if slices.ContainsFunc(z.datasets, filepath.IsAbs) {
		p.Fail("dataset", "a dataset is named as in tank/data, with no leading slash")
	}
	if slices.ContainsFunc(z.inherit, func(path string) bool { return !filepath.IsAbs(path) }) {
		p.Fail("inherit", "each folder must be an absolute path")
	}
	// These go into a script for zonecfg.
	for _, name := range []string{"path", "pool", "ip", "dataset", "inherit", "create_args"} {
		if strings.ContainsAny(strings.Join(p.List(name), ""), "\";\n") {
			p.Fail(name, "it cannot hold a double quote, a semicolon or a line break")
		}
	}
}

// Names implements resource.Named.
func (z *zone) Names() []string { return []string{z.name} }

// Provider implements resource.Provided.
func (z *zone) Provider() string { return "solaris" }

// Autorequires names the zone's folder and the one above, its datasets, and the zone that it is cloned from.
func (z *zone) Autorequires(resource.Catalog) []resource.Name {
	names := []resource.Name{{Type: "zone", Name: z.clone}}
	if z.path != "" {
		names = append(names, resource.Name{Type: "file", Name: z.path}, resource.Name{Type: "file", Name: filepath.Dir(z.path)})
	}
	for _, dataset := range z.datasets {
		names = append(names, resource.Name{Type: "zfs", Name: dataset})
	}
	return names
}
