package projections

import (
	"fmt"
	"testing"

	"bunraku/events"
)

func TestANodesReportsAndBackupsAreBounded(t *testing.T) {
	state := &State{}
	add := func(body events.Body) { state = state.Apply(events.Event{Node: "web1", Body: body}) }
	for run := range KeptReports + 5 {
		add(&events.ReportSubmitted{Run: events.RunSummary{Hash: fmt.Sprint(run)}})
	}
	earlier := state
	add(&events.ReportSubmitted{Run: events.RunSummary{Hash: "last"}})
	if runs := state.Runs.Get("web1"); len(runs.Reports) != KeptReports || runs.Latest().Hash != "last" || earlier.Runs.Get("web1").Has("last") {
		t.Errorf("got %d reports, the latest %s", len(runs.Reports), runs.Latest().Hash)
	}

	for _, checksum := range []string{"a", "b", "a", "c"} {
		add(&events.FileBackedUp{Checksum: checksum, Size: BucketBytes / 2})
	}
	if bucket := state.Buckets.Get("web1"); len(bucket) != 2 || bucket.Find("a") == nil || bucket.Find("c") == nil {
		t.Errorf("the bucket kept other files than the latest: %v", bucket)
	}
}
