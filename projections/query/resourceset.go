package query

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unique"
)

// Resources are resources of one catalog. One that several catalogs have is held once.
type Resources []unique.Handle[resourceRow]

// NewResources joins a node's exports and the parts of its catalog, sorted by
// type and title. An export that the node collects itself is listed once.
func NewResources(exports Resources, applied ...Resources) Resources {
	type keyed struct {
		typeName, title string
		position        int
	}
	all := slices.Concat(append([]Resources{exports}, applied...)...)
	// Sorting the keys apart saves following a pointer at each comparison.
	keys := make([]keyed, len(all))
	for i, handle := range all {
		keys[i] = keyed{handle.Value().typeName, handle.Value().title, i}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		if order := strings.Compare(a.typeName, b.typeName); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.title, b.title), a.position-b.position)
	})
	sorted := make(Resources, 0, len(all))
	var export keyed
	for _, key := range keys {
		if key.position < len(exports) {
			export = key
		} else if key.typeName == export.typeName && key.title == export.title && all[key.position].Value().collected {
			continue
		}
		sorted = append(sorted, all[key.position])
	}
	return sorted
}

// narrow returns the resources whose key is the wanted one. They must be sorted by it.
func (s Resources) narrow(wanted string, key func(resourceRow) string) Resources {
	s = s[sort.Search(len(s), func(i int) bool { return key(s[i].Value()) >= wanted }):]
	return s[:sort.Search(len(s), func(i int) bool { return key(s[i].Value()) > wanted })]
}
