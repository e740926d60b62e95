package stored

import (
	"fmt"
	"sync"

	"bunraku/events"
	"bunraku/events/catalogs"
	"bunraku/events/mask"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/projections/query"
)

// mostTypes bounds the types that are held apart. Asking for one more loads all resources.
const mostTypes = 64

// maskedBlob names what is made from a blob under one catalog's mask.
type maskedBlob struct{ content, secrets, redactions events.Blob }

type runKey struct {
	maskedBlob
	typeName string
}

type runResources struct {
	resources query.Resources
	last      bool
}

// heldResources are one catalog's, by type, or under "" all of them. Most queries name
// a type, and most of a fleet's bytes are in one that few ask for: the content of files.
type heldResources struct {
	mutex  sync.Mutex
	byType map[string]*held[query.Resources]
}

func (h *heldResources) of(typeName string) *held[query.Resources] {
	if h == nil {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if all := h.byType[""]; all != nil && all.loaded.Load() != nil {
		return all
	}
	if h.byType == nil {
		h.byType = map[string]*held[query.Resources]{}
	}
	if h.byType[typeName] == nil {
		h.byType[typeName] = &held[query.Resources]{}
	}
	return h.byType[typeName]
}

// heldAs returns the name under which a type's resources are held.
func (f *Fleet) heldAs(typeName string) string {
	f.typesMutex.Lock()
	defer f.typesMutex.Unlock()
	if !f.types[typeName] && len(f.types) == mostTypes {
		return ""
	}
	f.types[typeName] = true
	return typeName
}

// Resources implements query.Source.
func (s source) Resources(node *query.Node, typeName string) (query.Resources, error) {
	typeName = s.heldAs(typeName)
	return load(s, node, func(e *entry) *held[query.Resources] { return e.resources.of(typeName) },
		func(e *entry) (query.Resources, error) { return s.readResources(e, typeName) })
}

func (s source) readResources(e *entry, typeName string) (query.Resources, error) {
	if e.remote != nil {
		return s.remoteResources(e.remote)
	}
	secrets, err := s.mask(e)
	if err != nil {
		return nil, err
	}
	runs, err := s.store.Catalogs.Runs(s.ctx, e.node.Catalog.Ref)
	if err != nil {
		return nil, err
	}
	reader := query.ResourceReader{Namevar: s.dialect.Namevar, Secrets: secrets, Type: typeName}
	var applied []query.Resources
	for _, run := range runs {
		read, err := s.readRun(run, reader, e.node.Catalog)
		if err != nil {
			return nil, err
		}
		if applied = append(applied, read.resources); read.last {
			exports, err := reader.Exports(e.exports())
			return query.NewResources(exports, applied...), err
		}
	}
	return nil, fmt.Errorf("the stored catalog of %s ends among its resources", e.node.Name)
}

// readRun reads a run that catalogs share only once.
func (s source) readRun(run catalogs.Run, reader query.ResourceReader, published *projections.Catalog) (runResources, error) {
	key := runKey{maskedBlob{run.Address, published.Secrets, published.Redactions}, reader.Type}
	if shared, known := s.sharedRuns.Get(key); known {
		return shared, nil
	}
	list, last, err := s.store.Catalogs.Resources(s.ctx, run)
	read := runResources{reader.Applied(list), last}
	if err == nil && !run.Address.IsZero() {
		s.sharedRuns.Add(key, read)
	}
	return read, err
}

// Edges implements query.Source.
func (s source) Edges(node *query.Node) ([]query.Edge, error) {
	e := entryOf(node)
	if e.remote != nil {
		return nil, nil
	}
	key := maskedBlob{e.node.Catalog.Ref.Blob, e.node.Catalog.Secrets, e.node.Catalog.Redactions}
	if edges, known := s.edgeLists.Get(key); known {
		return edges, nil
	}
	whole, err := s.store.Catalogs.Get(s.ctx, e.node.Catalog.Ref)
	if err != nil {
		return nil, err
	}
	secrets, err := s.mask(e)
	if err != nil {
		return nil, err
	}
	edges := query.NewEdges(whole, secrets, s.dialect.Namevar)
	s.edgeLists.Add(key, edges)
	return edges, nil
}

func (s source) mask(e *entry) (mask.Mask, error) {
	return live.LoadMask(s.ctx, s.store, projections.MaskSources{}.With(e.node.Catalog.Secrets, e.node.Catalog.Redactions))
}
