package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"bunraku/events/value"
)

// Label names v's type for a message, with its article: "an Integer". It shows nothing of the value.
func Label(v value.Value) string {
	if t, ok := v.(Type); ok {
		return "the type " + spell(t, printer{})
	}
	return withArticle(kindName(v))
}

func kindName(v value.Value) string {
	switch v := v.(type) {
	case value.Array:
		return "Array"
	case *value.Hash:
		return "Hash"
	case Type:
		return typeOf(v).String()
	}
	return InferReduced(v).Name()
}

func withArticle(name string) string {
	if strings.ContainsRune("AEIO", rune(name[0])) || strings.HasPrefix(name, "Un") {
		return "an " + name
	}
	return "a " + name
}

// Mismatch says why v is not an instance of t, in words that follow a subject:
// "expects a String value, got Integer", or "index 2 expects ...".
func Mismatch(t Type, v value.Value) string { return new(guard).mismatch(t, v) }

func (g *guard) mismatch(t Type, v value.Value) string {
	g.enter(allocationSteps)
	defer g.leave()
	actual := kindName(v)
	var candidates []Type
	for _, choice := range g.choicesOf(t) {
		if sameFamily(choice, v, actual) {
			candidates = append(candidates, choice)
		}
	}
	if len(candidates) == 1 {
		if detail := g.collectionMismatch(candidates[0], v); detail != "" {
			return detail
		}
	}
	if len(candidates) > 0 {
		actual = sample(v)
	}
	return fmt.Sprintf("expects %s value, got %s", withArticle(abbreviate(spell(t, printer{})))+meaning(t), actual)
}

// meaning spells out an alias, if that is short enough to help.
func meaning(t Type) string {
	if alias, ok := t.(*Alias); ok && !alias.builtin {
		if target := spell(alias.target, printer{}); abbreviate(target) == target {
			return " (" + target + ")"
		}
	}
	return ""
}

func (g *guard) choicesOf(t Type) (choices []Type) {
	g.enter(allocationSteps)
	defer g.leave()
	switch t := Resolve(t).(type) {
	case *variantType:
		for _, choice := range t.choices {
			choices = append(choices, g.choicesOf(choice)...)
		}
		g.addSteps(len(choices))
		return choices
	case *optionalType, *notUndefType:
		return g.choicesOf(orElse(t.(wrapping).wrapped(), Undef))
	default:
		return []Type{t}
	}
}

// sameFamily reports whether t holds other values of v's kind, which is named kind.
func sameFamily(t Type, v value.Value, kind string) bool {
	switch t.(type) {
	case *arrayType, *tupleType:
		return is[value.Array](v)
	case *hashType, *structType:
		return is[*value.Hash](v)
	case *collectionType:
		return is[value.Array](v) || is[*value.Hash](v)
	case *enumType, *patternType:
		return is[value.String](v)
	}
	return t.Name() == kind
}

func sample(v value.Value) string {
	switch v.(type) {
	case value.Array, *value.Hash:
		return abbreviate(Generalize(Infer(v)).String())
	case *value.Sensitive:
		return InferReduced(v).String()
	case value.String:
		// Shown whole or not at all: masking finds only a whole secret.
		if text := spell(v, printer{}); abbreviate(text) == text {
			return text
		}
		return "a long String"
	}
	return abbreviate(spell(v, printer{}))
}

func abbreviate(text string) string {
	const most = 200
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:most]) + "..."
}

func (g *guard) collectionMismatch(t Type, v value.Value) string {
	array, _ := v.(value.Array)
	hash, _ := v.(*value.Hash)
	switch t := t.(type) {
	case *collectionType:
		return sizeMismatch(t.size, len(array)+hash.Len())
	case *arrayType:
		return g.collectionMismatch(tupleOf([]Type{t.element}, span{t.size.min, t.size.max, true, t.size.hasMax}), v)
	case *tupleType:
		for i, item := range array {
			if t.bounds().holds(len(array)) && !g.accepts(t.at(i), item) {
				return fmt.Sprintf("index %d %s", i, g.mismatch(t.at(i), item))
			}
		}
		return sizeMismatch(t.bounds(), len(array))
	case *hashType:
		for key, item := range hash.All() {
			if !g.accepts(t.key, key) {
				return fmt.Sprintf("key %s %s", sample(key), g.mismatch(t.key, key))
			} else if !g.accepts(t.value, item) {
				return fmt.Sprintf("entry %s %s", sample(key), g.mismatch(t.value, item))
			}
		}
		return sizeMismatch(t.size, hash.Len())
	case *structType:
		return g.structMismatch(t, hash)
	}
	return ""
}

func sizeMismatch(size span, actual int) string {
	return fmt.Sprintf("expects its size to be %s, got %d", size.describe(), actual)
}

func (g *guard) structMismatch(t *structType, hash *value.Hash) string {
	for key, item := range hash.All() {
		g.addSteps(len(t.fields) / 4)
		if f, known := t.field(Text(key)); !known || !is[value.String](key) {
			return "has the unknown key " + sample(key)
		} else if !g.accepts(f.value, item) {
			return fmt.Sprintf("entry %s %s", sample(key), g.mismatch(f.value, item))
		}
	}
	for _, f := range t.fields {
		if _, found := hash.Lookup(f.name); !found && !f.optional {
			return fmt.Sprintf("expects a value for the key '%s'", f.name)
		}
	}
	return ""
}
