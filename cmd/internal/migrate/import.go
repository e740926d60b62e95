// Package migrate moves a site from Puppet Server and PuppetDB: it reads their
// configuration, imports their nodes, and compares catalogs from both servers.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/identity"
	"bunraku/events/value"
	"bunraku/projections"
)

const (
	largestBatch = 512 << 20
	// writesAtOnce lets a batch's events share syncs of the disk.
	writesAtOnce = 8
)

var (
	importExports       = operator.Endpoint[map[string][]*catalog.Resource, ImportSummary]{Name: "migrate/exports", MaxBody: largestBatch}
	importNodes         = operator.Endpoint[[]Node, ImportSummary]{Name: "migrate/nodes", MaxBody: largestBatch}
	importDeactivations = operator.Endpoint[[]string, ImportSummary]{Name: "migrate/deactivations", MaxBody: largestBatch}
)

// Node is what PuppetDB knows of one node.
type Node struct {
	Certname    string      `json:"certname"`
	Environment string      `json:"environment"`
	Facts       *value.Hash `json:"facts"`
	// FactsTimestamp is when PuppetDB received Facts.
	FactsTimestamp time.Time `json:"facts_timestamp,omitzero"`
	// Extensions is nil if the node's identity is unknown.
	Extensions *value.Hash `json:"extensions,omitzero"`
}

// ImportSummary counts what an import took over.
type ImportSummary struct {
	Nodes   int `json:"nodes"`
	Exports int `json:"exports"`
	// Deactivated counts the nodes of an earlier import that PuppetDB has since deactivated or expired.
	Deactivated int `json:"deactivated"`
	// Moved counts the nodes left alone because they check in here already.
	Moved    int      `json:"moved"`
	Warnings []string `json:"warnings"`
}

func (s *ImportSummary) add(other ImportSummary) {
	s.Nodes, s.Exports, s.Moved = s.Nodes+other.Nodes, s.Exports+other.Exports, s.Moved+other.Moved
	s.Deactivated += other.Deactivated
	s.Warnings = append(s.Warnings, other.Warnings...)
}

// Import copies PuppetDB's active nodes to a server. All exports go first, so
// that no node is compiled before those that it collects from are there.
func Import(ctx context.Context, from, to *operator.Client, progress func(done, total int)) (total ImportSummary, err error) {
	db := puppetDB{from}
	active, err := db.listNodes(ctx, "active")
	if err != nil {
		return total, err
	}
	inactive, err := db.listNodes(ctx, "inactive")
	if err != nil {
		return total, err
	}
	if total, err = importDeactivations.Call(ctx, to, slices.Sorted(maps.Keys(inactive))); err != nil {
		return total, err
	}
	names := slices.Sorted(maps.Keys(active))
	for batch := range slices.Chunk(names, nodesPerQuery) {
		exports, err := db.exports(ctx, batch)
		if err != nil {
			return total, err
		}
		summary, err := importExports.Call(ctx, to, exports)
		if err != nil {
			return total, err
		}
		total.add(summary)
	}
	done := 0
	for batch := range slices.Chunk(names, nodesPerQuery) {
		nodes, err := db.facts(ctx, batch)
		if err != nil {
			return total, err
		}
		for _, name := range batch {
			at := slices.IndexFunc(nodes, func(node Node) bool { return node.Certname == name })
			if at < 0 {
				total.Warnings = append(total.Warnings, "PuppetDB has no facts of "+name)
			} else {
				row := active[name]
				nodes[at].Environment, nodes[at].FactsTimestamp = cmp.Or(row.CatalogEnvironment, row.FactsEnvironment), row.FactsTimestamp
			}
		}
		summary, err := importNodes.Call(ctx, to, nodes)
		if err != nil {
			return total, err
		}
		total.add(summary)
		done += len(batch)
		progress(done, len(names))
	}
	slices.Sort(total.Warnings)
	return total, nil
}

// receiver is the server's side.
type receiver struct{ service *core.Service }

