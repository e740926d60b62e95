package eval

import (
	"fmt"
	"unsafe"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// maxHeldBytes bounds the memory that one compile references at one time.
const maxHeldBytes = 1 << 30

// The sizes of the records that a compile keeps besides values.
const (
	resourceBytes  = int(unsafe.Sizeof(resource{})) + 256 // with its index entries and edges
	parameterBytes = int(unsafe.Sizeof(parameter{}))
	overrideBytes  = int(unsafe.Sizeof(override{}))
	referenceBytes = int(unsafe.Sizeof(reference{}))
)

// memoryAccount tracks one compile's memory without reading the process's heap,
// so the outcome depends on the compile's inputs alone. Allocations only add to
// upperBound. Once that exceeds maxHeldBytes, measureMemory walks what is still
// referenced, which tells retention from garbage such as that of reduce().
type memoryAccount struct {
	// temporaries are the values made by the bodies and calls in progress. They
	// include every local variable, operand and partial result on the Go stack.
	temporaries []value.Value
	// recordBytes counts resources, overrides, arrows and messages, which live until the compile ends.
	recordBytes int
	// upperBound is the last measurement plus all bytes allocated since.
	upperBound int
}

// addTemporary records a new value of the given size.
func (m *memoryAccount) addTemporary(v value.Value, bytes int) {
	// A smaller value counts as part of whatever comes to reference it.
	const minTrackedBytes = 64
	m.upperBound += bytes
	if bytes >= minTrackedBytes {
		m.temporaries = append(m.temporaries, v)
	}
}

// addRecord counts bytes that stay allocated until the compile ends.
func (m *memoryAccount) addRecord(bytes int) {
	m.recordBytes += bytes
	m.upperBound += bytes
}

// releaseTemporaries forgets all temporaries but the first count.
func (m *memoryAccount) releaseTemporaries(count int) {
	if count < len(m.temporaries) {
		clear(m.temporaries[count:])
		m.temporaries = m.temporaries[:count]
	}
}

// collectsBlockResults reports whether a function keeps the result of every call of its lambda, and not only the last.
func collectsBlockResults(function string) bool {
	name := className(function)
	return name == "map" || name == "group_by" || name == "unique" || name == "call"
}

// measureMemory fails if the compile references more than maxHeldBytes.
func (c *compile) measureMemory() error {
	meter := types.NewMemoryMeter()
	meter.Add(c.memory.temporaries...)
	addParameters := func(parameters []parameter) {
		for i := range parameters {
			meter.Add(parameters[i].value)
		}
	}
	visited := map[*scope]bool{}
	addScope := func(s *scope) {
		for ; s != nil && !visited[s]; s = s.parent {
			visited[s] = true
			meter.Add(s.base.slots...)
			for _, defaults := range s.defaults {
				addParameters(defaults)
			}
		}
	}
	for _, r := range c.resources {
		addParameters(r.parameters)
		addScope(r.scope)
	}
	for _, s := range c.classScopes {
		addScope(s)
	}
	for _, o := range c.overrides {
		addParameters(o.parameters)
	}
	for _, g := range c.gatherers {
		if k, ok := g.(*collector); ok {
			addParameters(k.overrides)
			addScope(k.scope)
		}
	}
	heldBytes := meter.Bytes() + c.memory.recordBytes
	if heldBytes > maxHeldBytes {
		return fmt.Errorf("the compile holds more than the limit of %d MiB", maxHeldBytes>>20)
	}
	// Close to the limit, leave room so that not every allocation causes a walk.
	c.memory.upperBound = min(heldBytes, maxHeldBytes-maxHeldBytes/8)
	return nil
}
