package test

import (
	"flag"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"bunraku/test/harness"
)

// datacenter is one server, and the port at which it takes links.
type datacenter struct {
	*harness.Server
	name, linkAddress string
}

func startDatacenter(t testing.TB, name string, files harness.Files) datacenter {
	address := harness.Loopback(harness.ReservePorts(t))
	return datacenter{harness.StartServer(t, files, "--datacenter", name, "--link-listen", address), name, address}
}

// link joins another datacenter to this one, over a wire that can be cut.
func (d datacenter) link(t testing.TB, other datacenter, delay time.Duration, terms ...string) *harness.Wire {
	wire := harness.NewWire(t, d.linkAddress, delay)
	invitation := d.Run(append([]string{"datacenter", "invite", other.name, "--address", wire.Address}, terms...)...)
	other.Run("datacenter", "join", harness.TempFile(t, "invitation", invitation))
	return wire
}

func host(certname, ip string) harness.Node {
	return harness.Node{Certname: certname, Facts: map[string]any{"ip": ip}}
}

// collected lists, in order, the messages in a node's catalog.
func (d datacenter) collected(certname string) string {
	var messages []string
	compiled := d.Catalog(certname)
	byTitle := notifyMessages(compiled)
	for _, resource := range compiled.Resources {
		if resource.Type == "Notify" {
			messages = append(messages, byTitle[resource.Title])
		}
	}
	return strings.Join(messages, " ")
}

func (d datacenter) awaitCollected(certname, want string) {
	d.Await(certname+" in "+d.name+" has collected "+want, func() bool { return d.collected(certname) == want })
}

// mesh links three datacenters that have one node each, and returns the wires of the first.
func mesh(t testing.TB, delay time.Duration) (a, b, c datacenter, wires []*harness.Wire) {
	a, b, c = startDatacenter(t, "ams", membersSite), startDatacenter(t, "ber", membersSite), startDatacenter(t, "cph", membersSite)
	a.Submit(host("z", "a1"))
	b.Submit(host("y", "b1"))
	c.Submit(host("x", "c1"))
	wires = []*harness.Wire{a.link(t, b, delay), c.link(t, a, delay)}
	b.link(t, c, delay)
	a.awaitCollected("z", "a1 b1 c1")
	b.awaitCollected("y", "b1 a1 c1")
	c.awaitCollected("x", "c1 a1 b1")
	return a, b, c, wires
}

func TestDatacentersShareExportsThroughCutsMovesAndRestores(t *testing.T) {
	t.Parallel()
	a, b, c, wires := mesh(t, 0)
	harness.Contains(t, c.Run("why", "x", "Notify[member z]"), "exported by  z, in datacenter ams")

	a.Stop()
	earlier := t.TempDir()
	if err := os.CopyFS(earlier, os.DirFS(a.Data)); err != nil {
		t.Fatal(err)
	}
	a.Start()
	for _, wire := range wires {
		wire.Cut()
	}
	a.Submit(host("z", "a2"), host("mover", "from-a"))
	b.Submit(host("y", "b2"))
	c.awaitCollected("x", "c1 a1 b2")
	a.awaitCollected("z", "a2 from-a b1 c1")
	a.Await("the cut shows", func() bool { return strings.Contains(a.Run("status"), "ber: cut off, lag") })
	// By then requests were swallowed, the connections given up, and tries at new ones swallowed too.
	a.Await("each link has been dialled again", func() bool { return wires[0].Attempts() > 1 && wires[1].Attempts() > 1 })
	for _, wire := range wires {
		wire.Mend()
	}
	c.awaitCollected("x", "c1 from-a a2 b2")
	a.awaitCollected("z", "a2 from-a b2 c1")

	b.Submit(host("mover", "from-b"))
	a.awaitCollected("z", "a2 from-b b2 c1")
	c.awaitCollected("x", "c1 a2 from-b b2")
	a.Submit(host("mover", "back"))
	b.awaitCollected("y", "b2 back a2 c1")

	// Back to an earlier state, as after a restore: what it had exported since is withdrawn, and it catches up.
	a.Stop()
	a.Data = earlier
	a.Start()
	c.awaitCollected("x", "c1 a1 from-b b2")
	a.awaitCollected("z", "a1 from-b b2 c1")

	c.Run("datacenter", "unlink", "ams")
	c.awaitCollected("x", "c1 from-b b2")
	a.awaitCollected("z", "a1 from-b b2")
	a.Stop()
	b.Stop()
	harness.Contains(t, c.Run("replay", "--verify"), " 0 differ")
}

