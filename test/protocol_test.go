package test

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"bunraku/test/harness"
)

type fileMetadata struct {
	RelativePath string `json:"relative_path"`
	Type         string `json:"type"`
	Mode         int    `json:"mode"`
	ContentURI   string `json:"content_uri"`
	Checksum     struct {
		Value string `json:"value"`
	} `json:"checksum"`
}

func sha256Of(content string) string {
	return fmt.Sprintf("{sha256}%x", sha256.Sum256([]byte(content)))
}

func TestFileMetadata(t *testing.T) {
	server := harness.NewServer(t, harness.Files{
		"production/modules/app/files/a b+c":         "odd",
		"production/modules/app/files/tree/run.sh":   "#!/bin/sh\n",
		"production/modules/app/files/tree/sub/deep": "deep",
		"production/modules/app/files/tree/.keep~":   "",
		"production/modules/app/files/tree/old~":     "",
		"production/modules/app/files/broken/file":   "",
		"production/modules/app/files/circle/file":   "",
		"production/modules/app/lib/facter/both.rb":  "first",
		"production/modules/zoo/lib/facter/both.rb":  "second",
		"production/modules/zoo/lib/facter/zoo.rb":   "zoo",
	})
	links(t, server.Environments+"/production/modules/app/files", map[string]string{
		"tree/link": "sub", "tree/alias": "sub/deep", "broken/link": "nowhere", "circle/back": "../circle",
	})
	server.Start()
	node := server.Enroll("web1")
	list := func(path, options string) string {
		t.Helper()
		var described []string
		for _, file := range harness.Decode[[]fileMetadata](t, node.Get(v3+"file_metadatas/"+path+inProduction+options).Expect(t, http.StatusOK).Body) {
			described = append(described, file.RelativePath+":"+file.Type[:1])
		}
		return strings.Join(described, " ")
	}
	for _, c := range [][3]string{
		{"modules/app/tree", "", ".:d"},
		{"modules/app/tree", "&recurse=true&recurselimit=1&ignore=*~&ignore=[!a-k]un.sh", ".:d .keep~:f alias:l link:l sub:d"},
		{"modules/app/tree/", "&recurse=true&links=follow&ignore=.*&ignore=*~", ".:d alias:f link:d link/deep:f run.sh:f sub:d sub/deep:f"},
		{"modules/app/broken", "&recurse=true", ".:d file:f link:l"},
		{"plugins", "&recurse=true&links=follow", ".:d facter:d facter/both.rb:f facter/zoo.rb:f"},
		{"pluginfacts", "&recurse=true&links=follow", ".:d"},
	} {
		if got := list(c[0], c[1]); got != c[2] {
			t.Errorf("%s%s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	for _, c := range []struct {
		path   string
		status int
		part   string
	}{
		{"file_content/plugins/facter/both.rb?", 200, "first"},
		{"file_content/modules/app/a%20b+c?", 200, "odd"},
		{"file_metadata/modules/app/tree/run.sh?", 200, `"mode":420`},
		{"file_metadata/modules/app/tree/run.sh?source_permissions=use", 200, `"mode":493`},
		{"file_metadata/modules/app/tree/sub/deep?checksum_type=md5", 200, fmt.Sprintf("{md5}%x", md5.Sum([]byte("deep")))},
		{"file_metadata/modules/app/tree/alias?", 200, sha256Of("deep") + `"},"type":"link","destination":"sub/deep"`},
		{"file_metadata/modules/app/tree/link?", 200, `"value":null},"type":"link"`},
		{"file_metadata/modules/app/tree?", 200, `"{ctime}`},
		{"file_metadata/modules/app/missing?", 404, "RESOURCE_NOT_FOUND"},
		{"file_metadata/modules/app/tree/run.sh/below?", 404, "RESOURCE_NOT_FOUND"},
		{"file_metadatas/modules/missing/x?", 404, "RESOURCE_NOT_FOUND"},
		{"file_metadata/modules/app/tree?checksum_type=crc", 400, "crc"},
		{"file_metadata/app/tree?", 500, "no such mount"},
		{"file_metadatas/modules/app/broken?recurse=true&links=follow", 500, "leads nowhere"},
		{"file_metadatas/modules/app/circle?recurse=true&links=follow", 500, "circle"},
		{"file_metadatas/modules/app/tree?recurse=true&max_files=2", 500, "limit of 2"},
	} {
		node.Get(v3+c.path+"&environment=production").Expect(t, c.status, c.part)
	}
	node.Get(v3+"file_metadatas/plugins?environment=missing").Expect(t, http.StatusNotFound, "RUNTIME_ERROR")
	node.Get(v3+"file_metadatas/plugins").Expect(t, http.StatusBadRequest, "environment")
	node.Request(http.MethodGet, v3+"file_metadatas/plugins"+inProduction, "", "Accept", "").Expect(t, http.StatusBadRequest, "Accept")
	node.Request(http.MethodGet, v3+"file_metadatas/plugins"+inProduction, "", "Accept", "text/yaml").Expect(t, http.StatusNotAcceptable)
}

func TestAStaticCatalogKeepsItsFilesThroughADeploy(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		"production/manifests/site.pp": `
			file { '/one': source => ['puppet:///modules/app/missing', 'puppet:///modules/app/motd'] }
			file { '/tree': source => 'puppet:///modules/app/tree/', recurse => true }
			file { '/missing': source => 'puppet:///modules/app/missing' }
			file { '/elsewhere': source => 'puppet://other/modules/app/motd' }`,
		"production/modules/app/files/motd": "old", "production/modules/app/files/tree/leaf": "leaf",
	})
	type static struct {
		CodeID    string                               `json:"code_id"`
		Metadata  map[string]fileMetadata              `json:"metadata"`
		Recursive map[string]map[string][]fileMetadata `json:"recursive_metadata"`
	}
	node := server.Enroll("web1")
	before := harness.Decode[static](t, node.CheckIn("production", nil).Body)
	if tree := before.Recursive["/tree"]["puppet:///modules/app/tree"]; len(before.Metadata) != 1 || len(tree) != 2 || tree[1].ContentURI != "puppet:///modules/app/files/tree/leaf" {
		t.Fatalf("got %+v", before)
	}
	harness.Files{"production/modules/app/files/motd": "new"}.Write(t, server.Environments)
	node.Get(v3+"file_content/modules/app/motd"+inProduction).Expect(t, http.StatusOK, "old")
	server.Request(http.MethodDelete, "/puppet-admin-api/v1/environment-cache?environment=production", "").Expect(t, http.StatusNoContent)
	after := harness.Decode[static](t, node.CheckIn("production", nil).Body)

	for want, served := range map[string]static{"old": before, "new": after} {
		file := served.Metadata["/one"]
		path := strings.TrimPrefix(file.ContentURI, "puppet:///")
		node.Get(v3+"static_file_content/"+path+inProduction+"&code_id="+served.CodeID).Expect(t, http.StatusOK, want)
		if file.Checksum.Value != sha256Of(want) {
			t.Errorf("the checksum of %q is %s", want, file.Checksum.Value)
		}
	}
	node.Get(v3+"static_file_content/modules/app/files/motd"+inProduction).Expect(t, http.StatusBadRequest, "code_id")
}

