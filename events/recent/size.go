package recent

import (
	"reflect"
	"unsafe"
)

// mapEntryOverhead approximates a map's control bytes and unused slots, for each entry.
const mapEntryOverhead = 24

// SizeOf estimates the bytes of a value and of all that it points to, which nothing
// may change meanwhile. It does not follow functions or channels.
func SizeOf[T any](v T) int {
	sizer := sizer{visited: map[unsafe.Pointer]bool{}}
	return int(unsafe.Sizeof(v)) + sizer.measureReferenced(reflect.ValueOf(&v).Elem())
}

// SizeOfEntry is SizeOf for a key and its value, as NewCache takes it.
func SizeOfEntry[K, V any](key K, v V) int { return SizeOf(key) + SizeOf(v) }

// FixedSize is for NewCache, where neither keys nor values point to anything that the cache alone retains.
func FixedSize[K, V any](key K, v V) int { return int(unsafe.Sizeof(key) + unsafe.Sizeof(v)) }

type sizer struct{ visited map[unsafe.Pointer]bool }

// measureReferenced returns the bytes that v points to, without those of v itself.
func (s sizer) measureReferenced(v reflect.Value) (size int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer:
		if v.IsNil() || s.visited[v.UnsafePointer()] {
			return 0
		}
		s.visited[v.UnsafePointer()] = true
		return s.measureWhole(v.Elem())
	case reflect.Interface:
		if !v.IsNil() {
			return s.measureWhole(v.Elem())
		}
	case reflect.Slice:
		return v.Cap()*int(v.Type().Elem().Size()) + s.measureElements(v)
	case reflect.Array:
		return s.measureElements(v)
	case reflect.Struct:
		for i := range v.NumField() {
			size += s.measureReferenced(v.Field(i))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			size += mapEntryOverhead + s.measureWhole(key) + s.measureWhole(element)
		}
	default:
	}
	return size
}

func (s sizer) measureWhole(v reflect.Value) int {
	return int(v.Type().Size()) + s.measureReferenced(v)
}

func (s sizer) measureElements(v reflect.Value) (size int) {
	if v.Type().Elem().Kind() <= reflect.Complex128 {
		return 0 // Booleans and numbers point to nothing.
	}
	for i := range v.Len() {
		size += s.measureReferenced(v.Index(i))
	}
	return size
}

// SizeOfBytes is for NewCache, where values are byte slices and keys have a fixed size.
func SizeOfBytes[K any](key K, data []byte) int { return FixedSize(key, data) + cap(data) }
