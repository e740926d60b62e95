// Package stored gives the query engine the fleet as a state of the log has it.
// What a query needs from the store is loaded on first use, and then held for
// as long as it is a node's latest.
package stored

import (
	"context"
	"sync"

	"bunraku/events"
	"bunraku/events/mask"
	"bunraku/events/recent"
	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/projections/query"
)

// The limits of the caches, in bytes.
const (
	classListCacheBytes = 32 << 20
	sharedRunCacheBytes = 256 << 20
	edgeCacheBytes      = 32 << 20
	eventCacheBytes     = 64 << 20
	detailCacheBytes    = 16 << 20
	answerCacheBytes    = 512 << 20
)

// Dialect is what only the compiler knows, which queries must agree with.
type Dialect struct {
	Namevar query.Namevar
	// Trusted builds $trusted.
	Trusted func(certname string, identity events.Identity) *value.Hash
}

// Fleet makes query sources from states. It is safe for concurrent use.
type Fleet struct {
	store   *store.Store
	dialect Dialect

	classLists *recent.Cache[events.Blob, []string]
	sharedRuns *recent.Cache[runKey, runResources]
	edgeLists  *recent.Cache[maskedBlob, []query.Edge]
	eventLists *recent.Cache[reportKey, []*value.Hash]
	details    *recent.Cache[reportKey, query.ReportDetails]
	answers    *recent.Cache[string, *answer]

	typesMutex sync.Mutex
	types      map[string]bool

	mutex sync.Mutex
	last  *view
}

// New returns a fleet that has loaded nothing.
func New(from *store.Store, dialect Dialect) *Fleet {
	f := &Fleet{store: from, dialect: dialect, types: map[string]bool{}, last: &view{}}
	f.classLists = recent.NewCache(classListCacheBytes, recent.SizeOfEntry[events.Blob, []string])
	f.sharedRuns = recent.NewCache(sharedRunCacheBytes, recent.SizeOfEntry[runKey, runResources])
	f.edgeLists = recent.NewCache(edgeCacheBytes, recent.SizeOfEntry[maskedBlob, []query.Edge])
	f.eventLists = recent.NewCache(eventCacheBytes, recent.SizeOfEntry[reportKey, []*value.Hash])
	f.details = recent.NewCache(detailCacheBytes, recent.SizeOfEntry[reportKey, query.ReportDetails])
	f.answers = recent.NewCache(answerCacheBytes, sizeOfAnswer)
	return f
}

// At returns the source for a state. Its loads run under the context.
func (f *Fleet) At(ctx context.Context, state *projections.State) (query.Source, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	current, err := f.advance(ctx, f.last, state)
	if err != nil {
		return nil, err
	}
	f.last = current
	return source{f, current, ctx}, nil
}

type source struct {
	*Fleet
	*view
	ctx context.Context
}

func entryOf(node *query.Node) *entry { return node.Origin.(*entry) }

// Facts implements query.Source.
func (s source) Facts(node *query.Node) (query.Factset, error) {
	return load(s, node, func(e *entry) *held[query.Factset] { return e.facts }, s.readFacts)
}

func (s source) readFacts(e *entry) (query.Factset, error) {
	if e.remote != nil {
		text, err := e.remote.Facts.MarshalJSON()
		if err != nil {
			return query.Factset{}, err
		}
		trusted, _ := value.Dig(e.remote.Facts, "trusted").(*value.Hash)
		return query.NewFactset(text, trusted, mask.Mask{})
	}
	text, err := s.store.Documents.Get(s.ctx, e.node.Submission.Facts)
	if err != nil {
		return query.Factset{}, err
	}
	secrets, err := live.LoadMask(s.ctx, s.store, e.secretTexts)
	if err != nil {
		return query.Factset{}, err
	}
	return query.NewFactset(text, s.dialect.Trusted(e.node.Name, e.node.Submission.Identity), secrets)
}
