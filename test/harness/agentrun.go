package harness

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"bunraku/events/catalog"
)

// AgentRun is a stock agent's run of a catalog.
type AgentRun struct {
	Catalog *catalog.Catalog
	// Start is now, and Version the agent's is 8.10.0, unless they are set.
	Start   time.Time
	Version string
	// Outcomes are for the first resources: success, failure, noop or skipped. The others are in sync.
	Outcomes []string
}

type object = map[string]any

// Report is what the agent sends: every resource, with its own timing.
func (r AgentRun) Report() string {
	start := cmp.Or(r.Start, time.Now())
	now, statuses := start, object{}
	for i, resource := range r.Catalog.Resources {
		outcome := ""
		if i < len(r.Outcomes) {
			outcome = r.Outcomes[i]
		}
		now = now.Add(time.Duration(rand.Int64N(int64(time.Millisecond))))
		statuses[resource.Ref()] = resourceStatus(resource, outcome, now)
	}
	var timings [][]any
	for name := range strings.FieldsSeq("catalog_application config_retrieval convert_catalog exec fact_generation file package plugin_sync service") {
		timings = append(timings, []any{name, name, rand.Float64()})
	}
	noop := slices.Contains(r.Outcomes, "noop")
	text, err := json.Marshal(object{
		"host": r.Catalog.Name, "time": start, "configuration_version": r.Catalog.Version, "environment": r.Catalog.Environment,
		"transaction_uuid": uuid.NewString(), "catalog_uuid": r.Catalog.UUID, "code_id": r.Catalog.CodeID, "report_format": 12,
		"puppet_version": cmp.Or(r.Version, "8.10.0"), "status": r.status(), "transaction_completed": true, "noop": noop, "noop_pending": noop,
		"corrective_change": false, "cached_catalog_status": "not_used", "resource_statuses": statuses,
		"metrics": object{"time": object{"name": "time", "label": "Time", "values": append(timings, []any{"total", "Total", 2.5})}},
		"logs": []object{{
			"level": "notice", "message": fmt.Sprintf("Applied catalog in %.2f seconds", rand.Float64()),
			"source": "Puppet", "tags": []string{"notice"}, "time": now, "file": nil, "line": nil,
		}},
	}, json.Deterministic(true))
	if err != nil {
		panic(err) // It is all plain data.
	}
	return string(text)
}

func (r AgentRun) status() string {
	switch {
	case slices.Contains(r.Outcomes, "failure"):
		return "failed"
	case slices.Contains(r.Outcomes, "success"):
		return "changed"
	}
	return "unchanged"
}

func resourceStatus(resource *catalog.Resource, outcome string, at time.Time) object {
	happened, changes := []object{}, 0
	if outcome != "" && outcome != "skipped" {
		happened = append(happened, object{
			"audited": false, "property": "mode", "previous_value": "0600", "desired_value": "0644", "historical_value": nil, "status": outcome,
			"message": "mode from '0600' to '0644': " + outcome, "name": "mode_changed", "time": at, "redacted": nil, "corrective_change": false,
		})
	}
	if outcome == "success" {
		changes = 1
	}
	return object{
		"title": resource.Title, "file": resource.File, "line": resource.Line, "resource": resource.Ref(), "resource_type": resource.Type,
		"provider_used": nil, "containment_path": []string{"Stage[main]", "Profile::Base", resource.Ref()}, "tags": resource.Tags,
		"evaluation_time": rand.Float64() / 1000, "time": at, "events": happened, "corrective_change": false,
		"failed": outcome == "failure", "failed_to_restart": false, "changed": changes > 0, "skipped": outcome == "skipped",
		"out_of_sync": len(happened) > 0, "change_count": changes, "out_of_sync_count": len(happened),
	}
}
