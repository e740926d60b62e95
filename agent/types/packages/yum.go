package packages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// yum drives yum or dnf, which take the same arguments, and asks rpm what is installed.
type yum struct {
	tool string
	// updates has the newest version of each package that has one, for each choice of repositories.
	updates map[string]map[string]string
}

func (*yum) read(p *resource.Parameters, into *declared) {
	into.virtual, into.installOnly = p.Bool("allow_virtual", true), p.Bool("install_only", false)
	into.uninstallOptions = readOptions(p, "uninstall_options")
	p.Inert("allowcdrom", "mark") // Puppet's yum provider has neither.
}

func (*yum) query(ctx context.Context, p *declared) (installation, error) {
	const format = `%|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\n`
	argv := []string{"rpm", "-q", "--nosignature", "--nodigest", "--qf", format, p.name}
	result, err := system.Command{Argv: argv, OnlyStdout: true}.Run(ctx)
	if err == nil && result.Code != 0 && p.virtual {
		result, err = system.Command{Argv: append(argv, "--whatprovides"), OnlyStdout: true}.Run(ctx)
	}
	if err != nil || result.Code != 0 {
		// rpm keeps nothing of a removed package.
		return installation{state: purged}, err
	}
	return installation{state: present, versions: slices.Compact(strings.Fields(result.Output))}, nil
}

func (y *yum) candidate(ctx context.Context, p *declared) (string, error) {
	repositories := slices.DeleteFunc(slices.Clone(p.installOptions), func(option string) bool {
		flag, _, _ := strings.Cut(option, "=")
		return flag != "--enablerepo" && flag != "--disablerepo" && flag != "--disableexcludes"
	})
	choice := strings.Join(repositories, " ")
	if y.updates[choice] == nil {
		const updatesExist = 100
		result, err := system.Command{Argv: append([]string{y.tool, "check-update"}, repositories...), OnlyStdout: true}.Run(ctx)
		if err != nil {
			return "", err
		} else if result.Code != 0 && result.Code != updatesExist {
			return "", fmt.Errorf("%s check-update exited with %d", y.tool, result.Code)
		}
		if y.updates == nil {
			y.updates = map[string]map[string]string{}
		}
		y.updates[choice] = parseUpdates(result.Output)
	}
	return y.updates[choice][p.name], nil
}

// parseUpdates reads rows of name.arch, version and repository. A long row is
// wrapped, so it goes by words.
func parseUpdates(listing string) map[string]string {
	for _, trailer := range []string{"\nObsoleting", "\nSecurity:", "\nUpdate notice"} {
		listing, _, _ = strings.Cut(listing, trailer)
	}
	updates := map[string]string{}
	words := strings.Fields(listing)
	for i := 0; i+2 < len(words); i++ {
		dot, version := strings.LastIndexByte(words[i], '.'), words[i+1]
		if dot > 0 && dot < len(words[i])-1 && strings.Contains(version, "-") {
			updates[words[i]], updates[words[i][:dot]] = version, version
			i += 2
		}
	}
	return updates
}

func (*yum) satisfies(installed, wanted string) bool { return compareRPM(wanted, installed) == 0 }

func (y *yum) install(ctx context.Context, p *declared, current installation) error {
	verb, subject := "install", p.name
	if current.state == present {
		verb = "upgrade"
	}
	if p.ensure == exact {
		subject = withVersion(p.name, p.version)
		if current.state == present && !p.installOnly && compareRPM(p.version, current.versions[0]) < 0 {
			verb = "downgrade"
		}
	}
	if p.source != "" && p.ensure != latest {
		subject = p.source
	} else if !p.virtual {
		// Listing fails for a name that is only provided by some other package.
		if err := y.run(ctx, p.installOptions, "list", p.name); err != nil {
			return err
		}
	}
	return y.run(ctx, p.installOptions, verb, subject)
}

// withVersion puts a version between a name and its architecture, if it has one.
func withVersion(name, version string) string {
	for _, architecture := range []string{".noarch", ".x86_64", ".i386", ".i686", ".aarch64", ".ppc64le", ".s390x"} {
		if bare, found := strings.CutSuffix(name, architecture); found {
			return bare + "-" + version + architecture
		}
	}
	return name + "-" + version
}

func (y *yum) run(ctx context.Context, options []string, verb, subject string) error {
	output, err := system.Run(ctx, slices.Concat([]string{y.tool, "-y"}, options, []string{verb, subject})...)
	if err == nil && strings.Contains(output, "No package "+subject+" available") {
		// An old yum says so and succeeds.
		return fmt.Errorf("there is no package %s", subject)
	}
	return err
}

// remove takes dependent packages along only when purging.
func (y *yum) remove(ctx context.Context, p *declared, _ installation) error {
	if p.ensure == purged {
		return y.run(ctx, nil, "remove", p.name)
	}
	names := []string{p.name}
	if _, err := system.Run(ctx, "rpm", "-q", p.name); err != nil {
		providers, err := system.Run(ctx, "rpm", "-q", "--whatprovides", p.name)
		if err != nil {
			return err
		}
		names = strings.Fields(providers)
	}
	return system.Step(slices.Concat([]string{"rpm"}, p.uninstallOptions, []string{"-e", "--allmatches"}, names)...)(ctx)
}

func (*yum) setMark(context.Context, *declared, mark) error { return errors.ErrUnsupported }
