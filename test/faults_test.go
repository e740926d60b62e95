package test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/test/harness"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults each SurvivesFaults test makes (default one of each kind)")
	faultSeed  = flag.Uint64("fault-seed", 1, "which faults those are")
)

// faultKind injects one fault, calls hold while it lasts, and repairs it.
type faultKind struct {
	name   string
	inject func(hold holdFunc)
}

// holdFunc runs during a fault, with the servers that can still serve and those that are up but cannot.
type holdFunc func(healthy, impaired []*harness.Server)

// runFaults injects the kinds in rounds, each in a random order, and calls repaired after each fault.
func runFaults(w *workload, random *rand.Rand, kinds []faultKind, repaired func()) {
	counts := map[string]int{}
	for number := range cmp.Or(*faultCount, len(kinds)) {
		if number%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind, start := kinds[number%len(kinds)], time.Now()
		// Most faults last until the rest have carried on. Some end in the middle of that.
		duration := time.Duration(random.IntN(6000)) * time.Millisecond
		w.t.Logf("fault %d: %s", number+1, kind.name)
		kind.inject(func(healthy, impaired []*harness.Server) {
			if number >= len(kinds) && duration < 1500*time.Millisecond {
				time.Sleep(duration)
				return
			}
			for _, server := range impaired {
				awaitOutageReport(w.t, server)
			}
			if w.awaitServing(healthy...); len(healthy) > 0 {
				w.deploy(healthy[0])
			}
		})
		w.awaitServing(w.servers...)
		repaired()
		counts[kind.name]++
		w.t.Logf("fault %d was over after %.1f s", number+1, time.Since(start).Seconds())
	}
	w.t.Logf("faults by kind: %v", counts)
}

// awaitOutageReport requires that a server stops reporting running well before its requests would time out.
func awaitOutageReport(t testing.TB, server *harness.Server) {
	t.Helper()
	const timeout = 20 * time.Second
	for start := time.Now(); !harness.IsPreviousRelease(server.Binary); time.Sleep(100 * time.Millisecond) {
		isLate := time.Since(start) > timeout
		if !server.IsRunning() {
			return
		}
		if isLate {
			t.Errorf("the server on port %d still reports running after %v", server.Port, timeout)
			return
		}
	}
}

// faultyCluster is three members on disks that can fill, and a worker.
type faultyCluster struct {
	*harness.Cluster
	t      *testing.T
	random *rand.Rand
	disks  []*harness.Disk
	worker *harness.Process
	// version is the cluster version. The worker and upgradedCount members support the next one.
	version, upgradedCount int
}

func startFaultyCluster(t *testing.T, random *rand.Rand) *faultyCluster {
	c := &faultyCluster{t: t, random: random, version: events.SupportedVersion() - 1}
	var members []*harness.Server
	for range 3 {
		disk, member := harness.MountDisk(t), harness.NewServer(t, countingSite(0))
		member.Data, member.Binary = filepath.Join(disk.Path, "data"), harness.BinaryForVersion(t, c.version)
		c.disks, members = append(c.disks, disk), append(members, member)
	}
	members[0].Start()
	c.Cluster = harness.Grow(t, members[0], members[1:]...)
	c.startWorker()
	return c
}

func (c *faultyCluster) startWorker() {
	c.worker = harness.StartWorkerWith(c.t, harness.BinaryForVersion(c.t, c.version+1), "--join", c.Invitation, "--name", "worker")
}

// pickMember returns a random member's index, and the other two members.
func (c *faultyCluster) pickMember() (index int, others []*harness.Server) {
	index = c.random.IntN(len(c.Members))
	c.t.Logf("member %d, on port %d", index, c.Members[index].Port)
	return index, slices.Delete(slices.Clone(c.Members), index, index+1)
}

// pickProcess returns the worker or a member, the member if it is one, and the other members.
func (c *faultyCluster) pickProcess() (process *harness.Process, victims, others []*harness.Server) {
	if c.random.IntN(len(c.Members)+1) == 0 {
		c.t.Log("the worker")
		return c.worker, nil, c.Members
	}
	index, others := c.pickMember()
	return c.Members[index].Process, c.Members[index : index+1], others
}

