package packages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// dpkgStatus changes whenever any package does.
const dpkgStatus = "/var/lib/dpkg/status"

// apt asks dpkg about all packages at once, and again only after a change.
type apt struct {
	asOf      fs.FileInfo
	installed map[string]installation
}

func (*apt) read(p *resource.Parameters, into *declared) {
	into.mark = resource.Choice(p, "mark", "", held, notHeld)
	if into.mark != "" && (into.ensure == absent || into.ensure == purged) {
		p.Fail("mark", "a package that is to be %s cannot be marked", into.ensure)
	}
	if p.Bool("allow_virtual", false) {
		p.Unsupported("allow_virtual with apt")
	}
	if !p.Bool("allowcdrom", false) && usesCDROM() {
		p.Unsupported("a CD-ROM among apt's sources")
	}
	p.Inert("uninstall_options", "install_only") // Puppet's apt provider has neither.
}

func usesCDROM() bool {
	sources, _ := os.ReadFile("/etc/apt/sources.list")
	for line := range strings.Lines(string(sources)) {
		if active, _, _ := strings.Cut(line, "#"); strings.Contains(active, "cdrom:") {
			return true
		}
	}
	return false
}

func (a *apt) query(ctx context.Context, p *declared) (installation, error) {
	version, err := os.Stat(dpkgStatus)
	if err != nil || a.asOf == nil || !system.SameVersion(a.asOf, version) {
		if err := a.list(ctx); err != nil {
			return installation{}, err
		}
		a.asOf = version
	}
	if found, known := a.installed[p.name]; known {
		return found, nil
	}
	return installation{state: purged, mark: notHeld}, nil
}

func (a *apt) list(ctx context.Context) error {
	const format = "${Status} ${Package} ${Architecture} ${Version}\n"
	table, err := system.Command{Argv: []string{"dpkg-query", "--show", "--showformat", format}, OnlyStdout: true}.Check(ctx)
	if err != nil {
		return err
	}
	a.installed = map[string]installation{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 6 {
			continue
		}
		selection, status, name, architecture := fields[0], fields[2], fields[3], fields[4]
		found := installation{state: absent, mark: notHeld}
		switch status {
		case "not-installed":
			found.state = purged
		case "installed", "triggers-awaited", "triggers-pending":
			found.state, found.versions = present, fields[5:]
		}
		if selection == string(held) {
			found.mark = held
		}
		if a.installed[name].state != present {
			a.installed[name] = found
		}
		a.installed[name+":"+architecture] = found
	}
	return nil
}

func (*apt) candidate(ctx context.Context, p *declared) (string, error) {
	policy, err := system.Run(ctx, "apt-cache", "policy", p.name)
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(policy, "Candidate:")
	if words := strings.Fields(rest); len(words) > 0 && words[0] != "(none)" {
		return words[0], nil
	}
	return "", fmt.Errorf("apt has no candidate for %s", p.name)
}

func (*apt) satisfies(installed, wanted string) bool {
	return strings.TrimPrefix(installed, "0:") == strings.TrimPrefix(wanted, "0:")
}

func (a *apt) install(ctx context.Context, p *declared, current installation) error {
	arguments := []string{"-o", "DPkg::Options::=--force-confold"}
	if p.replaceConfiguration {
		arguments[1] = "DPkg::Options::=--force-confnew"
	}
	subject := p.name
	if p.ensure == exact {
		subject += "=" + p.version
		arguments = append(arguments, "--allow-downgrades", "--allow-change-held-packages")
	}
	if p.source != "" {
		subject = p.source
	}
	if current.mark == held {
		if err := a.setMark(ctx, p, notHeld); err != nil {
			return err
		}
	}
	err := a.get(ctx, p, slices.Concat(arguments, p.installOptions, []string{"install", subject}))
	if p.mark == held {
		err = errors.Join(err, a.setMark(ctx, p, held))
	}
	return err
}

func (a *apt) remove(ctx context.Context, p *declared, _ installation) error {
	if p.ensure == absent {
		return a.get(ctx, p, []string{"--allow-change-held-packages", "remove", p.name})
	}
	if err := a.get(ctx, p, []string{"--allow-change-held-packages", "remove", "--purge", p.name}); err != nil {
		return err
	}
	// apt leaves alone the files of a package that it no longer knows.
	return unattended(ctx, "dpkg", "--purge", p.name)
}

func (*apt) get(ctx context.Context, p *declared, arguments []string) error {
	if _, err := os.Stat(p.responseFile); err == nil {
		if err := unattended(ctx, "debconf-set-selections", p.responseFile); err != nil {
			return err
		}
	}
	return unattended(ctx, append([]string{"apt-get", "-q", "-y"}, arguments...)...)
}

func unattended(ctx context.Context, argv ...string) error {
	quiet := []string{"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none"}
	_, err := system.Command{Argv: argv, Env: quiet}.Check(ctx)
	return err
}

func (*apt) setMark(ctx context.Context, p *declared, to mark) error {
	selection := "install"
	if to == held {
		selection = "hold"
	}
	_, err := system.Command{Argv: []string{"dpkg", "--set-selections"}, Input: p.name + " " + selection + "\n"}.Check(ctx)
	return err
}
