package ca

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json/jsontext"
	"fmt"
	"net"
	"strings"

	"bunraku/events/identity"
	"bunraku/projections"
)

// puppetTime is how Puppet's CA writes a time.
const puppetTime = "2006-01-02T15:04:05UTC"

// Status describes a request or a certificate, as Puppet's CA API does.
type Status struct {
	Name            string                       `json:"name"`
	State           projections.CertificateState `json:"state"`
	Fingerprint     string                       `json:"fingerprint"`
	Fingerprints    map[string]string            `json:"fingerprints"`
	DNSAltNames     []string                     `json:"dns_alt_names"`
	SubjectAltNames []string                     `json:"subject_alt_names"`
	Authorization   map[string]string            `json:"authorization_extensions"`
	// Extensions are the rest of Puppet's, which whoever signs should see too.
	Extensions   map[string]string `json:"extensions"`
	SerialNumber jsontext.Value    `json:"serial_number,omitzero"`
	NotBefore    string            `json:"not_before,omitzero"`
	NotAfter     string            `json:"not_after,omitzero"`
}

// Statuses lists the CA's record by name, all of it if state is empty.
func Statuses(record *projections.Certificates, state projections.CertificateState) []Status {
	statuses := []Status{}
	for _, holder := range record.Holders.All() {
		if state == "" || record.StateOf(holder) == state {
			if status, ok := statusOf(record, holder); ok {
				statuses = append(statuses, status)
			}
		}
	}
	return statuses
}

// statusOf fails for a name of which an import gave only serial numbers.
func statusOf(record *projections.Certificates, holder *projections.Holder) (Status, bool) {
	if holder == nil {
		return Status{}, false
	}
	status := Status{Name: holder.Name, State: record.StateOf(holder)}
	if request, err := x509.ParseCertificateRequest(holder.Request); err == nil {
		status.describe(request.Raw, request.DNSNames, request.IPAddresses, request.Extensions)
		return status, true
	}
	certificate, err := x509.ParseCertificate(holder.Certificate)
	if err != nil {
		return Status{}, false
	}
	status.describe(certificate.Raw, certificate.DNSNames, certificate.IPAddresses, certificate.Extensions)
	status.SerialNumber = jsontext.Value(certificate.SerialNumber.String())
	status.NotBefore, status.NotAfter = certificate.NotBefore.UTC().Format(puppetTime), certificate.NotAfter.UTC().Format(puppetTime)
	return status, true
}

func (s *Status) describe(der []byte, names []string, addresses []net.IP, extensions []pkix.Extension) {
	short, long := sha1.Sum(der), sha512.Sum512(der)
	s.Fingerprint = Fingerprint(der)
	s.Fingerprints = map[string]string{"SHA1": colonHex(short[:]), "SHA256": s.Fingerprint, "SHA512": colonHex(long[:]), "default": s.Fingerprint}
	for _, name := range names {
		s.DNSAltNames = append(s.DNSAltNames, "DNS:"+name)
	}
	s.SubjectAltNames = append(s.SubjectAltNames, s.DNSAltNames...)
	for _, address := range addresses {
		s.SubjectAltNames = append(s.SubjectAltNames, "IP:"+address.String())
	}
	s.Authorization, s.Extensions = map[string]string{}, map[string]string{}
	for _, extension := range puppetExtensions(extensions) {
		into := s.Extensions
		if identity.ArcOf(extension.Id) == identity.Authorization {
			into = s.Authorization
		}
		into[identity.ShortName(extension.Id)] = identity.Text(extension)
	}
}

// Fingerprint is the SHA-256 of a request or a certificate, as agents print it.
func Fingerprint(der []byte) string {
	sum := sha256.Sum256(der)
	return colonHex(sum[:])
}

func colonHex(sum []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":") }
