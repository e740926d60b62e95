package test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bunraku/test/harness"
)

const caAPI = "/puppet-ca/v1/"

func revocationLists(t *testing.T, server *harness.Server) (lists []*x509.RevocationList) {
	t.Helper()
	reply := server.RequestWith(server.Client(), http.MethodGet, caAPI+"certificate_revocation_list/ca", "").Expect(t, http.StatusOK)
	for block, rest := pem.Decode([]byte(reply.Body)); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		lists = append(lists, list)
	}
	return lists
}

func isListed(t *testing.T, server *harness.Server, peer *harness.Peer) bool {
	t.Helper()
	return slices.ContainsFunc(revocationLists(t, server)[0].RevokedCertificateEntries, func(entry x509.RevocationListEntry) bool {
		return entry.SerialNumber.Cmp(peer.Certificate.SerialNumber) == 0
	})
}

func TestACertificateFromRequestToCleaning(t *testing.T) {
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `notify { $trusted['extensions']['pp_role']: }`})
	anyone, applicant := server.Client(), harness.NewApplicant(t, "web1.example.com", "pp_role", "web")
	server.Apply(applicant).Expect(t, http.StatusOK)
	server.Apply(applicant).Expect(t, http.StatusOK)
	server.Apply(harness.NewApplicant(t, applicant.Certname)).Expect(t, http.StatusBadRequest, "another request")
	server.RequestWith(anyone, http.MethodGet, caAPI+"certificate/web1.example.com", "").Expect(t, http.StatusNotFound)
	harness.Contains(t, server.Run("ca", "list"), "web1.example.com", "requested", "pp_role=web")
	harness.Contains(t, server.Try("ca", "revoke", "--certname", applicant.Certname).Stderr, "only a request")

	server.Run("ca", "sign", "--certname", applicant.Certname)
	web := server.Collect(applicant)
	harness.Contains(t, web.CheckIn("production", nil).Body, `"title":"web"`)
	server.Apply(harness.NewApplicant(t, applicant.Certname)).Expect(t, http.StatusBadRequest, "already has a signed")
	harness.Lacks(t, server.Run("ca", "list"), "web1")

	renewed := server.PeerWith(applicant, web.Request(http.MethodPost, caAPI+"certificate_renewal", "").Expect(t, http.StatusOK).Body)
	if renewed.Certificate.SerialNumber.Cmp(web.Certificate.SerialNumber) == 0 || !web.Reaches() {
		t.Error("a renewal must give a new serial, and leave the old certificate valid")
	}
	harness.Contains(t, renewed.CheckIn("production", nil).Body, `"title":"web"`)

	server.Run("ca", "revoke", "--certname", applicant.Certname)
	server.Run("ca", "revoke", applicant.Certname)
	for restarted := range 2 {
		if web.Reaches() || renewed.Reaches() || !isListed(t, server, web) || !isListed(t, server, renewed) {
			t.Errorf("after %d restarts, a revoked certificate still counts", restarted)
		}
		harness.Contains(t, server.Run("ca", "list", "--all", "--json"), `"name":"web1.example.com","state":"revoked"`)
		if restarted == 0 {
			server.Kill()
			server.Start()
		}
	}
	if lapses := revocationLists(t, server)[0].NextUpdate; time.Until(lapses) < 14*365*24*time.Hour {
		t.Errorf("the revocation list lapses on %s, before the CA does", lapses)
	}

	server.Run("ca", "clean", "--certname", applicant.Certname)
	harness.Contains(t, server.Enroll(applicant.Certname, "pp_role", "db").CheckIn("production", nil).Body, `"title":"db"`)
	if web.Reaches() {
		t.Error("cleaning brought a revoked certificate back")
	}
	harness.Contains(t, server.Run("log", "--node", applicant.Certname),
		"certificate.requested", "certificate.signed", "certificate.revoked", "certificate.cleaned")
	harness.Lacks(t, server.Run("log", "--json"), "PRIVATE KEY")
}

