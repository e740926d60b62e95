package types

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"bunraku/compiler/regex"
	"bunraku/events/value"
)

// The kinds of member beyond the ordinary attribute.
const (
	constantMember  = "constant"
	derivedMember   = "derived"
	functionMember  = "function"
	parameterMember = "type_parameter"
)

type member struct {
	name, kind string
	typ        Type
	// fallback is the default value, or nil.
	fallback        value.Value
	final, override bool
	// typeInferred is set for a constant whose type is the one inferred from its value.
	typeInferred bool
}

// stored reports whether instances hold a value for the member.
func (m member) stored() bool {
	return !slices.Contains([]string{constantMember, derivedMember, functionMember, parameterMember}, m.kind)
}

// Object is a type whose instances have named attributes.
type Object struct {
	header
	anonymous bool
	parent    Type
	// own are the members declared here, and members those with the inherited ones.
	own, members []member
	// equality names the attributes that == compares, if the type chose them.
	equality value.Value
	// annotations holds the attributes of each annotation that the definition gives, by its type.
	annotations *value.Hash
	completion  completion
}

// The limits of one object type.
const (
	maxAncestorCount = 100
	maxMemberCount   = 1000
)

// completion tracks whether an alias or an object type is defined yet. Types
// may refer to each other, so a type can be met before its parent has members.
type completion struct {
	pending bool
	// callbacks define the object types that inherit from this one.
	callbacks []func() error
}

func (c *completion) finish() error {
	callbacks := c.callbacks
	*c = completion{}
	for _, callback := range callbacks {
		if err := callback(); err != nil {
			return err
		}
	}
	return nil
}

// findPending returns the completion of t, or of the type that t is an alias of, if that is not defined yet.
func findPending(t Type) *completion {
	for alias, ok := t.(*Alias); ok; alias, ok = t.(*Alias) {
		if alias.completion.pending {
			return &alias.completion
		}
		t = alias.checked
	}
	if object, ok := t.(*Object); ok && object.completion.pending {
		return &object.completion
	}
	return nil
}

// NewObject returns an object type that is not defined yet, so that its definition can refer to it.
func NewObject(name string) *Object {
	o := builtinObject(name)
	o.completion.pending = true
	return o
}

// LookupContext is the type of what Hiera hands to a backend function.
var LookupContext = builtinObject("Puppet::LookupContext")

// nativeObject is an instance of an object type that another package implements.
type nativeObject interface{ ObjectType() *Object }

var objectSpec = Takes(`Struct[{
	Optional[name] => String[1], Optional[parent] => Type, Optional[equality] => Variant[String, Array[String]],
	Optional[attributes] => Hash[Pattern[/\A[a-z_]\w*\z/], Variant[Type, Hash]], Optional[constants] => Hash[Pattern[/\A[a-z_]\w*\z/], Any],
	Optional[type_parameters] => Hash[String[1], Variant[Type, Hash]], Optional[functions] => Hash[String[1], Variant[Type[Callable], Hash]],
	Optional[equality_include_type] => Boolean, checks => Any, Optional[annotations] => Hash}]`)

var memberSpec = Takes(`Struct[{'type' => Type, Optional[final] => Boolean, Optional[override] => Boolean, value => Any,
	Optional[kind] => Enum[constant, derived, given_or_derived, reference], Optional[annotations] => Hash}]`)

func checkSpec(subject string, s *Signature, spec value.Value) error {
	if wanted := s.tuple().at(0); !wanted.Accepts(spec) {
		return fmt.Errorf("%s %s", subject, Mismatch(wanted, spec))
	}
	return nil
}

// Define gives the type its parent, which may be nil, and its members. Call it once, before the type is shared.
func (o *Object) Define(parent Type, spec *value.Hash, _ Loader) error {
	if err := checkSpec("the definition of "+o.name, objectSpec, spec); err != nil {
		return err
	}
	if given, ok := value.Dig(spec, "parent").(Type); ok {
		parent = given
	}
	if unknown, ok := parent.(Reference); ok {
		return fmt.Errorf("%s inherits from the unknown type %s", o.name, unknown.Text)
	}
	if parent != anyObject {
		o.parent = parent
	}
	return o.defineMembers(spec)
}

// defineMembers completes the definition, now or once the parent is defined.
func (o *Object) defineMembers(spec *value.Hash) (err error) {
	defer Recover(&err)
	for ancestor, count := o.base(), 0; ancestor != nil; ancestor, count = ancestor.base(), count+1 {
		if ancestor == o || count >= maxAncestorCount {
			o.parent = nil
			return fmt.Errorf("%s inherits from itself, or from more than %d types", o.name, maxAncestorCount)
		}
	}
	if parent := findPending(o.parent); parent != nil {
		parent.callbacks = append(parent.callbacks, func() error { return o.defineMembers(spec) })
		return nil
	}
	if base := o.base(); base != nil {
		o.members = slices.Clone(base.members)
	}
	for _, section := range []string{"type_parameters", "attributes", "constants", "functions"} {
		declared, _ := value.Dig(spec, section).(*value.Hash)
		if len(o.members)+declared.Len() > maxMemberCount {
			return fmt.Errorf("%s has more than the limit of %d members", o.name, maxMemberCount)
		}
		for name, declaration := range declared.All() {
			if err := o.declare(section, Text(name), declaration); err != nil {
				return fmt.Errorf("%s[%s] %w", o.name, Text(name), err)
			}
		}
	}
	o.annotations, _ = value.Dig(spec, "annotations").(*value.Hash)
	if err := o.chooseEquality(value.Dig(spec, "equality")); err != nil {
		return err
	}
	return o.completion.finish()
}

