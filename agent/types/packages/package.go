// Package packages is the package type, with apt, dnf and yum.
package packages

import (
	"context"
	"fmt"
	"strings"

	"bunraku/agent/resource"
	"bunraku/events/value"
)

// state is whether, and how far, a package is there.
type state string

const (
	present state = "present"
	// absent may have left configuration files behind; purged has not.
	absent state = "absent"
	purged state = "purged"
	// latest and exact are only ever desired.
	latest state = "latest"
	exact  state = "exact"
)

type mark string

const (
	held    mark = "hold"
	notHeld mark = "none"
)

// installation is what the host has of a package.
type installation struct {
	state state
	// versions has several where they can stand side by side, as kernels do.
	versions []string
	mark     mark
}

func (i installation) String() string {
	if i.state == present {
		return strings.Join(i.versions, "; ")
	}
	return string(i.state)
}

// manager is one package manager. It serves all the packages of a run.
type manager interface {
	// read takes the parameters that depend on the manager.
	read(p *resource.Parameters, into *declared)
	query(ctx context.Context, p *declared) (installation, error)
	// candidate returns the version to upgrade to, or "" if there is none.
	candidate(ctx context.Context, p *declared) (string, error)
	satisfies(installed, wanted string) bool
	install(ctx context.Context, p *declared, current installation) error
	remove(ctx context.Context, p *declared, current installation) error
	setMark(ctx context.Context, p *declared, to mark) error
}

// declared is a package resource.
type declared struct {
	manager        manager
	name, provider string
	ensure         state
	// version is set when ensure is exact.
	version              string
	mark                 mark
	source, responseFile string
	installOptions       []string
	uninstallOptions     []string
	replaceConfiguration bool
	virtual, installOnly bool
}

// Type returns the builder. The default provider is "" on a host where it is not ours.
func Type(provider string) resource.Builder {
	managers := map[string]manager{"apt": &apt{}, "dnf": &yum{tool: "dnf"}, "yum": &yum{tool: "yum"}}
	return func(p *resource.Parameters) resource.Resource {
		built := &declared{
			name: p.Namevar("name"), provider: p.Provider(provider, "apt", "dnf", "yum"),
			source: p.Text("source", ""), responseFile: p.Text("responsefile", ""), installOptions: readOptions(p, "install_options"),
			replaceConfiguration: resource.Choice(p, "configfiles", "keep", "keep", "replace") == "replace",
		}
		p.RefuseOption("name", built.name)
		built.readEnsure(p)
		// These are read-only, or for the managers of other systems.
		p.Inert("adminfile", "category", "description", "instance", "platform", "root", "status", "vendor", "reinstall_on_refresh")
		if built.manager = managers[built.provider]; built.manager != nil {
			built.manager.read(p, built)
		}
		return built
	}
}

func (k *declared) readEnsure(p *resource.Parameters) {
	switch text := p.Text("ensure", "installed"); {
	case text == "installed":
		k.ensure = present
	case text == string(present), text == string(absent), text == string(purged), text == string(latest):
		k.ensure = state(text)
	case strings.ContainsAny(text, "<>= *") || text == "disabled":
		p.Unsupported("ensure => %q", text)
	case !strings.ContainsAny(text, "0123456789"):
		p.Fail("ensure", "%q is not allowed; use one of: present, installed, absent, purged, latest, or a version", text)
	default:
		k.ensure, k.version = exact, text
	}
}

// readOptions flattens strings and hashes into arguments.
func readOptions(p *resource.Parameters, name string) []string {
	list, isList := p.Value(name).(value.Array)
	if !isList && p.Has(name) {
		list = value.Array{p.Value(name)}
	}
	var options []string
	for _, option := range list {
		switch option := option.(type) {
		case value.String:
			options = append(options, string(option))
		case *value.Hash:
			for flag, argument := range option.All() {
				options = append(options, fmt.Sprintf("%v=%v", flag, argument))
			}
		default:
			p.Fail(name, "each option must be a string or a hash")
		}
	}
	return options
}

// Provider implements resource.Provided.
func (k *declared) Provider() string { return k.provider }

// Autorequires names the local files that an installation reads.
func (k *declared) Autorequires(resource.Catalog) []resource.Name {
	return []resource.Name{{Type: "file", Name: k.responseFile}, {Type: "file", Name: k.source}}
}

// Refresh does nothing, since none of these managers reinstalls. It counts as
// a refresh all the same, which is passed on, as in Puppet.
func (k *declared) Refresh(context.Context, *resource.Scope) error { return nil }

// Plan implements resource.Resource.
func (k *declared) Plan(ctx context.Context, _ *resource.Scope) (resource.Plan, error) {
	current, err := k.manager.query(ctx, k)
	if err != nil {
		return resource.Plan{}, err
	}
	var plan resource.Plan
	change := resource.Change{Property: "ensure", Is: current.String(), Should: string(k.ensure)}
	switch {
	case k.ensure == purged && current.state != purged, k.ensure == absent && current.state == present:
		change.Event, change.Message = "package_removed", "removed"
		if k.ensure == purged {
			change.Event, change.Message = "package_purged", "purged"
		}
		change.Apply = func(ctx context.Context) error { return k.manager.remove(ctx, k, current) }
		return resource.Only(change), nil
	case k.ensure == purged, k.ensure == absent:
		return plan, nil
	case k.ensure == exact:
		change.Should = k.version
	case k.ensure == latest && current.state == present:
		if change.Should, err = k.manager.candidate(ctx, k); err != nil {
			return plan, fmt.Errorf("finding the latest version: %w", err)
		}
		plan.Basis = change.Should
	}

	change.Apply = func(ctx context.Context) error { return k.install(ctx, current) }
	switch {
	case current.state != present:
		change.Event, change.Message = "package_installed", "created"
		plan.Add(change)
	case k.ensure != present && change.Should != "" && !k.has(current, change.Should):
		change.Event = "package_changed"
		plan.Add(change)
	case k.mark != "" && k.mark != current.mark:
		plan.Add(resource.Change{
			Property: "mark", Is: string(current.mark), Should: string(k.mark),
			Apply: func(ctx context.Context) error { return k.manager.setMark(ctx, k, k.mark) },
		})
	}
	return plan, nil
}

func (k *declared) has(current installation, wanted string) bool {
	for _, installed := range current.versions {
		if k.manager.satisfies(installed, wanted) {
			return true
		}
	}
	return false
}

func (k *declared) install(ctx context.Context, before installation) error {
	if err := k.manager.install(ctx, k, before); err != nil || k.ensure != exact {
		return err
	}
	after, err := k.manager.query(ctx, k)
	if err == nil && !k.has(after, k.version) {
		err = fmt.Errorf("the version is %s instead of %s", after, k.version)
	}
	return err
}
