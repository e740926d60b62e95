package user

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

const (
	passwordField = 1
	expiryField   = 7
	secondsADay   = 24 * 60 * 60
)

// Plan implements resource.Resource.
func (u *user) Plan(ctx context.Context, _ *resource.Scope) (resource.Plan, error) {
	var plan resource.Plan
	current, err := u.accounts.User(ctx, u.name)
	switch exists := current != nil && strings.EqualFold(current.Name, u.name); {
	case err != nil:
	case !exists && u.ensure == resource.Present:
		plan.Add(resource.Creation("user", u.create))
	case exists && u.ensure == resource.Absent && u.manageHome:
		plan.Add(resource.Removal("user", system.Step("userdel", "-r", u.name)))
	case exists && u.ensure == resource.Absent:
		plan.Add(resource.Removal("user", system.Step("userdel", u.name)))
	case exists:
		err = errors.Join(u.planEntry(ctx, &plan, current), u.planShadow(ctx, &plan), u.planGroups(&plan))
	}
	return plan, err
}

func (u *user) modify(options ...string) func(context.Context) error {
	return system.Step(slices.Concat([]string{"usermod"}, options, []string{u.name})...)
}

func (u *user) planEntry(ctx context.Context, plan *resource.Plan, current *system.User) error {
	text := func(property, is string, should *string, apply func(context.Context) error) {
		if should != nil && is != *should {
			plan.Add(resource.Change{Property: property, Is: is, Should: *should, Apply: apply})
		}
	}
	text("home", current.Home, u.home, func(ctx context.Context) error { return u.modify("-d", *u.home)(ctx) })
	if u.uid != unmanaged && u.uid != current.UID {
		plan.Add(resource.Change{Property: "uid", Is: strconv.Itoa(current.UID), Should: strconv.Itoa(u.uid), Apply: u.modify(u.uidOptions()...)})
	}
	if u.group != "" {
		gid, err := u.accounts.ID(ctx, "group", u.group)
		if err != nil && !errors.Is(err, system.ErrNoAccount) {
			return err
		}
		if err != nil || gid != current.GID {
			plan.Add(resource.Change{Property: "gid", Is: strconv.Itoa(current.GID), Should: u.group, Apply: u.modify("-g", u.group)})
		}
	}
	text("comment", current.Comment, u.comment, func(ctx context.Context) error { return u.modify("-c", *u.comment)(ctx) })
	text("shell", current.Shell, u.shell, func(ctx context.Context) error {
		if err := u.checkShell(); err != nil {
			return err
		}
		return u.modify("-s", *u.shell)(ctx)
	})
	return nil
}

func (u *user) uidOptions() []string {
	if u.duplicates {
		return []string{"-u", strconv.Itoa(u.uid), "-o"}
	}
	return []string{"-u", strconv.Itoa(u.uid)}
}

func (u *user) checkShell() error {
	if u.shell == nil || *u.shell == "" {
		return nil
	}
	if info, err := os.Stat(*u.shell); err != nil || info.Mode()&0o111 == 0 {
		return fmt.Errorf("the shell %s is missing or not executable", *u.shell)
	}
	return nil
}

func (u *user) planShadow(ctx context.Context, plan *resource.Plan) error {
	if u.password == nil && u.limits == nil && u.expiry == nil {
		return nil
	}
	entry, err := u.accounts.Shadow(ctx, u.name)
	if err != nil {
		return err
	}
	number := func(field int) int {
		if days, err := strconv.Atoi(entry[field]); err == nil {
			return days
		}
		return -1
	}
	if u.password != nil && entry[passwordField] != *u.password {
		plan.Add(resource.Change{Property: "password", Sensitive: true, Apply: u.setPassword})
	}
	for _, limit := range u.limits {
		if is := number(limit.field); is != limit.days {
			plan.Add(resource.Change{Property: limit.property, Is: strconv.Itoa(is), Should: strconv.Itoa(limit.days), Apply: u.setLimit(limit)})
		}
	}
	var expiry time.Time
	if days := number(expiryField); days >= 0 {
		expiry = time.Unix(int64(days)*secondsADay, 0).UTC()
	}
	if u.expiry != nil && !expiry.Equal(*u.expiry) {
		plan.Add(resource.Change{Property: "expiry", Is: date(expiry, "absent"), Should: date(*u.expiry, "absent"), Apply: u.modify("-e", date(*u.expiry, ""))})
	}
	return nil
}

func date(day time.Time, never string) string {
	if day.IsZero() {
		return never
	}
	return day.Format(time.DateOnly)
}

// setPassword keeps the hash off the command line, which every user can read.
func (u *user) setPassword(ctx context.Context) error {
	_, err := system.Command{Argv: []string{"chpasswd", "-e"}, Input: u.name + ":" + *u.password + "\n"}.Check(ctx)
	return err
}

func (u *user) setLimit(limit aging) func(context.Context) error {
	return system.Step("chage", limit.flag, strconv.Itoa(limit.days), u.name)
}

func (u *user) planGroups(plan *resource.Plan) error {
	if u.groups == nil {
		return nil
	}
	all, err := u.accounts.LocalGroups()
	var is []string
	for _, group := range all {
		if slices.Contains(group.Members, u.name) {
			is = append(is, group.Name)
		}
	}
	should := slices.Clone(u.groups)
	if !u.onlyGroups {
		should = append(should, is...)
	}
	slices.Sort(is)
	slices.Sort(should)
	if is, should = slices.Compact(is), slices.Compact(should); !slices.Equal(is, should) {
		list := strings.Join(should, ",")
		plan.Add(resource.Change{Property: "groups", Is: strings.Join(is, ","), Should: list, Apply: u.modify("-G", list)})
	}
	return err
}

func (u *user) create(ctx context.Context) error {
	if err := u.checkShell(); err != nil {
		return err
	}
	argv, err := u.creationArguments(ctx)
	if err != nil {
		return err
	}
	steps := []func(context.Context) error{system.Step(argv...)}
	if u.password != nil {
		steps = append(steps, u.setPassword)
	}
	for _, limit := range u.limits {
		steps = append(steps, u.setLimit(limit))
	}
	return system.InOrder(ctx, steps...)
}

func (u *user) creationArguments(ctx context.Context) ([]string, error) {
	argv := []string{"useradd"}
	option := func(flag string, text *string) {
		if text != nil && *text != "" {
			argv = append(argv, flag, *text)
		}
	}
	group := u.group
	if group == "" {
		// useradd refuses to make a group that is already there.
		if namesake, err := u.accounts.Group(ctx, u.name); err != nil {
			return nil, err
		} else if namesake != nil {
			group = u.name
		}
	}
	option("-g", &group)
	option("-G", new(strings.Join(u.groups, ",")))
	option("-c", u.comment)
	option("-d", u.home)
	option("-s", u.shell)
	if u.expiry != nil {
		option("-e", new(date(*u.expiry, "")))
	}
	if u.uid != unmanaged {
		argv = append(argv, u.uidOptions()...)
	}
	if u.system {
		argv = append(argv, "-r")
	}
	if u.manageHome {
		return append(argv, "-m", u.name), nil
	}
	return append(argv, "-M", u.name), nil
}
