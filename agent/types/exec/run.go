package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// notFound is the shell's exit code for a missing command.
const notFound = 127

// Plan runs the checks, also in a noop run.
func (e *execution) Plan(ctx context.Context, scope *resource.Scope) (resource.Plan, error) {
	if e.refreshOnly {
		return resource.Plan{}, nil
	}
	if needed, err := e.needed(ctx, scope); !needed {
		return resource.Plan{}, err
	}
	return resource.Only(resource.Change{
		Property: "returns", Is: "notrun", Should: e.expected(), Event: "executed_command", Message: "executed successfully",
		Apply: func(ctx context.Context) error { return e.execute(ctx, scope) },
	}), nil
}

// Refresh runs the command again, or the one for refreshes, if the checks allow.
func (e *execution) Refresh(ctx context.Context, scope *resource.Scope) error {
	if needed, err := e.needed(ctx, scope); !needed {
		return err
	}
	if e.onRefresh == nil {
		return e.execute(ctx, scope)
	}
	// Puppet does not hold the refresh command to any exit code.
	_, err := e.run(ctx, *e.onRefresh)
	return err
}

func (e *execution) needed(ctx context.Context, scope *resource.Scope) (bool, error) {
	for _, path := range e.creates {
		if _, err := os.Stat(path); err == nil {
			return false, nil
		}
	}
	for i, check := range slices.Concat(e.unless, e.onlyIf) {
		result, err := e.run(ctx, check)
		if err != nil {
			return false, err
		}
		if mustSucceed := i >= len(e.unless); mustSucceed != (result.Code == 0) {
			scope.Logf(report.Debug, "not run, since %s exited with %d", e.shown(check.String()), result.Code)
			return false, nil
		}
	}
	return true, nil
}

func (e *execution) execute(ctx context.Context, scope *resource.Scope) error {
	result, err := e.run(ctx, e.command)
	for try := 1; try < e.tries && err == nil && !slices.Contains(e.returns, result.Code); try++ {
		time.Sleep(e.pause)
		result, err = e.run(ctx, e.command)
	}
	if err != nil {
		return err
	}
	failed := !slices.Contains(e.returns, result.Code)
	if e.logOutput == logAlways || e.logOutput == logOnFailure && failed {
		if e.secret {
			result.Output = "[output redacted]"
		}
		for line := range strings.Lines(result.Output) {
			scope.Log(scope.Level, strings.TrimSuffix(line, "\n"))
		}
	}
	if failed {
		return fmt.Errorf("%s returned %d instead of one of [%s]", e.shown("'"+e.command.String()+"'"), result.Code, e.expected())
	}
	return nil
}

func (e *execution) expected() string {
	codes := make([]string, len(e.returns))
	for i, code := range e.returns {
		codes[i] = strconv.Itoa(code)
	}
	return strings.Join(codes, ",")
}

func (e *execution) run(ctx context.Context, c command) (system.Result, error) {
	argv, err := e.arguments(c)
	if err != nil {
		return system.Result{}, err
	}
	process := system.Command{Argv: argv, Dir: e.cwd, Timeout: e.timeout, KeepLocale: true, Env: e.environment}
	if e.path != nil {
		process.Env = append([]string{"PATH=" + strings.Join(e.path, ":")}, e.environment...)
	}
	if info, err := os.Stat(e.cwd); e.cwd != "" && (err != nil || !info.IsDir()) {
		return system.Result{}, fmt.Errorf("the working directory %s does not exist", e.cwd)
	}
	if e.user != "" || e.group != "" {
		if process.As, err = e.accounts.Credential(ctx, e.user, e.group); err != nil {
			return system.Result{}, err
		}
	}
	result, err := process.Run(ctx)
	if err == nil && result.Code == notFound {
		// Otherwise a missing tool in `unless` would run the command.
		err = errors.New("a command was not found: " + e.shown(strings.TrimSpace(result.Output)))
	}
	return result, err
}

func (e *execution) arguments(c command) ([]string, error) {
	argv := system.Shell(c.line)
	if e.provider == "posix" {
		program, found := e.find(c.program())
		if !found {
			return nil, fmt.Errorf("there is no executable %s", e.shown(strconv.Quote(c.program())))
		}
		if c.argv != nil {
			argv = append([]string{program}, c.argv[1:]...)
		}
	}
	if e.umask != "" {
		// A process's umask is shared by its threads, so only the child can set its own.
		argv = slices.Concat(system.Shell("umask "+e.umask+` && exec "$@"`), []string{"sh"}, argv)
	}
	return argv, nil
}

func (e *execution) find(program string) (string, bool) {
	candidates := []string{program}
	if !filepath.IsAbs(program) {
		candidates = nil
		for _, folder := range e.path {
			candidates = append(candidates, filepath.Join(folder, program))
		}
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			absolute, err := filepath.Abs(candidate)
			return absolute, err == nil
		}
	}
	return "", false
}
