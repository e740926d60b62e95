// Package group is the group type, with the tools of the shadow suite.
package group

import (
	"context"
	"strconv"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// anyID stands for a number that is left to the host.
const anyID = -1

type group struct {
	accounts           *system.Accounts
	name               string
	ensure             resource.Presence
	gid                int
	system, duplicates bool
}

// Type returns the builder. The default provider is "" on a host where it is not ours.
func Type(accounts *system.Accounts, provider string) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		p.Provider(provider, "groupadd")
		p.Inert("auth_membership") // It concerns members, which only Ruby manages.
		if p.Bool("forcelocal", false) && system.Find("lgroupadd") != "" {
			p.Unsupported("forcelocal with libuser")
		}
		g := &group{
			accounts: accounts, name: p.Namevar("name"), ensure: p.Presence(resource.Present), gid: p.Int("gid", anyID, 0),
			system: p.Bool("system", false), duplicates: p.Bool("allowdupe", false),
		}
		p.RefuseOption("name", g.name)
		return g
	}
}

// Names implements resource.Named.
func (g *group) Names() []string { return []string{g.name} }

// Number implements resource.Numbered.
func (g *group) Number() (string, bool) { return strconv.Itoa(g.gid), g.gid != anyID }

// Provider implements resource.Provided.
func (g *group) Provider() string { return "groupadd" }

// Plan implements resource.Resource.
func (g *group) Plan(ctx context.Context, _ *resource.Scope) (resource.Plan, error) {
	current, err := g.accounts.Group(ctx, g.name)
	if err != nil {
		return resource.Plan{}, err
	}
	exists := current != nil && current.Name == g.name
	var options []string
	if g.gid != anyID {
		options = append(options, "-g", strconv.Itoa(g.gid))
		if g.duplicates {
			options = append(options, "-o")
		}
	}
	switch {
	case g.ensure == resource.Absent && exists:
		return resource.Only(resource.Removal("group", g.run("groupdel"))), nil
	case g.ensure == resource.Absent:
		return resource.Plan{}, nil
	case !exists:
		if g.system {
			options = append(options, "-r")
		}
		return resource.Only(resource.Creation("group", g.run("groupadd", options...))), nil
	case g.gid != anyID && g.gid != current.GID:
		return resource.Only(resource.Change{
			Property: "gid", Is: strconv.Itoa(current.GID), Should: strconv.Itoa(g.gid), Apply: g.run("groupmod", options...),
		}), nil
	}
	return resource.Plan{}, nil
}

func (g *group) run(tool string, options ...string) func(context.Context) error {
	return system.Step(append(append([]string{tool}, options...), g.name)...)
}
