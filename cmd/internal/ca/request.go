package ca

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/events/identity"
)

// The sizes of RSA key that are signed. Go's TLS refuses larger ones.
const (
	smallestRSAKey = 2048
	largestRSAKey  = 8192
)

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// request is a certificate request that is well formed and signed by its own key.
type request struct{ *x509.CertificateRequest }

func parseRequest(certname string, text []byte) (*request, error) {
	if err := identity.CheckName(certname); err != nil {
		return nil, err
	}
	if certname == "ca" || certname == AdminName || certname == serverRecord || strings.Contains(certname, "*") {
		return nil, fmt.Errorf("%q cannot be a node's name", certname)
	}
	found, err := identity.ParsePEM(text, identity.RequestBlock, x509.ParseCertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	parsed := found[0]
	if parsed.Subject.CommonName != certname {
		return nil, fmt.Errorf("the request is for %q, not %q", parsed.Subject.CommonName, certname)
	}
	if key, ok := parsed.PublicKey.(*rsa.PublicKey); ok && (key.N.BitLen() < smallestRSAKey || key.N.BitLen() > largestRSAKey) {
		return nil, fmt.Errorf("an RSA key must have %d to %d bits, not %d", smallestRSAKey, largestRSAKey, key.N.BitLen())
	}
	if err := parsed.CheckSignature(); err != nil {
		return nil, fmt.Errorf("the request's signature: %w", err)
	}
	return &request{parsed}, nil
}

// repeats reports whether a request in DER says the same, as when an agent asks again.
func (r *request) repeats(der []byte) bool {
	other, err := x509.ParseCertificateRequest(der)
	return err == nil && bytes.Equal(other.RawTBSCertificateRequest, r.RawTBSCertificateRequest)
}

// permitted says what the request asks for beyond the terms.
func (r *request) permitted(terms Terms) error {
	if len(r.EmailAddresses)+len(r.URIs) > 0 || slices.ContainsFunc(r.DNSNames, func(name string) bool { return strings.Contains(name, "*") }) {
		return errors.New("alternative names must be plain DNS names or IP addresses")
	}
	if extra := r.extraNames(); len(extra) > 0 && !terms.AllowAltNames {
		return fmt.Errorf("it asks for the names %s, which needs --allow-subject-alt-names", strings.Join(extra, ", "))
	}
	if identity.RoleOf(&x509.Certificate{Extensions: r.Extensions}) != identity.Node && !terms.allowRoles {
		return errors.New("it asks for the role of an operator or a server, which only an operator can sign")
	}
	for _, extension := range r.Extensions {
		switch arc := identity.ArcOf(extension.Id); {
		case arc == identity.Foreign && !extension.Id.Equal(subjectAltName):
			return fmt.Errorf("it asks for the extension %s, which is not one of Puppet's", extension.Id)
		case arc == identity.Authorization && !terms.AllowAuthorization:
			return fmt.Errorf("it asks for %s, which needs --allow-authorization-extensions", identity.ShortName(extension.Id))
		}
	}
	return nil
}

// extraNames lists the alternative names other than the certname.
func (r *request) extraNames() []string {
	names := slices.DeleteFunc(slices.Clone(r.DNSNames), func(name string) bool { return name == r.Subject.CommonName })
	for _, address := range r.IPAddresses {
		names = append(names, address.String())
	}
	return names
}

// offersRenewal looks for the attribute by which an agent says that it renews its certificate.
func (r *request) offersRenewal() bool {
	var content struct {
		Version      int
		Subject, Key asn1.RawValue
		Attributes   []struct {
			Type   asn1.ObjectIdentifier
			Values asn1.RawValue
		} `asn1:"tag:0"`
	}
	if _, err := asn1.Unmarshal(r.RawTBSCertificateRequest, &content); err != nil {
		return false
	}
	for _, attribute := range content.Attributes {
		if identity.ShortName(attribute.Type) == "pp_auth_auto_renew" {
			return identity.Text(pkix.Extension{Value: attribute.Values.Bytes}) == "true"
		}
	}
	return false
}

// puppetExtensions picks the extensions that pass into a certificate. None is
// critical there, since a TLS library would then refuse the certificate.
func puppetExtensions(extensions []pkix.Extension) []pkix.Extension {
	var picked []pkix.Extension
	for _, extension := range extensions {
		if identity.ArcOf(extension.Id) != identity.Foreign {
			picked = append(picked, pkix.Extension{Id: extension.Id, Value: extension.Value})
		}
	}
	return picked
}
