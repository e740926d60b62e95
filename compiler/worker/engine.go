// Package worker turns a state of the log into catalogs.
//
// An Engine writes nothing: it plans a node's compile from a state, runs it,
// and tells whether an earlier result still holds. A Worker takes requests from
// the queue and publishes what its Engine gives. Neither keeps more than caches.
package worker

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"sync"
	"sync/atomic"

	"bunraku/compiler"
	"bunraku/compiler/classify"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events"
	"bunraku/events/recent"
	"bunraku/events/snapshot"
	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/query/stored"
)

// Engine compiles and checks nodes. It is safe for concurrent use.
type Engine struct {
	// Fleet answers queries: the compiles' and anyone else's.
	Fleet *stored.Fleet

	store    *store.Store
	compiler *compiler.Compiler

	environments  *cache[environmentKey, *compiler.Environment]
	classifiers   *cache[*events.Group, sizedClassifier]
	facts         *cache[events.Hash, *value.Hash]
	externals     *cache[events.Blob, *events.Classification]
	readSets      *cache[events.Blob, *events.ReadSet]
	changes       *cache[[2]events.Hash, *snapshot.Difference]
	touches       *cache[touchKey, bool]
	libraryChecks *cache[libraryCheck, bool]
	selections    *recent.Cache[string, *selection]
	rowDigests    *recent.Cache[rowsKey, events.Hash]
	// lastSweep is when stale selections were last removed, in Unix seconds.
	lastSweep atomic.Int64
	// verdicts holds an ownVerdict for each node's name, and harmless a harmlessFacts.
	verdicts, harmless sync.Map
}

// NewEngine returns an engine.
func NewEngine(store *store.Store, compiles *compiler.Compiler) *Engine {
	return &Engine{
		store: store, compiler: compiles, Fleet: stored.New(store, stored.Dialect{Namevar: namevar, Trusted: Trusted}),
		environments:  newCache(environmentCacheBytes, sizeOfEnvironment),
		classifiers:   newCache(classifierCacheBytes, sizeOfClassifier),
		facts:         newCache(factsCacheBytes, sizeOfFacts).fading(),
		externals:     newCache(externalCacheBytes, recent.SizeOfEntry[events.Blob, *events.Classification]),
		readSets:      newCache(readSetCacheBytes, recent.SizeOfEntry[events.Blob, *events.ReadSet]).fading(),
		changes:       newCache(differenceCacheBytes, sizeOfDifference).fading(),
		touches:       newCache(touchCacheBytes, recent.FixedSize[touchKey, bool]),
		libraryChecks: newCache(touchCacheBytes, recent.FixedSize[libraryCheck, bool]),
		selections:    recent.NewCache(selectionCacheBytes, sizeOfSelection),
		rowDigests:    recent.NewCache(rowDigestCacheBytes, recent.FixedSize[rowsKey, events.Hash]),
	}
}

type environmentKey struct {
	name, settings string
	snapshot       events.Hash
	// libraryGeneration is there because an environment keeps what Ruby has told it.
	libraryGeneration uint64
}

// WarmDeployments is how many deployments of one environment stay loaded: the
// current one, one that a rollout is leaving, and one that is being looked at.
const WarmDeployments = 3

// Environment returns a deployment's code, loaded and ready to compile.
func (e *Engine) Environment(ctx context.Context, deployment *projections.Deployment) (*compiler.Environment, error) {
	key := environmentKey{deployment.Environment, string(deployment.Settings), deployment.Snapshot.ID, e.getLibraryGeneration()}
	// An environment grows as compiles use it.
	e.environments.entries.Remeasure(key)
	return e.environments.get(ctx, key, func(ctx context.Context) (*compiler.Environment, error) {
		e.environments.entries.Thin(WarmDeployments, func(other environmentKey) bool { return other.name == key.name })
		var settings modules.Settings
		if err := json.Unmarshal(deployment.Settings, &settings); err != nil {
			return nil, fmt.Errorf("reading the settings of environment %s: %w", key.name, err)
		}
		tree, err := e.store.Snapshots.Open(ctx, deployment.Snapshot)
		if err != nil {
			return nil, err
		}
		environment, err := e.compiler.Open(inputs.NewCode(tree), settings, key.name)
		if err != nil {
			return nil, &InputError{err}
		}
		return environment, nil
	})
}

// Facts returns a node's stored facts.
func (e *Engine) Facts(ctx context.Context, node *projections.Node) (*value.Hash, error) {
	return e.facts.get(ctx, node.Submission.Digest, func(ctx context.Context) (*value.Hash, error) {
		text, err := e.store.Documents.Get(ctx, node.Submission.Facts)
		if err != nil {
			return nil, fmt.Errorf("loading the facts of %s: %w", node.Name, err)
		}
		facts := &value.Hash{}
		return facts, facts.UnmarshalJSON(text)
	})
}

// Expect offers facts that are about to be submitted, to save parsing them again.
func (e *Engine) Expect(digest events.Hash, facts *value.Hash) { e.facts.put(digest, facts) }

// Calls returns the volatile calls that a blob holds, which may be none.
func (e *Engine) Calls(ctx context.Context, blob events.Blob) (calls []inputs.CallRead, err error) {
	if blob != (events.Blob{}) {
		err = e.store.Blobs.GetJSON(ctx, blob, &calls)
	}
	return calls, err
}

func (e *Engine) classifier(ctx context.Context, groups []events.Group) (*classify.Classifier, error) {
	sized, err := e.classifiers.get(ctx, identityOf(groups), func(context.Context) (sizedClassifier, error) { return newSizedClassifier(groups) })
	return sized.Classifier, err
}

// identityOf tells lists of groups apart, which states share and never change.
func identityOf(groups []events.Group) *events.Group {
	if len(groups) == 0 {
		return nil
	}
	return &groups[0]
}

// loadJSON reads a blob through a cache.
func loadJSON[T any](ctx context.Context, from *store.Store, through *cache[events.Blob, *T], blob events.Blob) (*T, error) {
	return through.get(ctx, blob, func(ctx context.Context) (*T, error) {
		loaded := new(T)
		return loaded, from.Blobs.GetJSON(ctx, blob, loaded)
	})
}