func (c *faultyCluster) kill(hold holdFunc) {
	process, victims, others := c.pickProcess()
	process.Kill()
	hold(others, nil)
	if len(victims) == 0 {
		c.startWorker()
	} else {
		victims[0].Launch()
	}
}

func (c *faultyCluster) pause(hold holdFunc) {
	process, _, others := c.pickProcess()
	process.Signal(syscall.SIGSTOP)
	hold(others, nil)
	process.Signal(syscall.SIGCONT)
}

func (c *faultyCluster) cutOff(hold holdFunc) {
	process, victims, others := c.pickProcess()
	c.CutOff(process)
	hold(others, victims)
	c.Heal()
}

// restartWhileOneIsDown kills a member, and then restarts the other two, together or in turn.
func (c *faultyCluster) restartWhileOneIsDown(hold holdFunc) {
	index, others := c.pickMember()
	c.Members[index].Kill()
	if c.random.IntN(2) == 0 {
		others[0].Kill()
		hold(nil, others[1:])
		others[1].Kill()
		others[0].Launch()
		others[1].Launch()
	} else {
		for _, member := range others {
			member.Stop()
			member.Start()
		}
	}
	hold(others, nil)
	c.Members[index].Launch()
}

// fillDisk leaves a member's disk with less than the reserve, or with nothing.
func (c *faultyCluster) fillDisk(hold holdFunc) {
	index, others := c.pickMember()
	member, freeBytes := c.Members[index], c.random.Int64N(2)*(16<<20)
	c.disks[index].Fill(freeBytes)
	hold(others, []*harness.Server{member})
	c.disks[index].Free()
	// A member whose write failed exits, and its service manager starts it again.
	harness.Eventually(c.t, "the member has exited or caught up", func() bool { return member.Ended() || member.IsRunning() })
	if member.Ended() {
		c.t.Log("it has exited")
		harness.Contains(c.t, member.Output(), "no space left on device")
		member.Launch()
	}
}

// upgradeMember moves one more member to the next release. The third raises the cluster version.
func (c *faultyCluster) upgradeMember(hold holdFunc) {
	next := harness.BinaryForVersion(c.t, c.version+1)
	index := c.random.IntN(len(c.Members))
	for c.Members[index].Binary == next {
		index = (index + 1) % len(c.Members)
	}
	member := c.Members[index]
	member.Stop()
	hold(slices.Delete(slices.Clone(c.Members), index, index+1), nil)
	member.Binary = next
	member.Start()
	c.upgradedCount++
	if c.upgradedCount < len(c.Members) {
		c.requireVersion(member, c.version)
		return
	}
	c.version, c.upgradedCount = c.version+1, 0
	member.Await("the cluster version has risen", func() bool { return getStoreStatus(member).Version.Current == c.version })
	c.worker.Kill()
	c.startWorker()
}

func (c *faultyCluster) requireVersion(member *harness.Server, want int) {
	var got int
	member.Await("it reports the cluster version", func() bool {
		got = getStoreStatus(member).Version.Current
		return got != 0
	})
	if got != want {
		c.t.Fatalf("the cluster version is %d with %d members upgraded, want %d", got, c.upgradedCount, want)
	}
}

// unlessPreviousRelease replaces a fault by an upgrade while a member runs a release that may not survive it.
func (c *faultyCluster) unlessPreviousRelease(inject func(holdFunc)) func(holdFunc) {
	return func(hold holdFunc) {
		if slices.ContainsFunc(c.Members, func(member *harness.Server) bool { return harness.IsPreviousRelease(member.Binary) }) {
			c.t.Log("an upgrade instead")
			c.upgradeMember(hold)
			return
		}
		inject(hold)
	}
}

