package harness

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Process is a command that runs beside the test.
type Process struct {
	t       testing.TB
	command *exec.Cmd
	output  lockedBuffer
	ended   chan struct{}
}

// Start runs a command in the background until the test ends. If the test
// fails, the command's output is logged.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	process := &Process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr = &process.output, &process.output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // the exit code is read from the process's state
		close(process.ended)
	}()
	t.Cleanup(func() {
		ending := "still running"
		if process.Ended() {
			ending = command.ProcessState.String()
		}
		if process.Kill(); t.Failed() {
			output := process.Output()
			t.Logf("%s (%s):\n%s", strings.Join(command.Args, " "), ending, output[max(0, len(output)-8000):])
		}
	})
	return process
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Output returns both streams so far.
func (p *Process) Output() string { return p.output.String() }

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// AwaitOutput waits until the process has printed the text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	p.Await("it prints "+text, func() bool { return strings.Contains(p.Output(), text) })
}

// Await is Eventually, but fails at once if the process ends first.
func (p *Process) Await(state string, reached func() bool) {
	p.t.Helper()
	Eventually(p.t, state, func() bool {
		ended := p.Ended()
		if reached() {
			return true
		}
		if ended {
			p.t.Fatalf("the process ended before %s", state)
		}
		return false
	})
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Wait returns the exit code once the process ends.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, "the process ends", p.Ended)
	return p.command.ProcessState.ExitCode()
}

// Stop asks the process to end and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		p.t.Errorf("exit code %d after SIGTERM", code)
	}
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
