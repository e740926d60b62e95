// Package reports takes in agents' reports: it masks their secrets, logs them,
// and passes them on to a site's own report processors.
package reports

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/store"
	"bunraku/projections"
	"bunraku/projections/live"
)

const (
	// largestInline is the largest body that rides in its event rather than in a blob.
	largestInline = 256 << 10
	// hashDigits is the length of a report's hash in PuppetDB.
	hashDigits = 40
)

// Service takes in reports.
type Service struct {
	store      *store.Store
	view       *live.View
	forwarders []*forwarder
	names      []string
}

// Submit logs a node's report, which is JSON. The same report sent twice counts once.
func (s *Service) Submit(ctx context.Context, actor, certname string, text []byte) error {
	report, resources, err := decodeEventful(text)
	whole := report
	if err == nil && len(s.forwarders) > 0 {
		whole, err = decodeWhole(text)
	}
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "the report: %w", err)
	}
	summary, err := summarize(report, certname, resources)
	if err != nil {
		return web.BadRequest(err)
	}
	summary.Hash = events.Sum(text).String()[:hashDigits]
	state, err := s.view.Current(ctx)
	if err != nil || state.Runs.Get(certname).Has(summary.Hash) {
		return err
	}
	if isPreview(state.Nodes.Get(certname), summary) {
		return nil
	}
	secrets, err := live.LoadMask(ctx, s.store, state.ReportMaskSources(certname))
	if err != nil {
		return err
	}
	body := &events.ReportSubmitted{Run: summary}
	if body.Body, err = secrets.Report(report).MarshalJSON(); err != nil {
		return err
	}
	if len(body.Body) > largestInline {
		if body.Spilled, err = s.store.Blobs.Put(ctx, body.Body); err != nil {
			return err
		}
		body.Body = nil
	}
	// A report that is logged must reach the spool, even if the agent disconnects.
	event, _, err := s.view.Append(context.WithoutCancel(ctx), events.Draft{Node: certname, Actor: actor, Cause: causeOf(state, certname, summary), Body: body})
	if err != nil {
		return err
	}
	if len(s.forwarders) > 0 {
		return s.forward(event.Sequence, secrets.Report(whole))
	}
	return nil
}

// isPreview reports whether a run was a noop outside the node's environment. Its report
// is dropped: it says nothing of the node's own catalog, so it must not halt a rollout,
// and it may quote secrets of a catalog that was never stored.
func isPreview(node *projections.Node, run events.RunSummary) bool {
	return run.Noop && node != nil && run.Environment != "" && !node.UsesEnvironment(run.Environment)
}

// causeOf returns the event that published the catalog, if the run applied the latest.
func causeOf(state *projections.State, certname string, summary events.RunSummary) (cause uuid.UUID) {
	if node := state.Nodes.Get(certname); node != nil && node.Catalog != nil && node.Catalog.Ref.UUID == summary.CatalogUUID {
		return node.Catalog.Stamp.ID
	}
	return cause
}
