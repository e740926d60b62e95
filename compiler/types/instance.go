package types

import (
	"fmt"
	"slices"

	"bunraku/events/value"
)

// Instance is a value of an object type, such as an Error or a Deferred.
type Instance struct {
	class *Object
	// attributes holds every stored attribute, in the order of the type's members.
	attributes *value.Hash
}

// Kind implements value.Value.
func (*Instance) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (i *Instance) Identity() string {
	identity := []byte(i.class.Identity() + "(")
	for name, attribute := range i.attributes.All() {
		if i.class.compares(Text(name)) {
			identity = value.AppendIdentity(identity, attribute)
		}
	}
	return string(identity)
}

func (i *Instance) String() string { return spell(i, printer{}) }

// Type is the instance's object type.
func (i *Instance) Type() *Object { return i.class }

// Attributes holds what the instance stores, by name.
func (i *Instance) Attributes() *value.Hash { return i.attributes }

// Attribute finds a stored attribute or a constant.
func (i *Instance) Attribute(name string) (value.Value, bool) {
	if position := i.class.find(name); position >= 0 && i.class.members[position].kind == constantMember {
		return i.class.members[position].fallback, true
	}
	return i.attributes.Lookup(name)
}

// givenAttributes leaves out those that have their default.
func (i *Instance) givenAttributes() *value.Hash {
	var given value.HashBuilder
	for name, attribute := range i.attributes.All() {
		if fallback := i.class.members[i.class.find(Text(name))].fallback; fallback == nil || !RubyEquals(fallback, attribute) {
			given.Set(name, attribute)
		}
	}
	return given.Hash()
}

func (i *Instance) detailedType() Type {
	var wanted value.HashBuilder
	for _, parameter := range i.class.typeParameters() {
		attribute, _ := i.Attribute(parameter.name)
		wanted.Put(parameter.name, attribute)
	}
	if wanted.Len() == 0 {
		return i.class
	}
	return named(i.class.name, &refinement{base: i.class, wanted: wanted.Hash()})
}

// Member makes a method call on an object's attribute or a URI's part. If the
// receiver has no such member, found is false, and the call is to a function.
func Member(receiver value.Value, name string, args []value.Value) (result value.Value, found bool, err error) {
	switch receiver := receiver.(type) {
	case *URI:
		result, found = receiver.part(name), slices.Contains(uriParts, name)
	case *Instance:
		if receiver.class == errorType() && name == "message" {
			name = "msg"
		}
		if result, found = receiver.Attribute(name); !found && receiver.class.find(name) >= 0 {
			return nil, true, fmt.Errorf("%s[%s] is declared, but has no implementation", receiver.class.name, name)
		}
	}
	if found && len(args) > 0 {
		err = fmt.Errorf("the attribute %s takes no arguments", name)
	}
	return result, found, err
}

// constructors takes the attributes by name, or in order with the required ones first.
func (o *Object) constructors(g *guard) []constructor {
	g.addSteps((1 + len(o.members)) * allocationSteps)
	var fields, required, optional []field
	for _, m := range o.members {
		if !m.stored() {
			continue
		}
		f := field{m.name, m.fallback != nil || g.assignable(m.typ, Undef), m.typ}
		if fields = append(fields, f); f.optional {
			optional = append(optional, f)
		} else {
			required = append(required, f)
		}
	}
	ordered := append(required, optional...)
	positional := tupleOf(mapped(ordered, func(f field) Type { return f.value }), between(int64(len(required)), int64(len(ordered))))
	return []constructor{
		{signatureOf(tupleOf([]Type{structOf(fields)}, exactly(1))), func(args []value.Value, _ Loader) (value.Value, error) {
			return o.instance(args[0].(*value.Hash)), nil
		}},
		{signatureOf(positional), func(args []value.Value, _ Loader) (value.Value, error) {
			var given value.HashBuilder
			for i, arg := range args {
				given.Put(ordered[i].name, arg)
			}
			return o.instance(given.Hash()), nil
		}},
	}
}

func (o *Object) instance(given *value.Hash) *Instance {
	var attributes value.HashBuilder
	for _, m := range o.members {
		attribute, found := given.Lookup(m.name)
		if !found && m.fallback != nil {
			attribute = m.fallback
		}
		if m.stored() {
			attributes.Put(m.name, attribute)
		}
	}
	return &Instance{o, attributes.Hash()}
}

// NewDeferred is a call for the agent to make.
func NewDeferred(function string, args value.Array) value.Value {
	return deferredType().instance(value.HashOf(value.String("name"), value.String(function), value.String("arguments"), args))
}

// AsDeferred takes a Deferred apart.
func AsDeferred(v value.Value) (function string, args value.Array, ok bool) {
	instance, ok := v.(*Instance)
	if !ok || instance.class != deferredType() {
		return "", nil, false
	}
	args, _ = value.Dig(instance.attributes, "arguments").(value.Array)
	return Text(value.Dig(instance.attributes, "name")), args, true
}

// NewError makes a value of the type Error.
func NewError(message, kind string, details *value.Hash, issueCode string) value.Value {
	return errorType().instance(value.HashOf(value.String("msg"), value.String(message), value.String("kind"), value.String(kind),
		value.String("details"), details, value.String("issue_code"), value.String(issueCode)))
}
