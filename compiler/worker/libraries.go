package worker

import (
	"context"

	"bunraku/compiler/ruby/libraries"
	"bunraku/events"
)

// libraryCheck is one comparison of what compiles read with one state of this host's Ruby libraries.
type libraryCheck struct {
	reads      events.Blob
	generation uint64
}

// getLibraryGeneration changes whenever a Ruby library in use does. It is zero on a host without Ruby.
func (e *Engine) getLibraryGeneration() uint64 {
	index, err := e.compiler.RubyLibraries().Current()
	if err != nil {
		return 0
	}
	return index.Generation
}

// RefreshLibraries makes the next compile or check see every change to the Ruby libraries so far.
func (e *Engine) RefreshLibraries() { e.compiler.RubyLibraries().Refresh() }

// LibrariesChanged reports whether a Ruby library that a compile used differs from the one on this host.
func (e *Engine) LibrariesChanged(ctx context.Context, basis *events.Basis) (bool, error) {
	index, err := e.compiler.RubyLibraries().Current()
	if err != nil || basis.Reads == (events.Blob{}) {
		return false, nil //nolint:nilerr // a host without Ruby has no other version to offer
	}
	return e.libraryChecks.get(ctx, libraryCheck{basis.Reads, index.Generation}, func(ctx context.Context) (bool, error) {
		reads, err := loadJSON(ctx, e.store, e.readSets, basis.Reads)
		return err == nil && reads.Libraries.Digest != "" && !index.Matches(libraries.Dependencies(reads.Libraries)), err
	})
}
