// Package user is the user type, with the tools of the shadow suite.
package user

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

// unmanaged stands for a number that is not set.
const unmanaged = -2

// aging is one of the limits on a password's age.
type aging struct {
	property, flag string
	// field is its position in the shadow file.
	field int
	days  int
}

type user struct {
	accounts *system.Accounts
	name     string
	// ensure is empty for a user of whom nothing is asked.
	ensure resource.Presence

	uid                            int
	group                          string
	home, comment, shell, password *string
	// groups is nil if they are not managed.
	groups     []string
	onlyGroups bool
	// expiry is the zero time for an account that is never to expire.
	expiry *time.Time
	limits []aging

	system, duplicates, manageHome bool
}

// Type returns the builder. The default provider is "" on a host where it is not ours.
func Type(accounts *system.Accounts, provider string) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		u := &user{
			accounts: accounts, name: p.Namevar("name"), uid: p.Int("uid", unmanaged, 0), group: p.Text("gid", ""),
			home: p.Optional("home"), comment: p.Optional("comment"), shell: p.Optional("shell"), password: p.Optional("password"),
			groups: p.List("groups"), expiry: readExpiry(p),
			onlyGroups: resource.Choice(p, "membership", "minimum", "inclusive", "minimum") == "inclusive",
			system:     p.Bool("system", false), duplicates: p.Bool("allowdupe", false), manageHome: p.Bool("managehome", false),
		}
		for _, limit := range []aging{{"password_min_age", "-m", 3, 0}, {"password_max_age", "-M", 4, 0}, {"password_warn_days", "-W", 5, 0}} {
			if limit.days = p.Int(limit.property, unmanaged, -1); limit.days != unmanaged {
				u.limits = append(u.limits, limit)
			}
		}
		if slices.ContainsFunc([]string{"uid", "gid", "home", "comment", "shell", "password", "groups", "expiry"}, p.Has) || u.limits != nil {
			u.ensure = resource.Present
		}
		u.ensure = p.Presence(u.ensure)
		u.check(p)

		p.Provider(provider, "useradd")
		// These qualify properties that only other providers have.
		p.Inert("role_membership", "auth_membership", "profile_membership", "key_membership", "attribute_membership")
		switch {
		case p.Text("purge_ssh_keys", "false") != "false":
			p.Unsupported("purge_ssh_keys")
		case p.Bool("forcelocal", false) && system.Find("luseradd") != "":
			p.Unsupported("forcelocal with libuser")
		case p.Sensitive("uid", "gid", "home", "comment", "shell", "groups", "expiry"):
			p.Unsupported("a sensitive property other than the password")
		}
		return u
	}
}

func readExpiry(p *resource.Parameters) *time.Time {
	text := p.Optional("expiry")
	if text == nil {
		return nil
	}
	date, err := time.Parse(time.DateOnly, *text)
	if err != nil && *text != "absent" {
		p.Fail("expiry", "%q is not allowed; use absent, or a date as YYYY-MM-DD", *text)
	}
	return &date
}

func (u *user) check(p *resource.Parameters) {
	p.RefuseOption("name", u.name)
	if u.password != nil && strings.ContainsAny(*u.password, ":\n") {
		p.Fail("password", "a password hash cannot hold a colon or a line break")
	}
	for _, group := range u.groups {
		if _, err := strconv.Atoi(group); err == nil || group == "" || strings.ContainsAny(group, ", \t\n") {
			p.Fail("groups", "%q is not allowed; use an array of group names", group)
		}
	}
}

// Names implements resource.Named.
func (u *user) Names() []string { return []string{u.name} }

// Provider implements resource.Provided.
func (u *user) Provider() string { return "useradd" }

// Autorequires names the user's groups.
func (u *user) Autorequires(resource.Catalog) []resource.Name {
	names := []resource.Name{{Type: "group", Name: u.group}}
	for _, group := range u.groups {
		names = append(names, resource.Name{Type: "group", Name: group})
	}
	return names
}
