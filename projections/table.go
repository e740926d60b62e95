package projections

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"maps"
	"strings"

	"github.com/benbjohnson/immutable"
)

// Table is an immutable map, sorted by key. A change returns a new table that
// shares most of the old one. The zero value is empty.
type Table[V any] struct {
	// One instance of the library serves all tables. Go would otherwise compile
	// it again for each, in every package that can reach a State.
	sorted *immutable.SortedMap[string, any]
}

type byteOrder struct{}

func (byteOrder) Compare(a, b string) int { return strings.Compare(a, b) }

// Len counts the entries.
func (t Table[V]) Len() int {
	if t.sorted == nil {
		return 0
	}
	return t.sorted.Len()
}

// Get returns a key's value, or the zero value.
func (t Table[V]) Get(key string) (found V) {
	if t.sorted != nil {
		held, _ := t.sorted.Get(key)
		found, _ = held.(V)
	}
	return found
}

// With returns the table with one entry set.
func (t Table[V]) With(key string, v V) Table[V] {
	if t.sorted == nil {
		t.sorted = immutable.NewSortedMap[string, any](byteOrder{})
	}
	return Table[V]{t.sorted.Set(key, v)}
}

// Without returns the table less one entry.
func (t Table[V]) Without(key string) Table[V] {
	if t.sorted == nil {
		return t
	}
	return Table[V]{t.sorted.Delete(key)}
}

// Same reports, at no cost, whether neither table has changed since they were one.
func (t Table[V]) Same(other Table[V]) bool { return t.sorted == other.sorted }

// All yields the entries in order.
func (t Table[V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		if t.Len() == 0 {
			return
		}
		for cursor := t.sorted.Iterator(); !cursor.Done(); {
			if key, v, _ := cursor.Next(); !yield(key, v.(V)) {
				return
			}
		}
	}
}

// MarshalJSONTo writes the table as an object.
func (t Table[V]) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for key, v := range t.All() {
		if err := encoder.WriteToken(jsontext.String(key)); err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, v); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom is the reverse of MarshalJSONTo.
func (t *Table[V]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var entries map[string]V
	if err := json.UnmarshalDecode(decoder, &entries); err != nil {
		return err
	}
	*t = tableOf(maps.All(entries))
	return nil
}

// tableOf is far quicker than With for each entry, which copies a path every time.
func tableOf[V any](entries iter.Seq2[string, V]) Table[V] {
	builder := immutable.NewSortedMapBuilder[string, any](byteOrder{})
	for key, v := range entries {
		builder.Set(key, v)
	}
	return Table[V]{builder.Map()}
}