func TestNewCodeOnOldPluginsFactsIsNotPublished(t *testing.T) {
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": "notify { 'old': }", "production/modules/app/lib/facter/a.rb": "# 1"})
	node := server.Enroll("web1")
	sync := func() { node.Get(v3+"file_metadatas/plugins"+inProduction+"&recurse=true").Expect(t, http.StatusOK) }
	node.Catalog("production", nil)
	sync()
	server.Deploy(harness.Files{"production/manifests/site.pp": "notify { 'new': }", "production/modules/app/lib/facter/a.rb": "# 2"})
	node.CheckIn("production", nil).Expect(t, http.StatusOK, `"title":"new"`)
	if published := strings.Count(server.Run("log", "--node", "web1"), "catalog.published"); published != 1 {
		t.Errorf("%d catalogs were published", published)
	}
	sync()
	node.Catalog("production", nil)
	harness.Contains(t, server.Run("catalog", "web1"), `"new"`)
}

func TestCatalogV4(t *testing.T) {
	server := harness.StartServer(t, harness.Files{"production/manifests/site.pp": `
		warning('careful')
		notify { "${trusted['extensions']['pp_role']} ${facts['n']}": }
		@@notify { 'kept': tag => 'mine' }
		@@notify { 'given': }
		Notify <<| tag == 'mine' |>>`})
	ask := func(certname string, persist bool, more string) harness.Reply {
		return server.Request(http.MethodPost, "/puppet/v4/catalog", fmt.Sprintf(
			`{"certname":%q,"environment":"production","persistence":{"facts":%t,"catalog":%t}%s}`, certname, persist, persist, more),
			"Content-Type", "application/json")
	}
	const inputs = `,"facts":{"values":{"n":1}},"trusted_facts":{"values":{"extensions":{"pp_role":"web"}}}`
	before := server.Run("log")
	preview := ask("web1", false, inputs+`,"options":{"capture_logs":true}`).Expect(t, http.StatusOK, `"web 1"`, `"given"`, "careful")
	if strings.Count(preview.Body, `"title":"kept"`) != 1 || server.Run("log") != before {
		t.Errorf("a preview wrote to the log, or repeats an export: %s", preview.Body)
	}
	harness.Decode[map[string]any](t, preview.Body)
	ask("web1", false, "").Expect(t, http.StatusNotFound)
	ask("web1", true, inputs).Expect(t, http.StatusOK)
	ask("web1", false, "").Expect(t, http.StatusOK, `"web 1"`)
	ask("web1", true, `,"facts":{"values":{"n":2}},"trusted_facts":{"values":{"certname":"web1"}}`).Expect(t, http.StatusOK, `"web 2"`)
	ask("web1", true, `,"facts":{"values":{}},"trusted_facts":{"values":{"certname":"other"}}`).Expect(t, http.StatusBadRequest)
	ask("Web1", true, inputs).Expect(t, http.StatusBadRequest, "lower case")
	server.Enroll("db1", "pp_role", "db")
	ask("db1", true, inputs).Expect(t, http.StatusBadRequest, "certificate")
}

