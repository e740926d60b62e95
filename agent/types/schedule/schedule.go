// Package schedule is the schedule type: when, and how often, other resources apply.
package schedule

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/agent/resource"
)

type period string

const (
	always  period = ""
	hourly  period = "hourly"
	daily   period = "daily"
	weekly  period = "weekly"
	monthly period = "monthly"
	never   period = "never"
)

const day = 24 * time.Hour

// window is a span of the clock, as times since midnight. It may cross midnight.
type window struct{ from, to time.Duration }

type schedule struct {
	resource.Inert
	name     string
	windows  []window
	weekdays []time.Weekday
	period   period
	byNumber bool
	repeat   int
}

// Build is the type's builder.
func Build(p *resource.Parameters) resource.Resource {
	s := &schedule{
		name:     p.Namevar("name"),
		period:   resource.Choice(p, "period", always, hourly, daily, weekly, monthly, never),
		byNumber: resource.Choice(p, "periodmatch", "distance", "number", "distance") == "number",
		repeat:   p.Int("repeat", 1, 1),
	}
	if s.byNumber && s.repeat != 1 {
		p.Fail("repeat", "it must be 1 unless periodmatch is distance")
	}
	for _, text := range p.List("range") {
		start, end, _ := strings.Cut(text, "-")
		from, fromValid := parseClock(start)
		to, toValid := parseClock(end)
		if !fromValid || !toValid {
			p.Fail("range", "%q is not allowed; use two times of day, as in '2 - 4' or '22:30 - 04:00'", text)
		}
		s.windows = append(s.windows, window{from, to})
	}
	for _, text := range p.List("weekday") {
		weekday, valid := parseWeekday(text)
		if !valid {
			p.Fail("weekday", "%q is not allowed; use one of: Mon, Tue, Wed, Thu, Fri, Sat, Sun, their full names, or 0 to 6", text)
		}
		s.weekdays = append(s.weekdays, weekday)
	}
	return s
}

func parseClock(text string) (time.Duration, bool) {
	for _, layout := range []string{"15", "15:4", "15:4:5"} {
		if parsed, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return sinceMidnight(parsed), true
		}
	}
	return 0, false
}

func sinceMidnight(t time.Time) time.Duration {
	hour, minute, second := t.Clock()
	return time.Duration((hour*60+minute)*60+second) * time.Second
}

func parseWeekday(text string) (time.Weekday, bool) {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		named := len(text) >= 3 && strings.HasPrefix(strings.ToLower(weekday.String()), strings.ToLower(text))
		if named || text == strconv.Itoa(int(weekday)) {
			return weekday, true
		}
	}
	return 0, false
}

// Names implements resource.Named.
func (s *schedule) Names() []string { return []string{s.name} }

// Due reports whether a resource that was last checked then may be checked now.
func (s *schedule) Due(lastChecked, now time.Time) bool {
	return s.open(now) && s.periodPassed(lastChecked, now)
}

func (s *schedule) open(now time.Time) bool {
	allows := func(weekday time.Weekday) bool { return s.weekdays == nil || slices.Contains(s.weekdays, weekday) }
	if s.windows == nil {
		return allows(now.Weekday())
	}
	clock := sinceMidnight(now)
	return slices.ContainsFunc(s.windows, func(w window) bool {
		if clock >= w.from && (clock <= w.to || w.to <= w.from) {
			return allows(now.Weekday())
		}
		// After midnight, the weekday is the one on which the window opened.
		return w.to <= w.from && clock <= w.to && allows((now.Weekday()+6)%7)
	})
}

func (s *schedule) periodPassed(last, now time.Time) bool {
	switch {
	case s.period == never:
		return false
	case s.period == always || last.IsZero():
		return true
	case !s.byNumber:
		length := map[period]time.Duration{hourly: time.Hour, daily: day, weekly: 7 * day, monthly: 30 * day}[s.period]
		return now.Sub(last) >= length/time.Duration(s.repeat)
	case s.period == hourly:
		return now.Hour() != last.Hour()
	case s.period == daily:
		return now.Day() != last.Day()
	case s.period == weekly:
		return last.Weekday() > now.Weekday() || now.Sub(last) > 7*day
	}
	return now.Month() != last.Month()
}
