package types

import (
	"slices"

	"bunraku/events/value"
)

type collectionType struct {
	header
	size span
}

func collectionOf(size span) Type { return named("Collection", &collectionType{size: size}) }

func (t *collectionType) Accepts(v value.Value) bool {
	switch v := v.(type) {
	case value.Array:
		return t.size.holds(len(v))
	case *value.Hash:
		return !t.size.given() || t.size.holds(v.Len())
	}
	return false
}

func (t *collectionType) covers(other Type, _ *guard) bool {
	switch other := other.(type) {
	case *collectionType:
		return t.size.covers(other.size)
	case *arrayType:
		return t.size.covers(other.size)
	case *hashType:
		return t.size.covers(other.size)
	case *tupleType:
		return t.size.covers(other.sizeAsSource())
	case *structType:
		return t.size.holds(len(other.fields))
	}
	return false
}

func (t *collectionType) parameters() []value.Value { return t.size.parameters() }

type arrayType struct {
	header
	element Type
	size    span
}

func arrayOf(element Type, size span) *arrayType {
	if size.empty() {
		element = unit
	}
	return named("Array", &arrayType{element: element, size: size})
}

func (t *arrayType) accepts(v value.Value, g *guard) bool {
	array, ok := v.(value.Array)
	if !ok || !t.size.holds(len(array)) {
		return false
	}
	if !is[*anyType](t.element) {
		for _, item := range array {
			if !g.accepts(t.element, item) {
				return false
			}
		}
	}
	return true
}

func (t *arrayType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *arrayType:
		return t.size.covers(other.size) && g.assignable(t.element, other.element)
	case *tupleType:
		return t.size.covers(other.sizeAsSource()) && all(other.items, func(item Type) bool { return g.assignable(t.element, item) })
	}
	return false
}

func (t *arrayType) parameters() []value.Value {
	if t.size.empty() || t.element == Any && !t.size.given() {
		return t.size.parameters()
	}
	return append([]value.Value{t.element}, t.size.parameters()...)
}

type hashType struct {
	header
	key, value Type
	size       span
}

func hashOf(key, value Type, size span) *hashType {
	if size.empty() {
		key, value = unit, unit
	}
	return named("Hash", &hashType{key: key, value: value, size: size})
}

// accepts reads no more of the hash than it must, as each read of a fact is recorded.
func (t *hashType) accepts(v value.Value, g *guard) bool {
	hash, ok := v.(*value.Hash)
	if !ok || t.size.given() && !t.size.holds(hash.Len()) {
		return false
	}
	anyValue := is[*anyType](t.value)
	if anyValue && is[*anyType](t.key) {
		return true
	}
	for i := range hash.Len() {
		if !g.accepts(t.key, hash.KeyAt(i)) {
			return false
		}
		if !anyValue {
			if _, item := hash.At(i); !g.accepts(t.value, item) {
				return false
			}
		}
	}
	return true
}

func (t *hashType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *hashType:
		return t.size.covers(other.size) && g.assignable(t.key, other.key) && g.assignable(t.value, other.value)
	case *structType:
		return t.size.holds(len(other.fields)) && all(other.fields, func(f field) bool {
			return g.accepts(t.key, value.String(f.name)) && g.assignable(t.value, f.value)
		})
	}
	return false
}

func (t *hashType) parameters() []value.Value {
	if t.size.empty() || t.key == Any && t.value == Any && !t.size.given() {
		return t.size.parameters()
	}
	return append([]value.Value{t.key, t.value}, t.size.parameters()...)
}

// tupleType gives each position a type. The last repeats, if the size allows.
type tupleType struct {
	header
	items []Type
	size  span
}

func tupleOf(items []Type, size span) *tupleType {
	return named("Tuple", &tupleType{items: items, size: size})
}

func (t *tupleType) bounds() span {
	if t.size.given() || len(t.items) == 0 {
		return t.size
	}
	return exactly(len(t.items))
}

