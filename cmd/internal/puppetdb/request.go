package puppetdb

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events/value"
	"bunraku/projections/query"
)

// The two endpoints that are no entity of the query language.
const (
	eventCounts = "event_counts"
	eventTotals = "aggregate_event_counts"
)

var knownParameters = []string{
	"query", "limit", "offset", "order_by", "include_total", "pretty", "timeout", "ast_only",
	"summarize_by", "count_by", "counts_filter", "distinct_resources", "distinct_start_time", "distinct_end_time",
	// These change nothing in an answer.
	"origin", "optimize_drop_unused_joins",
}

// parameters are a request's, from its URL or its JSON body.
type parameters struct{ *value.Hash }

func readParameters(r *web.Request) (parameters, error) {
	var sent value.HashBuilder
	for name, values := range r.URL.Query() {
		sent.Put(name, value.String(values[0]))
	}
	all := sent.Hash()
	if r.Method == http.MethodPost {
		body, err := r.ReadBody()
		if err != nil {
			return parameters{}, err
		}
		posted := new(value.Hash)
		if err := posted.UnmarshalJSON(body); err != nil && len(body) > 0 {
			return parameters{}, badRequest("the body must be a JSON object of parameters: %w", err)
		}
		all = all.Merge(posted)
	}
	for _, name := range all.Keys() {
		if !slices.Contains(knownParameters, string(name.(value.String))) {
			return parameters{}, badRequest("the parameter %q is not supported", name)
		}
	}
	return parameters{all}, nil
}

func badRequest(format string, arguments ...any) error {
	return web.Errorf(http.StatusBadRequest, format, arguments...)
}

func (p parameters) text(name string) string {
	text, _ := value.Dig(p.Hash, name).(value.String)
	return string(text)
}

func (p parameters) flag(name string) bool {
	return value.Dig(p.Hash, name) == value.Bool(true) || strings.EqualFold(p.text(name), "true")
}

// data reads a parameter that a URL carries as JSON text.
func (p parameters) data(name string) (value.Value, error) {
	if p.text(name) == "" {
		if given := value.Dig(p.Hash, name); given.Kind() != value.KindString {
			return given, nil
		}
		return value.Undef, nil
	}
	parsed, err := value.ParseJSON([]byte(p.text(name)))
	if err != nil {
		return nil, badRequest("%s must be JSON here (PQL goes to %s itself): %w", name, queryRoot, err)
	}
	return parsed, nil
}

// timeout returns the caller's own limit, if it is the shorter.
func (p parameters) timeout(longest time.Duration) (time.Duration, error) {
	given, err := p.data("timeout")
	var seconds float64
	switch given := given.(type) {
	case value.Int:
		seconds = float64(given)
	case value.Float:
		seconds = float64(given)
	}
	if seconds > 0 && seconds < longest.Seconds() {
		return time.Duration(seconds * float64(time.Second)), nil
	}
	return longest, err
}

func (p parameters) options() (options query.Options, err error) {
	for _, name := range []string{"limit", "offset", "order_by"} {
		given, err := p.data(name)
		if err != nil {
			return options, err
		}
		if keys, ok := given.(value.Array); ok && name == "order_by" {
			given = orderKeys(keys)
		}
		if given != value.Undef {
			options.Paging = append(options.Paging, query.Clause(name, given))
		}
	}
	if p.flag("distinct_resources") {
		from, fromErr := query.ParseTime(p.text("distinct_start_time"))
		until, untilErr := query.ParseTime(p.text("distinct_end_time"))
		if err := cmp.Or(fromErr, untilErr); err != nil {
			return options, badRequest("distinct_resources needs distinct_start_time and distinct_end_time: %w", err)
		}
		options.Distinct = &query.Span{From: from, Until: until}
	}
	return options, nil
}

// orderKeys turns [{"field": f, "order": o}] into the AST's [[f, o]].
func orderKeys(objects value.Array) value.Array {
	keys := make(value.Array, len(objects))
	for i, object := range objects {
		key := value.Array{value.Dig(object, "field")}
		if direction := value.Dig(object, "order"); direction != value.Undef {
			key = append(key, direction)
		}
		keys[i] = key
	}
	return keys
}

// plan compiles the request for an endpoint whose path fixes these fields.
func (p parameters) plan(served endpoint, fields, values []string) (*query.Plan, error) {
	options, err := p.options()
	if err != nil {
		return nil, err
	}
	options.ActiveOnly = served.activeOnly
	for i, field := range fields {
		options.Filters = append(options.Filters, query.Equals(field, values[i]))
	}
	if served.entity == "" {
		ast, err := p.wholeQuery()
		if err != nil {
			return nil, err
		}
		return query.Compile(ast, options)
	}
	filter, err := p.data("query")
	if err != nil {
		return nil, err
	}
	switch {
	case served.entity == eventCounts || served.entity == eventTotals:
		return p.countsPlan(served, filter, options)
	case served.shape == detailOnly:
		filter = query.Clause("extract", value.String(served.path[strings.LastIndexByte(served.path, '/')+1:]))
	}
	return query.Compile(query.Clause("from", value.String(served.entity), filter), options)
}

func (p parameters) wholeQuery() (value.Value, error) {
	written, given := p.Lookup("query")
	if !given {
		return nil, badRequest("the parameter query is required")
	}
	return query.Parse(written)
}

func (p parameters) countsPlan(served endpoint, filter value.Value, options query.Options) (*query.Plan, error) {
	countsFilter, err := p.data("counts_filter")
	if err != nil {
		return nil, err
	}
	countBy := cmp.Or(p.text("count_by"), "resource")
	if countBy != "resource" && countBy != "certname" {
		return nil, badRequest("count_by is resource or certname, not %q", countBy)
	}
	counts := query.EventCounts{
		Filter: filter, Options: options, SummarizeBy: p.text("summarize_by"), ByNode: countBy == "certname", CountsFilter: countsFilter,
	}
	if served.entity == eventTotals {
		return counts.CompileTotals(strings.Split(counts.SummarizeBy, ","))
	}
	return counts.Compile()
}
