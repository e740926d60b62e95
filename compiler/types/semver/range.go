package semver

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bunraku/events/value"
)

// The ends of a range that is open on that side.
var (
	lowest  = &Version{Prerelease: "0"}
	highest = &Version{Major: math.MaxInt64}
)

type bound struct {
	*Version
	excluded bool
}

type interval struct{ from, to bound }

var everything = interval{bound{Version: lowest}, bound{Version: highest}}

// Range is a set of versions.
type Range struct {
	text      string
	intervals []interval
	// wildcard is set by a *, which takes in prereleases too.
	wildcard bool
}

// Between is the range from one version to another. A nil end is open.
func Between(from, to *Version, excludeEnd bool) *Range {
	i := interval{bound{Version: cmp.Or(from, lowest)}, bound{cmp.Or(to, highest), excludeEnd}}
	// Puppet's text for such a range names the upper end first.
	if excludeEnd {
		return &Range{text: fmt.Sprintf(">=%s <%s", i.to.Version, i.from.Version), intervals: []interval{i}}
	}
	return &Range{text: fmt.Sprintf("%s - %s", i.to.Version, i.from.Version), intervals: []interval{i}}
}

const partialText = `([xX*]|0|[1-9]\d*)(?:\.([xX*]|0|[1-9]\d*)(?:\.([xX*]|0|[1-9]\d*)` + qualifiers + `)?)?`

var (
	spaceAfterOperator = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([><=~^])(?:\s+|v)`) })
	comparatorText     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(<=|>=|~>|~=|[<>=~^])?` + partialText + `\z`) })
)

// ParseRange reads a range in npm's grammar, such as ">=1.2 <2 || 3.x".
func ParseRange(text string) (*Range, error) {
	r := &Range{text: text}
	for alternative := range strings.SplitSeq(spaceAfterOperator().ReplaceAllString(text, "$1"), "||") {
		comparators := strings.Fields(alternative)
		if len(comparators) == 3 && comparators[1] == "-" {
			comparators = []string{">=" + comparators[0], "-" + comparators[2]}
		}
		allowed := everything
		for _, comparator := range comparators {
			i, err := parseComparator(comparator)
			if err != nil {
				return nil, fmt.Errorf("%q is not a version range: %w", text, err)
			}
			allowed = allowed.intersect(i)
		}
		r.wildcard = r.wildcard || allowed == everything
		if order := allowed.from.Compare(allowed.to.Version); order < 0 || order == 0 && !allowed.from.excluded && !allowed.to.excluded {
			r.add(allowed)
		}
	}
	return r, nil
}

func (r *Range) add(next interval) {
	for i, earlier := range r.intervals {
		if earlier.holds(next.from.Version) || next.holds(earlier.from.Version) {
			r.intervals = slices.Delete(r.intervals, i, i+1)
			r.add(earlier.span(next))
			return
		}
	}
	r.intervals = append(r.intervals, next)
}

// parseComparator reads an operator and a partial version. A leading - marks the end of a hyphen range.
func parseComparator(text string) (interval, error) {
	text, hyphenEnd := strings.CutPrefix(text, "-")
	parts := comparatorText().FindStringSubmatch(text)
	if parts == nil {
		return interval{}, fmt.Errorf("%q is not an operator and a version", text)
	}
	given := 3
	for i := 2; i >= 0; i-- {
		if parts[2+i] == "" || !numeric(parts[2+i]) {
			given, parts[2+i] = i, "0"
		}
	}
	v, err := fromParts(parts[2:])
	if err != nil {
		return interval{}, err
	}
	if hyphenEnd {
		return interval{everything.from, bound{Version: v}}, nil
	}
	return comparison(parts[1], v, given), nil
}