// Mount adds the endpoints that `bunraku migrate` calls.
func Mount(mux *web.Mux, service *core.Service) {
	r := receiver{service}
	importExports.Serve(mux, r.takeExports)
	importNodes.Serve(mux, r.takeNodes)
	importDeactivations.Serve(mux, r.deactivateNodes)
	listNodes.Serve(mux, r.listNodes)
	compareNode.Serve(mux, r.compareNode)
}

// deactivateNodes deactivates those of certnames that are active here only because of an import.
func (r receiver) deactivateNodes(ctx context.Context, caller web.Caller, certnames []string) (summary ImportSummary, err error) {
	state, err := r.service.View.Current(ctx)
	if err != nil {
		return summary, err
	}
	for _, certname := range certnames {
		if node := state.Nodes.Get(certname); node.Active() && node.Submission.Stamp.Actor != certname {
			if err := r.service.Deactivate(ctx, caller.Certname, certname); err != nil {
				return summary, err
			}
			summary.Deactivated++
		}
	}
	return summary, nil
}

// hasNewerState reports whether node has checked in here, or was deactivated or revoked here, since PuppetDB received its facts.
// Expiry does not count: an imported node expires here while it keeps checking in with Puppet Server.
func hasNewerState(state *projections.State, node Node) bool {
	switch known := state.Nodes.Get(node.Certname); {
	case known == nil:
		return false
	case !known.Active() && !known.Withdrawal.Expired:
		wasRevoked := !state.Certificates.RevokedNames.Get(node.Certname).IssuedUntil.IsZero()
		return wasRevoked || !node.FactsTimestamp.After(known.Withdrawal.Stamp.Time)
	default:
		return known.Submission.Stamp.Actor == node.Certname && !node.FactsTimestamp.After(known.Submission.Stamp.Time)
	}
}

func (r receiver) takeExports(ctx context.Context, caller web.Caller, exports map[string][]*catalog.Resource) (summary ImportSummary, err error) {
	for _, certname := range slices.Sorted(maps.Keys(exports)) {
		if identity.CheckName(certname) != nil {
			continue // reported with its facts
		}
		if node := r.service.View.State().Nodes.Get(certname); node != nil && (node.Catalog != nil || !node.Active()) {
			continue
		}
		draft := events.Draft{Node: certname, Actor: caller.Certname, Body: &events.ExportsMigrated{Resources: exports[certname]}}
		if _, _, err := r.service.View.Append(ctx, draft); err != nil {
			return summary, fmt.Errorf("the exports of %s: %w", certname, err)
		}
		summary.Exports += len(exports[certname])
	}
	return summary, nil
}

func (r receiver) takeNodes(ctx context.Context, caller web.Caller, nodes []Node) (total ImportSummary, err error) {
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(writesAtOnce)
	for _, node := range nodes {
		group.Go(func() error {
			summary, err := r.takeNode(ctx, caller, node)
			mutex.Lock()
			defer mutex.Unlock()
			total.add(summary)
			return err
		})
	}
	err = group.Wait()
	return total, err
}

func (r receiver) takeNode(ctx context.Context, caller web.Caller, node Node) (ImportSummary, error) {
	if err := identity.CheckName(node.Certname); err != nil {
		return ImportSummary{Warnings: []string{"a node is left out: " + err.Error()}}, nil
	}
	if hasNewerState(r.service.View.State(), node) {
		return ImportSummary{Moved: 1}, nil
	}
	submission := core.Submission{Certname: node.Certname, Actor: caller.Certname, Facts: node.Facts, Environment: node.Environment}
	if node.Extensions != nil {
		submission.Identity = events.Identity{Source: events.FromOperator, Extensions: node.Extensions}
	}
	summary := ImportSummary{Nodes: 1}
	err := r.service.Submit(ctx, submission)
	if errors.Is(err, core.ErrIdentityConflict) {
		summary.Warnings = []string{fmt.Sprintf("%v; the certificate counts", err)}
		submission.Identity = events.Identity{}
		err = r.service.Submit(ctx, submission)
	}
	return summary, err
}
