// Package ca is the certificate authority. Keys holds what a server needs to
// open its ports. Authority signs and revokes, and keeps its record in the log.
package ca

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/events/atomicfile"
	"bunraku/events/identity"
	"bunraku/projections"
)

const (
	// AdminName is the certname of the credentials in the data folder's admin folder.
	AdminName = "bunraku-admin"
	// serverRecord is the name under which the log lists the servers' own
	// certificates, since the agent on a server's host may share its certname.
	serverRecord = "bunraku-server"
	// The server's own certificates are issued again when they have this long left.
	ownRenewal = 90 * day
)

// Config says where a server keeps its keys and what it is called.
type Config struct {
	DataDir  string
	Certname string
	// AltNames are further DNS names and addresses by which agents reach the server.
	AltNames []string
}

// Keys is the CA's key and the server's own certificates. They can be replaced
// while ports are open.
type Keys struct {
	config  Config
	current atomic.Pointer[keyring]
	// authority is nil until the log is open.
	authority atomic.Pointer[Authority]

	mutex     sync.Mutex
	listeners []func()
}

type keyring struct {
	*signer
	server, module, admin tls.Certificate
	// clients trusts the signing CA alone: a root above it may have signed other things.
	clients *x509.CertPool
}

// Open loads the CA of a data folder, or makes one, and brings the server's and
// the operator's certificates up to date.
func Open(config Config) (*Keys, error) {
	if err := identity.CheckName(config.Certname); err != nil {
		return nil, err
	}
	keys := &Keys{config: config}
	text, err := os.ReadFile(keys.signerFile())
	var authority *signer
	switch {
	case errors.Is(err, fs.ErrNotExist):
		authority, err = generateSigner(config.Certname)
	case err == nil:
		authority, err = parseSigner(text, text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keys.signerFile(), err)
	}
	return keys, keys.adopt(authority)
}

// signerFile holds key and chain together, so that one rename replaces both.
func (k *Keys) signerFile() string { return filepath.Join(k.config.DataDir, "ca", "authority.pem") }

// SSLDir returns a folder laid out like Puppet's ssldir, with the server's own files.
func (k *Keys) SSLDir() string { return sslDir(k.config.DataDir) }

func sslDir(dataDir string) string { return filepath.Join(dataDir, "ssl") }

// adopt makes a CA the current one, and issues the server's own certificates
// where those on disk will not do.
func (k *Keys) adopt(authority *signer) error {
	keyPEM, err := identity.EncodeKey(authority.key)
	if err != nil {
		return err
	}
	if err := writeFile(k.signerFile(), append(keyPEM, identity.EncodeCertificates(authority.chain...)...)); err != nil {
		return err
	}
	ring := &keyring{signer: authority, clients: x509.NewCertPool()}
	ring.clients.AddCert(authority.certificate())

	server, admin := k.serverNames(), leaf{certname: AdminName}
	server.issueTime, admin.issueTime = nextIssueTime(k.record(), serverRecord), nextIssueTime(k.record(), AdminName)
	ring.server, err = k.own(authority, server, identity.Server, ssldirCredentials(k.SSLDir(), server.certname))
	if err != nil {
		return err
	}
	ring.module, err = k.loadModuleCertificate(authority, server)
	if err != nil {
		return err
	}
	ring.admin, err = k.own(authority, admin, identity.Operator, operator.AdminCredentials(k.config.DataDir))
	if err != nil {
		return err
	}
	k.current.Store(ring)
	return nil
}

func (k *Keys) serverNames() leaf {
	names := leaf{certname: k.config.Certname}
	for _, name := range slices.Concat([]string{k.config.Certname, "puppet", "localhost", "127.0.0.1", "::1"}, k.config.AltNames) {
		name = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "dns:"), "ip:")
		if address := net.ParseIP(name); address != nil {
			names.addresses = append(names.addresses, address)
		} else if name != "" && !slices.Contains(names.dnsNames, name) {
			names.dnsNames = append(names.dnsNames, name)
		}
	}
	return names
}

