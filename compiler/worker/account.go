package worker

import (
	"context"
	"time"

	"bunraku/events"
	"bunraku/events/stream"
	"bunraku/projections"
)

// withStorageAccount charges a compile's writes to the node that caused it. What
// an operator causes is charged to nobody, and so is an occasional change of exports or rows.
func (e *Engine) withStorageAccount(ctx context.Context, state *projections.State, node *projections.Node, reason events.Reason) context.Context {
	now := time.Now()
	switch {
	case reason == events.ExportsChanged:
		for exporter := range unseenExporters(state, node) {
			if exporter.Datacenter == "" && state.Usage.Get(exporter.Node).At(now).HasExportChurn() {
				return stream.WithAccount(ctx, exporter.Node)
			}
		}
	case reason == events.RowsChanged:
		for _, answer := range node.Basis().Queries {
			certnames, _ := e.Fleet.FindChangedNodes(answer.Query.Value, node.Basis().Position)
			for _, certname := range certnames {
				if state.Usage.Get(certname).At(now).HasSubmissionChurn() {
					return stream.WithAccount(ctx, certname)
				}
			}
		}
	case reason == events.CodeChanged:
	case node.Submission.Stamp.Actor == node.Name:
		return stream.WithAccount(ctx, node.Name)
	}
	return ctx
}
