package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"bunraku/agent/source"
	"bunraku/agent/system"
)

// unchanged stands for an owner or a group that chown is to leave alone.
const unchanged = -1

// atPlace makes a change in the folder that holds the file.
func (t *turn) atPlace(change func(context.Context, system.Place) error) func(context.Context) error {
	return func(ctx context.Context) error {
		place, err := system.Locate(t.path, false)
		if source.Missing(err) {
			return fmt.Errorf("the directory %s does not exist", filepath.Dir(t.path))
		} else if err != nil {
			return err
		}
		defer place.Close()
		return change(ctx, place)
	}
}

func (t *turn) id(ctx context.Context, database, name string, fallback int) (int, error) {
	if name == "" || database == "passwd" && os.Geteuid() != 0 {
		return fallback, nil
	}
	return t.host.Accounts.ID(ctx, database, name)
}

// ownership returns the owner and group for a new file: those asked for, else those given.
func (t *turn) ownership(ctx context.Context, uid, gid int) (int, int, error) {
	uid, err := t.id(ctx, "passwd", t.owner, uid)
	if err == nil {
		gid, err = t.id(ctx, "group", t.group, gid)
	}
	return uid, gid, err
}

// write replaces the file in one step, with its owner and mode already right.
func (t *turn) write(ctx context.Context, place system.Place) error {
	uid, gid, bits := unchanged, unchanged, uint32(0o644)
	if t.current == regular {
		details := system.Stat(t.info)
		if bits = details.Mode & 0o7777; os.Geteuid() == 0 {
			uid, gid = int(details.Uid), int(details.Gid)
		}
	}
	if t.mode != nil {
		bits = t.mode.resolve(bits, false)
	}
	uid, gid, err := t.ownership(ctx, uid, gid)
	if err != nil {
		return err
	}
	content, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	fill := func(staged *os.File) error {
		if t.sum.Hex != "" {
			if err := t.sum.Copy(staged, content); err != nil {
				return err
			}
		}
		// In this order, since a change of owner clears the set-ID bits.
		if err := staged.Chown(uid, gid); err != nil {
			return err
		}
		return staged.Chmod(fileMode(bits))
	}
	return place.Replace(fill, func(staged string) error {
		if err := t.runValidation(ctx, filepath.Join(filepath.Dir(t.path), staged)); err != nil {
			return err
		}
		return t.makeWay(ctx, place)
	})
}

func (t *turn) runValidation(ctx context.Context, staged string) error {
	if t.validate == "" || t.sum.Hex == "" {
		return nil
	}
	command := system.Command{Argv: system.Shell(strings.ReplaceAll(t.validate, t.placeholder, staged))}
	if strings.ContainsAny(staged, " \t\n\"'`$\\;&|<>()[]{}*?#!") {
		// Recursion can find folders of any name, so the shell gets this one as a variable.
		const reference = `"$BUNRAKU_STAGED"`
		quoting := strings.NewReplacer(`"`+t.placeholder+`"`, reference, "'"+t.placeholder+"'", reference, t.placeholder, reference)
		command = system.Command{Argv: system.Shell(quoting.Replace(t.validate)), Env: []string{"BUNRAKU_STAGED=" + staged}}
	}
	result, err := command.Run(ctx)
	if err == nil && result.Code != 0 {
		return fmt.Errorf("validate_cmd refused the new content with exit code %d: %s", result.Code, t.conceal(strings.TrimSpace(result.Output)))
	}
	return err
}

