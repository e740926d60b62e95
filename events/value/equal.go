package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// Equal reports whether a and b are one hash key: the same kind and content,
// letter case included, with hashes compared in any order. The language's ==
// is looser and belongs to the compiler.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case Array:
		other, ok := b.(Array)
		return ok && slices.EqualFunc(a, other, Equal)
	case *Hash:
		other, ok := b.(*Hash)
		return ok && equalHashes(a, other)
	case *Sensitive:
		other, ok := b.(*Sensitive)
		return ok && Equal(a.Secret, other.Secret)
	case Rich:
		other, ok := b.(Rich)
		return ok && a.Identity() == other.Identity()
	}
	return a == b
}

func equalHashes(a, b *Hash) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, value := range a.All() {
		if other, found := b.Get(key); !found || !Equal(value, other) {
			return false
		}
	}
	return true
}

// AppendIdentity appends bytes that are the same for values that are Equal.
func AppendIdentity(out []byte, v Value) []byte { return appendCanonical(out, v, false) }

// AppendExact is AppendIdentity with the order of hash entries significant.
// It suits cache keys and digests.
func AppendExact(out []byte, v Value) []byte { return appendCanonical(out, v, true) }

func appendCanonical(out []byte, v Value, ordered bool) []byte {
	out = append(out, byte(v.Kind()))
	switch v := v.(type) {
	case Bool:
		if v {
			return append(out, 1)
		}
		return append(out, 0)
	case Int:
		return binary.AppendVarint(out, int64(v))
	case Float:
		return binary.BigEndian.AppendUint64(out, math.Float64bits(float64(v)))
	case String:
		return appendSized(out, string(v))
	case BigInt:
		return appendSized(out, string(v))
	case Binary:
		return appendSized(out, string(v))
	case Array:
		out = binary.AppendUvarint(out, uint64(len(v)))
		for _, item := range v {
			out = appendCanonical(out, item, ordered)
		}
	case *Hash:
		return appendCanonicalHash(out, v, ordered)
	case *Sensitive:
		return appendCanonical(out, v.Secret, ordered)
	case Rich:
		return appendSized(out, v.Identity())
	}
	return out
}

func appendCanonicalHash(out []byte, hash *Hash, ordered bool) []byte {
	out = binary.AppendUvarint(out, uint64(hash.Len()))
	if ordered {
		for key, value := range hash.All() {
			out = AppendExact(AppendExact(out, key), value)
		}
		return out
	}
	entries := make([][]byte, 0, hash.Len())
	for key, value := range hash.All() {
		entries = append(entries, AppendIdentity(AppendIdentity(nil, key), value))
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(out, bytes.Join(entries, nil)...)
}

func appendSized(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
