package types

import (
	"cmp"
	"fmt"
	"strings"

	"bunraku/events/value"
)

// In rich data a type is an object of Puppet's meta-model, Pcore: Integer[1] is
// a Pcore::IntegerType whose attribute "from" is 1.

func present(condition bool, v value.Value) value.Value {
	if condition {
		return v
	}
	return nil
}

func (s span) asType() value.Value { return present(s.given(), integerIn(s)) }

func (g *guard) typeAttributes(t Type) (className string, attributes *value.Hash) {
	switch t := t.(type) {
	case Resource:
		return "Pcore::ResourceType", attributesOf("type_name", present(t.TypeName != "", value.String(t.TypeName)), "title", present(t.HasTitle, value.String(t.Title)))
	case *Alias:
		return "Pcore::TypeAliasType", attributesOf("name", value.String(t.name), "type_expr", value.Undef, "resolved_type", present(!t.refersTo(t.target, map[*Alias]bool{}, g), t.target))
	case *Object:
		return "Pcore::ObjectType", attributesOf("_pcore_init_hash", unbare(t.definition()))
	case *refinement:
		return "Pcore::ObjectTypeExtensionType", attributesOf("base_type", t.base, "init_parameters", value.Array(t.parameters()))
	}
	return "Pcore::" + t.Name() + "Type", coreAttributes(t)
}

func coreAttributes(t Type) *value.Hash {
	switch t := t.(type) {
	case *integerType:
		return coreAttributes(t.bounds())
	case *rangeType:
		return attributesOf("from", t.from, "to", t.to)
	case *stringType:
		if t.literal {
			return attributesOf("size_type_or_value", value.String(t.text))
		}
		return attributesOf("size_type_or_value", t.size.asType())
	case *enumType:
		return attributesOf("values", value.Strings(t.choices), "case_insensitive", present(t.fold, value.Bool(true)))
	case *patternType:
		return attributesOf("patterns", values(mapped(t.patterns, regexpOf)))
	case *regexpType:
		if t.only != nil {
			return attributesOf("pattern", value.String(t.only.Source()))
		}
	case *collectionType:
		return attributesOf("size_type", t.size.asType())
	case *arrayType:
		return attributesOf("element_type", present(t.element != Any || t.size.given(), t.element), "size_type", t.size.asType())
	case *hashType:
		valueShown := t.value != Any || t.size.given()
		return attributesOf("key_type", present(t.key != Any || valueShown, t.key), "value_type", present(valueShown, t.value), "size_type", t.size.asType())
	case *tupleType:
		return attributesOf("types", values(t.items), "size_type", t.size.asType())
	case *variantType:
		return attributesOf("types", values(t.choices))
	case *structType:
		return attributesOf("elements", values(mapped(t.fields, field.asInstance)))
	case *callableType:
		return attributesOf("param_types", present(t.takes != nil, t.takes), "block_type", t.block, "return_type", cmp.Or[value.Value](t.returns, value.Undef))
	case *initType:
		return attributesOf("type", t.inner, "init_args", present(len(t.extra) > 0, t.extra))
	case *sensitiveType, *booleanType:
	case wrapping:
		return attributesOf("type", t.wrapped())
	case *semVerType:
		return attributesOf("ranges", present(len(t.ranges) > 0, values(t.ranges)))
	case *uriType:
		return attributesOf("parameters", present(t.wanted.Len() > 0, t.wanted))
	case *runtimeType:
		return attributesOf("runtime", present(t.runtime != "", value.String(t.runtime)), "name_or_pattern", present(t.class != "", value.String(t.class)))
	case Class:
		return attributesOf("class_name", present(t.ClassName != "", value.String(t.ClassName)))
	case Reference:
		return attributesOf("type_string", value.String(t.Text))
	}
	return nil
}

const structElement = "Pcore::StructElement"

func (f field) asInstance() *Instance {
	class := builtinObject(structElement, member{name: "key_type", typ: Any}, member{name: "value_type", typ: Any})
	return &Instance{class, attributesOf("key_type", f.keyType(), "value_type", f.value)}
}

