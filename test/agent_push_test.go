package test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"bunraku/agent/client"
	"bunraku/events"
	"bunraku/events/value"
	"bunraku/events/wait"
	"bunraku/test/harness"
)

var subscribers = flag.Int("subscribers", 5000, "how many nodes BenchmarkSubscribers simulates")

const exchange = `
	if $facts['key'] { @@file { "${dir}/key": content => $facts['key'] } }
	else { File <<| |>> file { "${dir}/motd": content => "${facts['motd']}" } }`

func TestASubscriberAppliesWhatIsPushed(t *testing.T) {
	server, dir := site(t, exchange, harness.Files{"production/modules/m/facts.d/motd.txt": "motd=one"})
	exporter, agent := server.Enroll("exporter"), server.NewAgent("collector", "")
	running := agent.Serve()
	arrives := func(name, content string) {
		t.Helper()
		running.Await(name+" holding "+content, func() bool { return contentOf(filepath.Join(dir, name)) == content })
	}

	exporter.Catalog("production", map[string]any{"key": "first"})
	arrives("key", "first")
	// New plug-ins take a sync and new facts.
	server.Deploy(harness.Files{"production/modules/m/facts.d/motd.txt": "motd=two"})
	arrives("motd", "two")

	agent.Expect([]string{"--disable"}, 0)
	// A run that was under way already may still apply one of these.
	probes := 0
	running.Await("a run is refused", func() bool {
		probes++
		exporter.Catalog("production", map[string]any{"key": fmt.Sprint("probe ", probes)})
		return strings.Contains(running.Output(), "runs are disabled")
	})
	before, refusals := contentOf(dir+"/key"), strings.Count(running.Output(), "runs are disabled")
	exporter.Catalog("production", map[string]any{"key": "while disabled"})
	running.Await("another is refused", func() bool { return strings.Count(running.Output(), "runs are disabled") > refusals })
	requireContent(t, dir+"/key", before)
	agent.Expect([]string{"--enable"}, 0)
	arrives("key", "while disabled")

	// Paused, the agent misses the notice, and has to catch up by itself.
	running.Signal(syscall.SIGSTOP)
	server.Kill()
	server.Start()
	exporter.Catalog("production", map[string]any{"key": "while away"})
	running.Signal(syscall.SIGCONT)
	arrives("key", "while away")

	server.Run("ca", "revoke", "--certname", "collector")
	running.Await("the connection's end", func() bool { return strings.Count(running.Output(), "the connection to the bus ended") == 2 })
	running.Stop()
}

func TestASourceThatChangedWhileTheAgentWasAwayIsFetched(t *testing.T) {
	server, dir := site(t, `file { "${dir}/a": source => 'puppet:///modules/m/a' }`, harness.Files{"production/modules/m/files/a": "one"})
	running := server.NewAgent("web1", "").Serve()
	running.Signal(syscall.SIGSTOP)
	server.Kill()
	server.Start()
	deployNow(t, server, harness.Files{"production/modules/m/files/a": "two"})
	running.Signal(syscall.SIGCONT)
	running.Await("the new content", func() bool { return contentOf(dir+"/a") == "two" })
}

func TestTheIntervalRunCorrectsDrift(t *testing.T) {
	server, dir := site(t, `file { "${dir}/a": content => 'managed' }`, nil)
	running := server.NewAgent("web1", "runinterval = 1").Serve()
	harness.Files{"a": "drift"}.Write(t, dir)
	running.AwaitOutput("(corrective)")
	requireContent(t, dir+"/a", "managed")
}

// deployNow moves all subscribers at once, rather than in waves.
func deployNow(t testing.TB, server *harness.Server, files harness.Files) {
	files.Write(t, server.Environments)
	server.Run("deploy", "--now")
}

// busPeer is a node's own connection to the bus, with what the server has refused it.
type busPeer struct {
	*nats.Conn
	refusals chan error
}

