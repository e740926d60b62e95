package query

import (
	"cmp"
	"iter"
	"time"

	"bunraku/events/value"
)

var reportView = view[Report]{ofReport, func(r *run) *Report { return r.report }}

// correctiveChange is null when false, since open-source PuppetDB never sets it.
func correctiveChange(r *Report) value.Value {
	if r.CorrectiveChange {
		return value.Bool(true)
	}
	return value.Undef
}

// perReport returns the columns of an entity whose rows each belong to a report.
func perReport(hash, start, end, received string, columns ...*column) []*column {
	return perNode(append([]*column{
		reportView.text(hash, func(r *Report) string { return r.Hash }),
		reportView.time(start, func(r *Report) time.Time { return r.Start }),
		reportView.time(end, func(r *Report) time.Time { return r.End }),
		reportView.time(received, func(r *Report) time.Time { return r.Received }),
		reportView.text("environment", func(r *Report) string { return r.Environment }),
		reportView.text("configuration_version", func(r *Report) string { return r.ConfigurationVersion }),
		ofReport.column("latest_report?", flagKind, func(r *run) value.Value {
			return value.Bool(r.node.LatestReport != nil && r.report.Sequence == r.node.LatestReport.Sequence)
		}).hide(),
	}, columns...)...)
}

// reports yields the current node's reports that pass the filters on the report.
func (r *run) reports() iter.Seq[*Report] {
	return func(yield func(*Report) bool) {
		if r.node.LatestReport == nil {
			return
		}
		reports := []*Report{r.node.LatestReport}
		if r.plan.pinned["latest_report?"] != value.Bool(true) {
			reports = r.source.Reports(r.node)
		}
		filters := r.plan.filters[ofReport]
		for _, r.report = range reports {
			if r.err != nil || r.passes(filters) && !yield(r.report) {
				return
			}
		}
	}
}

func (r *run) events() []*value.Hash {
	events, err := r.source.Events(r.report)
	r.fail(err)
	return events
}

func reportDetail(name, path string, data func(*run) value.Value) *column {
	return ofReport.column(name, detailKind, func(r *run) value.Value { return detail("reports/"+r.report.Hash+"/"+path, data(r)) })
}

func reportsEntity() *entity {
	details := func(r *run) ReportDetails {
		found, err := r.source.Details(r.report)
		r.fail(err)
		return found
	}
	v := reportView
	return &entity{"reports", perReport("hash", "start_time", "end_time", "receive_time",
		v.text("status", func(r *Report) string { return r.Status }),
		v.text("type", func(*Report) string { return "agent" }),
		v.text("puppet_version", func(r *Report) string { return r.PuppetVersion }),
		v.column("report_format", numberKind, func(r *Report) value.Value { return value.Int(r.Format) }),
		v.text("producer", func(r *Report) string { return r.Producer }),
		v.time("producer_timestamp", func(r *Report) time.Time { return r.Received }),
		v.text("transaction_uuid", func(r *Report) string { return r.TransactionUUID }),
		v.text("catalog_uuid", func(r *Report) string { return r.CatalogUUID }),
		v.text("code_id", func(r *Report) string { return r.CodeID }),
		v.text("job_id", func(r *Report) string { return r.JobID }),
		v.text("cached_catalog_status", func(r *Report) string { return r.CachedCatalogStatus }),
		v.flag("noop", func(r *Report) bool { return r.Noop }),
		v.flag("noop_pending", func(r *Report) bool { return r.NoopPending }),
		v.column("corrective_change", flagKind, correctiveChange),
		reportDetail("metrics", "metrics", func(r *run) value.Value { return details(r).Metrics }),
		reportDetail("logs", "logs", func(r *run) value.Value { return details(r).Logs }),
		reportDetail("resource_events", "events", func(r *run) value.Value {
			var data value.Array
			for _, event := range r.events() {
				data = append(data, event.With(value.String("timestamp"), nestedTime(value.Dig(event, "timestamp"))))
			}
			if data == nil {
				return value.Undef
			}
			return data
		}),
	), func(r *run) {
		for range r.nodes() {
			for range r.reports() {
				r.offer()
			}
		}
	}}
}

// nestedTime spells a time as PuppetDB does inside a report's events, which is PostgreSQL's way.
func nestedTime(cell value.Value) value.Value {
	moment, err := time.Parse(timeLayout, text(cell))
	if err != nil {
		return value.Undef
	}
	return value.String(moment.Format("2006-01-02T15:04:05.999-07:00"))
}

func eventsEntity() *entity {
	return &entity{"events", perReport("report", "run_start_time", "run_end_time", "report_receive_time",
		recorded("status", textKind), recorded("timestamp", timeKind),
		recorded("resource_type", textKind), recorded("resource_title", textKind),
		recorded("property", textKind), recorded("name", textKind),
		recorded("old_value", jsonKind), recorded("new_value", jsonKind), recorded("message", textKind),
		recorded("file", textKind), recorded("line", numberKind),
		recorded("containment_path", listKind), recorded("containing_class", textKind), recorded("corrective_change", flagKind),
	), func(r *run) {
		for range r.nodes() {
			latest := r.latestEvents()
			for range r.reports() {
				for _, r.record = range r.events() {
					if (latest == nil || latest[eventSubject(r.record)] == eventMoment(r.report, r.record)) && !r.offer() {
						return
					}
				}
			}
		}
	}}
}

func eventSubject(event *value.Hash) [3]value.Value {
	return [3]value.Value{value.Dig(event, "resource_type"), value.Dig(event, "resource_title"), value.Dig(event, "property")}
}

// moment places an event in its node's history. The zero moment is outside the span.
type moment struct {
	time   string
	report uint64
}

func eventMoment(report *Report, event *value.Hash) moment {
	return moment{text(value.Dig(event, "timestamp")), report.Sequence}
}

// latestEvents finds, for distinct_resources, the last event of each of the node's properties.
func (r *run) latestEvents() map[[3]value.Value]moment {
	span := r.plan.options.Distinct
	if span == nil {
		return nil
	}
	from, until := text(Timestamp(span.From)), text(Timestamp(span.Until))
	latest := map[[3]value.Value]moment{}
	for _, r.report = range r.source.Reports(r.node) {
		for _, event := range r.events() {
			at, before := eventMoment(r.report, event), latest[eventSubject(event)]
			if from <= at.time && at.time <= until && cmp.Or(cmp.Compare(at.time, before.time), cmp.Compare(at.report, before.report)) > 0 {
				latest[eventSubject(event)] = at
			}
		}
	}
	return latest
}
