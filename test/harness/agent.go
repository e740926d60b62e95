package harness

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Agent is our agent as one node of a server, with folders of its own.
type Agent struct {
	t                testing.TB
	Certname, Folder string
}

// NewAgent writes a node's puppet.conf. The settings are lines to add to it.
func (s *Server) NewAgent(certname, settings string) *Agent {
	agent := &Agent{t: s.t, Certname: certname, Folder: s.t.TempDir()}
	Files{"puppet.conf": "[main]\ncertname = " + certname + "\nvardir = $confdir/var\nssldir = $confdir/ssl\npublicdir = $vardir/public\ncodedir = $confdir/code\n" +
		"[agent]\nserver = localhost\nserverport = " + strconv.Itoa(s.Port) + "\nkey_type = ec\n" + settings + "\n",
	}.Write(s.t, agent.Folder)
	return agent
}

// Path returns a path below the agent's confdir.
func (a *Agent) Path(name string) string { return filepath.Join(a.Folder, name) }

// Command prepares `bunraku agent`.
func (a *Agent) Command(args ...string) *exec.Cmd {
	return Command(a.t, append([]string{"agent", "--confdir", a.Folder}, args...)...)
}

// Test makes one run, and requires its exit code and each of the parts in its log.
func (a *Agent) Test(exitCode int, parts ...string) Result {
	a.t.Helper()
	return a.Expect([]string{"--test"}, exitCode, parts...)
}

// Expect is Test with any arguments.
func (a *Agent) Expect(args []string, exitCode int, parts ...string) Result {
	a.t.Helper()
	result := Finish(a.t, a.Command(args...))
	if result.ExitCode != exitCode {
		a.t.Fatalf("the agent exited with %d, not %d:\n%s", result.ExitCode, exitCode, result.Stderr)
	}
	Contains(a.t, result.Stderr, parts...)
	return result
}

// Serve starts the agent, and waits until it has subscribed and made its first run.
func (a *Agent) Serve() *Process {
	a.t.Helper()
	process := Start(a.t, a.Command())
	process.AwaitOutput(`"subscribed"`)
	process.AwaitOutput("Applied catalog")
	return process
}
