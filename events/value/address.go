package value

import "unsafe"

// Address tells a value from an equal one that was made elsewhere. It keeps
// the value alive, so no other can come to have the same address.
type Address struct {
	start  unsafe.Pointer
	length int
}

// AddressOf identifies a string, an array or a hash, and reads nothing of it.
// Go shares the memory of empty values and single characters, so those have none.
func AddressOf(v Value) (_ Address, ok bool) {
	switch v := v.(type) {
	case String:
		return Address{unsafe.Pointer(unsafe.StringData(string(v))), len(v)}, len(v) > 1
	case Array:
		return Address{unsafe.Pointer(unsafe.SliceData(v)), len(v)}, len(v) > 0
	case *Hash:
		return Address{start: unsafe.Pointer(v)}, v != nil && (v.trace != nil || len(v.entries) > 0)
	}
	return Address{}, false
}

// Same reports whether two values have one address.
func Same(a, b Value) bool {
	first, ok := AddressOf(a)
	second, _ := AddressOf(b)
	return ok && first == second
}
