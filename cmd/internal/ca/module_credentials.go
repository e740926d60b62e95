package ca

import (
	"crypto/tls"
	"path/filepath"

	"bunraku/cmd/internal/operator"
	"bunraku/events/identity"
)

// PrivatePaths returns the directories of a data directory that hold the CA's key, or a key that can manage the CA.
func PrivatePaths(dataDir string) []string {
	return []string{
		filepath.Dir((&Keys{config: Config{DataDir: dataDir}}).signerFile()),
		filepath.Dir(operator.AdminCredentials(dataDir).Key),
		filepath.Join(sslDir(dataDir), "private_keys"),
	}
}

// PublicPaths returns the directories of a data directory that module code may read, but not write.
func PublicPaths(dataDir string) []string { return []string{sslDir(dataDir), moduleSSLDir(dataDir)} }

// ModuleSSLDir returns the ssldir of module code. Its certificate has the
// server's name and can query, but can neither manage the CA nor serve TLS.
func (k *Keys) ModuleSSLDir() string { return moduleSSLDir(k.config.DataDir) }

func moduleSSLDir(dataDir string) string { return filepath.Join(dataDir, "module-ssl") }

// loadModuleCertificate loads or issues the certificate in ModuleSSLDir. It has
// the names of server, so that it is recorded and revoked with that one.
func (k *Keys) loadModuleCertificate(authority *signer, server leaf) (tls.Certificate, error) {
	server.clientOnly = true
	return k.own(authority, server, identity.Server, ssldirCredentials(k.ModuleSSLDir(), server.certname))
}

func ssldirCredentials(dir, certname string) operator.Credentials {
	return operator.Credentials{
		Cert: filepath.Join(dir, "certs", certname+".pem"),
		Key:  filepath.Join(dir, "private_keys", certname+".pem"),
		CA:   filepath.Join(dir, "certs", "ca.pem"),
	}
}
