package test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"bunraku/test/harness"
)

// puppetCA makes certificates as Puppet Server does: with RSA, and serials that count.
type puppetCA struct {
	t           *testing.T
	key         *rsa.PrivateKey
	certificate *x509.Certificate
	serial      int64
}

func pemText(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func newPuppetCA(t *testing.T, name string, parent *puppetCA) *puppetCA {
	authority := &puppetCA{t: t, key: must(rsa.GenerateKey(rand.Reader, 2048))}
	if parent == nil {
		parent = authority
	}
	authority.certificate = parent.sign(name, authority.key.Public(), true)
	return authority
}

func (p *puppetCA) sign(name string, key crypto.PublicKey, isCA bool) *x509.Certificate {
	p.serial++
	template := &x509.Certificate{
		SerialNumber: big.NewInt(p.serial), Subject: pkix.Name{CommonName: name}, BasicConstraintsValid: true, IsCA: isCA,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(5, 0, 0),
	}
	if isCA {
		template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	}
	issuer := p.certificate
	if issuer == nil {
		issuer = template
	}
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key, p.key))))
}

func (p *puppetCA) list(revoked ...*x509.Certificate) string {
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().AddDate(0, 1, 0)}
	for _, certificate := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries, x509.RevocationListEntry{SerialNumber: certificate.SerialNumber, RevocationTime: time.Now()})
	}
	return pemText("X509 CRL", must(x509.CreateRevocationList(rand.Reader, list, p.certificate, p.key)))
}

func (p *puppetCA) keyText() string {
	return pemText("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(p.key))
}

func certificateText(certificate *x509.Certificate) string {
	return pemText("CERTIFICATE", certificate.Raw)
}

func TestImportingAnIntermediateCAIntoARunningServer(t *testing.T) {
	root := newPuppetCA(t, "Puppet Root CA", nil)
	authority := newPuppetCA(t, "Puppet CA: old.example.com", root)
	web, gone, waiting, stranger := harness.NewApplicant(t, "web1"), harness.NewApplicant(t, "gone"), harness.NewApplicant(t, "waiting"), harness.NewApplicant(t, "stranger")
	earlier, current := authority.sign("web1", web.Key.Public(), false), authority.sign("web1", web.Key.Public(), false)
	revoked := authority.sign("gone", gone.Key.Public(), false)
	folder := t.TempDir()
	harness.Files{
		"ca_crt.pem": certificateText(authority.certificate) + certificateText(root.certificate),
		"ca_key.pem": authority.keyText(), "root_key.pem": root.keyText(), "ca_crl.pem": authority.list(revoked) + root.list(),
		"signed/web1.pem": certificateText(current), "signed/gone.pem": certificateText(revoked), "signed/broken.pem": "?",
		"requests/waiting.pem": waiting.Request,
		"inventory.txt":        fmt.Sprintf("0x%04X 2020-01-01T00:00:00UTC %sUTC /CN=web1\n", earlier.SerialNumber, earlier.NotAfter.Format("2006-01-02T15:04:05")),
	}.Write(t, folder)

	server := harness.StartServer(t, nil)
	displaced := server.Enroll("displaced")
	harness.Contains(t, server.Try("ca", "import", folder).Stderr, "--replace")
	imported := server.Try("ca", "import", folder, "--replace")
	harness.Contains(t, imported.Stdout, "2 certificates, 1 waiting request and 1 revocation")
	harness.Contains(t, imported.Stderr, "signed/broken.pem is left out")

	old, node := server.PeerWith(web, certificateText(earlier)), server.PeerWith(web, certificateText(current))
	if !node.Reaches() || !old.Reaches() {
		t.Error("an imported certificate is refused")
	}
	for name, peer := range map[string]*harness.Peer{
		"revoked before the import": server.PeerWith(gone, certificateText(revoked)),
		"of the displaced CA":       displaced,
		"signed by the root alone":  server.PeerWith(stranger, certificateText(root.sign("stranger", stranger.Key.Public(), false))),
	} {
		if peer.Reaches() {
			t.Errorf("a certificate %s is served", name)
		}
	}
	if lists := revocationLists(t, server); len(lists) != 2 || time.Until(lists[1].NextUpdate) < 4*365*24*time.Hour || lists[1].CheckSignatureFrom(root.certificate) != nil {
		t.Error("agents need the root's list too, and it must last")
	}

	server.Run("ca", "sign", "waiting")
	server.Run("ca", "revoke", "web1")
	server.Run("ca", "import", folder)
	if !server.Collect(waiting).Reaches() || node.Reaches() || old.Reaches() {
		t.Error("a second import undid a signature or a revocation")
	}

	// What goes out can come in again, as it would into Puppet Server.
	exported := filepath.Join(t.TempDir(), "ca")
	server.Run("ca", "export", exported)
	if next, err := strconv.ParseInt(contentOf(exported+"/serial"), 16, 32); err != nil || next <= revoked.SerialNumber.Int64() {
		t.Errorf("Puppet Server, which counts in 32 bits, cannot go on from %d: %v", next, err)
	}
	second := harness.NewServer(t, nil)
	second.Run("ca", "import", exported)
	second.Start()
	if !second.Collect(waiting).Reaches() || second.PeerWith(web, certificateText(earlier)).Reaches() {
		t.Error("the export lost a certificate or a revocation")
	}
}

func TestImportingARootCABeforeTheFirstStart(t *testing.T) {
	authority, web := newPuppetCA(t, "Puppet CA", nil), harness.NewApplicant(t, "web1")
	folder := t.TempDir()
	harness.Files{"ca.crt": certificateText(authority.certificate), "ca.key": authority.keyText(), "ca.crl": authority.list()}.Write(t, folder)
	server := harness.NewServer(t, nil)
	load := func(key string) harness.Result {
		return server.Try("ca", "import", "--cert-bundle", folder+"/ca.crt", "--private-key", key, "--crl-chain", folder+"/ca.crl")
	}
	harness.Contains(t, load(harness.TempFile(t, "other.key", newPuppetCA(t, "Other", nil).keyText())).Stderr, "belongs to none")
	harness.Contains(t, load(folder+"/ca.key").Stdout, "as it starts")
	server.Start()

	// The CA has no record of this certificate, and learns of it at its renewal.
	node := server.PeerWith(web, certificateText(authority.sign("web1", web.Key.Public(), false)))
	node.Request(http.MethodPost, caAPI+"certificate_renewal", "").Expect(t, http.StatusOK)
	server.Run("ca", "revoke", "web1")
	if node.Reaches() {
		t.Error("the certificate that was renewed escaped its revocation")
	}
}
