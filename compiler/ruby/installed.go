package ruby

import (
	"slices"

	"bunraku/compiler/ruby/libraries"
)

// installedLibraries is the libraries that a runtime's processes have used. The list only grows.
type installedLibraries struct {
	// index is the first that the runtime used. Its memoized calls may date from then, so the digest must too.
	index *libraries.Index
	// generation is that of the index for which calls are being memoized.
	generation   uint64
	dependencies libraries.Dependencies
}

// Libraries returns the monitor of the libraries that the pool's Ruby loads.
func (p *Pool) Libraries() *libraries.Monitor { return p.libraries }

// Libraries returns what any result of the runtime may depend on outside the snapshot. It is zero if Ruby was never used.
func (r *Runtime) Libraries() libraries.Dependencies {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.installed.dependencies
}

// addLibraries records that Ruby used some libraries of an index.
func (r *Runtime) addLibraries(index *libraries.Index, names []string) {
	installed := &r.installed
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if installed.index == nil {
		installed.index, installed.generation = index, index.Generation
	} else if installed.index != index {
		index.Track(names)
	}
	known := installed.dependencies.Names
	isNew := func(name string) bool {
		_, found := slices.BinarySearch(known, name)
		return !found
	}
	if slices.ContainsFunc(names, isNew) {
		installed.dependencies = installed.index.Track(slices.Concat(known, names))
	}
}

// InvalidateIfLibrariesChanged drops the calls that were memoized before a library changed.
func (r *Runtime) InvalidateIfLibrariesChanged() {
	if r.Libraries().Digest == "" {
		return
	}
	index, err := r.pool.libraries.Current()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if installed := &r.installed; err == nil && index.Generation > installed.generation {
		installed.generation = index.Generation
		r.forget()
	}
}
