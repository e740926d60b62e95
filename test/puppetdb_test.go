package test

import (
	"net/http"
	"net/url"
	"os/exec"
	"strconv"
	"testing"

	"bunraku/test/harness"
)

func TestPuppetDBEndpoints(t *testing.T) {
	t.Parallel()
	server := startAppFleet(t, "--grant", "dashboard=read")
	server.Report("web1", "failed", "could not use "+oldPassword)
	dashboard, node := server.Enroll("dashboard"), server.Enroll("web1")
	const root = "/pdb/query/v4"
	for path, want := range map[string]string{
		root + "/nodes/web1":                      `"latest_report_status":"failed"`,
		root + "/nodes/web1/facts/role":           `[{"certname":"web1","environment":"production","name":"role","value":"web"}]`,
		root + "/facts/role/lb":                   `[{"certname":"lb1",`,
		root + "/fact-names":                      `["label","role","trusted"]`,
		root + "/environments/production/reports": `Z"}],"href":"/pdb/query/v4/reports/`,
		root + "/producers/default/reports":       `+00:00","old_value":"0600"`,
		root + "/environments":                    `[{"name":"production"}]`,
		root + "/catalogs/lb1/edges":              `"relationship":"contains"`,
		root + "/events":                          `"message":"could not use [redacted]"`,
		root + "/reports":                         `{"category":"time","name":"total","value":1.5}`,

		root + "/nodes/web2/resources/File/%2Fetc%2Fapp.conf":            `"content":"port 80\nauth [redacted]\n"`,
		root + "/event-counts?summarize_by=containing_class":             `"subject":{"title":"App"},"successes":0,"failures":1`,
		root + "?query=" + url.QueryEscape(`nodes[count()] {}`):          `[{"count":3}]`,
		"/metrics/v2/read/puppetlabs.puppetdb.population:name=num-nodes": `"value":{"Value":3}`,
		"/pdb/meta/v1/version": `"8.`,
		"/metrics":             `bunraku_nodes{status="active"} 3`,
	} {
		dashboard.Get(path).Expect(t, http.StatusOK, want)
		node.Get(path).Expect(t, http.StatusForbidden)
	}
	dashboard.Get("/metrics").Expect(t, http.StatusOK, `bunraku_compile_duration_seconds_count{outcome="published",reason="first"} 3`,
		`route="GET /metrics",status="403"`, "bunraku_queue_depth 0", `expiry_timestamp_seconds{certificate="ca"}`, "bunraku_ruby_processes 0")

	page := dashboard.Request(http.MethodPost, root+"/nodes",
		`{"query":["extract","certname"],"limit":1,"offset":1,"order_by":[{"field":"certname","order":"desc"}],"include_total":true}`)
	if page.Body != `[{"certname":"web1"}]` || page.Header.Get("X-Records") != "3" {
		t.Errorf("a page: %+v", page)
	}
	dashboard.Get(root+"/nodes/nobody/facts").Expect(t, http.StatusNotFound, `{"error":"No information is known about node nobody"}`)
	dashboard.Get(root+"?query="+url.QueryEscape("nodes { certname web }")).Expect(t, http.StatusBadRequest, "column 18", "^")
	dashboard.Get(root+"/resources?timeout=0.000000001").Expect(t, http.StatusBadRequest, "was stopped")

	const deactivate = "/pdb/cmd/v1?command=deactivate_node&version=3&certname=web2"
	dashboard.Request(http.MethodPost, deactivate, `{"certname":"web2"}`, "Content-Type", "application/json").Expect(t, http.StatusForbidden)
	server.Request(http.MethodPost, deactivate, `{"certname":"web2"}`, "Content-Type", "application/json").Expect(t, http.StatusOK, "uuid")
	harness.Lacks(t, server.Run("query", "nodes[certname] {}"), "web2")
}

func TestPypuppetdbWorksOnPuppetDBsOwnPort(t *testing.T) {
	t.Parallel()
	port := harness.ReservePorts(t)
	server := startAppFleet(t, "--puppetdb-listen", harness.Loopback(port))
	server.Report("web1", "changed", "mode changed")
	const script = `
import sys, pypuppetdb
db = pypuppetdb.connect(host="localhost", port=int(sys.argv[1]), ssl_verify=sys.argv[2], ssl_key=sys.argv[3], ssl_cert=sys.argv[4])
print([(n.name, n.status) for n in db.nodes(with_status=True)])
node = db.node("web1")
print(node.fact("role").value, node.resource("File", "/etc/motd").parameters["source"], len(list(db.catalog("web1").get_edges())) > 0)
print([(r.status, [e.item["new"] for e in r.events()]) for r in node.reports()])
print([i.node for i in db.inventory()], db.fact_names(), db.current_version(), db.status()["state"])
print(db.aggregate_event_counts(summarize_by="certname")[0]["successes"], db.metric("puppetlabs.puppetdb.population:name=num-nodes")["Value"])
`
	result := harness.Finish(t, exec.Command("/usr/bin/python3", "-c", script, strconv.Itoa(port),
		server.Credential("ca.pem"), server.Credential("key.pem"), server.Credential("cert.pem")))
	harness.Contains(t, result.Stdout+result.Stderr, "('web1', 'changed')", "web puppet:///modules/app/motd True", "[('changed', ['0644'])]",
		"['lb1', 'web1', 'web2'] ['label', 'role', 'trusted'] 8.4.1 running", "\n1 3\n")
}

func TestAQueryRecompilesItsNodeOnlyWhenItsRowsChange(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t, harness.Files{siteManifest: `
class web {}
if $facts['role'] == 'web' { include web } else {
  puppetdb_query('inventory[certname, facts.label] { resources { type = "Class" and title = "Web" } }').each |$row| {
    notify { $row['certname']: message => $row['facts.label'] }
  }
}`})
	server.Submit(appNode("lb1", "lb"), appNode("web1", "web"))
	expectNotifies(t, server, "lb1", map[string]string{"web1": "plain"})

	web, before := appNode("web1", "web"), server.Run("log", "--node", "lb1")
	web.Facts["uptime"] = 5
	if server.Submit(web); server.Run("log", "--node", "lb1") != before {
		t.Error("a fact that is in no row led to a compile")
	}
	web.Facts["label"] = "changed"
	server.Submit(web, appNode("web2", "web"))
	expectNotifies(t, server, "lb1", map[string]string{"web1": "changed", "web2": "plain"})
	harness.Contains(t, server.Run("replay", "--verify"), " 0 differ")
}
