// Package rubyproc finds Ruby, starts it on embedded scripts, and exchanges
// frames with it.
//
// A frame is a 32-bit big-endian length and that many bytes of JSON. Frames
// travel on a socket of their own, so whatever Ruby prints does no harm.
// channel.rb is the other end.
package rubyproc

import (
	"bufio"
	_ "embed"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"bunraku/compiler/sandbox"
)

// MaxFrame is the most that Ruby may send at once.
const MaxFrame = 256 << 20

// missingLibraryStatus is how Bunraku.require_puppet exits without Puppet's library.
const missingLibraryStatus = 78

// exitTimeout bounds the wait for the exit status of a process that has closed its socket.
const exitTimeout = 5 * time.Second

// ErrTimeout means that Ruby did not answer by the deadline.
var ErrTimeout = errors.New("the Ruby process did not answer in time")

var (
	//go:embed boot.rb
	bootScript string
	//go:embed channel.rb
	channelScript string
	//go:embed fork.rb
	forkScript string
)

// Script is one Ruby source file. Its name appears in backtraces.
type Script struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// Config says what to start.
type Config struct {
	// Interpreter is a name or a path. Empty leaves the choice to Find.
	Interpreter string
	// Scripts run in order, after channel.rb and fork.rb. The last one serves the channel.
	Scripts []Script
	// Env is added to this process's environment.
	Env []string
	// Output gets what Ruby prints, if not nil.
	Output io.Writer
	// Ruleset confines the process, if not nil.
	Ruleset *sandbox.Ruleset
}

// Process is a running Ruby. Only Close may be called concurrently.
type Process struct {
	socket  *net.UnixConn
	reader  *bufio.Reader
	frame   []byte
	process *os.Process
	output  *tail
	// statm stays open, since each compile looks at it twice. Only a fork has one.
	statm *os.File
	// exited is closed once output is complete, and state is set. A fork is not
	// our child and has no state: its parent appends the exit status to its output.
	exited    chan struct{}
	state     *os.ProcessState
	closeOnce sync.Once
}

// Start starts Ruby and returns without waiting for the scripts to load.
func Start(config Config) (*Process, error) {
	interpreter, err := Find(config.Interpreter)
	if err != nil {
		return nil, err
	}
	scripts, err := json.Marshal(append([]Script{{"bunraku/channel.rb", channelScript}, {"bunraku/fork.rb", forkScript}}, config.Scripts...))
	if err != nil {
		return nil, err
	}
	p, theirs, err := connect(&tail{copyTo: config.Output})
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	command := exec.Command(interpreter, "-E", "UTF-8", "-e", bootScript)
	command.Env = append(os.Environ(), config.Env...)
	command.Stdout, command.Stderr = p.output, p.output
	command.ExtraFiles = []*os.File{theirs}
	// Its own group keeps the terminal's signals away, and lets Close end what it started.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = 200 * time.Millisecond
	if err := config.Ruleset.Start(command); err != nil {
		p.socket.Close()
		return nil, fmt.Errorf("starting Ruby: %w", err)
	}
	// With this end open, Send would block on a Ruby that has died.
	theirs.Close()
	p.process = command.Process
	go func() {
		_ = command.Wait() // the status says it all
		p.state = command.ProcessState
		close(p.exited)
	}()
	if err := p.Send(scripts); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// connect returns a Process that has a socket and nothing else, and the socket's other end.
func connect(output *tail) (*Process, *os.File, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ruby"), os.NewFile(uintptr(pair[1]), "ruby")
	defer ours.Close()
	socket, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return &Process{
		socket: socket.(*net.UnixConn), reader: bufio.NewReaderSize(socket, 32<<10), output: output, exited: make(chan struct{}),
	}, theirs, nil
}

// Send writes one frame.
func (p *Process) Send(frame []byte) error {
	buffers := net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame}
	if _, err := buffers.WriteTo(p.socket); err != nil {
		return p.explain(err)
	}
	return nil
}

// SendJSON writes a message as one frame.
func (p *Process) SendJSON(message any) error {
	frame, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return p.Send(frame)
}

// Receive reads one frame, which is valid until the next is read. A zero
// deadline waits for ever. After an error, the process is only good for Close.
func (p *Process) Receive(deadline time.Time) ([]byte, error) {
	if err := p.socket.SetReadDeadline(deadline); err != nil {
		return nil, p.explain(err)
	}
	var header [4]byte
	if _, err := io.ReadFull(p.reader, header[:]); err != nil {
		return nil, p.explain(err)
	}
	size := int(binary.BigEndian.Uint32(header[:]))
	if size > MaxFrame {
		return nil, fmt.Errorf("the Ruby process sent %d MB at once; the limit is %d MB", size>>20, MaxFrame>>20)
	}
	const keptFrame = 1 << 20
	if size > cap(p.frame) || cap(p.frame) > keptFrame {
		p.frame = make([]byte, size)
	}
	if _, err := io.ReadFull(p.reader, p.frame[:size]); err != nil {
		return nil, p.explain(err)
	}
	return p.frame[:size], nil
}

// ReceiveJSON reads one frame into a message.
func (p *Process) ReceiveJSON(deadline time.Time, message any) error {
	frame, err := p.Receive(deadline)
	if err != nil {
		return err
	}
	return json.Unmarshal(frame, message)
}

// explain turns a failure of the socket into what happened to Ruby.
func (p *Process) explain(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return ErrTimeout
	case errors.Is(err, net.ErrClosed):
		return errors.New("the Ruby process was stopped")
	}
	select {
	case <-p.exited:
	case <-time.After(exitTimeout):
		return fmt.Errorf("the Ruby process closed its socket%s", p.output.quote())
	}
	switch {
	case p.state == nil:
		return fmt.Errorf("the Ruby process ended%s", p.output.quote())
	case p.state.ExitCode() == missingLibraryStatus:
		return ErrMissing
	}
	return fmt.Errorf("the Ruby process ended (%s)%s", p.state, p.output.quote())
}

// Close kills the process, with whatever it started and left in its group.
func (p *Process) Close() {
	p.closeOnce.Do(func() {
		// Once the process is reaped, its number may be another's.
		if p.process != nil && p.process.Signal(syscall.Signal(0)) == nil {
			_ = syscall.Kill(-p.process.Pid, syscall.SIGKILL) // it may have just ended
		}
		p.socket.Close()
		p.statm.Close()
	})
}
