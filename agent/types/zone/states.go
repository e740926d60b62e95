package zone

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// shutdownLimit is how long a zone may take to go down before the resource fails.
const shutdownLimit = 5 * time.Minute

// observation is what zoneadm says of a zone. Besides the four states that can
// be asked for, it knows some in between.
type observation struct {
	state state
	// ready is installed, with its platform up. It has to be halted to go down.
	ready bool
	// incomplete is configured, with the remains of a failed installation.
	incomplete bool
	// leaving is on its way from running to installed.
	leaving bool
}

func observe(ctx context.Context, name string) (observation, error) {
	// Listing all zones tells a missing zone from a failing command.
	listing, err := system.Command{Argv: []string{"zoneadm", "list", "-cp"}, OnlyStdout: true}.Check(ctx)
	if err != nil {
		return observation{}, err
	}
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, ":")
		if len(fields) < 4 || fields[1] != name {
			continue
		}
		switch word := fields[2]; word {
		case "configured", "incomplete":
			return observation{state: configured, incomplete: word == "incomplete"}, nil
		case "installed", "ready":
			return observation{state: installed, ready: word == "ready"}, nil
		case "running":
			return observation{state: running}, nil
		case "shutting_down", "down":
			return observation{state: installed, leaving: true}, nil
		default:
			return observation{}, fmt.Errorf("the zone %s is %s, which an administrator has to resolve", name, word)
		}
	}
	return observation{state: absent}, nil
}

// settled waits until a zone is no longer shutting down.
func settled(ctx context.Context, name string) (observation, error) {
	for deadline := time.Now().Add(shutdownLimit); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if seen, err := observe(ctx, name); err != nil || !seen.leaving {
			return seen, err
		}
	}
	return observation{}, fmt.Errorf("the zone %s is still shutting down after %s", name, shutdownLimit)
}

// Plan implements resource.Resource. Changes to the configuration come where
// the zone is least far along, since some cannot be made once it is installed.
func (z *zone) Plan(ctx context.Context, _ *resource.Scope) (resource.Plan, error) {
	seen, err := observe(ctx, z.name)
	if err != nil {
		return resource.Plan{}, err
	}
	var settings []resource.Change
	if seen.state != absent && z.ensure != absent {
		current, err := readConfiguration(ctx, z.name)
		if err != nil {
			return resource.Plan{}, err
		}
		settings = z.differences(current)
	}
	if seen.state == z.ensure {
		return resource.Plan{Changes: settings}, nil
	}
	move := resource.Change{Property: "ensure", Is: seen.state.String(), Should: z.ensure.String(), Event: "zone_" + z.ensure.String(), Apply: z.walk}
	if seen.state < z.ensure {
		return resource.Plan{Changes: append(settings, move)}, nil
	}
	return resource.Plan{Changes: append([]resource.Change{move}, settings...)}, nil
}

// walk moves one state at a time, and checks that each step arrived.
func (z *zone) walk(ctx context.Context) error {
	seen, err := settled(ctx, z.name)
	for err == nil && seen.state != z.ensure {
		from := seen
		if err = z.step(ctx, from); err == nil {
			seen, err = settled(ctx, z.name)
		}
		if err == nil && seen == from {
			err = fmt.Errorf("the zone is still %s after the step towards %s", seen.state, z.ensure)
		}
	}
	return err
}

func (z *zone) step(ctx context.Context, from observation) error {
	switch up := from.state < z.ensure; {
	case from.incomplete:
		return z.administer(ctx, "uninstall", "-F")
	case up && from.state == absent:
		return z.create(ctx)
	case up && from.state == configured:
		return z.install(ctx)
	case up:
		return z.boot(ctx, from)
	case from.state == running || from.ready:
		return z.administer(ctx, "halt")
	case from.state == installed:
		return z.administer(ctx, "uninstall", "-F")
	}
	return system.Step("zonecfg", "-z", z.name, "delete", "-F")(ctx)
}

func (z *zone) administer(ctx context.Context, arguments ...string) error {
	return system.Step(append([]string{"zoneadm", "-z", z.name}, arguments...)...)(ctx)
}

func (z *zone) install(ctx context.Context) error {
	if z.clone == "" {
		return z.administer(ctx, append([]string{"install"}, strings.Fields(z.installArgs)...)...)
	}
	original, err := settled(ctx, z.clone)
	if err != nil {
		return err
	}
	if original != (observation{state: installed}) {
		return fmt.Errorf("a zone is cloned from one that is installed and halted, but %s is %s", z.clone, original.state)
	}
	return z.administer(ctx, "clone", z.clone)
}

func (z *zone) boot(ctx context.Context, from observation) error {
	if z.sysidcfg != "" {
		if err := z.writeSysidcfg(ctx, from); err != nil {
			return err
		}
	}
	return z.administer(ctx, "boot")
}

// writeSysidcfg gives the first boot its answers, unless the zone has some.
func (z *zone) writeSysidcfg(ctx context.Context, from observation) error {
	if z.path == "" {
		return errors.New("sysidcfg needs the zone's path")
	}
	root := filepath.Join(z.path, "root")
	if _, err := os.Stat(filepath.Join(root, "etc")); err != nil && !from.ready {
		// The zone's root is mounted only once it is ready.
		if err := z.administer(ctx, "ready"); err != nil {
			return err
		}
	}
	// The zone's own administrator controls its links, so none may lead outside.
	inside, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer inside.Close()
	etc, err := inside.OpenRoot("etc")
	if err != nil {
		return err
	}
	defer etc.Close()
	if _, err := etc.Lstat("sysidcfg"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return system.Place{Folder: etc, Name: "sysidcfg"}.Replace(func(file *os.File) error {
		_, err := file.WriteString(strings.TrimSuffix(z.sysidcfg, "\n") + "\n")
		return err
	}, nil)
}
