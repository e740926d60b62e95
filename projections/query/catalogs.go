package query

import (
	"time"

	"bunraku/events/value"
)

func hasCatalog(n *Node) bool { return n.Catalog != nil }

func catalogEnvironment() *column {
	return catalogView.text("environment", func(c *CatalogSummary) string { return c.Environment })
}

func catalogsEntity() *entity {
	v, resource, edge := catalogView, resourceColumns(), edgeColumns()
	return &entity{"catalogs", perNode(
		catalogEnvironment(),
		v.text("version", func(c *CatalogSummary) string { return c.Version }),
		v.text("hash", func(c *CatalogSummary) string { return c.Hash }),
		v.text("transaction_uuid", func(c *CatalogSummary) string { return c.TransactionUUID }),
		v.text("catalog_uuid", func(c *CatalogSummary) string { return c.UUID }),
		v.text("code_id", func(c *CatalogSummary) string { return c.CodeID }),
		v.text("job_id", func(c *CatalogSummary) string { return c.JobID }),
		v.text("producer", func(c *CatalogSummary) string { return c.Producer }),
		v.time("producer_timestamp", func(c *CatalogSummary) time.Time { return c.Time }),
		ofItem.column("resources", detailKind, func(r *run) value.Value {
			var data value.Array
			for _, handle := range r.resources("") {
				r.standAt(handle)
				data = append(data, r.recordOf(resource))
			}
			return detail("catalogs/"+r.node.Certname+"/resources", data)
		}),
		ofItem.column("edges", detailKind, func(r *run) value.Value {
			var data value.Array
			for _, r.edge = range loaded(r, r.source.Edges) {
				data = append(data, r.recordOf(edge))
			}
			return detail("catalogs/"+r.node.Certname+"/edges", data)
		}),
	), eachNode(hasCatalog)}
}

func edgeColumns() []*column {
	v := view[Edge]{ofItem, func(r *run) *Edge { return &r.edge }}
	return []*column{
		v.text("relationship", func(e *Edge) string { return e.Relationship }),
		v.text("source_type", func(e *Edge) string { return e.SourceType }),
		v.text("source_title", func(e *Edge) string { return e.SourceTitle }),
		v.text("target_type", func(e *Edge) string { return e.TargetType }),
		v.text("target_title", func(e *Edge) string { return e.TargetTitle }),
	}
}

func edgesEntity() *entity {
	return &entity{"edges", perNode(edgeColumns()...), func(r *run) {
		for node := range r.nodes() {
			if hasCatalog(node) {
				for _, r.edge = range loaded(r, r.source.Edges) {
					r.offer()
				}
			}
		}
	}}
}
