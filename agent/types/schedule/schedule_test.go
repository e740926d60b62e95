package schedule

import (
	"strings"
	"testing"
	"time"

	"bunraku/agent/resource"
	"bunraku/events/value"
)

func TestDue(t *testing.T) {
	// The 4th is a Monday.
	at := func(text string) time.Time {
		parsed, _ := time.Parse("2006-01-02 15:04", "2027-01-"+text)
		return parsed
	}
	for _, c := range []struct {
		parameters, last, now string
		want                  bool
	}{
		{"range|2 - 4", "", "04 03:00", true},
		{"range|2 - 4", "", "04 04:01", false},
		{"range|22:30-04:00|weekday|Mon", "", "04 23:00", true},
		{"range|22:30-04:00|weekday|Mon", "", "05 03:00", true},
		{"range|22:30-04:00|weekday|Mon", "", "04 03:00", false},
		{"weekday|Tues", "", "05 12:00", true},
		{"weekday|0", "", "05 12:00", false},
		{"period|daily", "04 23:00", "05 01:00", false},
		{"period|daily|periodmatch|number", "04 23:00", "05 01:00", true},
		{"period|daily|repeat|12", "04 23:00", "05 01:00", true},
		{"period|weekly|periodmatch|number", "09 12:00", "10 12:00", true},
		{"period|monthly", "", "04 00:00", true},
		{"period|never", "", "04 00:00", false},
	} {
		p := resource.NewParameters("s", value.HashOf(value.Strings(strings.Split(c.parameters, "|"))...), nil)
		if got := Build(p).(*schedule).Due(at(c.last), at(c.now)); got != c.want || p.Err() != nil {
			t.Errorf("%+v: got %v, %v", c, got, p.Err())
		}
	}
}
