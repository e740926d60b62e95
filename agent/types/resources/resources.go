// Package resources is the resources type: it removes the users or groups that
// the catalog does not manage. Purging any other type is left to Ruby.
package resources

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/system"
	"bunraku/events/value"
)

type purge struct {
	resource.Inert
	accounts *system.Accounts
	typeName string
	// build is nil when nothing is to be purged.
	build resource.Builder
	// Users up to lastSystemUID, and those in keptUIDs, are spared.
	lastSystemUID int
	keptUIDs      []string
}

// Type returns the builder. purgeable holds the builders of user and group,
// where their default providers are ours.
func Type(accounts *system.Accounts, purgeable map[string]resource.Builder) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		r := &purge{accounts: accounts, typeName: strings.ToLower(p.Namevar("name")), keptUIDs: p.List("unless_uid")}
		switch limit := p.Text("unless_system_user", "true"); limit {
		case "true":
			r.lastSystemUID = lastSystemUID()
		case "false":
			r.lastSystemUID = -1
		default:
			r.lastSystemUID = p.Int("unless_system_user", 0, 0)
		}
		if p.Bool("purge", false) {
			if r.build = purgeable[r.typeName]; r.build == nil {
				p.Unsupported("purging %s", r.typeName)
			}
		}
		return r
	}
}

func lastSystemUID() int {
	settings, _ := os.ReadFile("/etc/login.defs")
	for line := range strings.Lines(string(settings)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "UID_MIN" {
			if first, err := strconv.Atoi(words[1]); err == nil {
				return first - 1
			}
		}
	}
	return 499
}

// Names implements resource.Named.
func (r *purge) Names() []string { return []string{r.typeName} }

// ChildrenFirst implements resource.Generator.
func (*purge) ChildrenFirst() bool { return false }

// Generate returns a removal for each unmanaged account in the host's own files.
func (r *purge) Generate(_ context.Context, scope *resource.Scope) ([]resource.Child, error) {
	if r.build == nil {
		return nil, nil
	}
	names, err := r.candidates()
	if err != nil {
		return nil, err
	}
	var removals []resource.Child
	for _, name := range names {
		if scope.Catalog.Has(r.typeName, name) {
			continue
		}
		p := resource.NewParameters(name, value.HashOf(value.String("ensure"), value.String(resource.Absent)), nil)
		removal := r.build(p)
		if err := p.Err(); err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.typeName, name, err)
		}
		removals = append(removals, resource.Child{Type: r.typeName, Title: name, Resource: removal})
	}
	return removals, nil
}

func (r *purge) candidates() (names []string, err error) {
	if r.typeName == "group" {
		groups, err := r.accounts.LocalGroups()
		for _, group := range groups {
			names = append(names, group.Name)
		}
		return names, err
	}
	users, err := r.accounts.LocalUsers()
	essential := []string{"root", "nobody", "bin", "noaccess", "daemon", "sys"}
	for _, user := range users {
		if user.UID > r.lastSystemUID && !slices.Contains(essential, user.Name) && !slices.Contains(r.keptUIDs, strconv.Itoa(user.UID)) {
			names = append(names, user.Name)
		}
	}
	return names, err
}
