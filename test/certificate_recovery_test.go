package test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bunraku/test/harness"
)

// restoreOnAnotherHost restores backup with a copy of the store key, so that no other file of original is available.
func restoreOnAnotherHost(t *testing.T, original *harness.Server, backup string) *harness.Server {
	t.Helper()
	key := harness.TempFile(t, "store.key", contentOf(filepath.Join(original.Data, "store.key")))
	restored := harness.NewServer(t, nil, "--store-key", key, "--autosign", "true")
	restored.Run("restore", backup, "--store-key", key)
	restored.Start()
	return restored
}

func createBackup(t *testing.T, server *harness.Server) string {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	server.Run("backup", backup)
	return backup
}

func connectPeer(server *harness.Server, peer *harness.Peer) *harness.Peer {
	return server.PeerWith(peer.Applicant, certificateText(peer.Certificate))
}

func renewPeer(t *testing.T, server *harness.Server, peer *harness.Peer) *harness.Peer {
	t.Helper()
	return server.PeerWith(peer.Applicant, peer.Request(http.MethodPost, caAPI+"certificate_renewal", "").Expect(t, http.StatusOK).Body)
}

func assertAccepted(t *testing.T, server *harness.Server, want bool, peers ...*harness.Peer) {
	t.Helper()
	for _, peer := range peers {
		if got := connectPeer(server, peer).Reaches(); got != want {
			t.Errorf("certificate %s of %s: accepted = %t, want %t", peer.Certificate.SerialNumber, peer.Certname, got, want)
		}
	}
}

func assertListedAs(t *testing.T, server *harness.Server, peer *harness.Peer, state string) {
	t.Helper()
	harness.Contains(t, server.Try("ca", "list", "--json", peer.Certname).Stdout,
		`"state":"`+state+`"`, `"serial_number":`+peer.Certificate.SerialNumber.String())
}

// waitForNextSecond makes the next certificate's NotBefore, which has a resolution of one second, later than the last one's.
func waitForNextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func TestCertificatesSignedSinceTheBackupAreRevocable(t *testing.T) {
	original := harness.StartServer(t, nil)
	beforeRenewal, beforeRebuild := original.Enroll("renewed"), original.Enroll("rebuilt", "pp_role", "web")
	pendingRequest := harness.NewApplicant(t, "pending")
	original.Apply(pendingRequest)
	original.Enroll("returned")
	original.Run("ca", "clean", "returned")
	backup := createBackup(t, original)

	waitForNextSecond()
	seen, unseen, cleaned := original.Enroll("seen"), original.Enroll("unseen"), original.Enroll("cleaned")
	provisioned := original.Enroll("provisioned")
	signedTwice, returned, renewed := original.Enroll("twice"), original.Enroll("returned"), renewPeer(t, original, beforeRenewal)
	original.Run("ca", "sign", "pending")
	pending := original.Collect(pendingRequest)
	original.Run("ca", "clean", "rebuilt")
	rebuilt := original.Enroll("rebuilt", "pp_role", "db")
	original.Kill()
	waitForNextSecond()
	server := restoreOnAnotherHost(t, original, backup)

	t.Run("listed once presented", func(t *testing.T) {
		assertAccepted(t, server, true, seen, returned)
		assertListedAs(t, server, seen, "signed")
		server.Apply(harness.NewApplicant(t, "seen")).Expect(t, http.StatusBadRequest, "already has a signed")
		server.Try("ca", "revoke", "seen")
		assertAccepted(t, server, false, seen)
	})
	t.Run("revoked before it is presented", func(t *testing.T) {
		result := server.Try("ca", "revoke", "unseen", "renewed", "pending")
		if result.ExitCode != 0 {
			t.Errorf("ca revoke exited with %d", result.ExitCode)
		}
		harness.Contains(t, result.Stderr, "no certificate of unseen is on record")
		server.Apply(harness.NewApplicant(t, "unseen")).Expect(t, http.StatusBadRequest, "clean it")
		assertAccepted(t, server, false, unseen, renewed, beforeRenewal, pending)
		assertListedAs(t, server, unseen, "revoked")
		if !isListed(t, server, unseen) || !isListed(t, server, renewed) {
			t.Error("a rejected certificate is missing from the CRL")
		}
	})
	t.Run("cleaned before it is presented", func(t *testing.T) {
		server.Try("ca", "clean", "cleaned")
		assertAccepted(t, server, false, cleaned)
		assertAccepted(t, server, true, server.Enroll("cleaned"))
	})
	t.Run("revoked through Puppet's API", func(t *testing.T) {
		server.Request(http.MethodPut, caAPI+"certificate_status/provisioned", `{"desired_state":"revoked"}`, "Content-Type", "application/json").Expect(t, http.StatusNotFound)
		assertAccepted(t, server, false, provisioned)
		assertAccepted(t, server, true, server.Enroll("provisioned"))
	})
	t.Run("cleaned and enrolled again since the backup", func(t *testing.T) {
		renewedOldKey := renewPeer(t, server, connectPeer(server, beforeRebuild))
		assertAccepted(t, server, true, rebuilt)
		assertAccepted(t, server, false, beforeRebuild, renewedOldKey)
		assertListedAs(t, server, rebuilt, "signed")
		connectPeer(server, rebuilt).Request(http.MethodPost, caAPI+"certificate_renewal", "").Expect(t, http.StatusOK)
	})
	t.Run("signed again after the restore", func(t *testing.T) {
		replacement := server.Enroll("twice")
		assertAccepted(t, server, false, signedTwice)
		assertAccepted(t, server, true, replacement)
	})
}

