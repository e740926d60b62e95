package test

import (
	"net/http"
	"path/filepath"
	"testing"

	"bunraku/test/harness"
)

func TestServerWithMigratedConfigGrantsOnlyWhatAuthConfDid(t *testing.T) {
	root := t.TempDir()
	harness.Files{
		"puppet/puppet.conf":           "[server]\ncertname = localhost\ncodedir = " + root + "/code\n",
		"puppetserver/conf.d/ca.conf":  `certificate-authority: { ca-ttl: "30d 12h" }`,
		"puppetdb/conf.d/database.ini": "[database]\nnode-ttl = 0d\n",
		"puppetserver/conf.d/auth.conf": `authorization: { version: 1, rules: [
			{ name: flush, sort-order: 200, allow: ci, match-request: { type: path, method: delete, path: "/puppet-admin-api/v1/environment-cache" } }
			{ name: list, sort-order: 200, allow: ci, match-request: { type: path, method: get, path: "/puppet-ca/v1/certificate_statuses" } }
			{ name: switch, sort-order: 200, allow: ci, match-request: { type: path, method: put, path: "/puppet/v3/facts/switch1" } }
			{ name: metrics, sort-order: 200, allow: ci, match-request: { type: path, method: get, path: "/metrics" } }
		] }`,
	}.Write(t, root)
	config := harness.Run(t, "migrate", "check", "--puppet-conf", filepath.Join(root, "puppet/puppet.conf"))
	server := harness.StartServer(t, nil, "--config", harness.TempFile(t, "bunraku.yaml", config))
	client := server.Enroll("ci")
	server.Enroll("web1").Catalog("production", nil)

	client.Request(http.MethodDelete, "/puppet-admin-api/v1/environment-cache", "").Expect(t, http.StatusNoContent)
	client.Request(http.MethodPost, "/bunraku/v1/rollback", `{"environment":"production"}`).Expect(t, http.StatusForbidden)
	client.Get(v3+"catalog/web1"+inProduction).Expect(t, http.StatusForbidden)
	client.Get("/pdb/query/v4/facts").Expect(t, http.StatusForbidden)
	client.Request(http.MethodDelete, caAPI+"certificate_status/web1", "").Expect(t, http.StatusForbidden)
	// NotBefore is backdated by a day.
	if hours := client.Certificate.NotAfter.Sub(client.Certificate.NotBefore).Hours(); int(hours) != 31*24+12 {
		t.Errorf("the certificate is valid for %.0f hours, want %d", hours, 31*24+12)
	}
}
