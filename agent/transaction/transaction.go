// Package transaction applies a catalog to this host, with Puppet's semantics.
//
// It builds every resource first, so that a bad value changes nothing. Then it
// orders them in one graph, whether Go or Ruby applies them, and walks it.
package transaction

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bunraku/agent/graph"
	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Options say how to apply a catalog.
type Options struct {
	Noop            bool
	Tags, SkipTags  []string
	IgnoreSchedules bool
	// Types are the Go types, by lower-case name.
	Types map[string]resource.Builder
	// Foreign applies the resources that no Go type takes.
	Foreign Foreign
	// Call evaluates a Deferred function, on values in their wire form.
	Call func(ctx context.Context, function string, arguments value.Array) (value.Value, error)
	// History is read and brought up to date.
	History History
}

// History is what earlier runs learned of each resource, by reference.
type History map[string]Memory

// Memory is what is kept of one resource between runs.
type Memory struct {
	// Checked is the Unix time of the last comparison with the host, for schedules.
	Checked int64 `json:"checked"`
	// Reached is a digest of the desired state when it was last met.
	Reached uint64 `json:"reached,omitzero"`
}

type transaction struct {
	Options
	report *report.Report
	// nodes are in the order of the manifest, with generated ones beside their origin.
	nodes []*node
	index index
	graph graph.Graph[*stop]
	// foreignLoaded is set once Foreign holds the catalog.
	foreignLoaded bool
}

// Apply brings the host into line with a catalog, and tells of it in the
// report. Failures of resources are only there. An error means that the catalog
// could not be applied, or not to its end. When ctx ends, the resource in hand
// is finished and the rest are skipped.
func Apply(ctx context.Context, compiled *catalog.Catalog, options Options, into *report.Report) error {
	t := &transaction{Options: options, report: into, index: index{}}
	uninterrupted := context.WithoutCancel(ctx)

	start := time.Now()
	if err := t.load(uninterrupted, compiled); err != nil {
		return err
	}
	into.Spent("convert_catalog", start)

	defer into.Spent("transaction_evaluation", time.Now())
	t.generate(uninterrupted)
	if err := t.relate(uninterrupted); err != nil {
		return err
	}
	if err := t.refuseCycles(); err != nil {
		return err
	}
	t.walk(uninterrupted, ctx.Err)
	if t.foreignLoaded {
		if err := t.Foreign.Finish(uninterrupted); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("the run was interrupted: %w", context.Cause(ctx))
	}
	// What a resource generated at its turn can close a cycle too.
	if len(t.graph.Unfinished()) > 0 {
		return t.refuseCycles()
	}
	into.Completed = true
	return nil
}

// walk visits every stop. A resource whose provider cannot work yet is put off
// for as long as others make progress, since one of them may install it.
func (t *transaction) walk(ctx context.Context, interruption func() error) {
	var putOff []*vertex
	progress := false
	for {
		next := t.graph.Next()
		switch {
		case next == nil && len(putOff) == 0:
			return
		case next == nil:
			for _, waiting := range putOff {
				if progress {
					t.graph.Retry(waiting)
				} else {
					t.giveUp(waiting)
					t.graph.Finish(waiting)
				}
			}
			putOff, progress = nil, false
		case interruption() != nil:
			if n := next.Item.node; !next.Item.anchor {
				t.status(n).Skipped = true
			}
			t.graph.Finish(next)
		case errors.Is(t.visit(ctx, next), ErrUnsuitable):
			putOff = append(putOff, next)
		default:
			progress = true
			t.graph.Finish(next)
		}
	}
}
