package report

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"time"
)

// Metric is a named group of figures.
type Metric struct {
	Name   string
	Values map[string]float64
}

// MarshalJSONTo writes the figures as Puppet's triples of name, label and value.
func (m Metric) MarshalJSONTo(encoder *jsontext.Encoder) error {
	wire := struct {
		Name   string   `json:"name"`
		Label  string   `json:"label"`
		Values [][3]any `json:"values"`
	}{Name: m.Name, Label: label(m.Name)}
	for _, name := range slices.Sorted(maps.Keys(m.Values)) {
		wire.Values = append(wire.Values, [3]any{name, label(name), m.Values[name]})
	}
	return json.MarshalEncode(encoder, wire)
}

func label(name string) string {
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

// Metric returns one figure of a finished report.
func (r *Report) Metric(group, name string) float64 { return r.Metrics[group].Values[name] }

// Spent adds the time since start to a phase of the run, such as plugin_sync.
func (r *Report) Spent(phase string, start time.Time) {
	r.seconds[phase] += time.Since(start).Seconds()
}

// Finish works out the metrics and the outcome.
func (r *Report) Finish() {
	r.Spent("total", r.Time)
	resources := map[string]float64{"total": float64(len(r.Resources))}
	events := map[string]float64{"total": 0, "failure": 0, "success": 0}
	count := func(state string, holds bool) {
		resources[state] += 0
		if holds {
			resources[state]++
		}
	}
	tally := func(s *Status) {
		count("skipped", s.Skipped)
		count("failed", s.Failed)
		count("failed_to_restart", s.FailedToRestart)
		count("restarted", s.Restarted)
		count("changed", s.Changed)
		count("out_of_sync", s.OutOfSync)
		count("scheduled", s.Scheduled)
		count("corrective_change", s.Corrective)
	}
	tally(&Status{}) // Every state is listed, even in an empty run.
	for _, status := range r.Resources {
		tally(status)
		r.seconds[strings.ToLower(status.Type)] += status.Seconds
		for _, event := range status.Events {
			events["total"]++
			events[string(event.Result)]++
		}
	}
	r.Metrics = map[string]Metric{
		"resources": {"resources", resources},
		"time":      {"time", r.seconds},
		"changes":   {"changes", map[string]float64{"total": events["success"]}},
		"events":    {"events", events},
	}
	r.Corrective = resources["corrective_change"] > 0
	r.NoopPending = events[string(Noop)] > 0
	switch {
	case !r.Completed || r.GenerationFailed || resources["failed"] > 0:
		r.Status = Failed
	case events["success"] > 0:
		r.Status = Changed
	default:
		r.Status = Unchanged
	}
}
