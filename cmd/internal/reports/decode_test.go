package reports

import "testing"

func TestOnlyEventfulResourcesAreDecoded(t *testing.T) {
	report, resources, err := decodeEventful([]byte(` { "host" : "web1", "resource_statuses" : {
		"File[quiet]" : { "title" : "\"failed\":true", "changed" : false, "events" : [ ] , "tags": {"skipped": true}},
		"File[\u00e9]" : { "events" : [ { "status" : "noop" } ] },
		"File[odd]" : 5,
		"Exec[late]" : { "events" : [], "skipp\u0065d" : true } }, "noop" : true } `))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"host":"web1","noop":true,"resource_statuses":{"File[é]":{"events":[{"status":"noop"}]},"Exec[late]":{"events":[],"skipped":true}}}`
	if got, _ := report.MarshalJSON(); string(got) != want || resources != 4 {
		t.Errorf("got %s, of %d resources", got, resources)
	}
}

func TestAReportMustBeAJSONObjectThroughout(t *testing.T) {
	for _, text := range []string{``, `[]`, `null`, `{"host":"a"} x`, `{"resource_statuses":{"File[a]":{"title":tru}}}`, `{"line":1e999}`} {
		if _, _, err := decodeEventful([]byte(text)); err == nil {
			t.Errorf("%s was taken", text)
		}
	}
}
