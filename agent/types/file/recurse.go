package file

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"bunraku/agent/resource"
	"bunraku/agent/source"
)

// Expand returns a resource for each file below a recursive folder, or below
// its source, that no other resource manages.
func (f *file) Expand(ctx context.Context, scope *resource.Scope) ([]resource.Child, error) {
	if f.recurse == flat || f.content != nil {
		return nil, nil
	}
	children := map[string]*file{}
	if f.recurse == everything {
		if err := f.addLocal(ctx, children); err != nil {
			return nil, err
		}
	}
	if f.ensure != absent {
		if err := f.addRemote(ctx, children); err != nil {
			return nil, err
		}
	}
	var expanded []resource.Child
	covered := map[string]bool{f.path: true}
	// A folder sorts before its content.
	for _, path := range slices.Sorted(maps.Keys(children)) {
		folder := filepath.Dir(path)
		if !covered[folder] || scope.Catalog.Has("file", path) {
			continue
		}
		covered[path] = true
		child := resource.Child{Type: "file", Title: path, Resource: children[path]}
		if folder != f.path {
			child.After = []string{folder}
		}
		expanded = append(expanded, child)
	}
	return expanded, nil
}

func (f *file) child(relative string) *file {
	child := *f
	child.path, child.recurse = filepath.Join(f.path, relative), flat
	child.ensure, child.sources, child.found = unmanaged, nil, nil
	return &child
}

func (f *file) addLocal(ctx context.Context, children map[string]*file) error {
	query := f.query
	query.Algorithm = ""
	existing, err := source.Local{}.Walk(ctx, f.path, query)
	for _, entry := range existing {
		if entry.Relative != "." {
			child := f.child(entry.Relative)
			if f.purge {
				child.ensure = absent
			}
			children[child.path] = child
		}
	}
	return err
}

func (f *file) addRemote(ctx context.Context, children map[string]*file) error {
	for _, location := range f.sources {
		entries, err := f.store(location).Walk(ctx, location, f.query)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			switch {
			case entry.Relative == ".":
				if f.found == nil {
					f.found = &entry
				}
			case !filepath.IsLocal(entry.Relative):
				return fmt.Errorf("the source %s lists %q, which is outside it", location, entry.Relative)
			default:
				child := f.child(entry.Relative)
				child.sources, child.found = []string{entry.Location}, &entry
				if earlier := children[child.path]; earlier == nil || earlier.found == nil {
					children[child.path] = child
				}
			}
		}
		if f.found != nil && (f.found.Kind != source.Directory || !f.allSources) {
			break
		}
	}
	// Without its source the folder fails. Nothing in it may be purged meanwhile.
	if f.sources != nil && (f.found == nil || f.found.Kind != source.Directory) {
		clear(children)
	}
	return nil
}
