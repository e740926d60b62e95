package types

import "bunraku/events/value"

// MemoryMeter estimates the memory of a set of values. Unlike Gauge, it counts a shared part once.
type MemoryMeter struct {
	bytes       int
	addresses   map[value.Address]struct{}
	richVisited map[value.Value]struct{}
}

// NewMemoryMeter returns a meter that has counted nothing.
func NewMemoryMeter() *MemoryMeter {
	return &MemoryMeter{addresses: map[value.Address]struct{}{}, richVisited: map[value.Value]struct{}{}}
}

// Bytes returns the total so far.
func (m *MemoryMeter) Bytes() int { return m.bytes }

// Add counts the parts of the values that are not counted yet. It skips nil.
func (m *MemoryMeter) Add(values ...value.Value) {
	for _, v := range values {
		m.add(v)
	}
}

func (m *MemoryMeter) add(v value.Value) {
	// Below this length, an entry in addresses would take more memory than the string.
	const minSharedLength = 32
	switch typed := v.(type) {
	case nil, value.Int, value.Float, value.Bool:
	case value.String:
		if len(typed) < minSharedLength || m.visitAddress(v) {
			m.bytes += len(typed)
		}
	case value.Binary:
		m.add(value.String(typed))
	case value.Array:
		if m.visitAddress(v) {
			m.bytes += len(typed) * itemBytes
			m.Add(typed...)
		}
	case *value.Hash:
		if m.visitAddress(v) {
			for key, item := range typed.AllUntracked() {
				m.bytes += entryBytes
				m.Add(key, item)
			}
		}
	case Resource:
		m.add(value.String(typed.Title))
	case *value.Sensitive, *Instance, *Iterator, *URI, *SemVer, *pattern, Type:
		if _, visited := m.richVisited[v]; !visited {
			m.richVisited[v] = struct{}{}
			textBytes, parts := listParts(v)
			m.bytes += entryBytes + textBytes + len(parts)*itemBytes
			m.Add(parts...)
		}
	}
}

// visitAddress reports whether this is the first visit of a string, array or hash.
func (m *MemoryMeter) visitAddress(v value.Value) bool {
	address, ok := value.AddressOf(v)
	if _, visited := m.addresses[address]; visited || !ok {
		return false
	}
	m.addresses[address] = struct{}{}
	return true
}
