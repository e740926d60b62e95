package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"bunraku/events"
	"bunraku/test/harness"
)

// mixedLoad is a fleet and its operators. The fleet's size is constant, though its members change.
type mixedLoad struct {
	*harness.Server
	b      *testing.B
	random *rand.Rand
	// modules holds the module that is added to the site, and that the deploys change.
	modules string
	nodes   []*loadNode
	// subscribers has the oldest first.
	subscribers      []*loadNode
	notices          chan *loadNode
	browser          *http.Client
	release, retired int
	done             map[string]int
}

type loadNode struct {
	harness.Node
	peer *harness.Peer
	// bus is nil unless the node is subscribed.
	bus *nats.Conn
}

// chore is one part of the load.
type chore struct {
	name  string
	every time.Duration
	do    func()
}

func (l *mixedLoad) chores() []chore {
	return []chore{
		{"check-ins", 400 * time.Millisecond, func() { l.runAgent(l.anyNode()) }},
		{"file syncs", time.Second, l.fetchFiles},
		{"queries", time.Second, l.query},
		{"pages", 2 * time.Second, l.browse},
		{"subscriptions", 5 * time.Second, l.replaceSubscriber},
		{"new nodes", 15 * time.Second, l.replaceNode},
		{"deploys", time.Minute, l.deploy},
	}
}

func startMixedLoad(b *testing.B) *mixedLoad {
	if *fleetSite == "" || *fleetFacts == "" {
		b.Fatal("give -fleet.site, -fleet.modules and -fleet.facts")
	}
	l := &mixedLoad{b: b, random: rand.New(rand.NewPCG(1, 1)), modules: b.TempDir(), notices: make(chan *loadNode, 4096), done: map[string]int{}}
	l.Server = harness.NewServer(b, harness.Files{"production/manifests/soak.pp": "include soak"},
		"--basemodulepath", l.modules+":"+*fleetModules, "--autosign", "true")
	if err := os.CopyFS(filepath.Join(l.Environments, "production"), os.DirFS(*fleetSite)); err != nil {
		b.Fatal(err)
	}
	soakModule(0).Write(b, l.modules)
	l.Start()
	for line := range strings.Lines(contentOf(*fleetFacts)) {
		node := &loadNode{Node: harness.Decode[harness.Node](b, line)}
		l.enroll(node, node.Certname)
		l.nodes = append(l.nodes, node)
	}
	l.browser = l.Client()
	l.browser.Jar, _ = cookiejar.New(nil) // fails only on options
	link := strings.TrimSpace(l.Run("console"))
	l.RequestWith(l.browser, http.MethodGet, link[strings.Index(link, "/console"):], "").Expect(b, http.StatusOK)
	return l
}

// soakModule changes its manifest, data and file at each release, and its Ruby at every third.
func soakModule(release int) harness.Files {
	return harness.Files{
		"soak/hiera.yaml":       "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
		"soak/data/common.yaml": fmt.Sprintf("soak::setting: data %d", release),
		"soak/files/served":     strings.Repeat(fmt.Sprintln("file", release), 10_000),
		"soak/manifests/init.pp": fmt.Sprintf(`class soak (String $setting) {
		  $stamp = soak::stamp($facts['soak_phase'])
		  file { '/etc/soak/manifest-%d': content => template('soak/state.erb') }
		  file { '/etc/soak/served': source => 'puppet:///modules/soak/served' }
		}`, release),
		"soak/templates/state.erb": "<%= @setting %> <%= @stamp %>\n",
		"soak/lib/puppet/functions/soak/stamp.rb": fmt.Sprintf(`Puppet::Functions.create_function(:'soak::stamp') do
		  def stamp(phase) = "ruby %d, phase #{phase}"
		end`, release/3),
	}
}

// runUntil does each chore that is due, and answers notices in between. A chore that is late is not made up for.
func (l *mixedLoad) runUntil(end time.Time, chores []chore) {
	due := make([]time.Time, len(chores))
	for i, chore := range chores {
		due[i] = time.Now().Add(chore.every)
	}
	for time.Now().Before(end) && !l.b.Failed() {
		soonest := slices.MinFunc(due, time.Time.Compare)
		select {
		case node := <-l.notices:
			if node.bus != nil {
				l.done["pushes"]++
				l.runAgent(node)
			}
		case <-time.After(time.Until(soonest)):
			next := slices.Index(due, soonest)
			due[next] = time.Now().Add(chores[next].every)
			l.done[chores[next].name]++
			chores[next].do()
		}
	}
}

func (l *mixedLoad) anyNode() *loadNode { return l.nodes[l.random.IntN(len(l.nodes))] }

func (l *mixedLoad) enroll(node *loadNode, certname string) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(node.Extensions)) {
		extensions = append(extensions, name, node.Extensions[name])
	}
	applicant := harness.NewApplicant(l.b, certname, extensions...)
	l.Apply(applicant).Expect(l.b, http.StatusOK)
	node.peer, node.Facts["soak_phase"] = l.Collect(applicant), 0
	l.runAgent(node)
}

