package test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/test/harness"
)

const (
	v3           = "/puppet/v3/"
	inProduction = "?environment=production"
)

func reportOf(certname, status, more string) string {
	return fmt.Sprintf(`{"host":%q,"status":%q,"time":"2027-01-02T15:04:05.123456789+01:00","environment":"production","report_format":12%s}`, certname, status, more)
}

func links(t *testing.T, folder string, targets map[string]string) {
	t.Helper()
	for name, target := range targets {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestANodeReachesNothingOfAnother(t *testing.T) {
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `notify { "${trusted['certname']} ${facts['secret']}": }`},
		"--grant", "board=read")
	victim, intruder, board := server.Enroll("victim"), server.Enroll("intruder"), server.Enroll("board")
	victim.Catalog("production", map[string]any{"secret": "hunter2"})
	backup := fmt.Sprintf("%sfile_bucket_file/sha256/%x", v3, sha256.Sum256([]byte("hunter2")))
	victim.Request(http.MethodPut, backup+"//etc/shadow"+inProduction, "hunter2").Expect(t, http.StatusOK)
	before := server.Run("log", "--node", "victim")

	form := harness.CatalogForm(t, "victim", "production", map[string]any{"secret": "forged"}).Encode()
	facts := `{"name":"victim","values":{"secret":"forged"}}`
	for _, attempt := range [][3]string{
		{http.MethodPost, v3 + "catalog/victim", form},
		{http.MethodGet, v3 + "catalog/victim" + inProduction},
		{http.MethodGet, v3 + "catalog/VICTIM" + inProduction},
		{http.MethodGet, v3 + "catalog/intruder/../victim" + inProduction},
		{http.MethodGet, v3 + "catalog/intruder%2F..%2Fvictim" + inProduction},
		{http.MethodPost, v3 + "catalog/intruder", form},
		{http.MethodGet, v3 + "node/victim" + inProduction},
		{http.MethodGet, v3 + "facts/victim" + inProduction},
		{http.MethodPut, v3 + "facts/victim" + inProduction, facts},
		{http.MethodPut, v3 + "facts/intruder" + inProduction, facts},
		{http.MethodPut, v3 + "report/victim" + inProduction, reportOf("victim", "failed", "")},
		{http.MethodPut, v3 + "report/intruder" + inProduction, reportOf("victim", "failed", "")},
		{http.MethodGet, backup + inProduction},
		{http.MethodHead, backup + "//etc/shadow" + inProduction},
		{http.MethodPost, "/puppet/v4/catalog", `{"certname":"victim","environment":"production","persistence":{"facts":false,"catalog":false}}`},
		{http.MethodGet, "/pdb/query/v4/facts"},
		{http.MethodPost, "/bunraku/v1/lookup", `{"node":"victim","keys":["secret"]}`},
		{http.MethodGet, v3 + "environment_classes" + inProduction},
		{http.MethodDelete, "/puppet-admin-api/v1/environment-cache"},
	} {
		for who, reply := range map[string]harness.Reply{
			"a node":   intruder.Request(attempt[0], attempt[1], attempt[2]),
			"a nobody": server.RequestWith(server.Client(), attempt[0], attempt[1], attempt[2], "Accept", "*/*"),
		} {
			if reply.Status < http.StatusBadRequest || strings.Contains(reply.Body, "hunter2") {
				t.Errorf("%s %s gave %s %d: %s", attempt[0], attempt[1], who, reply.Status, reply.Body)
			}
		}
	}
	// A claim to a checksum gives nothing, and spoils nothing.
	intruder.Request(http.MethodPut, backup+"//etc/shadow"+inProduction, "forged").Expect(t, http.StatusOK)
	intruder.Get(backup+inProduction).Expect(t, http.StatusNotFound)
	victim.Get(backup+inProduction).Expect(t, http.StatusOK, "hunter2")
	if after := server.Run("log", "--node", "victim"); after != before {
		t.Errorf("the victim's history changed:\n%s", after)
	}

	forged := map[string]any{"secret": "own", "trusted": map[string]any{"certname": "victim"}, "clientcert": "victim"}
	intruder.CheckIn("production", forged).Expect(t, http.StatusOK, `"intruder own"`)
	board.Get(v3+"facts/victim"+inProduction).Expect(t, http.StatusOK, "hunter2")
	board.Get(v3+"catalog/victim"+inProduction).Expect(t, http.StatusForbidden)
}

