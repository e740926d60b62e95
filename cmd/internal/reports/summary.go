package reports

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"bunraku/events"
	"bunraku/events/value"
)

// longestField bounds each text of a summary, since summaries stay in memory.
const longestField = 200

func summarize(report *value.Hash, certname string, resources int) (events.RunSummary, error) {
	if value.Dig(report, "host") != value.String(certname) {
		return events.RunSummary{}, fmt.Errorf("the request is for %s, but its report names another host", certname)
	}
	summary := events.RunSummary{
		Environment: field(report, "environment"), Status: field(report, "status"),
		PuppetVersion: field(report, "puppet_version"), Format: int(number(value.Dig(report, "report_format"))),
		ConfigurationVersion: field(report, "configuration_version"), TransactionUUID: field(report, "transaction_uuid"),
		CatalogUUID: field(report, "catalog_uuid"), CodeID: field(report, "code_id"), JobID: field(report, "job_id"),
		CachedCatalogStatus: field(report, "cached_catalog_status"),
		Noop:                is(report, "noop"), NoopPending: is(report, "noop_pending"), CorrectiveChange: is(report, "corrective_change"),
		Resources: max(int(metric(report, "resources", "total")), resources),
	}
	if summary.Status != "unchanged" && summary.Status != "changed" && summary.Status != "failed" {
		return summary, errors.New("a report's status must be unchanged, changed or failed")
	}
	start, err := time.Parse(time.RFC3339Nano, field(report, "time"))
	summary.Start = start.UTC()
	summary.End = summary.Start.Add(time.Duration(max(0, metric(report, "time", "total")) * float64(time.Second)))
	if err != nil || summary.Start.Year() < 1 || summary.End.Year() > 9999 {
		return summary, errors.New("a report's time must be as in 2027-01-02T15:04:05Z")
	}
	for _, status := range statusesOf(report).All() {
		summary.Events += eventsOf(status)
		count(&summary.Changed, is(status, "changed"))
		count(&summary.Failed, is(status, "failed") || is(status, "failed_to_restart"))
		count(&summary.Skipped, is(status, "skipped"))
	}
	return summary, nil
}

func count(counter *int, counts bool) {
	if counts {
		*counter++
	}
}

func field(report *value.Hash, key string) string {
	switch found := value.Dig(report, key).(type) {
	case value.String:
		return fmt.Sprintf("%.*s", longestField, string(found))
	case value.Int:
		return strconv.FormatInt(int64(found), 10)
	}
	return ""
}

func number(v value.Value) float64 {
	if whole, ok := v.(value.Int); ok {
		return float64(whole)
	}
	fraction, _ := v.(value.Float)
	return float64(fraction)
}

// metric finds one of a category's values, each a name, a label and a number.
func metric(report *value.Hash, category, name string) float64 {
	rows, _ := value.Dig(report, "metrics", category, "values").(value.Array)
	for _, row := range rows {
		if row, ok := row.(value.Array); ok && len(row) == 3 && row[0] == value.String(name) {
			return number(row[2])
		}
	}
	return 0
}

func statusesOf(report *value.Hash) *value.Hash {
	statuses, _ := value.Dig(report, "resource_statuses").(*value.Hash)
	return statuses
}

func eventsOf(status value.Value) int {
	list, _ := value.Dig(status, "events").(value.Array)
	return len(list)
}

func is(within value.Value, key string) bool { return value.Dig(within, key) == value.Bool(true) }