// makeWay backs up what is at the place, and removes it if it is a folder,
// which a rename cannot replace.
func (t *turn) makeWay(ctx context.Context, place system.Place) error {
	info, err := place.Folder.Lstat(place.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	current := stateOf(info)
	switch {
	case current == device:
		return errors.New("a device is in the way, and is never removed")
	case current == directory && t.onlyIfEmpty:
		return place.Folder.Remove(place.Name)
	case current == directory && !t.force:
		return errors.New("a directory is in the way; force => true would remove it")
	}
	if err := t.backUp(ctx, place, current); err != nil {
		return fmt.Errorf("it stays, since it could not be backed up: %w", err)
	}
	if current == directory {
		return place.Folder.RemoveAll(place.Name)
	}
	return nil
}

func (t *turn) remove(ctx context.Context, place system.Place) error {
	if err := t.makeWay(ctx, place); err != nil {
		return err
	}
	if err := place.Folder.Remove(place.Name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (t *turn) makeDirectory(ctx context.Context, place system.Place) error {
	uid, gid, err := t.ownership(ctx, unchanged, unchanged)
	if err != nil {
		return err
	}
	if err := t.remove(ctx, place); err != nil {
		return err
	}
	// It gets its name only when it has its owner and mode: a crash in between
	// would leave a folder that looks done.
	staged, discard := place.Stage()
	defer discard()
	if err := place.Folder.Mkdir(staged, 0o700); err != nil {
		return err
	}
	err = onOpened(system.Place{Folder: place.Folder, Name: staged}, func(folder *os.File, current uint32) error {
		bits := 0o755 | current&syscall.S_ISGID
		if t.mode != nil {
			bits = t.mode.resolve(0o755, true)
		}
		return errors.Join(folder.Chown(uid, gid), folder.Chmod(fileMode(bits)))
	})
	if err != nil {
		return err
	}
	return place.Folder.Rename(staged, place.Name)
}

func (t *turn) makeLink(ctx context.Context, place system.Place) error {
	if t.target == "" {
		return errors.New("a link needs a target")
	}
	uid, gid, err := t.ownership(ctx, unchanged, unchanged)
	if err != nil {
		return err
	}
	staged, discard := place.Stage()
	defer discard()
	if err := place.Folder.Symlink(t.target, staged); err != nil {
		return err
	}
	if err := place.Folder.Lchown(staged, uid, gid); err != nil {
		return err
	}
	if err := t.makeWay(ctx, place); err != nil {
		return err
	}
	return place.Folder.Rename(staged, place.Name)
}

func (t *turn) setOwner(ctx context.Context, place system.Place) error {
	uid, err := t.id(ctx, "passwd", t.owner, unchanged)
	if err != nil {
		return err
	}
	return t.chown(ctx, place, uid, unchanged)
}

func (t *turn) setGroup(ctx context.Context, place system.Place) error {
	gid, err := t.id(ctx, "group", t.group, unchanged)
	if err != nil {
		return err
	}
	return t.chown(ctx, place, unchanged, gid)
}

func (t *turn) chown(ctx context.Context, place system.Place, uid, gid int) error {
	err := t.followed(place, func(place system.Place) error { return place.Folder.Lchown(place.Name, uid, gid) })
	if err != nil || t.mode == nil || t.current != regular {
		return err
	}
	// A change of owner clears the set-ID bits.
	return t.setMode(ctx, place)
}

func (t *turn) setMode(_ context.Context, place system.Place) error {
	bits := fileMode(t.mode.resolve(system.Stat(t.info).Mode&0o7777, t.current == directory))
	return t.followed(place, func(place system.Place) error {
		if t.current != regular && t.current != directory || os.Geteuid() != 0 {
			// These cannot always be opened. A link can at most lead within the same folder.
			return place.Folder.Chmod(place.Name, bits)
		}
		return onOpened(place, func(opened *os.File, _ uint32) error { return opened.Chmod(bits) })
	})
}

// followed acts on the place, or with links => follow on where it leads.
func (t *turn) followed(place system.Place, do func(system.Place) error) error {
	if !t.query.FollowLinks {
		return do(place)
	}
	target, err := system.Locate(t.path, true)
	if err != nil {
		return err
	}
	defer target.Close()
	return do(target)
}

func onOpened(place system.Place, do func(opened *os.File, bits uint32) error) error {
	opened, err := place.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	return do(opened, system.Stat(info).Mode&0o7777)
}
