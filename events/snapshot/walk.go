package snapshot

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"
)

// maxEntries stops a capture that a link has led into the whole file system.
const maxEntries = 1_000_000

// source is where a walk finds things: the disk, or an earlier snapshot.
type source interface {
	// look describes a real path, without reading it.
	look(real string) (*node, error)
	// read returns what look found, with a file's content or a folder's names.
	read(real string, found *node) (*node, error)
}

// walk gathers all that some roots lead to.
type walk struct {
	nodes map[string]*node
	// withheld holds the real paths to leave out.
	withheld map[string]bool
	// deferred holds the real paths that another source will answer for.
	deferred map[string]bool
	source   source
}

// place is where in a module a walk is, which decides what becomes of links.
type place int

const (
	// outside is above any module's own folders.
	outside place = iota
	// inCode is in a folder of code or data, where a folder named files is nothing special.
	inCode
	// inFiles is in a module's files folder. Its links are for nodes: they stay links,
	// and what they point to on this host is not captured.
	inFiles
)

func (p place) enter(name string) place {
	switch {
	case p != outside:
		return p
	case name == "files":
		return inFiles
	case slices.Contains([]string{"manifests", "templates", "functions", "types", "lib", "data", "hieradata"}, name):
		return inCode
	}
	return outside
}

// errDeferred ends the way to a path that another source will answer for.
var errDeferred = errors.New("deferred")

// root captures the way to a path, and all that is there.
func (w *walk) root(name string, at place) error {
	var failure error
	real, _, err := resolve(name, true, func(real string) (*node, error) {
		found, err := w.pass(real)
		if !errors.Is(err, errDeferred) {
			failure = err
		}
		return found, err
	})
	if err != nil {
		return failure // Any other error is one that readers of the snapshot will meet too.
	}
	return w.visit(real, at)
}

// pass records a path on the way to a root.
func (w *walk) pass(real string) (*node, error) {
	if known, ok := w.nodes[real]; ok {
		return known, nil
	}
	if w.deferred[real] {
		return nil, errDeferred
	}
	found, err := w.look(real)
	if err != nil {
		return nil, err
	}
	switch found.Kind {
	case Directory, passage:
		found = &node{Kind: passage}
	case File:
		if found, err = w.source.read(real, found); err != nil {
			return nil, err
		}
	}
	w.nodes[real] = found
	return found, nil
}

func (w *walk) look(real string) (*node, error) {
	if len(w.nodes) >= maxEntries {
		return nil, fmt.Errorf("the code has more than %d files and folders, as of %s", maxEntries, real)
	}
	if w.withheld[real] {
		return &node{Kind: withheld}, nil
	}
	return w.source.look(real)
}

func (w *walk) visit(real string, at place) (err error) {
	found, known := w.nodes[real]
	switch {
	case w.deferred[real]:
		return nil
	case !known || found.Kind == passage:
		if found, err = w.look(real); err == nil && (found.Kind == File || found.Kind == Directory) {
			found, err = w.source.read(real, found)
		}
		if err != nil {
			return err
		}
		w.nodes[real] = found
	case found.Kind != Link:
		return nil
	}
	if found.Kind == Link && at != inFiles {
		return w.root(real, at)
	}
	for _, name := range found.names {
		child := path.Join(real, name)
		if at != inFiles && (name == ".git" || name == ".svn" || name == ".hg") {
			w.withheld[child] = true
		}
		if err := w.visit(child, at.enter(name)); err != nil {
			return err
		}
	}
	return nil
}

// earlier is a snapshot as a source.
type earlier struct{ tree *Tree }

func (e earlier) look(real string) (*node, error) {
	found, err := e.tree.look(real)
	copied := *found
	copied.names = slices.Concat(found.names, found.withheld)
	return &copied, err
}

func (earlier) read(_ string, found *node) (*node, error) { return found, nil }

// isAbsence reports whether an error says only that nothing is at a path.
func isAbsence(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR)
}
