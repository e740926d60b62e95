package snapshot

import (
	"path"
	"slices"
)

// Exclude adds to the paths that no link can lead a capture to. It must be called before any capture.
func (s *Store) Exclude(paths ...string) { s.private = slices.Concat(s.private, paths) }

// ListExcluded returns the absolute paths that no capture includes, sorted.
func (s *Store) ListExcluded() []string {
	paths := slices.DeleteFunc(slices.Clone(s.private), func(name string) bool { return !path.IsAbs(name) })
	slices.Sort(paths)
	return slices.Compact(paths)
}