// Annotations holds the attributes of the annotations in the type's definition, by their types.
func (o *Object) Annotations() *value.Hash { return o.annotations }

func (o *Object) base() *Object {
	base, _ := Resolve(o.parent).(*Object)
	return base
}

func (o *Object) find(name string) int {
	return slices.IndexFunc(o.members, func(m member) bool { return m.name == name && m.kind != parameterMember })
}

func (o *Object) declare(section, name string, declaration value.Value) error {
	m, err := readMember(section, name, declaration)
	if err != nil {
		return err
	}
	position := o.find(name)
	switch {
	case m.kind == parameterMember || position < 0 && !m.override:
		o.members = append(o.members, m)
	case position < 0:
		return errors.New("has nothing to override")
	case slices.ContainsFunc(o.own, func(other member) bool { return other.name == name && other.kind != parameterMember }):
		return errors.New("is declared twice")
	case !m.override && section != "constants":
		return errors.New("overrides an inherited member without override => true")
	case o.members[position].final && (m.kind != constantMember || o.members[position].kind != constantMember):
		return errors.New("overrides a final member")
	case !Assignable(o.members[position].typ, m.typ):
		return errors.New("overrides an inherited member with a type that does not match")
	default:
		o.members[position] = m
	}
	o.own = append(o.own, m)
	return nil
}

func readMember(section, name string, declaration value.Value) (m member, err error) {
	if section == "constants" {
		return member{name: name, kind: constantMember, typ: Generalize(InferReduced(declaration)), fallback: declaration, final: true, typeInferred: true}, nil
	}
	m = member{name: name}
	if spec, ok := declaration.(*value.Hash); ok {
		if err := checkSpec("has a declaration that", memberSpec, spec); err != nil {
			return m, err
		}
		m.typ, m.kind = value.Dig(spec, "type").(Type), Text(value.Dig(spec, "kind"))
		m.final, m.override = Truthy(value.Dig(spec, "final")) || m.kind == constantMember, Truthy(value.Dig(spec, "override"))
		if fallback, given := spec.Lookup("value"); given {
			m.fallback = fallback
		}
	} else if m.typ = declaration.(Type); is[*optionalType](m.typ) && section == "attributes" {
		m.fallback = value.Undef
	}
	switch {
	case section == "functions":
		m.kind = functionMember
	case section == "type_parameters":
		m.kind = parameterMember
	case m.fallback == nil && m.kind == constantMember:
		err = errors.New("is a constant without a value")
	case m.fallback != nil && (m.kind == derivedMember || m.kind == "given_or_derived"):
		err = errors.New("is derived, and so cannot have a value")
	case m.fallback != nil && m.fallback != value.Default && !m.typ.Accepts(m.fallback):
		err = errors.New(Mismatch(m.typ, m.fallback))
	case m.kind == constantMember:
		m.typeInferred = equivalent(m.typ, Generalize(InferReduced(m.fallback)))
	}
	return m, err
}

func (o *Object) chooseEquality(names value.Value) error {
	if names == value.Undef {
		return nil
	}
	o.equality = Splat(names)
	for _, name := range Splat(names) {
		if i := o.find(Text(name)); i < 0 || !o.members[i].stored() {
			return fmt.Errorf("the equality of %s names %s, which is not a stored attribute", o.name, Text(name))
		}
	}
	return nil
}

// compares reports whether == looks at an attribute.
func (o *Object) compares(name string) bool {
	if base := o.base(); base != nil && base.compares(name) {
		return true
	}
	if names, chosen := o.equality.(value.Array); chosen {
		return slices.Contains(names, value.Value(value.String(name)))
	}
	return slices.ContainsFunc(o.own, func(m member) bool { return m.name == name })
}

func (o *Object) accepts(v value.Value, g *guard) bool {
	if instance, ok := v.(*Instance); ok {
		return g.assignable(o, instance.class)
	}
	if native, ok := v.(nativeObject); ok {
		return g.assignable(o, native.ObjectType())
	}
	// In Puppet, types are objects too.
	return o == anyObject && is[Type](v)
}

// String gives the type's whole definition.
func (o *Object) String() string { return spell(o, printer{expand: true}) }

func (o *Object) covers(other Type, g *guard) bool {
	switch other := other.(type) {
	case *refinement:
		return g.assignable(o, other.base)
	case *Object:
		return o == anyObject || o.name == other.name && (!o.anonymous || o.Identity() == other.Identity()) ||
			other.parent != nil && g.assignable(o, other.parent)
	}
	return false
}

