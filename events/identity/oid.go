package identity

import (
	"encoding/asn1"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Arc is a branch of Puppet's object identifiers.
type Arc int

// Puppet's three branches, numbered as in the OID, and all that is not Puppet's.
const (
	Foreign Arc = iota
	Registered
	Private
	Authorization
)

// Numbers within the Authorization arc.
const (
	authRole = 13
	cliAuth  = 39
)

var puppetPrefix = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1}

// shortNames holds the names that Puppet gives, by arc and number.
var shortNames = [...][]string{
	Registered: {
		1: "pp_uuid", "pp_instance_id", "pp_image_name", "pp_preshared_key", "pp_cost_center",
		"pp_product", "pp_project", "pp_application", "pp_service", "pp_employee",
		"pp_created_by", "pp_environment", "pp_role", "pp_software_version", "pp_department",
		"pp_cluster", "pp_provisioner", "pp_region", "pp_datacenter", "pp_zone",
		"pp_network", "pp_securitypolicy", "pp_cloudplatform", "pp_apptier", "pp_hostname",
		"pp_owner",
	},
	Authorization: {1: "pp_authorization", "pp_auth_auto_renew", authRole: "pp_auth_role", cliAuth: "pp_cli_auth"},
}

// ArcOf says which branch an identifier is in.
func ArcOf(id asn1.ObjectIdentifier) Arc {
	arc, _ := split(id)
	return arc
}

// split returns the arc, and the number within it unless the identifier goes deeper.
func split(id asn1.ObjectIdentifier) (Arc, int) {
	size := len(puppetPrefix)
	if len(id) < size+2 || !id[:size].Equal(puppetPrefix) || id[size] < int(Registered) || id[size] > int(Authorization) {
		return Foreign, 0
	}
	if len(id) > size+2 {
		return Arc(id[size]), 0
	}
	return Arc(id[size]), id[size+1]
}

// ShortName returns Puppet's name for an identifier, or else its dotted form.
func ShortName(id asn1.ObjectIdentifier) string {
	arc, number := split(id)
	if names := shortNames[arc]; number < len(names) && names[number] != "" {
		return names[number]
	}
	return id.String()
}

// OID is the reverse of ShortName.
func OID(name string) (asn1.ObjectIdentifier, error) {
	for arc, names := range shortNames {
		if number := slices.Index(names, name); number > 0 && name != "" {
			return slices.Concat(puppetPrefix, asn1.ObjectIdentifier{arc, number}), nil
		}
	}
	var id asn1.ObjectIdentifier
	for part := range strings.SplitSeq(name, ".") {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%q is neither one of Puppet's extension names nor a dotted OID", name)
		}
		id = append(id, int(number))
	}
	return id, nil
}
