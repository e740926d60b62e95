package puppetapi_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/server"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
	"bunraku/compiler/modules"
	"bunraku/events/store"
	"bunraku/test/harness"
)

// startSite serves 100 modules of 15 plug-ins each, and catalogs of 600 resources, in this process.
func startSite(b *testing.B) *harness.Server {
	files := harness.Files{"production/manifests/site.pp": `
		@@notify { "key ${trusted['certname']}": }
		100.each |$m| {
		  file { "/etc/m${m}": source => "puppet:///modules/m${m}/conf" }
		  5.each |$n| { file { "/etc/m${m}.d/${n}": content => sprintf('%300s', "${facts['fact1']['name']} ${m} ${n}") } }
		}`}
	for m := range 100 {
		files[fmt.Sprintf("production/modules/m%d/files/conf", m)] = strings.Repeat("setting = value\n", 200)
		for n := range 15 {
			files[fmt.Sprintf("production/modules/m%d/lib/puppet_x/m%[1]d/%d.rb", m, n)] = fmt.Sprint("# ", m, n)
		}
	}
	site, settings := harness.NewServer(b, files), modules.DefaultSettings()
	settings.EnvironmentPath, settings.BaseModulePath = []string{site.Environments}, nil
	running, err := server.Start(context.Background(), server.Config{
		Store:  store.Options{Data: site.Data, BusListen: harness.Loopback(site.BusPort)},
		Listen: harness.Loopback(site.Port), Certname: "localhost", Datacenter: "home", Logger: zerolog.Nop(),
		Site:   core.Site{Settings: settings, ServerFacts: compiler.ServerFacts("localhost", "127.0.0.1")},
		Puppet: server.Puppet{Signing: ca.Policy{Autosign: "true"}}, Grants: web.Grants{"web1": web.Catalogs},
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { running.Close() })
	return site
}

// factsOf is about 20 KB of facts, of which one changes with each run.
func factsOf(run int) map[string]any {
	facts := map[string]any{"uptime": run}
	for n := range 200 {
		facts[fmt.Sprint("fact", n)] = map[string]any{"name": fmt.Sprint("value ", n), "size": n, "options": []string{"rw", "relatime", "errors=remount-ro"}, "up": true}
	}
	return facts
}

func reportOf(run int64) string {
	const status = `"File[/etc/m%d]":{"title":"/etc/m%[1]d","file":"/code/site.pp","line":4,"resource_type":"File","containment_path":["Stage[main]","Main"],` +
		`"evaluation_time":0.000%[1]d,"tags":["file","class"],"time":"2027-01-02T15:04:05Z","failed":false,"changed":false,"skipped":false,"events":[]},`
	var statuses strings.Builder
	for n := range 600 {
		fmt.Fprintf(&statuses, status, n)
	}
	return fmt.Sprintf(`{"host":"web1","status":"unchanged","time":"2027-01-02T15:04:05Z","transaction_uuid":"%d","resource_statuses":{%s}}`,
		run, strings.TrimSuffix(statuses.String(), ","))
}

// BenchmarkRequests times each kind of request over TLS. Its CPU time includes the client's.
func BenchmarkRequests(b *testing.B) {
	site := startSite(b)
	node := site.Enroll("web1")
	node.Catalog("production", factsOf(0))
	var forms, bodies [16]string
	for run := range forms {
		forms[run] = harness.CatalogForm(b, "web1", "production", factsOf(run)).Encode()
		facts, _ := json.Marshal(factsOf(run), json.Deterministic(true))
		bodies[run] = `{"certname":"web1","environment":"production","persistence":{"facts":true,"catalog":true},"facts":{"values":` + string(facts) + `}}`
	}
	var runs atomic.Int64
	report := reportOf(0)
	for _, kind := range []struct {
		name, method, path, encoding string
		body                         func(run int64) string
	}{
		{"v3 check-in", "POST", "/puppet/v3/catalog/web1", "gzip", func(run int64) string { return forms[run%16] }},
		{"v4 check-in", "POST", "/puppet/v4/catalog", "identity", func(run int64) string { return bodies[run%16] }},
		{"plug-in listing", "GET", "/puppet/v3/file_metadatas/plugins?environment=production&recurse=true&links=follow", "gzip", nil},
		{"plug-in", "GET", "/puppet/v3/file_content/plugins/puppet_x/m99/1.rb?environment=production", "gzip", nil},
		{"file metadata", "GET", "/puppet/v3/file_metadata/modules/m50/conf?environment=production", "gzip", nil},
		{"file content", "GET", "/puppet/v3/file_content/modules/m50/conf?environment=production", "gzip", nil},
		{"report", "PUT", "/puppet/v3/report/web1?environment=production", "gzip", func(run int64) string {
			return strings.Replace(report, `"0"`, fmt.Sprintf(`"%d"`, run), 1)
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			measure(b, func() {
				var body io.Reader
				if kind.body != nil {
					body = strings.NewReader(kind.body(runs.Add(1)))
				}
				request, _ := http.NewRequest(kind.method, site.URL(kind.path), body)
				request.Header = http.Header{"Accept": {"*/*"}, "Content-Type": {"application/json"}, "Accept-Encoding": {kind.encoding}}
				reply, err := node.Client.Do(request)
				if err != nil {
					b.Fatal(err)
				}
				defer reply.Body.Close()
				if _, err := io.Copy(io.Discard, reply.Body); err != nil || reply.StatusCode != http.StatusOK {
					b.Fatal(reply.Status, err)
				}
			})
		})
	}
	b.Run("enrollment", func(b *testing.B) {
		client := site.Client()
		measure(b, func() {
			applicant := harness.NewApplicant(b, fmt.Sprint("node", runs.Add(1)))
			site.RequestWith(client, http.MethodPut, "/puppet-ca/v1/certificate_request/"+applicant.Certname, applicant.Request).Expect(b, http.StatusOK)
			site.RequestWith(client, http.MethodGet, "/puppet-ca/v1/certificate/"+applicant.Certname, "").Expect(b, http.StatusOK)
		})
	})
}

func measure(b *testing.B, once func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	once()
	before := used()
	for b.Loop() {
		once()
	}
	b.ReportMetric((used()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}
