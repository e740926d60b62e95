package worker

import (
	"strings"

	"bunraku/compiler"
	"bunraku/compiler/resourcetype"
	"bunraku/events"
	"bunraku/events/value"
)

// Trusted builds a node's $trusted.
func Trusted(certname string, identity events.Identity) *value.Hash {
	trusted := compiler.Trusted(certname, identity.Extensions)
	if identity.External != nil {
		trusted = trusted.With(value.String("external"), identity.External)
	}
	return trusted
}

// namevar names the parameter that queries take as a resource's alias. Outside the core types it is name.
func namevar(typeName string) string {
	core := resourcetype.Core(strings.ToLower(typeName))
	switch {
	case core == nil:
		return "name"
	case !core.Isomorphic || len(core.Namevars) > 1:
		return ""
	}
	return core.Namevar()
}
