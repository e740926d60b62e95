package stored

import (
	"slices"
	"strings"

	"bunraku/events"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
	"bunraku/projections/query"
)

func summarizeReport(certname string, report *projections.Report, producer string) *query.Report {
	return &query.Report{RunSummary: &report.RunSummary, Certname: certname, Sequence: report.Stamp.Sequence, Received: report.Stamp.Time, Producer: producer}
}

// Reports implements query.Source.
func (s source) Reports(node *query.Node) []*query.Report {
	e := entryOf(node)
	reports, _ := e.reports.get(func() (reports []*query.Report, _ error) {
		for _, report := range slices.Backward(e.runs.Reports) {
			reports = append(reports, summarizeReport(node.Certname, report, node.Datacenter))
		}
		return reports, nil
	})
	return reports
}

// reportKey names a report under its node's latest mask.
type reportKey struct {
	sequence            uint64
	secrets, redactions events.Blob
}

func (s source) keyOf(report *query.Report) reportKey {
	key := reportKey{sequence: report.Sequence}
	if node := s.state.Nodes.Get(report.Certname); node != nil && node.Catalog != nil {
		key.secrets, key.redactions = node.Catalog.Secrets, node.Catalog.Redactions
	}
	return key
}

// body also masks what has become secret since the report was stored.
func (s source) body(report *query.Report) (*value.Hash, error) {
	body, err := live.ReportBody(s.ctx, s.store, report.Sequence)
	if err != nil {
		return nil, err
	}
	key := s.keyOf(report)
	secrets, err := live.LoadMask(s.ctx, s.store, projections.MaskSources{}.With(key.secrets, key.redactions))
	if err != nil || secrets.IsZero() {
		return body, err
	}
	return secrets.Report(body), nil
}

// Events implements query.Source.
func (s source) Events(report *query.Report) ([]*value.Hash, error) {
	if report.Events+report.Skipped == 0 {
		return nil, nil
	}
	if known, found := s.eventLists.Get(s.keyOf(report)); found {
		return known, nil
	}
	body, err := s.body(report)
	if err != nil {
		return nil, err
	}
	var list []*value.Hash
	statuses, _ := value.Dig(body, "resource_statuses").(*value.Hash)
	for _, status := range statuses.All() {
		happened, _ := value.Dig(status, "events").(value.Array)
		if value.Dig(status, "skipped") == value.Bool(true) {
			happened = value.Array{pick(status, "time").With(value.String("status"), value.String("skipped"))}
		}
		for _, event := range happened {
			list = append(list, eventRow(status, event))
		}
	}
	s.eventLists.Add(s.keyOf(report), list)
	return list, nil
}

// pick copies members of a hash, as null where it lacks them.
func pick(from value.Value, names ...string) *value.Hash {
	picked := value.NewHashBuilder(len(names))
	for _, name := range names {
		picked.Put(name, value.Dig(from, name))
	}
	return picked.Hash()
}

func eventRow(status, event value.Value) *value.Hash {
	row := pick(event, "status", "property", "name", "message").Merge(pick(status, "resource_type", "file", "line", "containment_path")).Builder(6)
	row.Put("resource_title", value.Dig(status, "title"))
	if value.Dig(event, "status") != value.String("skipped") {
		row.Put("old_value", asText(value.Dig(event, "previous_value")))
		row.Put("new_value", asText(value.Dig(event, "desired_value")))
	}
	row.Put("containing_class", containingClass(status))
	row.Put("timestamp", timeOf(event))
	if value.Dig(event, "corrective_change") == value.Bool(true) {
		row.Put("corrective_change", value.Bool(true))
	}
	return pick(row.Hash(), "resource_type", "resource_title", "property", "name", "status", "timestamp", "old_value", "new_value",
		"message", "file", "line", "containment_path", "containing_class", "corrective_change")
}

// timeOf spells the time of an event or a log line as PuppetDB does. One that cannot be read is null.
func timeOf(record value.Value) value.Value {
	text, _ := value.Dig(record, "time").(value.String)
	moment, _ := query.ParseTime(string(text))
	return query.Timestamp(moment)
}

// asText spells a property's value, since PuppetDB holds each as text.
func asText(v value.Value) value.Value {
	if v == value.Undef {
		return value.String("")
	} else if v.Kind() == value.KindString {
		return v
	}
	spelt, _ := value.AppendJSON(nil, v) // it came from JSON
	return value.String(spelt)
}

// containingClass is the innermost step of the containment path that is not a resource.
func containingClass(status value.Value) value.Value {
	path, _ := value.Dig(status, "containment_path").(value.Array)
	for _, step := range slices.Backward(path) {
		if name, ok := step.(value.String); ok && name != "" && !strings.Contains(string(name), "[") {
			return name
		}
	}
	return value.Undef
}

// Details implements query.Source.
func (s source) Details(report *query.Report) (details query.ReportDetails, _ error) {
	if known, found := s.details.Get(s.keyOf(report)); found {
		return known, nil
	}
	body, err := s.body(report)
	if err != nil {
		return details, err
	}
	logs, _ := value.Dig(body, "logs").(value.Array)
	for _, line := range logs {
		details.Logs = append(details.Logs, pick(line, "file", "line", "level", "message", "source", "tags").With(value.String("time"), timeOf(line)))
	}
	categories, _ := value.Dig(body, "metrics").(*value.Hash)
	for category, metrics := range categories.All() {
		triples, _ := value.Dig(metrics, "values").(value.Array)
		for _, metric := range triples {
			if triple, ok := metric.(value.Array); ok && len(triple) == 3 {
				details.Metrics = append(details.Metrics,
					value.HashOf(value.String("category"), category, value.String("name"), triple[0], value.String("value"), triple[2]))
			}
		}
	}
	s.details.Add(s.keyOf(report), details)
	return details, nil
}