// definition is the hash that would define the type again.
func (o *Object) definition() *value.Hash {
	sections := map[string]*value.HashBuilder{"type_parameters": {}, "attributes": {}, "constants": {}, "functions": {}}
	for _, m := range o.own {
		switch {
		case m.typeInferred:
			sections["constants"].Put(m.name, m.fallback)
		case m.kind == functionMember || m.kind == parameterMember:
			sections[m.kind+"s"].Put(m.name, m.typ)
		default:
			sections["attributes"].Put(m.name, m.declaration())
		}
	}
	var spec value.HashBuilder
	if !o.anonymous {
		spec.Set(bare("name"), value.String(o.name))
	}
	if o.parent != nil {
		spec.Set(bare("parent"), o.parent)
	}
	for _, section := range []string{"type_parameters", "attributes", "constants", "functions"} {
		if sections[section].Len() > 0 {
			spec.Set(bare(section), sections[section].Hash())
		}
	}
	if o.equality != nil {
		spec.Set(bare("equality"), o.equality)
	}
	return spec.Hash()
}

func (m member) declaration() value.Value {
	var spec value.HashBuilder
	spec.Set(bare("type"), m.typ)
	if m.final && m.kind != constantMember {
		spec.Set(bare("final"), value.Bool(true))
	}
	if m.override {
		spec.Set(bare("override"), value.Bool(true))
	}
	if m.kind != "" {
		spec.Set(bare("kind"), bare(m.kind))
	}
	if m.fallback != nil {
		spec.Set(bare("value"), m.fallback)
	}
	if spec.Len() == 1 {
		return m.typ
	}
	return spec.Hash()
}

// refinement is an object type narrowed by its type parameters, such as Error['kind'].
type refinement struct {
	header
	base   *Object
	wanted *value.Hash
}

func (o *Object) typeParameters() []member {
	return slices.DeleteFunc(slices.Clone(o.members), func(m member) bool { return m.kind != parameterMember })
}

func (o *Object) refine(keys []value.Value) (Type, error) {
	parameters := o.typeParameters()
	if len(parameters) == 0 {
		return nil, errors.New("it takes none")
	}
	byName, isHash := keys[0].(*value.Hash)
	var wanted value.HashBuilder
	for i, parameter := range parameters {
		given, found := byName.Lookup(parameter.name)
		if !isHash && i < len(keys) {
			given, found = keys[i], true
		}
		if !found || given == value.Default {
			continue
		}
		if given != value.Undef && !parameter.typ.Accepts(given) {
			return nil, fmt.Errorf("%s %s", parameter.name, Mismatch(parameter.typ, given))
		}
		wanted.Put(parameter.name, given)
	}
	if wanted.Len() == 0 {
		return nil, errors.New("none of its own is given")
	}
	return named(o.name, &refinement{base: o, wanted: wanted.Hash()}), nil
}

func (r *refinement) accepts(v value.Value, g *guard) bool {
	instance, ok := v.(*Instance)
	return ok && g.accepts(r.base, v) && g.partsMatch(r.wanted, instance.Attribute, nil)
}

func (r *refinement) covers(other Type, g *guard) bool {
	o, ok := other.(*refinement)
	return ok && g.assignable(r.base, o.base) && g.partsMatch(r.wanted, o.wanted.Lookup, g.assignable)
}

func (r *refinement) parameters() []value.Value {
	if len(r.base.typeParameters()) > 2 {
		return []value.Value{r.wanted}
	}
	var list []value.Value
	for _, parameter := range r.base.typeParameters() {
		given, found := r.wanted.Lookup(parameter.name)
		if !found {
			given = value.Default
		}
		list = append(list, given)
	}
	if list[len(list)-1] == value.Default {
		return list[:1]
	}
	return list
}

func builtinObject(name string, members ...member) *Object {
	return named(cmp.Or(name, "Object"), &Object{anonymous: name == "", own: members, members: members})
}

var deferredType = sync.OnceValue(func() *Object {
	return builtinObject("Deferred",
		member{name: "name", typ: patternOf([]*pattern{regex.MustCompile(`\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\z`)})},
		member{name: "arguments", typ: optionalOf(Array), fallback: value.Undef})
})

var errorType = sync.OnceValue(func() *Object {
	selector := variantOf(String, Regexp, typeOf(anyEnum), typeOf(anyPattern), typeOf(notUndefOf(nil)), typeOf(Undef))
	return builtinObject("Error",
		member{name: "kind", kind: parameterMember, typ: selector},
		member{name: "issue_code", kind: parameterMember, typ: selector},
		member{name: "msg", typ: nonEmptyString},
		member{name: "kind", typ: optionalOf(nonEmptyString), fallback: value.Undef},
		member{name: "details", typ: optionalOf(hashOf(nonEmptyString, Data, anySize)), fallback: value.Undef},
		member{name: "issue_code", typ: optionalOf(nonEmptyString), fallback: value.Undef},
		member{name: "message", kind: functionMember, typ: named("Callable", &callableType{takes: tupleOf(nil, anySize), returns: nonEmptyString})})
})
