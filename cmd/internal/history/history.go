// Package history answers from the log what Puppet cannot: what changed, why,
// whether the past still compiles the same, and what a change would do. It
// writes nothing, and all that it shows is masked.
package history

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/journal"
	"bunraku/events/mask"
	"bunraku/events/store"
	"bunraku/projections"
	"bunraku/projections/live"
)

// History reads one store.
type History struct {
	Store  *store.Store
	Engine *worker.Engine
}

// Entry is one compile of a node.
type Entry struct {
	Sequence    uint64        `json:"sequence"`
	Time        time.Time     `json:"time"`
	Reason      events.Reason `json:"reason"`
	Environment string        `json:"environment"`
	// Trigger is the sequence of the event that led to the compile.
	Trigger uint64 `json:"trigger,omitzero"`
	// Failure is set instead of the rest when the compile failed.
	Failure string      `json:"failure,omitzero"`
	Hash    events.Hash `json:"hash,omitzero"`
	// Changed is set when the catalog or the exports differ from the ones before.
	Changed bool `json:"changed,omitzero"`

	published *events.CatalogPublished
	exports   []*catalog.Resource
	latest    *events.CatalogPublished
	// nodeMask has the texts that were secret for the node at any time, and the latest
	// redactions, which also mask older values of the same parameters.
	nodeMask mask.Mask
}

// Timeline lists a node's compiles that the log still holds, oldest first.
func (h History) Timeline(ctx context.Context, certname string) ([]Entry, error) {
	var entries []Entry
	var last Entry
	var sources projections.MaskSources
	for event, err := range h.Store.Log.Read(ctx, journal.Filter{Node: certname, Topic: "catalog"}) {
		if err != nil {
			return nil, err
		}
		entry := Entry{Sequence: event.Sequence, Time: event.Time.UTC()}
		switch body := event.Body.(type) {
		case *events.CompileFailed:
			entry.Reason, entry.Trigger, entry.Environment, entry.Failure = body.Reason, body.Trigger, body.Basis.Environment, body.Error.Text
			sources.Texts = append(sources.Texts, body.Secrets)
		case *events.CatalogPublished:
			entry.Reason, entry.Trigger, entry.Environment, entry.Hash = body.Reason, body.Trigger, body.Basis.Environment, body.Catalog.Hash
			entry.published, entry.exports, entry.Changed = body, last.exports, entry.Hash != last.Hash || body.Exports != nil
			if body.Exports != nil {
				entry.exports = body.Exports.Resources
			}
			last, sources.Texts, sources.Redactions = entry, append(sources.Texts, body.Secrets), []events.Blob{body.Redactions}
		}
		entries = append(entries, entry)
	}
	nodeMask, err := live.LoadMask(ctx, h.Store, sources)
	for i := range entries {
		entries[i].nodeMask, entries[i].Failure = nodeMask, nodeMask.Text(entries[i].Failure)
	}
	return entries, err
}

// versions lists the compiles that changed a node's catalog or exports.
func (h History) versions(ctx context.Context, certname string) ([]Entry, error) {
	timeline, err := h.Timeline(ctx, certname)
	if err != nil {
		return nil, err
	}
	var versions []Entry
	for _, entry := range timeline {
		if entry.Changed {
			versions = append(versions, entry)
		} else if entry.published != nil {
			// A later compile of the same catalog may know more of its secrets, and knows its current causes.
			versions[len(versions)-1].latest = entry.published
		}
	}
	if versions == nil {
		return nil, fmt.Errorf("the log holds no catalog of %s", certname)
	}
	return versions, nil
}

// load returns an entry's catalog, whole, and the mask for it.
func (h History) load(ctx context.Context, entry Entry) (*catalog.Catalog, mask.Mask, error) {
	whole, err := h.Store.Catalogs.Get(ctx, entry.published.Catalog)
	if err != nil {
		return nil, mask.Mask{}, err
	}
	// A later compile of the same catalog knows what has become secret in it.
	latest := cmp.Or(entry.latest, entry.published)
	sources := projections.MaskSources{}.With(latest.Secrets, latest.Redactions).With(entry.published.Secrets, entry.published.Redactions)
	secrets, err := live.LoadMask(ctx, h.Store, sources)
	return whole, secrets.With(entry.nodeMask), err
}
