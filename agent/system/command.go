// Package system is how resource types reach the host: commands, accounts and
// files that are replaced in one step.
package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// maxOutput bounds what is kept of a command's output.
	maxOutput = 32 << 20
	// lingering is how long a daemon that a command left behind may hold its
	// output open, and how long a command has to heed the signal to stop.
	lingering = time.Second
)

// Command is a program to run, with no shell between.
type Command struct {
	Argv []string
	// Env is added to the agent's environment.
	Env   []string
	Dir   string
	Input string
	// As is nil to run as the agent's own user.
	As      *syscall.Credential
	Timeout time.Duration
	// KeepLocale is for the user's own commands; the output of others is parsed.
	KeepLocale bool
	// OnlyStdout drops the standard error, which is otherwise part of the output.
	OnlyStdout bool
}

// Result is how a command ended.
type Result struct {
	Output string
	// Code is -1 if a signal ended it.
	Code int
}

// Shell returns the arguments that run a command line.
func Shell(line string) []string { return []string{"/bin/sh", "-c", line} }

// Run runs a program that has to succeed, and returns its output.
func Run(ctx context.Context, argv ...string) (string, error) {
	return Command{Argv: argv}.Check(ctx)
}

// Step returns a function that runs a program that has to succeed.
func Step(argv ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Run(ctx, argv...)
		return err
	}
}

// InOrder runs steps until one fails.
func InOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Check is Run for a command that has to exit with 0.
func (c Command) Check(ctx context.Context) (string, error) {
	result, err := c.Run(ctx)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("`%s` exited with %d: %s", strings.Join(c.Argv, " "), result.Code, strings.TrimSpace(result.Output))
	}
	return result.Output, err
}

// Run waits for the command. It fails only if that cannot start, or times out.
func (c Command) Run(ctx context.Context) (Result, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("the command ran for longer than its timeout of %s", c.Timeout))
		defer cancel()
	}
	program := Find(c.Argv[0])
	if program == "" {
		return Result{}, fmt.Errorf("there is no command %s", c.Argv[0])
	}
	var output boundedBuffer
	process := exec.CommandContext(ctx, program, c.Argv[1:]...)
	process.Env, process.Dir, process.Stdout = c.environment(), c.Dir, &output
	if !c.OnlyStdout {
		process.Stderr = &output
	}
	if c.Input != "" {
		process.Stdin = strings.NewReader(c.Input)
	}
	// In a session of its own, an interrupt at the terminal does not cut it
	// short, and a timeout reaches its children.
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: c.As}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
	process.WaitDelay = lingering

	err := process.Run()
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited && !errors.Is(err, exec.ErrWaitDelay) {
		return Result{}, err
	}
	return Result{Output: output.kept.String(), Code: process.ProcessState.ExitCode()}, nil
}

// environment leaves out who started the agent, as Puppet does, so that a run
// from a terminal and one from a service do the same.
func (c Command) environment() []string {
	environment := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "HOME" || name == "USER" || name == "LOGNAME"
	})
	if !c.KeepLocale {
		environment = append(environment, "LANG=C", "LC_ALL=C", "LANGUAGE=")
	}
	return append(environment, c.Env...)
}

// Find returns the path of a program, or "". It also looks where the
// administrator's tools are, which the PATH of cron leaves out.
func Find(program string) string {
	if strings.Contains(program, "/") {
		return program
	}
	for _, candidate := range []string{program, "/usr/sbin/" + program, "/sbin/" + program} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

type boundedBuffer struct{ kept bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.kept.Write(data[:min(len(data), maxOutput-b.kept.Len())])
	return len(data), nil
}
