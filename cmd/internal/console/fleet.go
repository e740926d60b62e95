package console

import (
	"cmp"
	"slices"
	"time"

	"bunraku/projections"
	"bunraku/projections/query"
)

// silentAfter is two of Puppet's default run intervals, and some slack.
const silentAfter = 70 * time.Minute

// The statuses beside a report's own: changed, unchanged and failed.
const (
	silent     = "silent"
	unreported = "unreported"
	inactive   = "inactive"
	// rolling is no status of its own: it selects the nodes that wait for their wave.
	rolling = "rolling"
)

// nodeRow is one node at a glance.
type nodeRow struct {
	Certname, Status, Environment string
	Held                          bool
	Resources                     int
	Seen, Reported                time.Time
}

func (v *visit) rowOf(summary *query.Node, node *projections.Node) nodeRow {
	row := nodeRow{
		Certname: node.Name, Status: unreported, Environment: node.Environment(),
		Held: node.Held != "", Seen: node.Submission.Stamp.Time,
	}
	if summary.Catalog != nil {
		row.Resources = summary.Catalog.Resources
	}
	if report := summary.LatestReport; report != nil {
		row.Status, row.Reported = report.Status, report.Received
		if report.Received.After(row.Seen) {
			row.Seen = report.Received
		}
	}
	switch {
	case !node.Active():
		row.Status = inactive
	case v.state.Silence(node, v.now) > silentAfter && v.now.Sub(row.Seen) > silentAfter:
		row.Status = silent
	case node.Failure != nil:
		row.Status = "failed"
	}
	return row
}

// rows lists this datacenter's nodes.
func (v *visit) rows() []nodeRow {
	rows := make([]nodeRow, 0, v.state.Nodes.Len())
	for _, summary := range v.fleet.Nodes() {
		if node := v.state.Nodes.Get(summary.Certname); node != nil {
			rows = append(rows, v.rowOf(summary, node))
		}
	}
	return rows
}

// has reports whether the row is among those that a status selects. No status selects the active.
func (r nodeRow) has(status string) bool {
	return r.Status == status || status == rolling && r.Held || status == "" && r.Status != inactive
}

type nodesPage struct {
	listing[nodeRow]
	Status   string
	Statuses []string
}

func listNodes(v *visit) (nodesPage, error) {
	status, found := v.URL.Query().Get("status"), v.finder()
	rows := slices.DeleteFunc(v.rows(), func(row nodeRow) bool { return !row.has(status) || !found(row.Certname, row.Environment) })
	return nodesPage{paginate(v, rows), status, []string{"changed", "unchanged", "failed", silent, unreported, rolling, inactive}}, nil
}

type overviewPage struct {
	Datacenter         string
	Tiles              []tile
	Rollout            *projections.RolloutStatus
	Pending            int
	Chart              chart
	Attention, Changes []nodeRow
}

type tile struct {
	Label, Status string
	Count         int
}

func overview(v *visit) (overviewPage, error) {
	rows := v.rows()
	tiles := []tile{
		{Label: "nodes"}, {Label: "unchanged", Status: "unchanged"}, {Label: "changed", Status: "changed"},
		{Label: "failed", Status: "failed"}, {Label: "silent", Status: silent}, {Label: "rolling out", Status: rolling},
	}
	for i := range tiles {
		for _, row := range rows {
			if row.has(tiles[i].Status) {
				tiles[i].Count++
			}
		}
	}
	return overviewPage{
		Datacenter: v.state.Datacenter, Tiles: tiles, Rollout: v.state.RolloutStatus(), Pending: v.state.Certificates.Waiting,
		Chart: v.chart(), Attention: latest(rows, "failed", silent), Changes: latest(rows, "changed"),
	}, nil
}

// latest picks a few rows: by the order of the statuses, then the last seen first.
func latest(rows []nodeRow, statuses ...string) []nodeRow {
	const few = 8
	rows = slices.DeleteFunc(slices.Clone(rows), func(row nodeRow) bool { return !slices.Contains(statuses, row.Status) })
	slices.SortStableFunc(rows, func(a, b nodeRow) int {
		return cmp.Or(cmp.Compare(slices.Index(statuses, a.Status), slices.Index(statuses, b.Status)), b.Seen.Compare(a.Seen))
	})
	return rows[:min(len(rows), few)]
}