func dialBus(t testing.TB, server *harness.Server, certificates ...tls.Certificate) (busPeer, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(contentOf(server.Credential("ca.pem"))))
	refusals := make(chan error, 64)
	connection, err := nats.Connect(fmt.Sprintf("tls://localhost:%d", server.BusPort), nats.Timeout(harness.Patience),
		nats.Secure(&tls.Config{RootCAs: roots, Certificates: certificates}), nats.TLSHandshakeFirst(), nats.NoReconnect(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	if err == nil {
		t.Cleanup(connection.Close)
	}
	return busPeer{connection, refusals}, err
}

func certificateOf(peer *harness.Peer) tls.Certificate {
	return tls.Certificate{Certificate: [][]byte{peer.Certificate.Raw}, PrivateKey: peer.Key}
}

func TestANodeCanDoNothingOnTheBusButHearOfItsOwnCatalog(t *testing.T) {
	server, _ := site(t, `notify { "for ${trusted['certname']}": }`, nil)
	victim := server.Enroll("b.example.com")
	victim.Catalog("production", nil)
	listening, err := dialBus(t, server, certificateOf(victim))
	if err != nil {
		t.Fatal(err)
	}
	theirs := events.CatalogSubject(victim.Certname)
	heard, err := listening.SubscribeSync(theirs)
	if err := errors.Join(err, listening.Flush()); err != nil {
		t.Fatal(err)
	}

	server.Apply(harness.NewApplicant(t, "*")).Expect(t, http.StatusBadRequest)
	// Unescaped, the last two names would be a wildcard and the victim's subject.
	for _, name := range []string{"a.example.com", ">", "b~example~com"} {
		node, err := dialBus(t, server, certificateOf(server.Enroll(name)))
		if err != nil {
			t.Fatal(err)
		}
		refused := func(what string, err error) {
			t.Helper()
			select {
			case refusal := <-node.refusals:
				if err != nil || !errors.Is(refusal, nats.ErrPermissionViolation) {
					t.Errorf("%s, %s: %v, %v", name, what, err, refusal)
				}
			case <-time.After(harness.Patience):
				t.Fatalf("%s was allowed to %s (%v)", name, what, err)
			}
		}
		own, log := events.CatalogSubject(name), events.LogSubject("catalog", name)
		for _, subject := range []string{theirs, "catalog.*", "catalog.>", ">", "_INBOX.>", "log.>", log, "$JS.>", "$SYS.>"} {
			_, err := node.SubscribeSync(subject)
			refused("subscribe to "+subject, err)
		}
		for _, message := range []*nats.Msg{
			{Subject: theirs, Data: []byte(`{"resync":true}`)},
			{Subject: "$JS.API.DIRECT.GET.LOG." + log, Reply: theirs},
			{Subject: "$JS.API.DIRECT.GET.LOG", Reply: own, Data: []byte(`{"last_by_subj":"` + events.LogSubject("catalog", victim.Certname) + `"}`)},
			{Subject: log, Reply: theirs},
			{Subject: own, Reply: theirs},
			{Subject: "$JS.API.INFO", Reply: theirs},
			{Subject: "$SYS.REQ.USER.INFO", Reply: theirs},
			{Subject: "$JS.API.CONSUMER.CREATE.LOG", Reply: own, Data: []byte(`{"config":{"filter_subject":"` + log + `","deliver_subject":"` + theirs + `"}}`)},
			{Subject: log, Header: nats.Header{"Nats-Msg-Id": {"one that another node will use"}}},
			{Subject: own, Reply: "$JS.API.STREAM.DELETE.LOG"},
			{Subject: own, Header: nats.Header{"Nats-Trace-Dest": {theirs}}},
		} {
			refused("publish to "+message.Subject, node.PublishMsg(message))
		}
		if err := node.Flush(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := dialBus(t, server); err == nil {
		t.Error("the bus admitted a client without a certificate")
	}
	if _, err := dialBus(t, server, certificateOf(harness.StartServer(t, nil).Enroll(victim.Certname))); err == nil {
		t.Error("the bus admitted another authority's certificate")
	}
	other := server.Enroll("c.example.com")
	other.Get("/bunraku/v1/catalog/"+victim.Certname).Expect(t, http.StatusForbidden)

	// The first thing that the victim hears is the server's own notice.
	deployNow(t, server, harness.Files{"production/manifests/site.pp": `notify { 'changed': }`})
	message, err := heard.NextMsg(harness.Patience)
	if err != nil {
		t.Fatal(err)
	}
	reply := victim.Get("/bunraku/v1/catalog/"+victim.Certname).Expect(t, http.StatusOK, "changed")
	if notice := harness.Decode[events.Notice](t, string(message.Data)); notice.Hash.String() != reply.Header.Get("X-Bunraku-Catalog") {
		t.Errorf("the victim heard %s", message.Data)
	}

	server.Run("ca", "revoke", "--certname", victim.Certname)
	harness.Eventually(t, "the end of a revoked node's connection", listening.IsClosed)
	if _, err := dialBus(t, server, certificateOf(victim)); err == nil {
		t.Error("the bus admitted a revoked certificate")
	}
}

// fleetOfSubscribers is many nodes in one process. Each subscribes and fetches
// as our agent does, and applies nothing.
type fleetOfSubscribers struct {
	mutex sync.Mutex
	// current has the title of each node's one notify resource.
	current map[string]string
}

func (f *fleetOfSubscribers) simulate(ctx context.Context, config client.Config) {
	notices := make(chan struct{}, 1)
	poke := func(events.Notice) {
		select {
		case notices <- struct{}{}:
		default:
		}
	}
	var subscription sync.WaitGroup
	defer subscription.Wait()
	subscription.Go(func() { client.Subscribe(ctx, config, poke) })
	var have client.Edition
	var backoff client.Backoff
	for {
		select {
		case <-ctx.Done():
			return
		case <-notices:
		}
		compiled, err := fetchAsSubscriber(ctx, config, have)
		if err != nil && wait.For(ctx, backoff.Next()) == nil {
			poke(events.Notice{})
		} else if compiled != nil {
			have = compiled.Edition()
			f.mutex.Lock()
			f.current[config.Certname] = compiled.Resources[len(compiled.Resources)-1].Title
			f.mutex.Unlock()
		}
	}
}

func fetchAsSubscriber(ctx context.Context, config client.Config, have client.Edition) (*client.Catalog, error) {
	session, err := client.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if have.Hash == "" {
		return session.Catalog(ctx, client.CatalogRequest{Environment: "production", Facts: value.HashOf(), Subscriber: true})
	}
	return session.Latest(ctx, have)
}

func (f *fleetOfSubscribers) await(t testing.TB, size int, release string) {
	progressed, most := time.Now(), 0
	for most < size {
		time.Sleep(20 * time.Millisecond)
		count := 0
		f.mutex.Lock()
		for name, title := range f.current {
			if title == release+" for "+name {
				count++
			} else if !strings.HasSuffix(title, " for "+name) {
				t.Errorf("%s got the catalog %q", name, title)
			}
		}
		f.mutex.Unlock()
		if count > most {
			most, progressed = count, time.Now()
		} else if time.Since(progressed) > harness.Patience {
			t.Fatalf("%d of %d subscribers have the release %s", count, size, release)
		}
	}
}

func serveSubscribers(t testing.TB, size int) {
	release := func(name string) harness.Files {
		return harness.Files{"production/manifests/site.pp": `notify { "` + name + ` for ${trusted['certname']}": }`}
	}
	server, folder := harness.StartServer(t, release("one"), "--autosign", "true"), t.TempDir()
	fleet := &fleetOfSubscribers{current: map[string]string{}}
	ctx, stop := context.WithCancel(t.Context())
	var nodes sync.WaitGroup
	defer nodes.Wait()
	defer stop()
	for i := range size {
		name := fmt.Sprintf("node%d.example.com", i)
		config := client.Config{Certname: name, Log: zerolog.Nop(), Servers: client.Servers{List: []string{fmt.Sprint("localhost:", server.Port)}}, SSL: client.SSL{
			Certificate: filepath.Join(folder, name), Key: filepath.Join(folder, name+".key"), Authority: filepath.Join(folder, "ca"), Revocations: filepath.Join(folder, "crl"),
		}}
		if err := client.Enroll(ctx, config); err != nil {
			t.Fatal(err)
		}
		nodes.Go(func() { fleet.simulate(ctx, config) })
	}
	fleet.await(t, size, "one")

	start := time.Now()
	deployNow(t, server, release("two"))
	fleet.await(t, size, "two")
	t.Logf("%d subscribers had their catalogs %s after a deploy; the server holds %d MB", size, time.Since(start), residentKB(t, server.Pid())>>10)
	server.Kill()
	server.Start()
	start = time.Now()
	deployNow(t, server, release("three"))
	fleet.await(t, size, "three")
	t.Logf("and %s after a restart and another deploy", time.Since(start))
}

func TestEachSubscriberGetsItsOwnCatalog(t *testing.T) { serveSubscribers(t, 40) }

func BenchmarkSubscribers(b *testing.B) {
	for b.Loop() {
		serveSubscribers(b, *subscribers)
	}
}

func residentKB(t testing.TB, pid int) (kilobytes int) {
	_, rest, _ := strings.Cut(contentOf(fmt.Sprintf("/proc/%d/status", pid)), "VmRSS:")
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		t.Fatal(err)
	}
	return kilobytes
}

// BenchmarkExportToCollector times the way from one node's check-in to a file on another's disk.
func BenchmarkExportToCollector(b *testing.B) {
	server, dir := site(b, exchange, harness.Files{"production/modules/m/facts.d/motd.txt": "motd=one"})
	exporter, running := server.Enroll("exporter"), server.NewAgent("collector", "").Serve()
	var times []time.Duration
	for b.Loop() {
		key, start := fmt.Sprint(len(times)), time.Now()
		exporter.Catalog("production", map[string]any{"key": key})
		for contentOf(dir+"/key") != key {
			time.Sleep(time.Millisecond)
		}
		times = append(times, time.Since(start))
	}
	b.ReportMetric(slices.Max(times).Seconds()*1000, "worst-ms")
	time.Sleep(2 * time.Second)
	b.ReportMetric(float64(residentKB(b, running.Pid()))/1024, "idle-MB")
}

// BenchmarkUnchangedRun races the two agents on 1,000 resources that need no change.
func BenchmarkUnchangedRun(b *testing.B) {
	server, _ := site(b, `
		Integer[1, 50].each |$i| {
		  group { "app${i}": gid => 5000 + $i }
		  user { "app${i}": uid => 5000 + $i, gid => "app${i}", shell => '/bin/sh' }
		  file { "/srv/app${i}": ensure => directory, owner => "app${i}" }
		  Integer[1, 12].each |$j| { file { "/srv/app${i}/${j}.conf": content => "${i} ${j}\n", owner => "app${i}", mode => '0640' } }
		  Integer[1, 2].each |$j| { file { "/srv/app${i}/${j}.served": source => 'puppet:///modules/m/a' } }
		  file { "/srv/app${i}/current": ensure => link, target => '1.conf' }
		  exec { "/bin/touch /srv/app${i}/done": creates => "/srv/app${i}/done", require => File["/srv/app${i}"] }
		  package { "unwanted${i}": ensure => absent }
		}`, harness.Files{"production/modules/m/files/a": "served"})
	host, agent := harness.NewHost(b), server.NewAgent("ours", "")
	for name, run := range map[string]func() harness.Result{
		"ours":  func() harness.Result { return host.Try(agent.Command("--test").Args...) },
		"stock": func() harness.Result { return host.Puppet(server, "stock", "agent", "--test") },
	} {
		b.Run(name, func(b *testing.B) {
			run()
			for b.Loop() {
				if result := run(); result.ExitCode != 0 {
					b.Fatal(result)
				}
			}
		})
	}
}