func TestEnvironmentListings(t *testing.T) {
	server := harness.StartServer(t, harness.Files{
		"production/modules/app/metadata.json":        `{"name":"example-app","version":"1.2.3","author":"x","license":"MIT","source":"x","dependencies":[]}`,
		"production/modules/app/manifests/init.pp":    `class app(Array[String] $hosts = ['a', b], $port = 80 + 1, Optional[Integer] $limit = undef, $bare, $map = {'k' => -1}) {}`,
		"production/modules/app/manifests/a/wrong.pp": `class app::a::wrong {`,
		"testing/manifests/site.pp":                   `class top {}`,
	})
	get := func(path string, headers ...string) harness.Reply {
		return server.Request(http.MethodGet, v3+path, "", headers...)
	}
	get("environments").Expect(t, http.StatusOK, `"testing":{"settings":{"modulepath":["`+server.Environments+`/testing/modules"`, `"search_paths"`)
	get("environment_modules"+inProduction).Expect(t, http.StatusOK, `{"name":"production","modules":[{"name":"app","version":"1.2.3"}]}`)
	get("environment_modules").Expect(t, http.StatusOK, `{"name":"testing","modules":[]}`)
	get("environment_classes?environment=testing").Expect(t, http.StatusOK, `"classes":[{"name":"top","params":[]}]`)
	classes := get("environment_classes"+inProduction).Expect(t, http.StatusOK, `wrong.pp","error":`,
		`{"name":"hosts","type":"Array[String]","default_source":"['a', b]","default_literal":["a","b"]}`,
		`{"name":"port","default_source":"80 + 1"}`, `{"name":"limit","type":"Optional[Integer]","default_source":"undef"}`, `{"name":"bare"}`)
	get("environment_classes"+inProduction, "If-None-Match", classes.Header.Get("ETag")).Expect(t, http.StatusNotModified)
	get("environment_classes?environment=missing").Expect(t, http.StatusNotFound)
}

