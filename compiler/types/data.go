package types

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/events/value"
)

// The keys with which plain data marks a rich value.
const (
	TypeKey  = "__ptype"
	ValueKey = "__pvalue"
)

func tagged(typeName string, content value.Value) *value.Hash {
	return value.HashOf(value.String(TypeKey), value.String(typeName), value.String(ValueKey), content)
}

// ToData turns v into plain data, in the rich-data form of Puppet's catalogs.
// What is plain already is returned as it is. It can panic with an *Abort.
func ToData(v value.Value) value.Value {
	if isPlain(v) {
		return v
	}
	return new(guard).toData(v)
}

func (g *guard) toData(v value.Value) value.Value {
	if isPlain(v) {
		return v
	}
	g.enter(allocationSteps)
	defer g.leave()
	switch v := v.(type) {
	case value.Array:
		return value.Array(mapped(v, g.toData))
	case *value.Hash:
		return g.hashToData(v)
	case *value.Sensitive:
		return tagged("Sensitive", g.toData(v.Secret))
	case *pattern:
		return tagged("Regexp", value.String(v.Source()))
	case value.Binary, Timestamp, Timespan, *SemVer, *SemVerRange, *URI:
		return tagged(kindName(v), value.String(Text(v)))
	case *Instance:
		return g.objectToData(v.class.name, v.givenAttributes())
	case Type:
		// The rich data of a type takes several hashes.
		g.addSteps((8 + len(exactParameters(v))) * allocationSteps)
		return g.objectToData(g.typeAttributes(v))
	case *Iterator, Foreign:
		return value.String(Text(v))
	}
	return value.HashOf(value.String(TypeKey), value.String("Default"))
}

func isPlain(v value.Value) bool {
	switch v := v.(type) {
	case value.String, value.Int, value.Bool, value.Float, value.BigInt:
		return true
	case value.Array:
		return all(v, isPlain)
	case *value.Hash:
		for i := range v.Len() {
			if key, item := v.At(i); !isPlainKey(key) || !isPlain(item) {
				return false
			}
		}
		return true
	}
	return v == value.Undef
}

func isPlainKey(key value.Value) bool {
	text, ok := key.(value.String)
	return ok && text != TypeKey
}

func (g *guard) hashToData(hash *value.Hash) value.Value {
	keysAndValues := make(value.Array, 0, 2*hash.Len())
	for key, item := range hash.All() {
		keysAndValues = append(keysAndValues, g.toData(key), g.toData(item))
	}
	if all(hash.Keys(), isPlainKey) {
		return value.HashOf(keysAndValues...)
	}
	return tagged("Hash", keysAndValues)
}

func (g *guard) objectToData(typeName string, attributes *value.Hash) value.Value {
	data := value.NewHashBuilder(attributes.Len() + 1)
	data.Put(TypeKey, value.String(typeName))
	for name, attribute := range attributes.All() {
		data.Put(Text(name), g.toData(attribute))
	}
	return data.Hash()
}

// FromData is the reverse of ToData. The loader finds object types and aliases; it may be nil.
func FromData(v value.Value, l Loader) (_ value.Value, err error) {
	if isPlain(v) {
		return v, nil
	}
	defer Recover(&err)
	return fromData(v, l), nil
}

// fromData panics with an *Abort.
func fromData(v value.Value, l Loader) value.Value {
	switch v := v.(type) {
	case value.Array:
		return value.Array(mapped(v, func(item value.Value) value.Value { return fromData(item, l) }))
	case *value.Hash:
		entries := value.NewHashBuilder(v.Len())
		typeName, marked := value.Dig(v, TypeKey).(value.String)
		for key, item := range v.All() {
			if !marked || key != value.String(TypeKey) {
				entries.Set(key, fromData(item, l))
			}
		}
		if !marked {
			return entries.Hash()
		}
		return must(richFromData(string(typeName), entries.Hash(), l))
	}
	return v
}

func richFromData(typeName string, attributes *value.Hash, l Loader) (value.Value, error) {
	content, wrapped := attributes.Lookup(ValueKey)
	switch {
	case typeName == "Default":
		return value.Default, nil
	case typeName == "Sensitive":
		return &value.Sensitive{Secret: content}, nil
	case typeName == "Symbol":
		return content, nil
	case typeName == "Hash":
		if keysAndValues, ok := content.(value.Array); ok && len(keysAndValues)%2 == 0 {
			return value.HashOf(keysAndValues...), nil
		}
		return nil, errors.New("a rich Hash needs an array of keys and values")
	case strings.HasPrefix(typeName, "Pcore::"):
		return typeFromAttributes(typeName, attributes, l)
	case !wrapped:
		content = attributes
	}
	t, err := Parse(typeName, l)
	if err != nil {
		return nil, err
	} else if is[Reference](t) {
		return nil, fmt.Errorf("rich data names the unknown type %s", typeName)
	}
	return construct(t, []value.Value{content}, l)
}

// attributesOf makes a hash of names and values in turn, without the trailing ones that are absent.
func attributesOf(namesAndValues ...any) *value.Hash {
	for len(namesAndValues) > 0 && namesAndValues[len(namesAndValues)-1] == nil {
		namesAndValues = namesAndValues[:len(namesAndValues)-2]
	}
	var attributes value.HashBuilder
	for pair := range slices.Chunk(namesAndValues, 2) {
		attribute, ok := pair[1].(value.Value)
		if !ok {
			attribute = value.Undef
		}
		attributes.Put(pair[0].(string), attribute)
	}
	return attributes.Hash()
}