// refersTo reports whether the alias occurs within v. Such an alias has no finite form but its name.
func (a *Alias) refersTo(v value.Value, visited map[*Alias]bool, g *guard) bool {
	g.enter(allocationSteps)
	defer g.leave()
	within := func(parts []value.Value) bool {
		return !all(parts, func(part value.Value) bool { return !a.refersTo(part, visited, g) })
	}
	switch v := v.(type) {
	case *Alias:
		if v == a || visited[v] {
			return v == a
		}
		visited[v] = true
		return a.refersTo(v.target, visited, g)
	case Type:
		return within(exactParameters(v))
	case value.Array:
		return within(v)
	case *value.Hash:
		return within(Values(v))
	}
	return false
}

// unbare makes strings of the bare words in an object's definition, and names of the objects in it, which may recur.
func unbare(v value.Value) value.Value {
	switch v := v.(type) {
	case bare:
		return value.String(v)
	case *value.Hash:
		plain := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			plain.Set(unbare(key), unbare(item))
		}
		return plain.Hash()
	case *Object:
		if !v.anonymous {
			return Reference{v.name}
		}
	case *arrayType:
		return arrayOf(unbare(v.element).(Type), v.size)
	case *hashType:
		return hashOf(v.key, unbare(v.value).(Type), v.size)
	case *variantType:
		return variantOf(mapped(v.choices, func(choice Type) Type { return unbare(choice).(Type) })...)
	case *Alias:
		return Reference{v.name}
	case Type:
		return transformParts(v, func(part Type) Type { return unbare(part).(Type) })
	}
	return v
}

// typeFromAttributes is the reverse of typeAttributes. A struct's element comes back as a key and a value.
func typeFromAttributes(className string, attributes *value.Hash, l Loader) (value.Value, error) {
	get := func(name string) value.Value { return value.Dig(attributes, name) }
	or := func(name string, usual value.Value) value.Value {
		if v := get(name); v != value.Undef {
			return v
		}
		return usual
	}
	name := strings.TrimSuffix(strings.TrimPrefix(className, "Pcore::"), "Type")
	switch name {
	case "StructElement":
		return value.Array{get("key_type"), get("value_type")}, nil
	case "Unit":
		return unit, nil
	case "TypeReference":
		return Parse(Text(get("type_string")), l)
	case "TypeAlias":
		return aliasFromAttributes(Text(get("name")), get("resolved_type"), l)
	case "ObjectTypeExtension":
		return Access(get("base_type"), Splat(get("init_parameters")), l)
	case "Object":
		if known, err := load(Text(value.Dig(get("_pcore_init_hash"), "name")), l); err != nil || is[*Object](known) {
			return known, err
		}
		return Access(anyObject, []value.Value{get("_pcore_init_hash")}, l)
	}
	t, known := Core(name)
	if !known {
		return nil, fmt.Errorf("rich data names the unknown type %s", className)
	}
	var keys value.Array
	switch name {
	case "Integer", "Float", "Timestamp", "Timespan":
		keys = value.Array{or("from", value.Default), or("to", value.Default)}
	case "String":
		if text, ok := get("size_type_or_value").(value.String); ok {
			return stringOf(string(text)), nil
		}
		keys = Splat(get("size_type_or_value"))
	case "Array":
		keys = value.Array{or("element_type", Any)}
	case "Hash":
		keys = value.Array{or("key_type", Any), or("value_type", Any)}
	case "Struct":
		elements, err := hashFromPairs(Splat(get("elements")))
		if err != nil {
			return nil, err
		}
		return structFrom(elements)
	case "Callable":
		takes, _ := get("param_types").(*tupleType)
		block, _ := get("block_type").(Type)
		returns, _ := get("return_type").(Type)
		return named(name, &callableType{takes: takes, block: block, returns: returns}), nil
	case "URI":
		keys = value.Array{or("parameters", value.HashOf())}
	default:
		for _, attribute := range []string{
			"type", "init_args", "types", "values", "case_insensitive", "patterns", "pattern", "ranges",
			"runtime", "name_or_pattern", "class_name", "type_name", "title",
		} {
			keys = append(keys, Splat(get(attribute))...)
		}
	}
	if size, ok := get("size_type").(*integerType); ok {
		keys = append(keys, size.parameters()...)
	}
	if len(keys) == 0 {
		return t, nil
	}
	return Access(t, keys, l)
}

func aliasFromAttributes(name string, target value.Value, l Loader) (value.Value, error) {
	known, err := load(name, l)
	t, resolved := target.(Type)
	if err != nil || !is[Reference](known) || !resolved {
		return known, err
	}
	alias := NewAlias(name)
	return alias, alias.Define(t)
}
