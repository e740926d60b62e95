package stored

import (
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"bunraku/projections/query"
)

// mostAhead is how many nodes a scan may load before it reaches them.
const mostAhead = 64

// held is a value that is loaded once it is needed. A failure is not kept.
type held[T any] struct{ loaded atomic.Pointer[T] }

func (h *held[T]) get(read func() (T, error)) (T, error) {
	if loaded := h.loaded.Load(); loaded != nil {
		return *loaded, nil
	}
	loaded, err := read()
	if err == nil {
		h.loaded.Store(&loaded)
	}
	return loaded, err
}

// load returns one part of a node; slot gives nil for a node that has no such part.
// If the nodes before it are loaded, this is most likely a scan, so as many of
// those after it are loaded with it, on all processors.
func load[T any](s source, node *query.Node, slot func(*entry) *held[T], read func(*entry) (T, error)) (T, error) {
	get := func(e *entry) (T, error) { return slot(e).get(func() (T, error) { return read(e) }) }
	missing := func(n *query.Node) bool {
		part := slot(entryOf(n))
		return part != nil && part.loaded.Load() == nil && n.Active()
	}
	if loaded := slot(entryOf(node)).loaded.Load(); loaded != nil {
		return *loaded, nil
	}
	if node.Active() {
		at, _ := slices.BinarySearchFunc(s.nodes, node, byName)
		ahead := 0
		for ahead < min(at, mostAhead) && !missing(s.nodes[at-ahead-1]) {
			ahead++
		}
		var loads errgroup.Group
		loads.SetLimit(2 * runtime.GOMAXPROCS(0))
		for _, next := range s.nodes[at:min(at+ahead, len(s.nodes))] {
			if missing(next) {
				loads.Go(func() error { _, err := get(entryOf(next)); return err })
			}
		}
		_ = loads.Wait() // A failure counts only once the query asks for that node.
	}
	return get(entryOf(node))
}
