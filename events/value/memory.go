package value

// Approximate heap sizes on a 64-bit machine, with the allocator's rounding.
const (
	interfaceBytes  = 16
	stringBytes     = 16 + 8
	sliceBytes      = 24
	hashBytes       = 48
	indexEntryBytes = 48
)

// MemorySize estimates the bytes that parsed JSON takes. It counts a shared part
// each time that it occurs, and records no read of a traced hash.
func MemorySize(v Value) (size int) {
	switch v := v.(type) {
	case String:
		return stringBytes + len(v)
	case BigInt:
		return stringBytes + len(v)
	case Binary:
		return stringBytes + len(v)
	case Array:
		for _, item := range v {
			size += MemorySize(item)
		}
		return size + sliceBytes + cap(v)*interfaceBytes
	case *Hash:
		if v == nil {
			return 0
		}
		for _, e := range v.entries {
			size += MemorySize(e.key) + MemorySize(e.value)
		}
		return size + hashBytes + cap(v.entries)*2*interfaceBytes + len(v.index)*indexEntryBytes
	case *Sensitive:
		return interfaceBytes + MemorySize(v.Secret)
	default:
		return interfaceBytes / 2
	}
}