func TestANodeReachesNoDataOrManifest(t *testing.T) {
	const secret = "hunter2"
	outside, mount := t.TempDir(), t.TempDir()
	harness.Files{"private.txt": secret}.Write(t, outside)
	harness.Files{"web1/own": "own", "web2/own": secret}.Write(t, mount)
	server := harness.NewServer(t, harness.Files{
		"production/hiera.yaml":                     "version: 5\nhierarchy: [{name: common, path: common.yaml}]",
		"production/data/common.yaml":               "password: " + secret,
		"production/manifests/site.pp":              "file { '/a': source => 'puppet:///modules/app/data' }\nfile { '/b': source => 'puppet:///modules/app', recurse => true, links => follow } # " + secret,
		"production/modules/app/manifests/init.pp":  "class app {} # " + secret,
		"production/modules/app/templates/a.erb":    secret,
		"production/modules/app/data/files/x":       secret,
		"production/modules/app/files/open":         "open",
		"production/modules/app/lib/facter/fact.rb": "# open",
		"production/modules/sly/README":             "",
	}, "--fileserverconfig", harness.TempFile(t, "fileserver.conf",
		fmt.Sprintf("[own]\npath %s/%%H\nallow *\n[web]\npath %s\nallow pp_role=web\ndeny web1\n", mount, mount)))
	production := filepath.Join(server.Environments, "production")
	links(t, production+"/modules", map[string]string{
		"app/files/data": "../../../data/common.yaml", "app/files/absolute": production + "/data/common.yaml",
		"app/files/up": "..", "app/files/hop": "data", "app/files/outside": outside + "/private.txt", "app/files/fine": "open",
		"app/lib/leak.rb": "../manifests/init.pp", "app/lib/all": "../../..", "sly/files": "../../data", "sly/facts.d": "../../manifests",
	})
	links(t, mount, map[string]string{"web1/other": "../web2/own", "web1/data": production + "/data"})
	server.Start()
	node := server.Enroll("web1", "pp_role", "web")
	compiled := node.CheckIn("production", nil).Expect(t, http.StatusOK)
	codeID := node.Catalog("production", nil).CodeID

	var sums []string
	for _, content := range []string{secret, "password: " + secret, "class app {} # " + secret} {
		sums = append(sums, fmt.Sprintf("%x", sha256.Sum256([]byte(content))))
	}
	harness.Lacks(t, compiled.Body, sums...)
	for _, path := range []string{
		"modules/app/../manifests/init.pp", "modules/app/%2e%2e/manifests/init.pp", "modules/app/..%2fmanifests%2finit.pp",
		"modules/../data/common.yaml", "modules/app/manifests/init.pp", "modules/app/data/files/x", "app/templates/a.erb",
		"data/common.yaml", "manifests/site.pp", "modules/" + production + "/data/common.yaml", "modules/app/open%00", "modules",
		"modules/app", "modules/app/data", "modules/app/absolute", "modules/app/hop", "modules/app/outside",
		"modules/app/up", "modules/app/up/manifests/init.pp", "modules/app/files/data", "modules/app/files/up/manifests/init.pp",
		"modules/sly", "modules/sly/common.yaml", "modules/sly/files/common.yaml", "pluginfacts", "pluginfacts/site.pp",
		"plugins", "plugins/leak.rb", "plugins/all", "plugins/all/data/common.yaml", "plugins/../manifests/init.pp",
		"scripts/app/../data/files/x", "tasks/app/../data/files/x",
		"own", "own/other", "own/data/common.yaml", "own/../web2/own", "web/web2/own",
	} {
		for _, endpoint := range []string{"file_content", "static_file_content", "file_metadata", "file_metadatas"} {
			for _, mode := range []string{"follow", "manage"} {
				reply := node.Get(v3 + endpoint + "/" + path + inProduction + "&recurse=true&links=" + mode + "&code_id=" + codeID)
				for _, leak := range append(sums, secret, `"relative_path":"common.yaml"`, `"relative_path":"site.pp"`) {
					if strings.Contains(reply.Body, leak) {
						t.Errorf("%s/%s with links=%s leaks: %s", endpoint, path, mode, reply.Body)
					}
				}
			}
		}
	}
	node.Get(v3+"file_content/modules/app/data"+inProduction).Expect(t, http.StatusForbidden, "leads outside")
	node.Get(v3+"file_content/modules/app/fine"+inProduction).Expect(t, http.StatusOK, "open")
	node.Get(v3+"file_content/own/own"+inProduction).Expect(t, http.StatusOK, "own")
	node.Get(v3+"file_metadatas/plugins"+inProduction+"&recurse=true&links=follow").Expect(t, http.StatusOK, "facter/fact.rb")
	server.Enroll("web3", "pp_role", "web").Get(v3+"file_content/web/web1/own"+inProduction).Expect(t, http.StatusOK)
	server.Enroll("db1", "pp_role", "db").Get(v3+"file_content/web/web1/own"+inProduction).Expect(t, http.StatusForbidden)
}

func TestAMountWithoutARuleStopsTheServer(t *testing.T) {
	server := harness.NewServer(t, nil, "--fileserverconfig", harness.TempFile(t, "fileserver.conf", "[keys]\npath /srv/keys\n"))
	server.Launch()
	if server.Wait() == 0 {
		t.Error("the server started")
	}
	harness.Contains(t, server.Output(), "keys", "allow")
}