func TestRevocationCutsADownloadInProgress(t *testing.T) {
	mount := t.TempDir()
	image, err := os.Create(filepath.Join(mount, "image"))
	if err != nil {
		t.Fatal(err)
	}
	defer image.Close()
	const size = 1 << 40 // sparse, and more than the test could ever read
	if err := image.Truncate(size); err != nil {
		t.Fatal(err)
	}
	server := harness.StartServer(t, nil, "--fileserverconfig", harness.TempFile(t, "fileserver.conf", "[big]\npath "+mount+"\nallow *\n"))
	web := server.Enroll("web1")
	request, _ := http.NewRequest(http.MethodGet, server.URL("/puppet/v3/file_content/big/image?environment=production"), nil)
	request.Header.Set("Accept", "application/octet-stream")
	reply, err := web.Client.Do(request)
	if err != nil || reply.ContentLength != size {
		t.Fatalf("got %v, %v", reply, err)
	}
	defer reply.Body.Close()
	server.Run("ca", "revoke", "web1")
	body := bufio.NewReader(reply.Body)
	harness.Eventually(t, "the download is cut", func() bool {
		_, err := io.CopyN(io.Discard, body, 8<<20)
		return err != nil
	})
}

func TestAutosigning(t *testing.T) {
	policy := harness.TempFile(t, "autosign", "\ufeff# web servers\r\n*.example.com\r\nlone\r\npuppet\r\n")
	server := harness.StartServer(t, nil, "--autosign", policy, "--grant", "board.example.com=read")
	signed := func(applicant harness.Applicant, status int) bool {
		t.Helper()
		server.Apply(applicant).Expect(t, status)
		return server.RequestWith(server.Client(), http.MethodGet, caAPI+"certificate/"+applicant.Certname, "").Status == http.StatusOK
	}
	if !signed(harness.NewApplicant(t, "web1.example.com", "pp_role", "web", "DNS", "web1.example.com"), http.StatusOK) ||
		!signed(harness.NewApplicant(t, "lone"), http.StatusOK) || signed(harness.NewApplicant(t, "web1.example.org"), http.StatusOK) {
		t.Error("the list did not decide")
	}
	for _, greedy := range []harness.Applicant{
		harness.NewApplicant(t, "names.example.com", "DNS", "bank.example.com"),
		harness.NewApplicant(t, "cli.example.com", "pp_cli_auth", "true"),
		harness.NewApplicant(t, "role.example.com", "pp_auth_role", "bunraku-operator"),
		harness.NewApplicant(t, "foreign.example.com", "2.5.29.99", "x"),
		harness.NewApplicant(t, "board.example.com"),
		harness.NewApplicant(t, "puppet"),
		harness.NewApplicant(t, "*.example.com"),
		harness.NewApplicant(t, "bunraku-admin"),
	} {
		if signed(greedy, http.StatusBadRequest) && greedy.Certname != "bunraku-admin" {
			t.Errorf("%s was autosigned", greedy.Certname)
		}
	}
	harness.Contains(t, server.Try("ca", "sign", "names.example.com", "cli.example.com").Stderr,
		"--allow-subject-alt-names", "--allow-authorization-extensions")
	server.Run("ca", "sign", "names.example.com", "--allow-subject-alt-names", "--ttl", "2d")
	harness.Contains(t, server.Try("ca", "list").Stderr, "Warning", "names.example.com")
	harness.Contains(t, server.Run("status"), "requests waiting", "names.example.com")

	// The same file, once executable, is a policy program.
	if err := os.Remove(policy); err != nil {
		t.Fatal(err)
	}
	harness.Files{"autosign": "#!/bin/sh\ngrep -q 'CERTIFICATE REQUEST' && [ \"$1\" = vouched ]\n"}.Write(t, filepath.Dir(policy))
	if !signed(harness.NewApplicant(t, "vouched"), http.StatusOK) || signed(harness.NewApplicant(t, "web2.example.com"), http.StatusOK) {
		t.Error("the program did not decide")
	}
}

func TestOfRivalRequestsForOneNameOneIsSigned(t *testing.T) {
	server := harness.StartServer(t, nil, "--autosign", "true")
	var rivals sync.WaitGroup
	var winners atomic.Int32
	for range 12 {
		rivals.Go(func() {
			if applicant := harness.NewApplicant(t, "web1"); server.Apply(applicant).Status == http.StatusOK {
				if winners.Add(1); !applicant.Key.PublicKey.Equal(server.Collect(applicant).Certificate.PublicKey) {
					t.Error("the accepted request is not the one that was signed")
				}
			}
		})
	}
	rivals.Wait()
	if signed := strings.Count(server.Run("log", "--node", "web1"), "certificate.signed"); winners.Load() != 1 || signed != 1 {
		t.Errorf("%d requests were accepted, and %d signed", winners.Load(), signed)
	}
}

