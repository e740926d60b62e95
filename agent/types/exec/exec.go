// Package exec is the exec type: a command, and the checks that say when to run it.
package exec

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/resource"
	"bunraku/agent/system"
	"bunraku/events/value"
)

// command is a line for the shell, or a program and its arguments.
type command struct {
	line string
	argv []string
}

func (c command) String() string {
	if c.argv != nil {
		return strings.Join(c.argv, " ")
	}
	return c.line
}

// program returns the first word, which may be in quotes.
func (c command) program() string {
	if c.argv != nil {
		return c.argv[0]
	}
	for _, quote := range []string{`"`, `'`} {
		if rest, quoted := strings.CutPrefix(c.line, quote); quoted {
			program, _, _ := strings.Cut(rest, quote)
			return program
		}
	}
	program, _, _ := strings.Cut(c.line, " ")
	return program
}

type logOutput string

const (
	logAlways    logOutput = "true"
	logNever     logOutput = "false"
	logOnFailure logOutput = "on_failure"
)

type execution struct {
	accounts *system.Accounts
	provider string

	command        command
	onRefresh      *command
	onlyIf, unless []command
	creates        []string
	refreshOnly    bool

	path, environment       []string
	user, group, cwd, umask string
	returns                 []int
	timeout, pause          time.Duration
	tries                   int
	logOutput               logOutput
	secret                  bool
}

// Type returns the builder.
func Type(accounts *system.Accounts) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		e := &execution{
			accounts: accounts, provider: p.Provider("posix", "posix", "shell"),
			creates: p.List("creates"), refreshOnly: p.Bool("refreshonly", false), environment: p.List("environment"),
			user: p.Text("user", ""), group: p.Text("group", ""), cwd: p.Text("cwd", ""), umask: p.Text("umask", ""),
			timeout: readSeconds(p, "timeout", "300"), pause: readSeconds(p, "try_sleep", "0"), tries: p.Int("tries", 1, 1),
			logOutput: resource.Choice(p, "logoutput", logOnFailure, logAlways, logNever, logOnFailure),
			secret:    p.Sensitive("command", "onlyif", "unless", "refresh"),
			returns:   []int{0},
		}
		for _, folders := range p.List("path") {
			e.path = append(e.path, filepath.SplitList(folders)...)
		}
		e.readCommands(p)
		e.readReturns(p)
		e.check(p)
		return e
	}
}

func readSeconds(p *resource.Parameters, name, fallback string) time.Duration {
	text := p.Text(name, fallback)
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.Fail(name, "%q is not a number of seconds", text)
	}
	return time.Duration(max(seconds, 0) * float64(time.Second))
}

func (e *execution) readReturns(p *resource.Parameters) {
	if codes := p.List("returns"); codes != nil {
		e.returns = nil
		for _, text := range codes {
			code, err := strconv.Atoi(text)
			if err != nil {
				p.Fail("returns", "%q is not an exit code", text)
			}
			e.returns = append(e.returns, code)
		}
	}
}

func (e *execution) readCommands(p *resource.Parameters) {
	main := p.Value("command")
	if main == value.Undef {
		main = value.String(p.Text("name", p.Title))
	}
	e.command = e.readCommand(p, "command", main)
	if refresh := p.Value("refresh"); refresh != value.Undef {
		e.onRefresh = new(e.readCommand(p, "refresh", refresh))
	}
	e.onlyIf, e.unless = e.readChecks(p, "onlyif"), e.readChecks(p, "unless")
}

func (e *execution) readChecks(p *resource.Parameters, name string) []command {
	written := p.Value(name)
	list, isList := written.(value.Array)
	if !isList && written != value.Undef {
		list = value.Array{written}
	}
	checks := make([]command, len(list))
	for i, check := range list {
		checks[i] = e.readCommand(p, name, check)
	}
	return checks
}

func (e *execution) readCommand(p *resource.Parameters, name string, written value.Value) command {
	var c command
	switch written := written.(type) {
	case value.String:
		c.line = string(written)
	case value.Array:
		for _, word := range written {
			text, isText := word.(value.String)
			if !isText || e.provider == "shell" {
				p.Unsupported("this form of %s", name)
			}
			c.argv = append(c.argv, string(text))
		}
	default:
		p.Fail(name, "it must be a string, or an array of a program and its arguments")
	}
	if e.provider == "posix" && !p.Has("path") && !filepath.IsAbs(c.program()) {
		p.Fail(name, "%s is not an absolute path, and no path is set to find it in", e.shown(strconv.Quote(c.program())))
	}
	return c
}

func (e *execution) check(p *resource.Parameters) {
	for _, path := range e.creates {
		if !filepath.IsAbs(path) {
			p.Fail("creates", "%q is not an absolute path", path)
		}
	}
	if p.Has("cwd") && !filepath.IsAbs(e.cwd) {
		p.Fail("cwd", "%q is not an absolute path", e.cwd)
	}
	if _, err := strconv.ParseUint(e.umask, 8, 12); p.Has("umask") && err != nil {
		p.Fail("umask", "%q is not an octal mask, such as '022'", e.umask)
	}
	for _, setting := range e.environment {
		if strings.Index(setting, "=") < 1 {
			p.Fail("environment", "each entry must have the form NAME=value")
		}
	}
}

func (e *execution) shown(text string) string {
	if e.secret {
		return "[command redacted]"
	}
	return text
}

// Provider implements resource.Provided.
func (e *execution) Provider() string { return e.provider }

// Autorequires names the working folder, the user, and each program that starts a line.
func (e *execution) Autorequires(resource.Catalog) []resource.Name {
	var names []resource.Name
	if e.cwd != "" {
		names = append(names, resource.Name{Type: "file", Name: e.cwd})
	}
	for _, c := range append(append([]command{e.command}, e.onlyIf...), e.unless...) {
		if c.argv != nil {
			c.line = c.argv[0]
		}
		for line := range strings.Lines(c.line) {
			if program := (command{line: strings.TrimRight(line, "\n")}).program(); filepath.IsAbs(program) {
				names = append(names, resource.Name{Type: "file", Name: program})
			}
		}
	}
	if e.user != "" {
		names = append(names, resource.Name{Type: "user", Name: e.user})
	}
	return names
}
