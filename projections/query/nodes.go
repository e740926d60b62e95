package query

import (
	"maps"
	"slices"
	"time"

	"bunraku/events/value"
)

var (
	nodeView         = view[Node]{ofNode, func(r *run) *Node { return r.node }}
	factsView        = view[FactsSummary]{ofNode, func(r *run) *FactsSummary { return r.node.Facts }}
	catalogView      = view[CatalogSummary]{ofNode, func(r *run) *CatalogSummary { return r.node.Catalog }}
	latestReportView = view[Report]{ofNode, func(r *run) *Report { return r.node.LatestReport }}
)

// perNode returns the columns of an entity whose rows each belong to a node.
func perNode(columns ...*column) []*column {
	return append([]*column{
		nodeView.text("certname", func(n *Node) string { return n.Certname }),
		nodeView.text("datacenter", func(n *Node) string { return n.Datacenter }).hide(),
	}, columns...)
}

func nodesEntity() *entity {
	latest := latestReportView
	return &entity{"nodes", perNode(
		nodeView.time("deactivated", func(n *Node) time.Time { return n.Deactivated }),
		nodeView.time("expired", func(n *Node) time.Time { return n.Expired }),
		factsView.text("facts_environment", func(f *FactsSummary) string { return f.Environment }),
		factsView.time("facts_timestamp", func(f *FactsSummary) time.Time { return f.Time }),
		catalogView.text("catalog_environment", func(c *CatalogSummary) string { return c.Environment }),
		catalogView.time("catalog_timestamp", func(c *CatalogSummary) time.Time { return c.Time }),
		latest.text("report_environment", func(r *Report) string { return r.Environment }),
		latest.time("report_timestamp", func(r *Report) time.Time { return r.End }),
		latest.text("latest_report_hash", func(r *Report) string { return r.Hash }),
		latest.text("latest_report_status", func(r *Report) string { return r.Status }),
		latest.flag("latest_report_noop", func(r *Report) bool { return r.Noop }),
		latest.flag("latest_report_noop_pending", func(r *Report) bool { return r.NoopPending }),
		latest.column("latest_report_corrective_change", flagKind, correctiveChange),
		latest.text("latest_report_job_id", func(r *Report) string { return r.JobID }),
		latest.text("cached_catalog_status", func(r *Report) string { return r.CachedCatalogStatus }),
	), eachNode(func(*Node) bool { return true })}
}

func environmentsEntity() *entity {
	return namesEntity("environments",
		func(f *FactsSummary) string { return f.Environment },
		func(c *CatalogSummary) string { return c.Environment },
		func(r *Report) string { return r.Environment })
}

func producersEntity() *entity {
	return namesEntity("producers",
		func(f *FactsSummary) string { return f.Producer },
		func(c *CatalogSummary) string { return c.Producer },
		func(r *Report) string { return r.Producer })
}

// namesEntity lists the names that nodes' facts, catalogs and reports mention.
func namesEntity(name string, ofFacts func(*FactsSummary) string, ofCatalog func(*CatalogSummary) string, ofReport func(*Report) string) *entity {
	return &entity{name, []*column{recorded("name", textKind)}, func(r *run) {
		names := map[string]bool{}
		for node := range r.nodes() {
			if node.Facts != nil {
				names[ofFacts(node.Facts)] = true
			}
			if node.Catalog != nil {
				names[ofCatalog(node.Catalog)] = true
			}
			for _, report := range r.source.Reports(node) {
				names[ofReport(report)] = true
			}
		}
		delete(names, "")
		r.offerNames(names)
	}}
}

func (r *run) offerNames(names map[string]bool) {
	var records []*value.Hash
	for _, name := range slices.Sorted(maps.Keys(names)) {
		records = append(records, value.HashOf(value.String("name"), value.String(name)))
	}
	r.offerRecords(records)
}