// runAgent changes a fact that no code reads and, unless the node would then be pushed a catalog in turn, at times one that Ruby does.
func (l *mixedLoad) runAgent(node *loadNode) {
	node.Facts["soak_noise"] = l.random.Int()
	if node.bus == nil && l.random.IntN(4) == 0 {
		node.Facts["soak_phase"] = l.random.Int()
	}
	applied := node.peer.Catalog("production", node.Facts)
	if l.random.IntN(10) == 0 {
		l.Report(node.peer.Certname, "changed", fmt.Sprint("drift ", l.random.Int()))
	} else {
		node.peer.Request(http.MethodPut, v3+"report/"+node.peer.Certname+inProduction, harness.AgentRun{Catalog: applied}.Report()).Expect(l.b, http.StatusOK)
	}
	node.peer.Client.CloseIdleConnections()
}

// fetchFiles leaves its connection open, for the server to end.
func (l *mixedLoad) fetchFiles() {
	peer := l.anyNode().peer
	peer.Get(v3+"file_content/modules/soak/served"+inProduction).Expect(l.b, http.StatusOK, "file ")
	if l.random.IntN(5) == 0 {
		peer.Get(v3+"file_metadatas/plugins"+inProduction+"&recurse=true&checksum_type=sha256").Expect(l.b, http.StatusOK, "stamp.rb")
	}
}

func (l *mixedLoad) anyQuery() string {
	name := l.anyNode().peer.Certname
	queries := []string{
		`nodes { latest_report_status = "changed" }`,
		fmt.Sprintf(`inventory[certname] { facts.soak_noise > %d }`, l.random.Int()),
		`resources[certname] { type = "Class" and title = "Soak" }`,
		`resources[type, count()] { exported = true group by type }`,
		fmt.Sprintf(`facts { certname = %q }`, name),
		fmt.Sprintf(`reports[hash, status] { certname = %q }`, name),
		`events { status = "success" limit 50 }`,
	}
	return "query=" + url.QueryEscape(queries[l.random.IntN(len(queries))])
}

func (l *mixedLoad) query() {
	l.Request(http.MethodGet, "/pdb/query/v4?"+l.anyQuery(), "").Expect(l.b, http.StatusOK)
}

func (l *mixedLoad) browse() {
	node := "nodes/" + l.anyNode().peer.Certname
	pages := []string{
		"", "nodes", "exports", "deploys", "certificates", "query?" + l.anyQuery(),
		node, node + "/facts", node + "/catalog", node + "/reports", node + "/timeline",
	}
	l.RequestWith(l.browser, http.MethodGet, "/console/"+pages[l.random.IntN(len(pages))], "").Expect(l.b, http.StatusOK)
}

// replaceSubscriber keeps a tenth of the fleet subscribed.
func (l *mixedLoad) replaceSubscriber() {
	node := l.anyNode()
	if node.bus != nil {
		return
	}
	connection, err := dialBus(l.b, l.Server, certificateOf(node.peer))
	if err == nil {
		_, err = connection.Subscribe(events.CatalogSubject(node.peer.Certname), func(*nats.Msg) { l.notices <- node })
	}
	if err != nil {
		l.b.Fatal(err)
	}
	node.bus, l.subscribers = connection.Conn, append(l.subscribers, node)
	if len(l.subscribers) > len(l.nodes)/10 {
		l.unsubscribe(l.subscribers[0])
	}
}

func (l *mixedLoad) unsubscribe(node *loadNode) {
	if node.bus != nil {
		node.bus.Close()
		node.bus, l.subscribers = nil, slices.DeleteFunc(l.subscribers, func(other *loadNode) bool { return other == node })
	}
}

// replaceNode retires a node in either of the two ways, and enrolls its like under a new name.
func (l *mixedLoad) replaceNode() {
	node := l.anyNode()
	l.unsubscribe(node)
	if l.retired++; l.retired%2 == 0 {
		l.Run("node", "deactivate", node.peer.Certname)
	} else {
		l.Run("ca", "clean", node.peer.Certname)
	}
	l.enroll(node, fmt.Sprintf("r%d-%s", l.retired, node.Certname))
}

// deploy goes in waves and all at once by turns. The second kind must reach a node by the time that it returns.
func (l *mixedLoad) deploy() {
	l.release++
	soakModule(l.release).Write(l.b, l.modules)
	if l.release%2 == 1 {
		l.Run("deploy")
		return
	}
	l.Run("deploy", "--now")
	node := l.anyNode()
	node.peer.CheckIn("production", node.Facts).Expect(l.b, http.StatusOK,
		fmt.Sprint("manifest-", l.release), fmt.Sprintf("data %d ruby %d,", l.release, l.release/3))
}
