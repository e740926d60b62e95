// Package identity reads what a certificate says about its holder: its name,
// Puppet's extensions, and whether it is one of the system's own. It also reads
// and writes certificates, revocation lists and keys in PEM.
package identity

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// MaxNameLength is the longest certname, the same as the longest DNS name.
const MaxNameLength = 253

// CheckName refuses what cannot be a certname. Puppet allows printable ASCII
// without capitals or a slash; names also become file names and program
// arguments here, so none may open with a dot or a hyphen.
func CheckName(certname string) error {
	switch {
	case certname == "":
		return errors.New("the certname is empty")
	case len(certname) > MaxNameLength:
		return fmt.Errorf("a certname has at most %d characters", MaxNameLength)
	case certname[0] == '.' || certname[0] == '-':
		return fmt.Errorf("certname %q must not start with %q", certname, certname[0])
	}
	for _, letter := range certname {
		if letter >= 'A' && letter <= 'Z' {
			return fmt.Errorf("certname %q must be in lower case", certname)
		}
		if letter <= ' ' || letter > '~' || letter == '/' || letter == '\\' {
			return fmt.Errorf("certname %q must not contain %q", certname, letter)
		}
	}
	return nil
}

// Extensions returns $trusted['extensions'] for a certificate. The aliases are
// a site's own short names, by dotted OID.
func Extensions(certificate *x509.Certificate, aliases map[string]string) *value.Hash {
	var found value.HashBuilder
	for _, extension := range certificate.Extensions {
		if ArcOf(extension.Id) == Foreign {
			continue
		}
		name := ShortName(extension.Id)
		if alias, ok := aliases[name]; ok {
			name = alias
		}
		found.Put(name, value.String(Text(extension)))
	}
	return found.Hash()
}

// Text returns an extension's value. Old Puppet versions stored bare text
// rather than a DER string.
func Text(extension pkix.Extension) string {
	var text string
	if rest, err := asn1.Unmarshal(extension.Value, &text); err == nil && len(rest) == 0 {
		return text
	}
	return strings.ToValidUTF8(string(extension.Value), string(utf8.RuneError))
}

// NewExtension makes an extension that holds text, as Puppet encodes it.
func NewExtension(name, text string) (pkix.Extension, error) {
	id, err := OID(name)
	if err != nil {
		return pkix.Extension{}, err
	}
	encoded, err := asn1.MarshalWithParams(text, "utf8")
	return pkix.Extension{Id: id, Value: encoded}, err
}

// Role tells the system's own certificates from those of nodes.
type Role string

// The roles. All but Node are values of the authorization extension
// pp_auth_role, which autosigning never grants.
const (
	Node     Role = ""
	Operator Role = "bunraku-operator"
	Server   Role = "bunraku-server"
)

// RoleOf returns the role of a verified certificate.
func RoleOf(certificate *x509.Certificate) Role {
	if role := Role(authorization(certificate, authRole)); role == Operator || role == Server {
		return role
	}
	return Node
}

// ManagesCA reports whether a certificate has pp_cli_auth, with which Puppet's
// own tools sign and revoke.
func ManagesCA(certificate *x509.Certificate) bool {
	return authorization(certificate, cliAuth) == "true"
}

func authorization(certificate *x509.Certificate, number int) string {
	for _, extension := range certificate.Extensions {
		if arc, leaf := split(extension.Id); arc == Authorization && leaf == number {
			return Text(extension)
		}
	}
	return ""
}