// TestClusterSurvivesFaults injects faults into members of two cluster versions and a worker, and
// cuts the link to another datacenter, while agents check in and code is deployed.
func TestClusterSurvivesFaults(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	c := startFaultyCluster(t, random)
	w := startWorkload(t, c.Members...)
	far := startDatacenter(t, "far", countingSite(0))
	wire := far.link(t, datacenter{Server: c.Members[0], name: "default"}, 0, "--facts", "count")
	farCount := 0
	runFaults(w, random, []faultKind{
		{"kill", c.kill},
		{"pause", c.pause},
		{"cut off", c.cutOff},
		{"restart while one is down", c.unlessPreviousRelease(c.restartWhileOneIsDown)},
		{"full disk", c.unlessPreviousRelease(c.fillDisk)},
		{"upgrade", c.upgradeMember},
	}, func() {
		logLeader(t, c.Cluster)
		if c.worker.Ended() {
			t.Fatal("the worker has ended")
		}
		if wire.Mend(); random.IntN(2) == 0 {
			wire.Cut()
		}
		farCount++
		far.Submit(counted("far-node", farCount))
	})
	wire.Mend()
	for _, member := range c.Members {
		awaitSharedCount(member, "far-node", farCount)
	}
	w.finish()
	awaitSharedCount(far.Server, "last", 1)
}

// TestExternalNATSSurvivesFaults injects faults into a standalone NATS, while its server and worker keep running.
func TestExternalNATSSurvivesFaults(t *testing.T) {
	t.Parallel()
	nats := harness.StartNATS(t)
	server := harness.StartServer(t, countingSite(0), nats.ServerArgs()...)
	worker := harness.StartWorkerWith(t, "", "--nats", nats.URL("app"), "--store-key", filepath.Join(server.Data, "store.key"))
	worker.AwaitOutput("ready")
	w := startWorkload(t, server)
	restart := func(signal syscall.Signal) func(holdFunc) {
		return func(hold holdFunc) {
			nats.Signal(signal)
			nats.Wait()
			hold(nil, w.servers)
			nats.Start()
		}
	}
	runFaults(w, rand.New(rand.NewPCG(*faultSeed, 0)), []faultKind{
		{"kill NATS", restart(syscall.SIGKILL)},
		{"restart NATS", restart(syscall.SIGINT)},
		{"pause NATS", func(hold holdFunc) {
			nats.Signal(syscall.SIGSTOP)
			hold(nil, w.servers)
			nats.Signal(syscall.SIGCONT)
		}},
		{"full disk at NATS", func(hold holdFunc) {
			nats.Disk.Fill(0)
			nats.AwaitOutput("no space left on device")
			hold(nil, w.servers)
			nats.Kill()
			nats.Disk.Free()
			nats.Start()
		}},
	}, func() {
		if w.deploy(server); worker.Ended() {
			t.Fatal("the worker has ended")
		}
	})
	w.finish()
}

func awaitSharedCount(server *harness.Server, certname string, count int) {
	server.Await("the count of "+certname+" has crossed the link", func() bool {
		return server.Try("query", "--json", fmt.Sprintf("facts[value] { certname = %q and name = 'count' }", certname)).Stdout == fmt.Sprintf("[{\"value\":%d}]\n", count)
	})
}

// BenchmarkFailover measures how long no agent gets a catalog when the log's leader goes.
func BenchmarkFailover(b *testing.B) {
	for _, kind := range []string{"kill", "cut", "stop"} {
		b.Run(kind, func(b *testing.B) {
			cluster := harness.Grow(b, harness.StartServer(b, countingSite(0)))
			w, longest := startWorkload(b, cluster.Members...), time.Duration(0)
			for b.Loop() {
				leader := logLeader(b, cluster)
				inject := map[string]func(){"kill": leader.Kill, "stop": leader.Stop, "cut": func() { cluster.CutOff(leader.Process) }}[kind]
				w.awaitProgress()
				start := time.Now()
				inject()
				w.awaitProgress()
				longest = max(longest, time.Since(start))
				if cluster.Heal(); leader.Ended() {
					leader.Start()
				}
			}
			if w.finish(); kind == "stop" && w.failedRuns.Load() > 0 {
				b.Errorf("a rolling restart failed %d runs", w.failedRuns.Load())
			}
			b.ReportMetric(longest.Seconds(), "s-longest-stall")
		})
	}
}
