package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bunraku/events/value"
)

// rank orders the kinds of JSON value as PostgreSQL's jsonb does.
func rank(v value.Value) int {
	switch v := v.(type) {
	case encoded:
		if v[0] == '[' {
			return rank(value.Array(nil))
		}
		return rank((*value.Hash)(nil))
	case value.String:
		return 1
	case value.Int, value.BigInt, value.Float:
		return 2
	case value.Bool:
		return 3
	case value.Array:
		return 4
	case *value.Hash:
		return 5
	}
	return 0
}

func number(v value.Value) (float64, bool) {
	switch v := v.(type) {
	case value.Int:
		return float64(v), true
	case value.Float:
		return float64(v), true
	case value.BigInt:
		parsed, err := strconv.ParseFloat(string(v), 64)
		return parsed, err == nil
	}
	return 0, false
}

// compare is a total order on values, in which 1 equals 1.0 and a hash's order is nothing.
// Only an object or an array may be encoded.
func compare(a, b value.Value) int {
	if order := cmp.Compare(rank(a), rank(b)); order != 0 {
		return order
	}
	a, b = decode(a), decode(b)
	switch a := a.(type) {
	case value.String:
		return cmp.Compare(a, b.(value.String))
	case value.Bool:
		return strings.Compare(text(a), text(b))
	case value.Array:
		other := b.(value.Array)
		return cmp.Or(cmp.Compare(len(a), len(other)), slices.CompareFunc(a, other, compare))
	case *value.Hash:
		return compare(sortedEntries(a), sortedEntries(b.(*value.Hash)))
	case value.Int:
		if other, exact := b.(value.Int); exact {
			return cmp.Compare(a, other)
		}
	}
	x, _ := number(a)
	y, _ := number(b)
	return cmp.Compare(x, y)
}

func sortedEntries(hash *value.Hash) value.Array {
	entries := make(value.Array, 0, hash.Len())
	for key, member := range hash.All() {
		entries = append(entries, value.Array{key, member})
	}
	slices.SortFunc(entries, compare)
	return entries
}

// contains is jsonb's containment, which a dotted field's = means: a hash or an
// array matches if it has at least the wanted members.
func contains(have, want value.Value) bool {
	switch want := want.(type) {
	case value.Array:
		items, ok := decode(have).(value.Array)
		return ok && !slices.ContainsFunc(want, func(wanted value.Value) bool {
			return !slices.ContainsFunc(items, func(item value.Value) bool { return contains(item, wanted) })
		})
	case *value.Hash:
		hash, ok := decode(have).(*value.Hash)
		for key, wanted := range want.All() {
			if member, found := hash.Get(key); !found || !contains(member, wanted) {
				return false
			}
		}
		return ok
	}
	return compare(have, want) == 0
}

// text is a value as a regular expression sees it: a string bare, the rest as JSON.
func text(v value.Value) string {
	if bare, ok := v.(value.String); ok {
		return string(bare)
	}
	return show(v)
}

// show spells a value as JSON.
func show(v value.Value) string {
	out, err := appendCell(nil, v)
	if err != nil {
		return "a value that is not plain data"
	}
	return string(out)
}

// appendKey appends bytes that are equal for cells that group and join together.
func appendKey(out []byte, cell value.Value) []byte {
	v := decode(cell)
	if whole, ok := v.(value.Float); ok && whole == value.Float(int64(whole)) {
		v = value.Int(whole)
	}
	return value.AppendIdentity(out, v)
}

// Timestamps are cells of text in this layout, so they order as text does.
const timeLayout = "2006-01-02T15:04:05.000Z"

// Timestamp spells a time as PuppetDB does. The zero time is null.
func Timestamp(t time.Time) value.Value {
	if t.IsZero() {
		return value.Undef
	}
	return value.String(t.UTC().Format(timeLayout))
}

// ParseTime reads an ISO 8601 time. Without a zone it is UTC.
func ParseTime(spelling string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if parsed, err := time.Parse(layout, spelling); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, mistakef("%q is not a time such as 2024-03-01T12:00:00Z", spelling)
}

// nullable makes empty text null.
func nullable(s string) value.Value {
	if s == "" {
		return value.Undef
	}
	return value.String(s)
}
