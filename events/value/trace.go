package value

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
)

// Trace returns a view of h that notes what is read from it, down to the leaf.
// A scalar or an array counts as read once it is handed out; a nested hash is
// handed out as a view too, so passing it around reads nothing.
//
// A view belongs to one goroutine and must not outlive its compile: Detach
// whatever is kept longer.
func Trace(h *Hash) *Hash {
	return h.view(&glance{})
}

func (h *Hash) view(shared *glance) *Hash {
	if h == nil {
		h = &Hash{}
	}
	return &Hash{entries: h.entries, index: h.index, trace: &tracer{glance: shared}}
}

// glance is shared by a view and all those below it.
type glance struct {
	active bool
	undo   []func()
}

// Glance runs look, and then forgets what that read from the view or any below it.
// The views that look is handed must not outlive it.
func (h *Hash) Glance(look func()) {
	g := h.trace.glance
	g.active = true
	defer func() {
		for _, undo := range g.undo {
			undo()
		}
		g.active, g.undo = false, g.undo[:0]
	}()
	look()
}

// Traced reports whether h is a view from Trace, at any depth.
func (h *Hash) Traced() bool { return h != nil && h.trace != nil }

type tracer struct {
	keysRead bool
	seen     map[int]Value
	missed   map[string]struct{}
	glance   *glance
}

func (t *tracer) readKeys() { t.keysRead = t.keysRead || !t.glance.active }

func (t *tracer) miss(key string) {
	if t.glance.active {
		return
	}
	if t.missed == nil {
		t.missed = map[string]struct{}{}
	}
	t.missed[key] = struct{}{}
}

func (t *tracer) read(position int, v Value) Value {
	view, ok := t.seen[position]
	if !ok {
		if t.seen == nil {
			t.seen = map[int]Value{}
		}
		view = v
		if hash, nested := v.(*Hash); nested {
			view = hash.view(t.glance)
		}
		t.seen[position] = view
		if g := t.glance; g.active {
			g.undo = append(g.undo, func() { delete(t.seen, position) })
		}
	}
	return view
}

// Detach returns v with no traced view in it, having read all that those hold.
func Detach(v Value) Value {
	switch v := v.(type) {
	case Array:
		if !holdsView(v) {
			return v
		}
		copied := make(Array, len(v))
		for i, item := range v {
			copied[i] = Detach(item)
		}
		return copied
	case *Hash:
		if !holdsView(v) {
			return v
		}
		builder := NewHashBuilder(v.Len())
		for key, value := range v.All() {
			builder.Set(Detach(key), Detach(value))
		}
		return builder.Hash()
	case *Sensitive:
		return &Sensitive{Secret: Detach(v.Secret)}
	}
	return v
}

func holdsView(v Value) bool {
	switch v := v.(type) {
	case Array:
		return slices.ContainsFunc(v, holdsView)
	case *Hash:
		return v != nil && (v.trace != nil ||
			slices.ContainsFunc(v.entries, func(e entry) bool { return holdsView(e.key) || holdsView(e.value) }))
	case *Sensitive:
		return holdsView(v.Secret)
	}
	return false
}

// Footprint says which parts of a hash were read. It holds no values, so
// nodes that run the same code mostly share one.
type Footprint struct {
	// Keys is set when the keys were listed or counted.
	Keys bool `json:"keys,omitzero"`
	// Entries are the keys that were asked for, found or not, in sorted order.
	Entries []FootprintEntry `json:"entries,omitempty"`
}

// FootprintEntry is one key that was asked for, and what was read below it.
type FootprintEntry struct {
	Key   string    `json:"key"`
	Below Footprint `json:"below,omitzero"`
}

// Footprint returns what has been read so far from a view with string keys.
func (h *Hash) Footprint() Footprint {
	if !h.Traced() {
		return Footprint{}
	}
	below := make(map[string]Footprint, len(h.trace.seen)+len(h.trace.missed))
	for key := range h.trace.missed {
		below[key] = Footprint{}
	}
	for position, view := range h.trace.seen {
		key, _ := h.entries[position].key.(String)
		nested, _ := view.(*Hash)
		below[string(key)] = nested.Footprint()
	}
	footprint := Footprint{Keys: h.trace.keysRead}
	for _, key := range slices.Sorted(maps.Keys(below)) {
		footprint.Entries = append(footprint.Entries, FootprintEntry{key, below[key]})
	}
	return footprint
}

// Digest sums the parts of h that the footprint covers. Code that left this
// footprint cannot tell apart two hashes with one digest.
func (f Footprint) Digest(h *Hash) [sha256.Size]byte {
	return sha256.Sum256(f.appendCovered(make([]byte, 0, 4096), h))
}

func (f Footprint) appendCovered(out []byte, h *Hash) []byte {
	const missing, nested = 0xff, 0xfe
	if f.Keys {
		out = AppendExact(out, h.Keys())
	}
	out = binary.AppendUvarint(out, uint64(len(f.Entries)))
	for _, read := range f.Entries {
		v, found := h.Lookup(read.Key)
		if hash, ok := v.(*Hash); ok {
			out = read.Below.appendCovered(append(out, nested), hash)
		} else if found {
			out = AppendExact(out, v)
		} else {
			out = append(out, missing)
		}
	}
	return out
}
