package resourcetype

import "strings"

// Zone is the type of Puppet's zone_core module. Our agent has its own, so a
// site can use it without that module.
func Zone() *Type {
	return &Type{
		Name: "zone", Namevars: []string{"name"}, Isomorphic: true,
		Parameters: strings.Fields(`name provider ensure id clone ip iptype autoboot path pool shares
			dataset inherit sysidcfg create_args install_args realhostname`),
	}
}
