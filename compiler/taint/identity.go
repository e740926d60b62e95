package taint

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// identity distinguishes a value from an equal one that was allocated elsewhere.
// It keeps the value alive, so the address is never reused.
type identity struct {
	address unsafe.Pointer
	length  int
}

// identityOf uses the bytes of a string and the items of an array, which survive a
// conversion to and from value.Value. For any other value it uses the interface's data word.
func identityOf(v value.Value) identity {
	switch v := v.(type) {
	case value.String:
		if v != "" {
			return identity{unsafe.Pointer(unsafe.StringData(string(v))), len(v)}
		}
	case value.Array:
		if cap(v) > 0 {
			return identity{unsafe.Pointer(unsafe.SliceData(v)), -1 - len(v)}
		}
	}
	return identity{address: (*[2]unsafe.Pointer)(unsafe.Pointer(&v))[1]}
}

// identityFilter is a Bloom filter with one hash function.
type identityFilter [1 << filterBits / 64]uint64

const filterBits = 13

func (id identity) filterIndex() uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return uint64(uintptr(id.address)) * goldenRatio >> (64 - filterBits)
}

func (f *identityFilter) add(id identity) { f[id.filterIndex()/64] |= 1 << (id.filterIndex() % 64) }

func (f *identityFilter) mayContain(id identity) bool {
	return f[id.filterIndex()/64]&(1<<(id.filterIndex()%64)) != 0
}

// hasOwnIdentity reports whether v can be labeled without a copy. Go shares the
// memory of booleans, small integers, single characters and empty values.
func hasOwnIdentity(v value.Value) bool {
	_, ok := value.AddressOf(v)
	return ok && !isView(v)
}

// copyLeaf returns an equal value with a new identity. It returns false for
// values that say nothing of a secret: undef, default and the name of a type.
func copyLeaf(v value.Value) (value.Value, bool) {
	if text, ok := v.(value.String); ok && text != "" {
		return value.String(strings.Clone(string(text))), true
	}
	if t, ok := v.(types.Type); v == value.Undef || v == value.Default || ok && !strings.Contains(types.Text(t), "[") {
		return v, false
	}
	// Interface allocates a copy of an addressable value. A pointer keeps its identity.
	copied := reflect.New(reflect.TypeOf(v)).Elem()
	copied.Set(reflect.ValueOf(v))
	return copied.Interface().(value.Value), true
}

// isView reports whether v is a view of the facts, in which every read is recorded.
func isView(v value.Value) bool {
	hash, ok := v.(*value.Hash)
	return ok && hash.Traced()
}

func isContainer(v value.Value) bool {
	kind := v.Kind()
	return kind == value.KindArray || kind == value.KindHash || kind == value.KindSensitive
}

// containsValue reports whether v, or a value within it, passes test. It does not read the facts.
func containsValue(v value.Value, test func(value.Value) bool) bool {
	if test(v) {
		return true
	}
	switch v := v.(type) {
	case *value.Sensitive:
		return containsValue(v.Secret, test)
	case value.Array:
		return slices.ContainsFunc(v, func(item value.Value) bool { return containsValue(item, test) })
	case *value.Hash:
		if !v.Traced() {
			for key, member := range v.All() {
				if containsValue(key, test) || containsValue(member, test) {
					return true
				}
			}
		}
	}
	return false
}

// childrenOf returns a new list of a container's values, with a hash's keys and values in turn.
func childrenOf(container value.Value) value.Array {
	switch container := container.(type) {
	case *value.Sensitive:
		return value.Array{container.Secret}
	case value.Array:
		// The spare capacity gives an empty array an identity.
		return append(make(value.Array, 0, max(len(container), 1)), container...)
	}
	hash := container.(*value.Hash)
	children := make(value.Array, 0, 2*hash.Len())
	for key, member := range hash.All() {
		children = append(children, key, member)
	}
	return children
}

// rebuild returns a new container of the same kind with children, as childrenOf lists them.
func rebuild(container value.Value, children value.Array) value.Value {
	switch container.Kind() {
	case value.KindSensitive:
		return &value.Sensitive{Secret: children[0]}
	case value.KindHash:
		return value.HashOf(children...)
	}
	return children
}

// mapChildren replaces each value in container. It returns container itself if none changes.
func mapChildren(container value.Value, replace func(value.Value) value.Value) value.Value {
	children, changed := childrenOf(container), false
	for i, child := range children {
		children[i] = replace(child)
		changed = changed || identityOf(children[i]) != identityOf(child)
	}
	if !changed {
		return container
	}
	return rebuild(container, children)
}

// mapValues is mapChildren, but leaves a hash's keys as they are.
func mapValues(container value.Value, replace func(value.Value) value.Value) value.Value {
	isKey := false
	return mapChildren(container, func(child value.Value) value.Value {
		if isKey = !isKey && container.Kind() == value.KindHash; isKey {
			return child
		}
		return replace(child)
	})
}

// estimateSize approximates the bytes that keeping v alive costs, without the values within it.
func estimateSize(v value.Value) int {
	const overhead, itemSize, entrySize = 96, 16, 64
	switch v := v.(type) {
	case value.String:
		return overhead + len(v)
	case value.Array:
		return overhead + itemSize*len(v)
	case *value.Hash:
		if !v.Traced() {
			return overhead + entrySize*v.Len()
		}
	}
	return overhead
}