func TestRevocationByNameSurvivesARestart(t *testing.T) {
	original := harness.StartServer(t, nil)
	backup := createBackup(t, original)
	node := original.Enroll("web1")
	original.Try("ca", "revoke", "bunraku-admin")
	harness.Eventually(t, "the operator has a new certificate", func() bool { return original.Try("ca", "list").ExitCode == 0 })
	original.Kill()
	waitForNextSecond()

	server := restoreOnAnotherHost(t, original, backup)
	server.Try("ca", "revoke", "web1", "bunraku-admin")
	server.Kill()
	server.Start()
	assertAccepted(t, server, false, node)
	server.Run("ca", "list")
	result := harness.Try(t, "ca", "list", "--server", server.URL(""),
		"--cert", original.Credential("cert.pem"), "--key", original.Credential("key.pem"), "--cacert", original.Credential("ca.pem"))
	if result.ExitCode == 0 {
		t.Error("an operator certificate that was issued since the backup is accepted after `ca revoke bunraku-admin`")
	}
}

func TestRevocationsSinceTheBackupAreRecovered(t *testing.T) {
	original := harness.StartServer(t, nil)
	revoked, valid := original.Enroll("revoked"), original.Enroll("valid")
	backup := createBackup(t, original)
	cleaned := original.Enroll("cleaned")
	original.Run("ca", "revoke", "revoked")
	original.Run("ca", "clean", "cleaned")
	agentCRL := original.Request(http.MethodGet, caAPI+"certificate_revocation_list/ca", "").Body
	original.Stop()

	t.Run("from the old data directory", func(t *testing.T) {
		key := filepath.Join(original.Data, "store.key")
		server := harness.NewServer(t, nil, "--store-key", key)
		server.Run("restore", backup, "--store-key", key)
		server.Start()
		assertAccepted(t, server, false, revoked, cleaned)
		assertAccepted(t, server, true, valid)
	})
	t.Run("from an agent's copy of the CRL", func(t *testing.T) {
		server := restoreOnAnotherHost(t, original, backup)
		foreignCRL := harness.TempFile(t, "crl.pem", newPuppetCA(t, "Other", nil).list(valid.Certificate))
		harness.Contains(t, server.Try("ca", "import", "--crl-chain", foreignCRL).Stderr, "no CRL is signed by")
		harness.Contains(t, server.Try("ca", "import", "--crl-chain", harness.TempFile(t, "crl.pem", agentCRL)).Stdout, "2 revocations")
		assertAccepted(t, server, false, revoked, cleaned)
		assertAccepted(t, server, true, valid)
	})
}

func TestCertificatesMissingFromAnImportAreRevocable(t *testing.T) {
	authority, directory := newPuppetCA(t, "Puppet CA", nil), t.TempDir()
	server := harness.NewServer(t, nil)
	signKey := func(applicant harness.Applicant) *harness.Peer {
		return &harness.Peer{Applicant: applicant, Certificate: authority.sign(applicant.Certname, applicant.Key.Public(), false)}
	}
	signName := func(certname string) *harness.Peer { return signKey(harness.NewApplicant(t, certname)) }
	importCA := func(crl string, peers ...*harness.Peer) {
		files := harness.Files{"ca_crt.pem": certificateText(authority.certificate), "ca_key.pem": authority.keyText(), "ca_crl.pem": crl}
		for _, peer := range peers {
			files["signed/"+peer.Certname+".pem"] = certificateText(peer.Certificate)
		}
		files.Write(t, directory)
		server.Run("ca", "import", directory)
	}
	beforeRebuild, beforeRenewal, cleaned := signName("rebuilt"), signName("renewed"), signName("cleaned")
	importCA(authority.list(), beforeRebuild, beforeRenewal, cleaned)
	server.Start()

	seen, unseen := signName("seen"), signName("unseen")
	assertAccepted(t, server, true, seen)
	assertListedAs(t, server, seen, "signed")
	assertAccepted(t, server, false, signName("Not/A/Certname"))
	server.Try("ca", "revoke", "seen", "unseen", "renewed")
	server.Run("ca", "clean", "cleaned")

	// Puppet Server keeps running, and has none of these revocations.
	rebuilt, renewed := signName("rebuilt"), signKey(beforeRenewal.Applicant)
	if err := os.RemoveAll(directory); err != nil {
		t.Fatal(err)
	}
	importCA(authority.list(beforeRebuild.Certificate), rebuilt, renewed, cleaned, seen, unseen)
	assertListedAs(t, server, rebuilt, "signed")
	assertAccepted(t, server, false, seen, unseen, renewed, beforeRebuild, cleaned)
	connectPeer(server, rebuilt).Request(http.MethodPost, caAPI+"certificate_renewal", "").Expect(t, http.StatusOK)
	server.Apply(harness.NewApplicant(t, "cleaned")).Expect(t, http.StatusOK)
}