// own loads one of the server's certificates, or issues it anew.
func (k *Keys) own(authority *signer, subject leaf, role identity.Role, files operator.Credentials) (tls.Certificate, error) {
	if err := writeFile(files.CA, identity.EncodeCertificates(authority.chain...)); err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil || !k.serves(pair.Leaf, authority, subject) {
		if pair, err = issueOwn(authority, subject, role, files); err != nil {
			return tls.Certificate{}, fmt.Errorf("issuing %s: %w", files.Cert, err)
		}
	}
	for _, intermediate := range authority.chain[:len(authority.chain)-1] {
		pair.Certificate = append(pair.Certificate, intermediate.Raw)
	}
	return pair, nil
}

func (k *Keys) serves(certificate *x509.Certificate, authority *signer, wanted leaf) bool {
	return authority.signed(certificate) && !isRevoked(k.record(), certificate) && time.Until(certificate.NotAfter) > ownRenewal &&
		(wanted.dnsNames == nil || slices.Equal(certificate.DNSNames, wanted.dnsNames)) &&
		slices.EqualFunc(certificate.IPAddresses, wanted.addresses, net.IP.Equal)
}

func issueOwn(authority *signer, subject leaf, role identity.Role, files operator.Credentials) (tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	subject.publicKey, subject.lifetime = key.Public(), DefaultLifetime
	extensions := [][2]string{{"pp_auth_role", string(role)}}
	if !subject.clientOnly {
		extensions = append(extensions, [2]string{"pp_cli_auth", "true"})
	}
	for _, pair := range extensions {
		extension, err := identity.NewExtension(pair[0], pair[1])
		if err != nil {
			return tls.Certificate{}, err
		}
		subject.extensions = append(subject.extensions, extension)
	}
	certificate, err := authority.issue(subject)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyPEM, err := identity.EncodeKey(key)
	if err == nil {
		err = errors.Join(writeFile(files.Key, keyPEM), writeFile(files.Cert, identity.EncodeCertificates(certificate)))
	}
	return tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: key, Leaf: certificate}, err
}

// ServerTLS returns the settings of a port. A revoked certificate fails the handshake.
func (k *Keys) ServerTLS(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		ring := k.current.Load()
		return &tls.Config{
			MinVersion:       tls.VersionTLS12,
			Certificates:     []tls.Certificate{ring.server},
			ClientAuth:       clients,
			ClientCAs:        ring.clients,
			VerifyConnection: k.checkPeer,
		}, nil
	}}
}

// ClientTLS returns the settings with which this server calls another of the same CA.
func (k *Keys) ClientTLS() *tls.Config {
	return &tls.Config{
		RootCAs:          k.current.Load().clients,
		VerifyConnection: k.checkPeer,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &k.current.Load().server, nil
		},
	}
}

func (k *Keys) checkPeer(state tls.ConnectionState) error {
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	certificate := state.PeerCertificates[0]
	if authority := k.authority.Load(); authority != nil {
		if err := authority.checkPresented(certificate); err != nil {
			return err
		}
	}
	if k.Revoked(certificate) {
		return revokedError(certificate)
	}
	return nil
}

// Revoked reports whether a certificate that passed a handshake no longer
// counts: it was revoked, or another CA has been imported since.
func (k *Keys) Revoked(certificate *x509.Certificate) bool {
	return isRevoked(k.record(), certificate) || !slices.Equal(certificate.RawIssuer, k.current.Load().certificate().RawSubject)
}

// record returns the CA's state, which is empty until the log is open.
func (k *Keys) record() *projections.Certificates {
	if authority := k.authority.Load(); authority != nil {
		return &authority.view.State().Certificates
	}
	return &projections.Certificates{}
}

// OnRevoke registers a function to call after each revocation.
func (k *Keys) OnRevoke(notify func()) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.listeners = append(k.listeners, notify)
}

func (k *Keys) announceRevocation() {
	k.mutex.Lock()
	listeners := k.listeners
	k.mutex.Unlock()
	for _, notify := range listeners {
		notify()
	}
}

// writeFile replaces a file whole, readable by its owner alone.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return atomicfile.Write(path, content, 0o600)
}
