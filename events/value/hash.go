package value

import (
	"iter"
	"maps"
	"slices"
)

// Up to this many entries, a scan beats a map.
const scanLimit = 8

type entry struct{ key, value Value }

// Hash is an immutable map that remembers insertion order. A nil *Hash is empty.
//
// Its fields are private so that a traced hash (see Trace) sees every read.
type Hash struct {
	entries []entry
	index   map[string]int32
	trace   *tracer
}

// Kind implements Value.
func (*Hash) Kind() Kind { return KindHash }

// HashOf makes a hash from keys and values in turn.
func HashOf(keysAndValues ...Value) *Hash {
	builder := NewHashBuilder(len(keysAndValues) / 2)
	for i := 0; i < len(keysAndValues); i += 2 {
		builder.Set(keysAndValues[i], keysAndValues[i+1])
	}
	return builder.Hash()
}

// Len counts the entries.
func (h *Hash) Len() int {
	if h == nil {
		return 0
	}
	if h.trace != nil {
		h.trace.readKeys()
	}
	return len(h.entries)
}

// Lookup finds a string key. A missing key gives Undef and false.
func (h *Hash) Lookup(key string) (Value, bool) {
	if h == nil {
		return Undef, false
	}
	position := h.findString(key)
	if position < 0 {
		if h.trace != nil {
			h.trace.miss(key)
		}
		return Undef, false
	}
	return h.valueAt(position), true
}

// Get finds any key. A missing key gives Undef and false.
func (h *Hash) Get(key Value) (Value, bool) {
	if text, ok := key.(String); ok {
		return h.Lookup(string(text))
	}
	if h.Len() > 0 {
		if position := h.find(key); position >= 0 {
			return h.valueAt(position), true
		}
	}
	return Undef, false
}

// At returns the entry at a position below Len.
func (h *Hash) At(position int) (key, value Value) {
	if h.trace != nil {
		h.trace.readKeys()
	}
	return h.entries[position].key, h.valueAt(position)
}

// KeyAt returns the key at a position below Len, and reads no value.
func (h *Hash) KeyAt(position int) Value {
	if h.trace != nil {
		h.trace.readKeys()
	}
	return h.entries[position].key
}

// Keys lists the keys in order, and reads no value.
func (h *Hash) Keys() Array {
	keys := make(Array, h.Len())
	for i := range keys {
		keys[i] = h.entries[i].key
	}
	return keys
}

// All yields the entries in order.
func (h *Hash) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := range h.Len() {
			if !yield(h.entries[i].key, h.valueAt(i)) {
				return
			}
		}
	}
}

// AllUntracked is All without recording a read of a traced hash. It is for
// measuring sizes: nothing that it yields may reach a compile's result.
func (h *Hash) AllUntracked() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; h != nil && i < len(h.entries); i++ {
			if !yield(h.entries[i].key, h.entries[i].value) {
				return
			}
		}
	}
}

// Merge returns h with other's entries set over it.
func (h *Hash) Merge(other *Hash) *Hash {
	builder := h.Builder(other.Len())
	for key, value := range other.All() {
		builder.Set(key, value)
	}
	return builder.Hash()
}

// With returns h with one entry set.
func (h *Hash) With(key, value Value) *Hash {
	builder := h.Builder(1)
	builder.Set(key, value)
	return builder.Hash()
}

// Builder starts a new hash from h's entries, with room for extra more.
func (h *Hash) Builder(extra int) HashBuilder {
	builder := NewHashBuilder(h.Len() + extra)
	for key, value := range h.All() {
		builder.hash.entries = append(builder.hash.entries, entry{key, value})
	}
	if h != nil {
		builder.hash.index = maps.Clone(h.index)
	}
	return builder
}

func (h *Hash) valueAt(position int) Value {
	if h.trace != nil {
		return h.trace.read(position, h.entries[position].value)
	}
	return h.entries[position].value
}

func (h *Hash) findString(key string) int {
	if h.index != nil {
		return h.findIndexed(stringIndexKey(key))
	}
	for i := range h.entries {
		if text, ok := h.entries[i].key.(String); ok && string(text) == key {
			return i
		}
	}
	return -1
}

func (h *Hash) find(key Value) int {
	if text, ok := key.(String); ok {
		return h.findString(string(text))
	}
	if h.index != nil {
		return h.findIndexed(indexKey(key))
	}
	if kind := key.Kind(); kind == KindArray || kind == KindHash || kind == KindSensitive {
		// Equal would call find for nested keys, which takes quadratic time.
		identity := indexKey(key)
		return slices.IndexFunc(h.entries, func(e entry) bool { return e.key.Kind() == kind && indexKey(e.key) == identity })
	}
	return slices.IndexFunc(h.entries, func(e entry) bool { return Equal(e.key, key) })
}

func (h *Hash) findIndexed(key string) int {
	if position, ok := h.index[key]; ok {
		return int(position)
	}
	return -1
}

// otherKeyMark opens the index key of all but ordinary strings, which stand for themselves.
const otherKeyMark = 0xff

func indexKey(key Value) string {
	if text, ok := key.(String); ok {
		return stringIndexKey(string(text))
	}
	return string(AppendIdentity([]byte{otherKeyMark}, key))
}

func stringIndexKey(key string) string {
	if key != "" && key[0] == otherKeyMark {
		return string(AppendIdentity([]byte{otherKeyMark}, String(key)))
	}
	return key
}

// HashBuilder collects the entries of a new Hash. The zero value is ready.
type HashBuilder struct{ hash Hash }

// NewHashBuilder returns a builder with room for size entries.
func NewHashBuilder(size int) HashBuilder {
	return HashBuilder{Hash{entries: make([]entry, 0, size)}}
}

// Set adds an entry. A key that is there already keeps its place.
func (b *HashBuilder) Set(key, value Value) {
	h := &b.hash
	if position := h.find(key); position >= 0 {
		h.entries[position].value = value
		return
	}
	h.entries = append(h.entries, entry{key, value})
	switch {
	case h.index != nil:
		h.index[indexKey(key)] = int32(len(h.entries) - 1)
	case len(h.entries) > scanLimit:
		h.index = make(map[string]int32, cap(h.entries))
		for i, e := range h.entries {
			h.index[indexKey(e.key)] = int32(i)
		}
	}
}

// Append is Set for a key that is known to be new. It builds no index, which
// suits a hash that is mostly written out whole.
func (b *HashBuilder) Append(key, value Value) {
	b.hash.entries, b.hash.index = append(b.hash.entries, entry{key, value}), nil
}

// Put is Set for a string key.
func (b *HashBuilder) Put(key string, value Value) { b.Set(String(key), value) }

// Get finds a key among those set so far.
func (b *HashBuilder) Get(key Value) (Value, bool) { return b.hash.Get(key) }

// Len counts the entries set so far.
func (b *HashBuilder) Len() int { return len(b.hash.entries) }

// Hash returns the finished hash and empties the builder.
func (b *HashBuilder) Hash() *Hash {
	finished := b.hash
	b.hash = Hash{}
	return &finished
}
