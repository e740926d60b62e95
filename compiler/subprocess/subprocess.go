// Package subprocess runs an operator's programs, such as a node classifier,
// within bounds of time and output.
package subprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"bunraku/compiler/sandbox"
)

const (
	// MaxOutput bounds what a program may print, in bytes.
	MaxOutput = 32 << 20
	// quotedErrors is how much of standard error a failure quotes.
	quotedErrors = 2000
	// lingering is how long a program's children may keep its output open after it ends.
	lingering = 2 * time.Second
)

// Command is one run of a program.
type Command struct {
	Args    []string
	Stdin   []byte
	Dir     string
	Timeout time.Duration
	// Combined makes standard error part of what the program printed.
	Combined bool
	// Sandbox confines the program, if not nil.
	Sandbox *sandbox.Sandbox
}

// Run returns what the program printed. If it ends with a status other than
// zero, the error wraps an *exec.ExitError. At the timeout, the program and all
// that it started are killed.
func Run(ctx context.Context, command Command) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, command.Timeout, fmt.Errorf("did not finish within %s", command.Timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	stdout := &bounded{limit: MaxOutput, overflow: func() { abort(fmt.Errorf("printed more than %d bytes", MaxOutput)) }}
	stderr := &bounded{limit: quotedErrors, overflow: func() {}}
	if command.Combined {
		stderr = stdout
	}
	process := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	process.Dir, process.Stdout, process.Stderr = command.Dir, stdout, stderr
	if command.Stdin != nil {
		process.Stdin = bytes.NewReader(command.Stdin)
	}
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.WaitDelay = lingering

	err := command.Sandbox.Start(process)
	if err == nil {
		err = process.Wait()
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil:
		return stdout.content, nil
	case errors.Is(err, exec.ErrWaitDelay):
		err = errors.New("ended, but left a process that holds its output open")
	}
	return nil, &Failure{
		Cause: fmt.Errorf("%s: %w", command.Args[0], err),
		Said:  strings.TrimSpace(strings.ToValidUTF8(string(stderr.content), "")),
	}
}

// Failure is why a run failed, and the start of what it wrote to standard error.
type Failure struct {
	Cause error
	Said  string
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Cause.Error()+": "+f.Said, ": ") }
func (f *Failure) Unwrap() error { return f.Cause }

// bounded keeps the start of what is written to it.
type bounded struct {
	content  []byte
	limit    int
	overflow func()
}

func (b *bounded) Write(data []byte) (int, error) {
	room := b.limit - len(b.content)
	b.content = append(b.content, data[:min(room, len(data))]...)
	if len(data) > room {
		b.overflow()
	}
	return len(data), nil
}
