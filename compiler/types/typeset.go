package types

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

// TypeSet is a group of types under one name.
type TypeSet struct {
	header
	setName string
	// members holds the set's types, and the other sets that it refers to, by lower-case name.
	members map[string]Type
}

var typeSetSpec = Takes(`Struct[{
	pcore_version => Variant[String[1], SemVer], Optional[pcore_uri] => String[1], Optional[name_authority] => String[1],
	Optional[name] => String[1], Optional[version] => Variant[String[1], SemVer], Optional[annotations] => Hash,
	Optional[types] => Hash[Variant[String[1], Type], Variant[Type, Hash], 1], Optional[references] => Hash[Variant[String[1], Type], Hash, 1]}]`)

// NewTypeSet defines a set. In spec, the names of the set's own types may be unresolved References.
func NewTypeSet(name string, spec *value.Hash, l Loader) (_ *TypeSet, err error) {
	defer Recover(&err)
	if err := checkSpec("the definition of "+name, typeSetSpec, spec); err != nil {
		return nil, err
	}
	if version, err := semver.Parse(Text(value.Dig(spec, "pcore_version"))); err != nil || version.Major != 1 {
		return nil, fmt.Errorf("the pcore_version of %s must be 1.x", name)
	}
	set := named("TypeSet", &TypeSet{setName: name, members: map[string]Type{}})
	references, _ := value.Dig(spec, "references").(*value.Hash)
	for key, reference := range references.All() {
		other, err := load(Text(value.Dig(reference, "name")), l)
		if err != nil {
			return nil, err
		} else if !is[*TypeSet](other) {
			return nil, fmt.Errorf("%s refers to %s, which is not a TypeSet", name, other)
		}
		set.members[strings.ToLower(memberName(key))] = other
	}
	declared, _ := value.Dig(spec, "types").(*value.Hash)
	return set, set.define(declared, l)
}

// memberName reads a key of a set's types, which is written as a bare type name.
func memberName(key value.Value) string {
	switch key := key.(type) {
	case Reference:
		return key.Text
	case Type:
		return key.Name()
	}
	return Text(key)
}

func (s *TypeSet) define(declared *value.Hash, l Loader) error {
	for key, definition := range declared.All() {
		name := s.setName + "::" + memberName(key)
		if object, ok := definition.(*Object); ok && object.anonymous || is[*value.Hash](definition) {
			s.members[strings.ToLower(memberName(key))] = NewObject(name)
		} else {
			alias := NewAlias(name)
			alias.inTypeSet = true
			s.members[strings.ToLower(memberName(key))] = alias
		}
	}
	for key, definition := range declared.All() {
		// Reading the definition again from its text resolves the names of the set's own types.
		if object, ok := definition.(*Object); ok && object.anonymous {
			definition = object.definition()
		}
		resolved, err := interpreter{loader: setLoader{s, l}}.parseLiteral(spell(definition, printer{}))
		if err != nil {
			return err
		}
		switch t, _ := s.Lookup(memberName(key)); t := t.(type) {
		case *Object:
			err = t.Define(nil, resolved.(*value.Hash), l)
		case *Alias:
			err = t.Define(resolved.(Type))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type setLoader struct {
	set   *TypeSet
	outer Loader
}

func (l setLoader) LoadType(name string) (Type, error) {
	if t, ok := l.set.Lookup(strings.TrimPrefix(name, l.set.setName+"::")); ok {
		return t, nil
	}
	return load(name, l.outer)
}

// Lookup finds a type by its name within the set, in any letter case.
func (s *TypeSet) Lookup(name string) (Type, bool) {
	first, rest, qualified := strings.Cut(name, "::")
	t, found := s.members[strings.ToLower(first)]
	if other, ok := t.(*TypeSet); ok && qualified {
		return other.Lookup(rest)
	}
	return t, found && !qualified
}

// Accepts implements Type.
func (*TypeSet) Accepts(v value.Value) bool { return is[*TypeSet](v) }

func (s *TypeSet) covers(other Type, _ *guard) bool {
	o, ok := other.(*TypeSet)
	return ok && (s == anyTypeSet || s.setName == o.setName)
}

func (s *TypeSet) parameters() []value.Value {
	if s == anyTypeSet {
		return nil
	}
	return []value.Value{value.HashOf(bare("name"), value.String(s.setName))}
}

// checkTypeText fails for a type whose text in Puppet depends on what the process has loaded before.
func checkTypeText(t Type) error {
	if alias, ok := t.(*Alias); ok && alias.inTypeSet || containsTypeSet(t) {
		return fmt.Errorf("the type %s has no defined text, as it is a TypeSet, holds one, or is an alias within one", Spelling(t))
	}
	return nil
}

func containsTypeSet(v value.Value) bool {
	switch v := v.(type) {
	case *TypeSet:
		return v != anyTypeSet
	case *value.Hash:
		return slices.ContainsFunc(Values(v), containsTypeSet)
	case Type:
		return slices.ContainsFunc(exactParameters(v), containsTypeSet)
	}
	return false
}
