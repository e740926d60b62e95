package stored

import (
	"context"
	"fmt"
	"slices"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/query"
)

// view is the nodes of one state.
type view struct {
	state *projections.State
	// nodes are the local and the remote ones, merged.
	nodes, local, remote []*query.Node
}

// Nodes implements query.Source.
func (v *view) Nodes() []*query.Node { return v.nodes }

// entry is what stands behind one query.Node.
type entry struct {
	node     *projections.Node
	exporter *projections.Exporter
	runs     projections.Runs
	// secretTexts are masked in the node's facts.
	secretTexts projections.MaskSources
	// remote is set instead of node for another datacenter's.
	remote *projections.RemoteNode

	// facts and resources are nil for a node that has none.
	facts     *held[query.Factset]
	resources *heldResources
	reports   *held[[]*query.Report]
}

func (e *entry) exports() []*catalog.Resource {
	if e.exporter == nil {
		return nil
	}
	return e.exporter.Resources
}

// advance makes a state's view from another. A node that is the same in both
// keeps its pointer, and a changed one keeps what it had loaded that still holds.
func (f *Fleet) advance(ctx context.Context, from *view, state *projections.State) (*view, error) {
	old := from.state
	if old != nil && old.Nodes.Same(state.Nodes) && old.Runs.Same(state.Runs) && old.Links.Peers.Same(state.Links.Peers) {
		return from, nil
	}
	sameRuns := old != nil && old.Runs.Same(state.Runs)
	nodes, before := make([]*query.Node, 0, state.Nodes.Len()), from.local
	for name, node := range state.Nodes.All() {
		for len(before) > 0 && before[0].Certname < name {
			before = before[1:]
		}
		earlier := &entry{node: &projections.Node{}}
		if len(before) > 0 && before[0].Certname == name {
			earlier = entryOf(before[0])
		}
		// A node's exports change only with the node.
		if earlier.node == node && (sameRuns || earlier.runs.Latest() == state.Runs.Get(name).Latest()) {
			nodes = append(nodes, before[0])
			continue
		}
		summary, err := f.summarize(ctx, state, follow(earlier, state, node))
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, summary)
	}
	next := &view{state: state, local: nodes, remote: from.remote}
	if old == nil || !old.Links.Peers.Same(state.Links.Peers) {
		next.remote = remoteNodes(state, from.remote)
	}
	next.nodes = merge(state, next.local, next.remote)
	return next, nil
}

// follow makes a node's entry, which takes over what an earlier one had loaded.
func follow(earlier *entry, state *projections.State, node *projections.Node) *entry {
	next := *earlier
	next.node, next.exporter, next.runs = node, state.Exports.Of("", node.Name), state.Runs.Get(node.Name)
	was, is := earlier.node, node
	next.secretTexts = state.TextMaskSources(node.Name)
	if next.facts == nil || was.Submission.Stamp != is.Submission.Stamp || !slices.Equal(earlier.secretTexts.Texts, next.secretTexts.Texts) {
		if next.facts != nil {
			// Idle answers retain earlier entries. A query that still reads this one loads it again.
			next.facts.loaded.Store(nil)
		}
		next.facts = &held[query.Factset]{}
	}
	if is.Catalog == nil {
		next.resources = nil
	} else if was.Catalog == nil || was.Catalog.Ref.Hash != is.Catalog.Ref.Hash ||
		was.Catalog.Secrets != is.Catalog.Secrets || was.Catalog.Redactions != is.Catalog.Redactions || earlier.exporter != next.exporter {
		next.resources = &heldResources{}
	}
	if next.reports == nil || earlier.runs.Latest() != next.runs.Latest() {
		next.reports = &held[[]*query.Report]{}
	}
	return &next
}

func (f *Fleet) summarize(ctx context.Context, state *projections.State, e *entry) (*query.Node, error) {
	node := e.node
	summary := &query.Node{Certname: node.Name, Datacenter: state.Datacenter, Origin: e, Facts: &query.FactsSummary{
		Time: node.Submission.Stamp.Time, Environment: node.Environment(), Producer: state.Datacenter,
	}}
	if out := node.Withdrawal; out != nil && out.Expired {
		summary.Expired = out.Stamp.Time
	} else if out != nil {
		summary.Deactivated = out.Stamp.Time
	}
	if latest := e.runs.Latest(); latest != nil {
		summary.LatestReport = summarizeReport(node.Name, latest, state.Datacenter)
	}
	published := node.Catalog
	if published == nil {
		return summary, nil
	}
	classes, err := f.classes(ctx, published.Classes)
	summary.Catalog = &query.CatalogSummary{
		Time: published.Stamp.Time, Environment: published.Basis.Environment, Hash: published.Ref.Hash.String(), Producer: state.Datacenter,
		UUID: published.Ref.UUID, CodeID: published.Basis.Snapshot.ID.String(), Resources: published.Ref.Resources, Classes: classes,
	}
	if version := published.Ref.Version.Value; version != nil && version != value.Undef {
		summary.Catalog.Version = fmt.Sprint(version)
	}
	// A check-in that reuses the catalog renews it. Monitors take an old one for a silent node.
	if node.Failure == nil && node.Submission.Stamp.Time.After(published.Stamp.Time) {
		summary.Catalog.Time = node.Submission.Stamp.Time
	}
	return summary, err
}

func (f *Fleet) classes(ctx context.Context, blob events.Blob) (titles []string, err error) {
	titles, known := f.classLists.Get(blob)
	if !known && !blob.IsZero() {
		if err = f.store.Blobs.GetJSON(ctx, blob, &titles); err == nil {
			f.classLists.Add(blob, titles)
		}
	}
	return titles, err
}
