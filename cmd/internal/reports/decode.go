package reports

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"

	"github.com/tidwall/gjson"

	"bunraku/events/value"
)

func decodeWhole(text []byte) (*value.Hash, error) {
	var report value.Hash
	return &report, report.UnmarshalJSON(text)
}

// decodeEventful decodes a report without the resources to which nothing
// happened: nearly all of it, and of no use. It counts those too.
func decodeEventful(text []byte) (report *value.Hash, resources int, err error) {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		_, err := decodeWhole(text)
		return nil, 0, cmp.Or(err, errors.New("it is not JSON"))
	}
	whole := gjson.ParseBytes(bytes.TrimSpace(text))
	if !whole.IsObject() {
		return nil, 0, errors.New("expected a JSON object")
	}
	var members, eventful value.HashBuilder
	put := func(into *value.HashBuilder, name, member string) {
		if decoded, failure := value.ParseJSON([]byte(member)); failure == nil {
			into.Put(name, decoded)
		} else {
			err = failure
		}
	}
	for name, member := range whole.AllRaw() {
		if name != "resource_statuses" {
			put(&members, name, member)
		} else if statuses := gjson.Parse(member); statuses.IsObject() {
			for ref, status := range statuses.AllRaw() {
				if resources++; isEventful(status) {
					put(&eventful, ref, status)
				}
			}
		}
	}
	members.Put("resource_statuses", eventful.Hash())
	return members.Hash(), resources, err
}

func isEventful(status string) bool {
	for name, member := range gjson.Parse(status).AllRaw() {
		switch name {
		case "changed", "failed", "failed_to_restart", "skipped":
			if member == "true" {
				return true
			}
		case "events":
			if member != "[]" && gjson.Get(member, "#").Int() > 0 {
				return true
			}
		}
	}
	return false
}