func TestReportsAreMaskedLoggedAndForwarded(t *testing.T) {
	var mutex sync.Mutex
	var posted string
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mutex.Lock()
		defer mutex.Unlock()
		posted = r.Header.Get("Content-Type") + "\n" + string(body)
	}))
	defer receiver.Close()
	written := filepath.Join(t.TempDir(), "processed")
	site := func(password string) string {
		return `file { '/c': content => "pw=${Sensitive('` + password + `').unwrap}" }`
	}
	server := harness.StartServer(t, harness.Files{
		"production/manifests/site.pp":                        site("old-hunter2"),
		"production/modules/app/lib/puppet/reports/broken.rb": `Puppet::Reports.register_report(:broken) { def process; raise 'no'; end }`,
		"production/modules/app/lib/puppet/reports/note.rb": fmt.Sprintf(`Puppet::Reports.register_report(:note) do
			def process; File.write(%q, "#{host} #{status} #{logs.first.message} #{resource_statuses.keys.join(',')}."); end; end`, written),
	}, "--reports", "store,http,broken,note", "--reporturl", receiver.URL)
	node := server.Enroll("web1")
	node.Catalog("production", nil)
	server.Deploy(harness.Files{"production/manifests/site.pp": site("new-hunter2")})
	node.Catalog("production", nil)

	const status = `{"time":"2027-01-02T15:04:05Z","tags":[],"changed":%t,"events":[]}`
	report := reportOf("web1", "changed", `,"metrics":{},
		"logs":[{"level":"notice","time":"2027-01-02T15:04:05Z","tags":[],"source":"File[/c]","message":"-pw=old-hunter2 +pw=new-hunter2"}],
		"resource_statuses":{"File[/c]":`+fmt.Sprintf(status, true)+`,"File[/quiet]":`+fmt.Sprintf(status, false)+`}`)
	for range 2 {
		node.Request(http.MethodPut, v3+"report/web1"+inProduction, report).Expect(t, http.StatusOK, `["puppetdb","http","broken","note"]`)
	}
	logged := server.Run("log", "--node", "web1", "--json")
	if strings.Count(logged, "report.submitted") != 1 {
		t.Errorf("a report sent twice must count once:\n%s", logged)
	}
	server.Await("both processors have the report", func() bool {
		mutex.Lock()
		defer mutex.Unlock()
		processed, _ := os.ReadFile(written)
		return posted != "" && strings.HasSuffix(string(processed), ".")
	})
	processed, _ := os.ReadFile(written)
	harness.Contains(t, string(processed), "web1 changed -pw=", "File[/c],File[/quiet]")
	harness.Contains(t, posted, "application/x-yaml\n--- !ruby/object:Puppet::Transaction::Report\nhost: web1\n")
	harness.Lacks(t, logged+posted+string(processed), "hunter2")
	harness.Lacks(t, logged, "/quiet")
	node.Request(http.MethodPut, v3+"report/web1"+inProduction, reportOf("web1", "odd", "")).Expect(t, http.StatusBadRequest, "status")
}

func TestOverloadAsksAgentsToWaitAndStillServesFiles(t *testing.T) {
	signals := t.TempDir()
	enc := harness.TempFile(t, "enc", fmt.Sprintf("#!/bin/sh\ntouch %[1]s/$1\nuntil [ -e %[1]s/go ]; do sleep 0.05; done\necho '{}'\n", signals))
	server := harness.StartServer(t, harness.Files{"production/modules/app/files/motd": "hello"}, "--external-nodes", enc, "--max-queued-requests", "1")
	slow, late := server.Enroll("slow"), server.Enroll("late")
	finished := make(chan harness.Reply, 1)
	go func() { finished <- slow.CheckIn("production", nil) }()
	server.Await("the first request is being served", func() bool {
		_, err := os.Stat(signals + "/slow")
		return err == nil
	})
	if reply := late.CheckIn("production", nil).Expect(t, http.StatusServiceUnavailable); reply.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	late.Get(v3+"file_content/modules/app/motd"+inProduction).Expect(t, http.StatusOK, "hello")
	harness.Files{"go": ""}.Write(t, signals)
	(<-finished).Expect(t, http.StatusOK)
	late.CheckIn("production", nil).Expect(t, http.StatusOK)
}
