package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bunraku/agent/system"
	"bunraku/compiler/regex"
)

// bare is a program that nothing manages.
type bare struct{ binary string }

func (b bare) command(_ context.Context, a action) ([]string, error) {
	if a == start && b.binary != "" {
		return system.Shell(b.binary), nil
	}
	return nil, nil
}

func (bare) explain(_ context.Context, failure error) error { return failure }

// findProcess returns the ID of the first process whose line in the process table matches.
func findProcess(ctx context.Context, pattern string) (string, error) {
	expression, err := regex.Compile(pattern)
	if err != nil {
		return "", fmt.Errorf("parameter pattern: %w", err)
	}
	table, err := system.Command{Argv: []string{"ps", "-ef"}, Env: []string{"COLUMNS=4096"}}.Check(ctx)
	if err != nil {
		return "", err
	}
	_, processes, _ := strings.Cut(strings.ToValidUTF8(table, "?"), "\n")
	for line := range strings.Lines(processes) {
		if matches, err := expression.Matches(line); err != nil {
			return "", err
		} else if fields := strings.Fields(line); matches && len(fields) > 1 {
			return fields[1], nil
		}
	}
	return "", nil
}

// initScript is a service with a System V script.
type initScript struct {
	bare
	name                  string
	folders               []string
	hasStatus, hasRestart bool
}

func (i initScript) offers(a action) bool {
	return (a != status || i.hasStatus) && (a != restart || i.hasRestart)
}

func (i initScript) command(_ context.Context, a action) ([]string, error) {
	if !i.offers(a) {
		return nil, nil
	}
	folders := filepath.SplitList(strings.Join(i.folders, ":"))
	if len(folders) == 0 {
		folders = []string{"/etc/init.d"}
	}
	for _, suffix := range []string{"", ".sh"} {
		for _, folder := range folders {
			script := filepath.Join(folder, i.name+suffix)
			if _, err := os.Stat(script); err == nil {
				return []string{script, string(a)}, nil
			}
		}
	}
	return nil, fmt.Errorf("there is no init script for %s in %s", i.name, strings.Join(folders, ", "))
}

// debian is an init script under update-rc.d.
type debian struct{ initScript }

const invokeRC = "invoke-rc.d"

func (d debian) command(ctx context.Context, a action) ([]string, error) {
	if a == status && d.hasStatus {
		return []string{"service", d.name, "status"}, nil
	}
	return d.initScript.command(ctx, a)
}

func (d debian) startup(ctx context.Context) (startup, error) { return debianStartup(ctx, d.name) }

func debianStartup(ctx context.Context, name string) (startup, error) {
	// The answers of invoke-rc.d --query.
	const denied, allowed, uncertain, fallback = 101, 104, 105, 106
	result, err := system.Command{Argv: []string{invokeRC, "--quiet", "--query", name, "start"}}.Run(ctx)
	switch result.Code {
	case allowed, fallback:
		return enabled, nil
	case denied, uncertain:
		// A policy hides the answer. An enabled script starts in run levels 2 to 5.
		if links, _ := filepath.Glob("/etc/rc*.d/S??" + strings.TrimSuffix(name, ".service")); len(links) >= 4 {
			return enabled, nil
		}
	}
	return disabled, err
}

func (d debian) setStartup(ctx context.Context, should startup) error {
	if should == disabled {
		return system.Step("update-rc.d", d.name, "disable")(ctx)
	}
	return system.InOrder(ctx, system.Step("update-rc.d", "-f", d.name, "remove"), system.Step("update-rc.d", d.name, "defaults"))
}

// redhat is an init script under chkconfig.
type redhat struct{ initScript }

func (r redhat) command(_ context.Context, a action) ([]string, error) {
	if !r.offers(a) {
		return nil, nil
	}
	return []string{"service", r.name, string(a)}, nil
}

func (r redhat) startup(ctx context.Context) (startup, error) {
	// SUSE's chkconfig succeeds either way, and prints the state.
	if ok, answer, err := succeeds(ctx, "chkconfig", r.name); !ok || strings.HasSuffix(answer, " off") {
		return disabled, err
	}
	return enabled, nil
}

func (r redhat) setStartup(ctx context.Context, should startup) error {
	if should == disabled {
		return system.Step("chkconfig", "--level", "0123456", r.name, "off")(ctx)
	}
	return system.InOrder(ctx, system.Step("chkconfig", "--add", r.name), system.Step("chkconfig", r.name, "on"))
}
