package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// hostScript lays a writable layer over this machine's root, in memory, and
// holds its mount namespace open.
const hostScript = `set -e
mount -t tmpfs tmpfs "$1" && cd "$1" && mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
for folder in /dev /proc /sys; do mount --rbind $folder root$folder; done
mount -t tmpfs tmpfs root/run
mkdir -p "root$2" && mount --bind "$2" "root$2"
echo host is ready && exec sleep infinity`

// facterConfig keeps Facter from asking cloud metadata addresses.
const facterConfig = `facts: { blocklist: ["EC2", "ec2_metadata", "ec2_userdata", "az_metadata", "gce", "cloud"] }`

// Host is a throwaway copy of this machine, for tests that change a host. It
// shares the network and the folder of temporary files, and nothing else that it writes.
type Host struct {
	t    testing.TB
	pid  string
	root string
}

// NewHost makes a host, which needs root.
func NewHost(t testing.TB) *Host {
	t.Helper()
	return newHost(t, "--mount", "sh", "-c", hostScript)
}

// NewIsolatedHost makes a host with a loopback of its own, and no other network.
func NewIsolatedHost(t testing.TB) *Host {
	t.Helper()
	return newHost(t, "--mount", "--net", "sh", "-c", "ip link set lo up || exit\n"+hostScript)
}

func newHost(t testing.TB, unshare ...string) *Host {
	t.Helper()
	layers := t.TempDir()
	command := exec.Command("unshare", append(unshare, "host", layers, os.TempDir())...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	holder := Start(t, command)
	holder.AwaitOutput("host is ready")
	host := &Host{t: t, pid: strconv.Itoa(holder.Pid()), root: filepath.Join(layers, "root")}
	host.Write(Files{"etc/puppetlabs/facter/facter.conf": facterConfig, "etc/facter/facter.conf": facterConfig})
	return host
}

// Path returns where the test finds one of the host's paths.
func (h *Host) Path(path string) string { return filepath.Join("/proc", h.pid, "root", h.root, path) }

// Write puts files below the host's root.
func (h *Host) Write(files Files) {
	h.t.Helper()
	files.Write(h.t, h.Path("/"))
}

// Read returns the content of one of the host's files.
func (h *Host) Read(path string) string {
	h.t.Helper()
	content, err := os.ReadFile(h.Path(path))
	if err != nil {
		h.t.Fatal(err)
	}
	return string(content)
}

// Command prepares a program to run on the host.
func (h *Host) Command(args ...string) *exec.Cmd {
	command := exec.Command("nsenter", append([]string{"--target", h.pid, "--mount", "--net", "--root", "--wd", "chroot", h.root}, args...)...)
	command.Env = append(os.Environ(), "LANG=C.UTF-8", "BUNRAKU_CONFIG="+os.DevNull, "BUNRAKU_CLOUD_FACTS=false")
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// Try runs a program on the host, whatever its exit code.
func (h *Host) Try(args ...string) Result {
	h.t.Helper()
	return Finish(h.t, h.Command(args...))
}

// Puppet runs a command of the system's stock Puppet as a node of a server.
// Its configuration is in /etc/NODE, and its certificate and caches in /var/NODE.
func (h *Host) Puppet(server *Server, certname string, args ...string) Result {
	h.t.Helper()
	if _, err := exec.LookPath("puppet"); err != nil {
		h.t.Fatal("this test needs a stock agent: install puppet-agent")
	}
	return h.Try(append(append([]string{"puppet"}, args...),
		"--server", "localhost", "--serverport", strconv.Itoa(server.Port), "--certname", certname, "--color", "false",
		"--confdir", "/etc/"+certname, "--vardir", "/var/"+certname, "--ssldir", "/var/"+certname+"/ssl",
		"--publicdir", "/var/"+certname+"/public", "--keylength", "2048")...)
}
