package web

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bunraku/events/identity"
)

// Grant is a set of rights beyond those that every node has over itself.
type Grant uint8

// The rights.
const (
	// Read opens queries, status, metrics, and the lists of classes and modules.
	Read Grant = 1 << iota
	// Catalogs opens any node's catalog, secrets included.
	Catalogs
	// ManageCA opens listing, signing and revoking certificates.
	ManageCA
	// Deploy opens deploys and Puppet's cache flush.
	Deploy
	// FlushCache opens Puppet's cache flush alone.
	FlushCache
	// Operate opens everything.
	Operate
)

var grantNames = [...]string{"read", "catalogs", "ca", "deploy", "cache-flush", "operator"}

func (g Grant) String() string {
	var names []string
	for bit, name := range grantNames {
		if g&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// Grants holds the rights given to certificates by name. It is a flag value.
type Grants map[string]Grant

// Set adds rights, written as NAME=RIGHT[,RIGHT...].
func (g Grants) Set(text string) error {
	certname, rights, found := strings.Cut(text, "=")
	if !found {
		return fmt.Errorf("expected CERTNAME=RIGHT[,RIGHT...], got %q", text)
	}
	certname = strings.TrimSpace(certname)
	if err := identity.CheckName(certname); err != nil {
		return err
	}
	for right := range strings.SplitSeq(rights, ",") {
		bit := slices.Index(grantNames[:], strings.TrimSpace(right))
		if bit < 0 {
			return fmt.Errorf("%q is not one of %s", right, strings.Join(grantNames[:], ", "))
		}
		g[certname] |= 1 << bit
	}
	return nil
}

func (g Grants) String() string {
	var entries []string
	for _, certname := range slices.Sorted(maps.Keys(g)) {
		entries = append(entries, certname+"="+g[certname].String())
	}
	return strings.Join(entries, " ")
}

// Type names the flag's argument in help.
func (Grants) Type() string { return "CERTNAME=RIGHTS" }

func (g Grants) caller(connection *tls.ConnectionState) Caller {
	if connection == nil || len(connection.VerifiedChains) == 0 {
		return Caller{}
	}
	certificate := connection.VerifiedChains[0][0]
	caller := Caller{Certname: certificate.Subject.CommonName, Certificate: certificate}
	caller.Grants = g[caller.Certname]
	switch identity.RoleOf(certificate) {
	case identity.Operator:
		caller.Grants |= Operate
	case identity.Server:
		// Module Ruby queries with the server's certificate.
		caller.Grants |= Read
	}
	if identity.ManagesCA(certificate) {
		caller.Grants |= ManageCA
	}
	return caller
}

// Caller is who sent a request. It is the zero value without a certificate.
type Caller struct {
	Certname    string
	Certificate *x509.Certificate
	Grants      Grant
}

// Has reports whether the caller has any of the rights, as operators always do.
func (c Caller) Has(rights Grant) bool { return c.Grants&(rights|Operate) != 0 }

func (c Caller) String() string {
	if c.Certificate == nil {
		return "a caller without a certificate"
	}
	return c.Certname
}

// Rule decides whether a request may be served.
type Rule func(r *Request) bool

// Anyone needs no certificate.
func Anyone(*Request) bool { return true }

// AnyCertificate allows every certificate that the CA has signed and not revoked.
func AnyCertificate(r *Request) bool { return r.Caller.Certificate != nil }

// NamedNode allows the node that the pattern's {name} names.
func NamedNode(r *Request) bool {
	return r.Caller.Certificate != nil && r.Caller.Certname == r.PathValue("name")
}

// Granted allows callers with any of the rights.
func Granted(rights Grant) Rule {
	return func(r *Request) bool { return r.Caller.Has(rights) }
}

// Or allows what either rule does.
func Or(first, second Rule) Rule {
	return func(r *Request) bool { return first(r) || second(r) }
}
