package fileserver

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// mostEntries bounds a listing, whatever its max_files.
const mostEntries = 250_000

// Options are the attributes of a file resource that shape metadata.
type Options struct {
	FollowLinks bool
	// Checksum is one that KnownChecksum accepts.
	Checksum string
	// Permissions is set when the resource copies the source's owner and mode.
	Permissions bool

	// Depth is how many levels a listing goes down. Below zero is no limit.
	Depth int
	// MaxFiles, if above zero, fails a longer listing.
	MaxFiles int
	Ignore   []string
}

// Location is a path within a mount, which need not exist.
type Location struct {
	environment *Environment
	area        area
	// folders are searched in order.
	folders  []folder
	relative string
	// mount is as in plugins or modules/ntp, and is set only where a listing cannot change.
	mount string
	// merged is set for the mounts that agents sync.
	merged bool
}

// first returns the path's entry in the first folder that has one.
func (l Location) first(follow bool) (folder, entry, error) {
	for _, within := range l.folders {
		if found, err := l.top(within, follow); !errors.Is(err, fs.ErrNotExist) {
			return within, found, err
		}
	}
	if l.merged && l.relative == "" {
		// An agent takes a missing mount to mean that it should keep its stale plug-ins.
		return folder{shown: l.environment.dir}, entry{kind: directory, mode: 0o755}, nil
	}
	return folder{}, entry{}, fs.ErrNotExist
}

func (l Location) top(within folder, follow bool) (entry, error) {
	found, err := l.area.find(within.real, l.relative)
	if err == nil && follow {
		found, err = l.area.follow(found)
	}
	if l.merged && errors.Is(err, ErrOutside) {
		return entry{}, fs.ErrNotExist // as in listings, which leave it out
	}
	return found, err
}

// Open returns a file's content and size.
func (l Location) Open() (io.ReadCloser, int64, error) {
	_, found, err := l.first(true)
	if err != nil {
		return nil, 0, err
	}
	if found.kind != regular {
		return nil, 0, fmt.Errorf("%s %w: it is not a file", l.relative, ErrUnservable)
	}
	content, err := l.area.open(found.real)
	return content, found.size, err
}

// Describe returns the metadata of one file.
func (l Location) Describe(ctx context.Context, options Options) (*Metadata, error) {
	within, found, err := l.first(options.FollowLinks)
	if err != nil {
		return nil, err
	}
	return l.describe(ctx, within, found, options)
}

// ListJSON is List as JSON. A snapshot's lists are kept: every agent run asks for that of the plug-ins.
func (l Location) ListJSON(ctx context.Context, options Options) ([]byte, error) {
	key := fmt.Sprintf("%q %q %#v", l.mount, l.relative, options)
	if text, kept := l.environment.listings.Get(key); kept {
		return text, nil
	}
	listing, err := l.List(ctx, options)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(listing, jsontext.AllowInvalidUTF8(true))
	if err == nil && l.mount != "" {
		l.environment.listings.Add(key, text)
	}
	return text, err
}

// List returns the metadata of a path, as ".", and of all that is below it.
func (l Location) List(ctx context.Context, options Options) ([]*Metadata, error) {
	walk := walker{Location: l, options: options, seen: map[string]bool{}}
	for _, walk.within = range l.folders {
		found, err := l.top(walk.within, options.FollowLinks)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = walk.visit(ctx, ".", found, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(walk.listing) == 0 {
		root, err := l.Describe(ctx, options)
		if err != nil {
			return nil, err
		}
		root.RelativePath = new(".")
		return []*Metadata{root}, nil
	}
	return walk.listing, nil
}

type walker struct {
	Location
	options Options
	within  folder
	listing []*Metadata
	// seen holds the relative paths listed, since the first folder to have one wins.
	seen map[string]bool
}

// visit lists an entry and what is in it. above holds the real paths of the folders that led to it.
func (w *walker) visit(ctx context.Context, relative string, found entry, above []string) error {
	if err := w.add(ctx, relative, found); err != nil || found.kind != directory || len(above) == w.options.Depth {
		return err
	}
	if slices.Contains(above, found.real) {
		return fmt.Errorf("%s %w: its links go in a circle", path.Join(w.relative, relative), ErrUnservable)
	}
	names, err := w.area.names(found.real)
	if err != nil {
		return err
	}
	for _, name := range names {
		if slices.ContainsFunc(w.options.Ignore, func(pattern string) bool { return globMatches(pattern, name) }) {
			continue
		}
		child, err := w.area.lstat(path.Join(found.real, name))
		if err == nil && w.options.FollowLinks {
			child, err = w.area.follow(child)
		}
		switch {
		case err == nil:
			err = w.visit(ctx, path.Join(relative, name), child, append(above, found.real))
		case w.merged && errors.Is(err, ErrOutside):
			// One stray link in one module must not stop every agent's run.
			w.environment.log.Warn().Err(err).Msg("a plug-in is left out")
			err = nil
		case errors.Is(err, fs.ErrNotExist):
			// Not a 404, which would send the agent on to its next source.
			err = fmt.Errorf("%s %w: %s", path.Join(w.relative, relative, name), ErrUnservable, err.Error())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(ctx context.Context, relative string, found entry) error {
	if w.seen[relative] {
		return nil
	}
	w.seen[relative] = true
	limit := mostEntries
	if w.options.MaxFiles > 0 {
		limit = min(limit, w.options.MaxFiles)
	}
	if len(w.listing) > limit {
		return fmt.Errorf("%s %w: it holds more than the limit of %d files", path.Join(w.within.shown, w.relative), ErrUnservable, limit)
	}
	described, err := w.describe(ctx, w.within, found, w.options)
	if err != nil {
		return err
	}
	described.RelativePath = &relative
	w.listing = append(w.listing, described)
	return ctx.Err()
}

// globMatches is Ruby's File.fnmatch?, in which only a dot matches a leading dot.
func globMatches(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") && !strings.HasPrefix(pattern, `\.`) {
		return false
	}
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // a malformed pattern matches nothing
	return matched
}
