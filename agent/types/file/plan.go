package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/agent/source"
	"bunraku/agent/system"
)

// turn is a file resource at its turn: a copy that its source has completed,
// and what is at its path.
type turn struct {
	file
	scope   *resource.Scope
	current state
	// info is nil when nothing is there.
	info fs.FileInfo
	// sum is that of the desired content, and zero if that is not managed.
	sum source.Checksum
}

// Plan implements resource.Resource.
func (f *file) Plan(ctx context.Context, scope *resource.Scope) (resource.Plan, error) {
	t := &turn{file: *f, scope: scope}
	if err := t.look(); err != nil {
		return resource.Plan{}, err
	}
	if err := t.consultSource(ctx); err != nil {
		return resource.Plan{}, err
	}
	plan := resource.Plan{Basis: t.sum.Hex}
	if !t.ensured() {
		t.planEnsure(&plan)
		return plan, nil
	}
	if t.current == absent {
		return plan, nil
	}
	if err := t.planContent(ctx, &plan); err != nil {
		return plan, err
	}
	if err := t.planTarget(&plan); err != nil {
		return plan, err
	}
	return plan, t.planAttributes(ctx, &plan)
}

func (t *turn) look() (err error) {
	stat := os.Lstat
	if t.query.FollowLinks {
		stat = os.Stat
	}
	if t.info, err = stat(t.path); source.Missing(err) {
		t.current = absent
		return nil
	} else if err != nil {
		return err
	}
	t.current = stateOf(t.info)
	return nil
}

func stateOf(info fs.FileInfo) state {
	switch info.Mode().Type() {
	case 0:
		return regular
	case fs.ModeDir:
		return directory
	case fs.ModeSymlink:
		return link
	case fs.ModeNamedPipe:
		return fifo
	case fs.ModeSocket:
		return socket
	}
	return device
}

func (f *file) store(location string) source.Store {
	if strings.HasPrefix(location, source.Scheme) {
		return f.host.Server
	} else if source.OnWeb(location) {
		return f.host.Web
	}
	return source.Local{}
}

// findSource settles on the first source that exists.
func (t *turn) findSource(ctx context.Context) (err error) {
	for _, location := range t.sources {
		if t.found == nil && err == nil {
			t.found, err = t.store(location).Stat(ctx, location, t.query)
		}
	}
	if t.found == nil && err == nil {
		return fmt.Errorf("none of its sources exists: %s", t.conceal(strings.Join(t.sources, ", ")))
	}
	return err
}

func (t *turn) conceal(text string) string {
	if t.secret {
		return "[redacted]"
	}
	return text
}

// consultSource lets the content or the source complete the desired state.
func (t *turn) consultSource(ctx context.Context) (err error) {
	switch {
	case t.ensure == absent:
		return nil
	case t.content != nil:
		t.sum, err = t.query.Algorithm.Sum(strings.NewReader(*t.content))
		return err
	case t.sources == nil:
		return nil
	case t.pinned != "":
		t.sum = source.Checksum{Algorithm: t.query.Algorithm, Hex: t.pinned}
		return nil
	}
	if err := t.findSource(ctx); err != nil {
		return err
	}
	if t.found.Kind == source.Special {
		return errors.New("its source is not a file, a folder or a link")
	}
	t.ensure, t.target, t.sum = state(t.found.Kind), t.found.Destination, t.found.Checksum
	if t.permissions == usePermissions || t.permissions == useWhenCreating && t.current == absent {
		if t.owner == "" && os.Geteuid() == 0 {
			t.owner = strconv.Itoa(t.found.Owner)
		}
		if t.group == "" && os.Geteuid() == 0 {
			t.group = strconv.Itoa(t.found.Group)
		}
		if t.mode == nil {
			t.mode = &mode{octal: t.found.Mode}
		}
	}
	return nil
}

// open returns the desired content.
func (t *turn) open(ctx context.Context) (io.ReadCloser, error) {
	switch {
	case t.content != nil:
		return io.NopCloser(strings.NewReader(*t.content)), nil
	case t.sources == nil:
		return io.NopCloser(strings.NewReader("")), nil
	}
	if err := t.findSource(ctx); err != nil {
		return nil, err
	}
	return t.store(t.found.Location).Open(ctx, t.found.Location)
}

