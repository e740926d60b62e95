package harness

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// natsConfigVariable makes the test binary run a NATS server with that config file.
const natsConfigVariable = "BUNRAKU_TEST_NATS_CONFIG"

// NATS is a standalone NATS server in a process of its own, as a site would run it.
type NATS struct {
	*Process
	t    testing.TB
	port int

	Disk *Disk
	// SyncInterval is the setting at the next start.
	SyncInterval string
}

// StartNATS starts a server with the settings that Bunraku requires.
func StartNATS(t testing.TB) *NATS {
	t.Helper()
	n := &NATS{t: t, port: ReservePorts(t), Disk: MountDisk(t), SyncInterval: "always"}
	n.Start()
	return n
}

// Start starts the server, or starts it again, and waits until it is ready.
func (n *NATS) Start() {
	n.t.Helper()
	config := TempFile(n.t, "nats.conf", fmt.Sprintf(`
		listen: %q
		max_payload: 8MB
		jetstream { store_dir: %q, max_file_store: 4GB, sync_interval: %q }
		accounts {
			APP { jetstream: enabled, users: [{user: app, password: app}] }
			SYS { users: [{user: sys, password: sys}] }
		}
		system_account: SYS`, Loopback(n.port), n.Disk.Path, n.SyncInterval))
	self, err := os.Executable()
	if err != nil {
		n.t.Fatal(err)
	}
	command := exec.Command(self)
	command.Env = append(os.Environ(), natsConfigVariable+"="+config)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	n.Process = Start(n.t, command)
	n.AwaitOutput("Server is ready")
}

// URL returns the address for a user, which is app or sys.
func (n *NATS) URL(user string) string {
	return fmt.Sprintf("nats://%[1]s:%[1]s@%s", user, Loopback(n.port))
}

// ServerArgs returns the flags that keep a server's store here.
func (n *NATS) ServerArgs() []string {
	return []string{"--nats", n.URL("app"), "--nats-system", n.URL("sys")}
}

// runNATS serves until the process is signalled.
func runNATS(configFile string) {
	options, err := server.ProcessConfigFile(configFile)
	if err != nil {
		panic(err)
	}
	running, err := server.NewServer(options)
	if err != nil {
		panic(err)
	}
	running.ConfigureLogger()
	running.Start()
	running.WaitForShutdown()
}
