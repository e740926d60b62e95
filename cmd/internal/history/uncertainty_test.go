package history

import (
	"testing"

	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/events/value"
)

func TestAMaskedTitleMayBeTheOneThatAQuerySelects(t *testing.T) {
	asked := value.String(`resources { type = "Host" and title = "db-token" }`)
	masked := "Host[db-" + mask.Hidden + "]"
	for resource, expected := range map[string]string{
		"Host[db-token]":               "Host[db-token]",
		masked:                         masked,
		"Host[web]":                    "",
		"File[db-" + mask.Hidden + "]": "",
	} {
		changed := comparison{changes: map[string]*diff.Change{resource: {Resource: resource, Action: diff.Added}}}
		if cause := changed.findRowChange(asked); cause != expected {
			t.Errorf("adding %s gives the cause %q, expected %q", resource, cause, expected)
		}
	}
}
