package types

import (
	"fmt"

	"bunraku/events/value"
)

var (
	errValueTooLarge = fmt.Errorf("the value would hold more than %d items, counting shared parts each time that they occur", MaxItems)
	errValueTooDeep  = fmt.Errorf("the value would nest more than %d deep", value.MaxDepth)
)

// Gauge holds values to the limits as they are made. A value can be small only
// because it holds the same parts many times over, so it is measured unfolded;
// whatever then walks it needs no guard of its own. The zero Gauge is ready.
type Gauge struct {
	// recent saves walking a large value again each time that a loop wraps it.
	recent [16]measured
	next   int
}

type measured struct {
	at   value.Address
	size Size
}

// Size is the size of a value, with a shared part counted each time that it occurs.
type Size struct{ items, textBytes, depth int }

// The memory that an array element and a hash entry take, without what they reference.
const itemBytes, entryBytes = 16, 64

// Bytes estimates the memory that the value would take if it shared no part.
func (s Size) Bytes() int { return s.textBytes + s.items*entryBytes/2 }

func (s Size) check() error {
	switch {
	case s.items > MaxItems:
		return errValueTooLarge
	case s.textBytes > MaxText:
		return ErrTextTooLong
	case s.depth > value.MaxDepth:
		return errValueTooDeep
	}
	return nil
}

// worthRemembering is the number of items from which a walk costs more than a search.
const worthRemembering = 256

// Measure returns the size of v, or an error if that exceeds a limit.
func (g *Gauge) Measure(v value.Value) (Size, error) {
	size := g.measure(v, 0)
	return size, size.check()
}

// measure returns the size of v, which is nested level deep. It stops early at a limit.
func (g *Gauge) measure(v value.Value, level int) Size {
	switch v := v.(type) {
	case value.String:
		return Size{textBytes: len(v)}
	case value.Int, value.Bool:
		return Size{}
	case value.Array, *value.Hash:
		return g.measureCollection(v, level)
	}
	textBytes, parts := listParts(v)
	size := g.measureItems(parts, level)
	size.textBytes += textBytes
	return size
}

func (g *Gauge) measureCollection(v value.Value, level int) (size Size) {
	at, ok := value.AddressOf(v)
	if !ok {
		return size
	}
	for i := range min(g.next, len(g.recent)) {
		if g.recent[i].at == at {
			return g.recent[i].size
		}
	}
	if hash, ok := v.(*value.Hash); ok {
		for key, item := range hash.AllUntracked() {
			if !g.addPart(&size, key, level) || !g.addPart(&size, item, level) {
				break
			}
		}
	} else {
		size = g.measureItems(v.(value.Array), level)
	}
	if size.items >= worthRemembering && size.check() == nil {
		g.recent[g.next%len(g.recent)] = measured{at, size}
		g.next++
	}
	return size
}

func (g *Gauge) measureItems(items value.Array, level int) (size Size) {
	for _, item := range items {
		if !g.addPart(&size, item, level) {
			break
		}
	}
	return size
}

// addPart adds the size of part to total, and reports whether total is within the limits.
func (g *Gauge) addPart(total *Size, part value.Value, level int) bool {
	var size Size
	if text, ok := part.(value.String); ok {
		size.textBytes = len(text)
	} else if level < value.MaxDepth {
		size = g.measure(part, level+1)
	} else {
		size.depth = value.MaxDepth
	}
	*total = Size{total.items + size.items + 1, total.textBytes + size.textBytes, max(total.depth, size.depth+1)}
	return total.check() == nil
}

// Total applies the limits to an array while it is being built. The zero Total is ready.
type Total struct {
	gauge Gauge
	size  Size
}

// Add counts one more element, and returns an error once the array exceeds a limit.
func (t *Total) Add(element value.Value) error {
	t.gauge.addPart(&t.size, element, 0)
	return t.size.check()
}

// listParts returns the length of the text and the values within v, which is
// neither a String nor a collection. An alias or a named object type may be
// recursive and has no parts: operations that follow those use a guard.
func listParts(v value.Value) (textBytes int, parts value.Array) {
	switch v := v.(type) {
	case value.Binary:
		return len(v), nil
	case value.BigInt:
		return len(v), nil
	case *value.Sensitive:
		return 0, value.Array{v.Secret}
	case *pattern:
		return len(v.Source()), nil
	case *URI:
		return 0, value.Array{v.parts}
	case *SemVer:
		return len(v.Prerelease) + len(v.Build), nil
	case *Instance:
		return 0, value.Array{v.class, v.attributes}
	case *Iterator:
		if v.source != nil {
			return 0, value.Array{v.source}
		}
		return 0, v.items
	case Resource:
		return len(v.TypeName) + len(v.Title), nil
	case Class:
		return len(v.ClassName), nil
	case *Object:
		if v.anonymous && v != anyObject {
			return 0, value.Array{v.definition()}
		}
		return len(v.name), nil
	case Type:
		return 0, exactParameters(v)
	}
	return 0, nil
}