// sizeAsSource follows Puppet, where a bare Tuple counts as empty when it is assigned to a collection.
func (t *tupleType) sizeAsSource() span {
	if t.size.given() {
		return t.size
	}
	return exactly(len(t.items))
}

func (t *tupleType) at(position int) Type {
	if len(t.items) == 0 {
		return Any
	}
	return t.items[min(position, len(t.items)-1)]
}

func (t *tupleType) accepts(v value.Value, g *guard) bool {
	array, ok := v.(value.Array)
	return ok && t.acceptsAll(array, g)
}

func (t *tupleType) acceptsAll(items []value.Value, g *guard) bool {
	if !t.bounds().holds(len(items)) {
		return false
	}
	for i, item := range items {
		if !g.accepts(t.at(i), item) {
			return false
		}
	}
	return true
}

func (t *tupleType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *tupleType:
		if len(t.items) > 0 && len(other.items) == 0 && t.bounds().min > 0 {
			return false
		}
		for i, item := range other.items {
			if !g.assignable(t.at(i), item) {
				return false
			}
		}
		return t.bounds().covers(other.bounds())
	case *arrayType:
		reached := t.items[:min(int64(len(t.items)), other.size.max)]
		return t.bounds().covers(other.size) && all(reached, func(item Type) bool { return g.assignable(item, other.element) })
	}
	return false
}

func (t *tupleType) parameters() []value.Value {
	if len(t.items) == 0 {
		return nil
	}
	return append(values(t.items), t.size.parameters()...)
}

type field struct {
	name string
	// optional is whether the key may be absent.
	optional bool
	value    Type
}

type structType struct {
	header
	fields []field
}

func structOf(fields []field) *structType { return named("Struct", &structType{fields: fields}) }

func (t *structType) field(name string) (field, bool) {
	if i := slices.IndexFunc(t.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return t.fields[i], true
	}
	return field{}, false
}

func (t *structType) accepts(v value.Value, g *guard) bool {
	hash, ok := v.(*value.Hash)
	if !ok {
		return false
	}
	g.addSteps(len(t.fields) / 4)
	present := 0
	for i := range t.fields {
		f := &t.fields[i]
		item, found := hash.Lookup(f.name)
		if found {
			present++
		}
		if found && !g.accepts(f.value, item) || !found && !f.optional {
			return false
		}
	}
	return present == hash.Len()
}

func (t *structType) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *structType:
		g.addSteps(len(t.fields) * len(other.fields) / 4)
		present := 0
		return all(t.fields, func(f field) bool {
			theirs, found := other.field(f.name)
			if !found {
				return f.optional
			}
			present++
			return (f.optional || !theirs.optional) && g.assignable(f.value, theirs.value)
		}) && present == len(other.fields)
	case *hashType:
		g.addSteps(len(t.fields))
		required := int64(0)
		return all(t.fields, func(f field) bool {
			if f.optional {
				return true
			}
			required++
			return g.assignable(f.value, other.value) && g.assignable(String, other.key)
		}) && between(required, int64(len(t.fields))).covers(other.size)
	}
	return false
}

func (f field) keyType() Type {
	if f.optional {
		return optionalOf(stringOf(f.name))
	}
	return stringOf(f.name)
}

func (t *structType) parameters() []value.Value {
	return t.spellFields(func(f field) bool { return Assignable(f.value, Undef) })
}

// spellFields returns the hash of keys and types. A key is a plain string if the field's optional equals optionalByDefault.
func (t *structType) spellFields(optionalByDefault func(field) bool) []value.Value {
	if len(t.fields) == 0 {
		return nil
	}
	spec := value.NewHashBuilder(len(t.fields))
	for _, f := range t.fields {
		switch {
		case f.optional == optionalByDefault(f):
			spec.Put(f.name, f.value)
		case f.optional:
			spec.Set(f.keyType(), f.value)
		default:
			spec.Set(notUndefOf(f.keyType()), f.value)
		}
	}
	return []value.Value{spec.Hash()}
}
