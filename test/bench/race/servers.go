package main

import (
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"github.com/tidwall/gjson"
)

// server is one side of the race.
type server struct {
	puppet, puppetdb client
	startup          time.Duration
	// credentials replace the peer's, in the environment of the lab's timer.
	credentials []string
	// queued is set if the server acknowledges a write before its queries see it.
	queued bool
	// store is the folder that its data is in, and owns says whether a process is one of its own.
	store string
	owns  func(procfs.Proc) bool
}

// peer is what lab/peer has just started. The lab has its own processes, and only the peer's are not root's.
func peer() *server {
	at := func(address string) client {
		return operatorClient(address, os.Getenv("PEER_CA"), os.Getenv("PEER_CERT"), os.Getenv("PEER_KEY"))
	}
	s := &server{puppet: at("localhost:8140"), puppetdb: at("localhost:8081"), queued: true, store: "/var/lib/postgresql/17/main/base"}
	s.owns = func(p procfs.Proc) bool {
		status, err := p.NewStatus()
		return err == nil && status.UIDs[0] != 0
	}
	for _, p := range must(procfs.AllProcs()) {
		if stat, err := p.Stat(); err == nil && stat.Comm == "java" {
			s.startup = max(s.startup, time.Since(time.UnixMilli(int64(1000*must(stat.StartTime())))))
		}
	}
	return s
}

// drain waits until every write has been stored.
func (s *server) drain() {
	await(func() bool {
		return !s.queued || gjson.GetBytes(s.puppetdb.get("/status/v1/services/puppetdb-status"), "status.queue_depth").Raw == "0"
	})
}

// memory is the proportional set size, in which a page that processes share counts once.
func (s *server) memory() (total float64) {
	for _, p := range must(procfs.AllProcs()) {
		if sizes, err := p.ProcSMapsRollup(); err == nil && s.owns(p) {
			total += float64(sizes.Pss)
		}
	}
	return total
}

// disk leaves out PostgreSQL's write-ahead log. Ours has the deployed code in it, packed and unpacked.
func (s *server) disk() (total float64) {
	counted := map[uint64]bool{}
	check(filepath.Walk(s.store, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !counted[info.Sys().(*syscall.Stat_t).Ino] {
			counted[info.Sys().(*syscall.Stat_t).Ino] = true
			total += float64(info.Size())
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	}))
	return total
}

func (r *race) footprint(when string) {
	r.row("memory, "+when, megabytes, (*server).memory)
	r.row("disk, "+when, megabytes, (*server).disk)
}

// process is Bunraku, on a port beside the peer's.
type process struct {
	binary, environments, data string
	command                    *exec.Cmd
}

const ourAddress = "localhost:8141"

func (p *process) first() *server {
	s := &server{store: p.data, owns: p.owns, startup: p.start()}
	s.puppet, s.puppetdb = p.client(), p.client()
	admin := filepath.Join(p.data, "admin")
	s.credentials = []string{"PEER_CA=" + admin + "/ca.pem", "PEER_CERT=" + admin + "/cert.pem", "PEER_KEY=" + admin + "/key.pem"}
	return s
}

func (p *process) client() client {
	admin := filepath.Join(p.data, "admin")
	return operatorClient(ourAddress, admin+"/ca.pem", admin+"/cert.pem", admin+"/key.pem")
}

// start returns how long the server took to be ready.
func (p *process) start() time.Duration {
	began := time.Now()
	p.command = exec.Command(p.binary, "server", "--data", p.data, "--environmentpath", p.environments, "--basemodulepath", "/opt/modules",
		"--certname", "localhost", "--serverip", "127.0.0.1", "--listen", "127.0.0.1:8141", "--bus-listen", "127.0.0.1:4222",
		"--autosign", "true", "--log-level", "error")
	p.command.Stderr = os.Stderr
	check(p.command.Start())
	await(func() bool {
		if time.Since(began) > 10*time.Minute {
			log.Fatal("Bunraku did not start")
		}
		if files, _ := filepath.Glob(p.data + "/admin/*.pem"); len(files) < 3 {
			return false
		}
		_, reply, _ := p.client().try(http.MethodGet, "/status/v1/simple", "")
		return string(reply) == "running"
	})
	return time.Since(began)
}

func (p *process) stop() {
	check(p.command.Process.Signal(syscall.SIGTERM))
	check(p.command.Wait())
}

// owns reports whether a process is the server, or descends from it.
func (p *process) owns(other procfs.Proc) bool {
	if other.PID == p.command.Process.Pid {
		return true
	}
	stat, err := other.Stat()
	if err != nil {
		return false
	}
	parent, err := procfs.NewProc(stat.PPID)
	return err == nil && p.owns(parent)
}
