package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json/v2"
	"encoding/pem"
	"net/http"
	"net/url"
	"testing"

	"bunraku/events/catalog"
	"bunraku/events/identity"
)

// Applicant is a key with a certificate request for it.
type Applicant struct {
	Certname string
	Key      *ecdsa.PrivateKey
	// Request is PEM.
	Request string
}

// NewApplicant makes a request. Extensions come as names and values in turn; the name DNS adds an alternative name.
func NewApplicant(t testing.TB, certname string, extensions ...string) Applicant {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: certname}}
	for i := 0; i < len(extensions); i += 2 {
		if extensions[i] == "DNS" {
			template.DNSNames = append(template.DNSNames, extensions[i+1])
			continue
		}
		extension, err := identity.NewExtension(extensions[i], extensions[i+1])
		if err != nil {
			t.Fatal(err)
		}
		template.ExtraExtensions = append(template.ExtraExtensions, extension)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		t.Fatal(err)
	}
	return Applicant{certname, key, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))}
}

// Apply sends a certificate request.
func (s *Server) Apply(applicant Applicant) Reply {
	s.t.Helper()
	return s.RequestWith(s.Client(), http.MethodPut, "/puppet-ca/v1/certificate_request/"+applicant.Certname, applicant.Request)
}

// Peer is a node that speaks Puppet's protocol, at a thousandth of a stock agent's cost.
type Peer struct {
	Applicant
	Certificate *x509.Certificate
	Client      *http.Client
	server      *Server
}

// Enroll gets a node a certificate, and signs it if the server does not. Extensions are as for NewApplicant.
func (s *Server) Enroll(certname string, extensions ...string) *Peer {
	s.t.Helper()
	applicant := NewApplicant(s.t, certname, extensions...)
	s.Apply(applicant)
	s.Request(http.MethodPut, "/puppet-ca/v1/certificate_status/"+certname, `{"desired_state":"signed"}`, "Content-Type", "application/json")
	return s.Collect(applicant)
}

// Collect fetches an applicant's certificate, which must have been signed.
func (s *Server) Collect(applicant Applicant) *Peer {
	s.t.Helper()
	return s.PeerWith(applicant, s.RequestWith(s.Client(), http.MethodGet, "/puppet-ca/v1/certificate/"+applicant.Certname, "").Body)
}

// PeerWith joins an applicant's key to a certificate in PEM.
func (s *Server) PeerWith(applicant Applicant, text string) *Peer {
	s.t.Helper()
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		s.t.Fatalf("no certificate for %s: %s", applicant.Certname, text)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		s.t.Fatal(err)
	}
	return &Peer{applicant, certificate, s.Client(tls.Certificate{Certificate: [][]byte{block.Bytes}, PrivateKey: applicant.Key}), s}
}

// Request sends a request as the node. Headers come as names and values in turn.
func (p *Peer) Request(method, path, body string, headers ...string) Reply {
	p.server.t.Helper()
	usual := []string{"Accept", "application/json, application/octet-stream", "Content-Type", "application/json"}
	return p.server.RequestWith(p.Client, method, path, body, append(usual, headers...)...)
}

// Get is Request without a body.
func (p *Peer) Get(path string) Reply {
	p.server.t.Helper()
	return p.Request(http.MethodGet, path, "")
}

// Reaches reports whether the server still serves the node, over a connection that it has or a new one.
func (p *Peer) Reaches() bool {
	reply, err := send(p.Client, http.MethodGet, p.server.URL("/puppet/v3/environments"), "", nil)
	return err == nil && reply.Status == http.StatusOK
}

// CatalogForm is what a stock agent posts for a catalog.
func CatalogForm(t testing.TB, certname, environment string, facts map[string]any) url.Values {
	t.Helper()
	text, err := json.Marshal(map[string]any{"name": certname, "values": facts}, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return url.Values{
		"environment": {environment}, "facts_format": {"application/json"}, "facts": {url.QueryEscape(string(text))},
		"check_environment": {"true"}, "static_catalog": {"true"}, "checksum_type": {"sha256.sha384.sha512.sha224.md5"},
	}
}

// CheckIn posts the node's facts for a catalog.
func (p *Peer) CheckIn(environment string, facts map[string]any) Reply {
	p.server.t.Helper()
	return p.Request(http.MethodPost, "/puppet/v3/catalog/"+p.Certname, CatalogForm(p.server.t, p.Certname, environment, facts).Encode(),
		"Content-Type", "application/x-www-form-urlencoded")
}

// Catalog is CheckIn, and requires a catalog.
func (p *Peer) Catalog(environment string, facts map[string]any) *catalog.Catalog {
	p.server.t.Helper()
	reply := p.CheckIn(environment, facts)
	parsed, err := catalog.Parse([]byte(reply.Body))
	if reply.Status != http.StatusOK || err != nil {
		p.server.t.Fatalf("the catalog of %s: status %d, %v: %s", p.Certname, reply.Status, err, reply.Body)
	}
	return parsed
}

// Expect requires a status, and each of the parts in the body.
func (r Reply) Expect(t testing.TB, status int, parts ...string) Reply {
	t.Helper()
	if r.Status != status {
		t.Errorf("got status %d, want %d: %.2000s", r.Status, status, r.Body)
	}
	Contains(t, r.Body, parts...)
	return r
}