func TestPuppetsCAToolProtocol(t *testing.T) {
	server := harness.StartServer(t, nil)
	tool := harness.NewApplicant(t, "tool", "pp_cli_auth", "true")
	server.Apply(tool)
	server.Run("ca", "sign", "tool", "--allow-authorization-extensions")
	manager, node := server.Collect(tool), server.Enroll("node")
	for _, applicant := range []harness.Applicant{
		harness.NewApplicant(t, "a"), harness.NewApplicant(t, "b"), harness.NewApplicant(t, "c"),
		harness.NewApplicant(t, "boss", "pp_auth_role", "bunraku-operator"),
	} {
		server.Apply(applicant)
	}
	node.Request(http.MethodPost, caAPI+"sign/all", "{}").Expect(t, http.StatusForbidden)
	node.Request(http.MethodDelete, caAPI+"certificate_status/a", "").Expect(t, http.StatusForbidden)
	node.Get(caAPI+"certificate_statuses/any_key").Expect(t, http.StatusForbidden)
	node.Get(caAPI+"certificate_request/a").Expect(t, http.StatusForbidden)
	node.Get(caAPI+"expirations").Expect(t, http.StatusOK, `"ca-certs"`, `"crls"`)

	manager.Get("/status/v1/services").Expect(t, http.StatusOK, `"ca":{"service_version":"8.`)
	manager.Get(caAPI+"certificate_statuses/any_key?state=requested").Expect(t, http.StatusOK, `"name":"a"`, `"SHA256"`)
	manager.Request(http.MethodPost, caAPI+"sign", `{"certnames":["a","nobody","boss"]}`).
		Expect(t, http.StatusOK, `{"no-csr":["nobody"],"signed":["a"],"signing-errors":["boss"]}`)
	manager.Request(http.MethodPut, caAPI+"certificate_status/b", `{"desired_state":"signed","cert_ttl":"3600"}`).Expect(t, http.StatusNoContent)
	manager.Get(caAPI+"certificate_status/b").Expect(t, http.StatusOK, `"serial_number":`, `"not_after":"`+time.Now().UTC().Format("2006"))
	manager.Request(http.MethodPost, caAPI+"sign/all", "{}").Expect(t, http.StatusOK, `"signed":["c"]`)
	manager.Request(http.MethodPut, caAPI+"certificate_status/nobody", `{"desired_state":"revoked"}`).Expect(t, http.StatusNotFound)
	manager.Request(http.MethodDelete, caAPI+"certificate_status/a", "").Expect(t, http.StatusNoContent)
	manager.Request(http.MethodPut, caAPI+"clean", `{"certnames":["b"]}`).Expect(t, http.StatusOK, "cleaned b")
	manager.Get(caAPI+"certificate_status/b").Expect(t, http.StatusNotFound)
	manager.Request(http.MethodPost, "/bunraku/v1/ca/export", "{}").Expect(t, http.StatusForbidden)

	for _, path := range []string{"certificate/ca", "certificate_revocation_list/ca"} {
		since := func(offset time.Duration) harness.Reply {
			return node.Request(http.MethodGet, caAPI+path, "", "If-Modified-Since", time.Now().Add(offset).UTC().Format(http.TimeFormat))
		}
		since(time.Hour).Expect(t, http.StatusNotModified)
		since(-time.Hour).Expect(t, http.StatusOK, "-----BEGIN")
	}
}

func TestRevokingTheOperatorsCertificateReplacesIt(t *testing.T) {
	server := harness.StartServer(t, nil)
	leaked := t.TempDir()
	if err := os.CopyFS(leaked, os.DirFS(filepath.Dir(server.Credential("cert.pem")))); err != nil {
		t.Fatal(err)
	}
	remote := func() harness.Result {
		return harness.Try(t, "ca", "list", "--server", strings.TrimSuffix(server.URL("/"), "/"),
			"--cert", filepath.Join(leaked, "cert.pem"), "--key", filepath.Join(leaked, "key.pem"), "--cacert", filepath.Join(leaked, "ca.pem"))
	}
	if result := remote(); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	server.Try("ca", "revoke", "bunraku-admin")
	harness.Eventually(t, "the admin folder has new credentials", func() bool { return server.Try("ca", "list").ExitCode == 0 })
	if remote().ExitCode == 0 {
		t.Error("the revoked credentials still work")
	}
}

func TestTheServersCertnameIsNotTakenForANodeToClean(t *testing.T) {
	command := harness.Command(t, "ca", "clean", "--config", harness.TempFile(t, "bunraku.yaml", "certname: puppet.example.com\n"))
	command.Env = append(command.Env, "BUNRAKU_CERTNAME=puppet.example.com")
	harness.Contains(t, harness.Finish(t, command).Stderr, "name the nodes")
}