func TestALinkCarriesOnlyWhatItWasGranted(t *testing.T) {
	t.Parallel()
	exporter := harness.Files{siteManifest: `
class web {}
include web
$secret = Sensitive('only-for-us')
@@notify { 'public': message => 'public', tag => 'shared' }
@@notify { 'untagged': message => 'untagged' }
@@notify { 'sensitive': message => $secret, tag => 'shared' }
@@notify { 'unwrapped': message => "is ${secret.unwrap}", tag => 'shared' }
@@exec { '/bin/true': tag => 'shared' }`}
	a, b := startDatacenter(t, "ams", exporter), startDatacenter(t, "ber", harness.Files{siteManifest: "Notify <<| |>> Exec <<| |>>"})
	exporting := host("web1", "10.0.0.1")
	maps.Copy(exporting.Facts, map[string]any{"serial": "not-granted"})
	a.Submit(exporting)
	b.Submit(host("lb1", "10.0.0.2"))

	a.link(t, b, 0, "--type", "notify", "--tag", "Shared", "--facts", "ip", "--classes")
	b.awaitCollected("lb1", "public")
	harness.Contains(t, b.Run("query", `inventory[certname, datacenter, facts.ip] { resources { type = "Class" and title = "Web" } }`), "web1", "ams", "10.0.0.1")
	harness.Lacks(t, b.Run("catalog", "lb1")+b.Run("log", "--json"), "untagged", "/bin/true", "not-granted")

	a.link(t, b, 0, "--tag", "shared", "--sensitive")
	b.awaitCollected("lb1", "public only-for-us is only-for-us")
	harness.Lacks(t, b.Run("diff", "lb1")+b.Run("log", "--json")+b.Run("query", "--json", "resources {}"), "only-for-us")

	invitation := harness.TempFile(t, "invitation", a.Run("datacenter", "invite", "cph"))
	harness.Contains(t, b.Try("datacenter", "join", invitation).Stderr, `is for datacenter "cph"`)
}

var cutLength = flag.Duration("cut", 5*time.Minute, "how long BenchmarkDatacenters keeps its links cut")

// BenchmarkDatacenters times an export's way to a remote subscriber over 100 ms
// of delay each way, and the healing of a long cut.
func BenchmarkDatacenters(b *testing.B) {
	ams, ber, cph, wires := mesh(b, 100*time.Millisecond)
	watch := harness.Start(b, harness.Command(b, "watch", "y", "--json", "--data", ber.Data))
	watch.AwaitOutput(`"a1"`)
	var slowest time.Duration
	for ip := range strings.FieldsSeq("one two three four five") {
		time.Sleep(time.Second)
		began := time.Now()
		ams.Run("facts", "submit", harness.FactsFile(b, host("z", ip)))
		for !strings.Contains(watch.Output(), `"`+ip+`"`) && time.Since(began) < harness.Patience {
			time.Sleep(time.Millisecond)
		}
		slowest = max(slowest, time.Since(began))
	}
	b.ReportMetric(slowest.Seconds(), "s/export")

	for _, wire := range wires {
		wire.Cut()
	}
	ams.Submit(host("z", "a2"))
	ber.Submit(host("y", "b2"))
	cph.Submit(host("x", "c2"))
	time.Sleep(*cutLength)
	for _, wire := range wires {
		wire.Mend()
	}
	mended := time.Now()
	ams.awaitCollected("z", "a2 b2 c2")
	ber.awaitCollected("y", "b2 a2 c2")
	cph.awaitCollected("x", "c2 a2 b2")
	b.ReportMetric(time.Since(mended).Seconds(), "s/healing")
}