func (t *turn) ensured() bool {
	return t.ensure == unmanaged || t.ensure == t.current || t.current != absent && (t.ensure == present || !t.replace)
}

func (t *turn) planEnsure(plan *resource.Plan) {
	change := resource.Change{Property: "ensure", Is: string(t.current), Should: string(t.ensure), Sensitive: t.secret}
	if t.current == absent {
		change.Message = "created"
	}
	switch t.ensure {
	case absent:
		if t.current == directory && !t.mayRemoveDirectory() {
			return
		}
		change.Event, change.Message, change.Apply = "file_removed", "removed", t.atPlace(t.remove)
	case directory:
		change.Event, change.Apply = "directory_created", t.atPlace(t.makeDirectory)
	case link:
		change.Event, change.Apply = "link_created", t.atPlace(t.makeLink)
	default:
		change.Event, change.Apply = "file_created", t.atPlace(t.write)
		if t.sum.Hex != "" {
			change.Message = "defined content as '" + t.sum.String() + "'"
		}
	}
	plan.Add(change)
}

// mayRemoveDirectory says why not, if not. Puppet reports such a folder as
// removed on every run, though it stays.
func (t *turn) mayRemoveDirectory() bool {
	if t.onlyIfEmpty {
		entries, err := os.ReadDir(t.path)
		return err != nil || len(entries) == 0
	}
	if !t.force {
		t.scope.Log(report.Notice, "not removing a directory without force => true")
	}
	return t.force
}

func (t *turn) planContent(ctx context.Context, plan *resource.Plan) error {
	if t.sum.Hex == "" || !t.replace {
		return nil
	}
	if t.current != regular {
		if t.ensure == present {
			t.scope.Logf(report.Warning, "its content is not managed, since it is a %s", t.current)
		}
		return nil
	}
	is, err := source.SumFile(t.path, t.sum.Algorithm)
	if err != nil || is == t.sum {
		return err
	}
	t.showDifference(ctx)
	change := resource.Change{Property: "content", Is: is.String(), Should: t.sum.String(), Sensitive: t.secret, Apply: t.atPlace(t.write)}
	if t.pinned != "" {
		change.Property, change.Is, change.Should = "checksum_value", is.Hex, t.sum.Hex
	}
	plan.Add(change)
	return nil
}

func (t *turn) planTarget(plan *resource.Plan) error {
	if t.target == "" || t.current != link || !t.replace {
		return nil
	}
	is, err := os.Readlink(t.path)
	if err == nil && is != t.target {
		plan.Add(resource.Change{Property: "target", Is: is, Should: t.target, Apply: t.atPlace(t.makeLink)})
	}
	return err
}

func (t *turn) planAttributes(ctx context.Context, plan *resource.Plan) error {
	details := system.Stat(t.info)
	for _, account := range []struct {
		property, database, should string
		is                         int
		apply                      func(context.Context, system.Place) error
	}{
		{"owner", "passwd", t.owner, int(details.Uid), t.setOwner},
		{"group", "group", t.group, int(details.Gid), t.setGroup},
	} {
		if account.should == "" {
			continue
		}
		// An unknown name fails when the change is made; a noop run may have withheld its creation.
		id, err := t.host.Accounts.ID(ctx, account.database, account.should)
		if err != nil && !errors.Is(err, system.ErrNoAccount) {
			return err
		}
		if err == nil && id == account.is {
			continue
		}
		if account.property == "owner" && os.Geteuid() != 0 {
			t.scope.Log(report.Warning, "only root can change the owner")
			continue
		}
		is := t.host.Accounts.Name(ctx, account.database, account.is)
		plan.Add(resource.Change{Property: account.property, Is: is, Should: account.should, Apply: t.atPlace(account.apply)})
	}
	if t.mode != nil && t.current != link {
		is := details.Mode & 0o7777
		if should := t.mode.resolve(is, t.current == directory); should != is {
			plan.Add(resource.Change{Property: "mode", Is: octal(is), Should: octal(should), Apply: t.atPlace(t.setMode)})
		}
	}
	return nil
}