// comparison is the meaning of an operator on a version of which only the first few numbers were given.
func comparison(operator string, v *Version, given int) interval {
	nextMajor, nextMinor := bound{&Version{Major: v.Major + 1}, true}, bound{&Version{Major: v.Major, Minor: v.Minor + 1}, true}
	named := [...]interval{everything, {bound{Version: v}, nextMajor}, {bound{Version: v}, nextMinor}, {bound{Version: v}, bound{Version: v}}}[given]
	switch {
	case operator == ">=":
		return interval{bound{Version: v}, everything.to}
	case operator == "<":
		return interval{everything.from, bound{v, true}}
	case operator == ">":
		return interval{bound{named.to.Version, !named.to.excluded}, everything.to}
	case operator == "<=":
		return interval{everything.from, named.to}
	case operator == "^" && v.Major > 0:
		return interval{named.from, nextMajor}
	case operator != "" && operator != "=" && given == 3:
		return interval{named.from, nextMinor}
	}
	return named
}

func (i interval) holds(v *Version) bool {
	below, above := i.from.Compare(v), i.to.Compare(v)
	return (below < 0 || below == 0 && !i.from.excluded) && (above > 0 || above == 0 && !i.to.excluded)
}

// tighter reports whether b leaves out more than other: direction is 1 for lower ends and -1 for upper ones.
func (b bound) tighter(other bound, direction int) bool {
	order := b.Compare(other.Version) * direction
	return order > 0 || order == 0 && b.excluded && !other.excluded
}

func (i interval) intersect(other interval) interval {
	if other.from.tighter(i.from, 1) {
		i.from = other.from
	}
	if other.to.tighter(i.to, -1) {
		i.to = other.to
	}
	return i
}

func (i interval) span(other interval) interval {
	if i.from.tighter(other.from, 1) {
		i.from = other.from
	}
	if i.to.tighter(other.to, -1) {
		i.to = other.to
	}
	return i
}

// Includes reports whether v is in the range. A prerelease is only if the range names one of the same version.
func (r *Range) Includes(v *Version) bool {
	names := func(b bound) bool { return b.Version != lowest && b.Prerelease != "" && b.compareNumbers(v) == 0 }
	return slices.ContainsFunc(r.intervals, func(i interval) bool {
		if i.from.Compare(i.to.Version) == 0 {
			return *i.from.Version == *v
		}
		return i.holds(v) && (v.Prerelease == "" || r.wildcard || names(i.from) || names(i.to))
	})
}

// Covers reports whether every version of other is in r.
func (r *Range) Covers(other *Range) bool {
	return !slices.ContainsFunc(other.intervals, func(inner interval) bool {
		return !slices.ContainsFunc(r.intervals, func(outer interval) bool { return outer.span(inner) == outer })
	})
}

// Merge joins two ranges that overlap or touch.
func (r *Range) Merge(other *Range) (*Range, bool) {
	if len(r.intervals) != 1 || len(other.intervals) != 1 {
		return nil, false
	}
	a, b := r.intervals[0], other.intervals[0]
	joined, shared := a.span(b), a.intersect(b)
	return Between(joined.from.Version, joined.to.Version, joined.to.excluded), shared.from.Compare(shared.to.Version) <= 0
}

// Kind implements value.Value.
func (*Range) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (r *Range) Identity() string { return "versions " + r.Canonical() }

// String gives the range as it was written.
func (r *Range) String() string { return r.text }

// Canonical gives the range as plain comparisons.
func (r *Range) Canonical() string {
	alternatives := make([]string, len(r.intervals))
	for n, i := range r.intervals {
		var ends []string
		if i.from.Version != lowest {
			ends = append(ends, i.from.comparison(">"))
		}
		if i.to.Version != highest {
			ends = append(ends, i.to.comparison("<"))
		}
		if i.from.Compare(i.to.Version) == 0 {
			ends = []string{i.from.String()}
		}
		alternatives[n] = cmp.Or(strings.Join(ends, " "), "*")
	}
	return cmp.Or(strings.Join(alternatives, " || "), "<0.0.0")
}

func (b bound) comparison(operator string) string {
	if b.excluded {
		return operator + b.String()
	}
	return operator + "=" + b.String()
}
