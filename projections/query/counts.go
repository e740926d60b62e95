package query

import (
	"slices"

	"bunraku/events/value"
)

// EventCounts asks how many events of each status there are.
type EventCounts struct {
	// Filter selects the events, under Options. It may be Undef.
	Filter  value.Value
	Options Options
	// SummarizeBy is certname, resource or containing_class.
	SummarizeBy string
	// ByNode counts a node once for each status, however many events it has.
	ByNode bool
	// CountsFilter selects among the counted subjects. It may be Undef.
	CountsFilter value.Value
}

var (
	eventStatuses = []string{"success", "failure", "noop", "skipped"}
	countNames    = []string{"successes", "failures", "noops", "skips"}
	subjectFields = map[string][]string{
		"certname": {"certname"}, "resource": {"resource_type", "resource_title"}, "containing_class": {"containing_class"},
	}
)

func countColumns(columns ...*column) []*column {
	for _, name := range countNames {
		columns = append(columns, recorded(name, numberKind))
	}
	return columns
}

// Compile returns a plan with a row for each subject.
func (c EventCounts) Compile() (*Plan, error) {
	fields, known := subjectFields[c.SummarizeBy]
	if !known {
		return nil, mistakef("summarize_by is certname, resource or containing_class, not %q", c.SummarizeBy)
	}
	inner := c.Options
	inner.Paging = nil
	extract := Clause("extract", value.Strings(slices.Concat([]string{"certname", "status"}, fields)), c.Filter)
	events, err := Compile(Clause("from", value.String("events"), extract), inner)
	if err != nil {
		return nil, err
	}
	columns := countColumns(recorded("subject_type", textKind), recorded("subject", detailKind))
	for _, name := range fields {
		columns = append(columns, recorded(name, textKind).hide())
	}
	counts := &entity{"event_counts", columns, func(r *run) { r.offerRecords(c.count(r, events)) }}
	return compileFor(counts, value.Array{c.CountsFilter}, Options{Paging: c.Options.Paging}, new(bool))
}

func (c EventCounts) count(r *run, events *Plan) []*value.Hash {
	type subject struct {
		cells  value.Array
		counts [4]int
	}
	var subjects []*subject
	byKey, counted := map[string]*subject{}, map[string]bool{}
	r.fail(events.Run(r.ctx, r.source, func(cells []value.Value) error {
		key := string(appendKey(nil, value.Array(cells[2:])))
		if byKey[key] == nil {
			byKey[key] = &subject{cells: slices.Clone(cells[2:])}
			subjects = append(subjects, byKey[key])
		}
		status, whole := slices.Index(eventStatuses, text(cells[1])), ""
		if c.ByNode {
			whole = string(appendKey(nil, value.Array(cells)))
		}
		if status >= 0 && !counted[whole] {
			byKey[key].counts[status]++
			counted[whole] = c.ByNode
		}
		return checkHeld(len(subjects) + len(counted))
	}))
	records := make([]*value.Hash, len(subjects))
	for i, s := range subjects {
		var record value.HashBuilder
		described := value.HashOf(value.String("title"), s.cells[len(s.cells)-1])
		if len(s.cells) == 2 {
			described = described.With(value.String("type"), s.cells[0])
		}
		record.Put("subject_type", value.String(c.SummarizeBy))
		record.Put("subject", described)
		for j, name := range subjectFields[c.SummarizeBy] {
			record.Put(name, s.cells[j])
		}
		for j, name := range countNames {
			record.Put(name, value.Int(s.counts[j]))
		}
		records[i] = record.Hash()
	}
	return records
}

// CompileTotals returns a plan with a row for each way to summarize, which
// counts the subjects that have any event of each status.
func (c EventCounts) CompileTotals(summarizeBy []string) (*Plan, error) {
	plans := make([]*Plan, len(summarizeBy))
	for i := range plans {
		var err error
		c.SummarizeBy = summarizeBy[i]
		if plans[i], err = c.Compile(); err != nil {
			return nil, err
		}
	}
	columns := countColumns(recorded("summarize_by", textKind), recorded("total", numberKind))
	return compileFor(&entity{"aggregate_event_counts", columns, func(r *run) {
		for i, plan := range plans {
			subjects, err := plan.Rows(r.ctx, r.source)
			r.fail(err)
			record := value.HashOf(value.String("summarize_by"), value.String(summarizeBy[i]), value.String("total"), value.Int(len(subjects)))
			for _, name := range countNames {
				affected := slices.DeleteFunc(slices.Clone(subjects), func(s value.Value) bool { return value.Dig(s, name) == value.Int(0) })
				record = record.With(value.String(name), value.Int(len(affected)))
			}
			r.offerRecords([]*value.Hash{record})
		}
	}}, nil, Options{}, new(bool))
}
