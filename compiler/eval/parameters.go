package eval

import (
	"fmt"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/resourcetype"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// The slots of the variables that every class, node and defined resource has.
const (
	titleSlot = iota
	nameSlot
	moduleSlot
	callerSlot
)

func newResourceLayout() *layout {
	return newLayout(nil, "title", "name", "module_name", "caller_module_name")
}

// bindResource sets the variables of a new scope from its resource: first what
// the declaration gave, then what Hiera has, then the defaults.
func (s *scope) bindResource() error {
	r, slots := s.resource, s.base.slots
	d := r.definition
	slots[moduleSlot], slots[callerSlot] = d.module, s.parent.source.module
	if r.kind == classKind {
		if err := s.lookUpParameters(); err != nil {
			return err
		}
		s.compile.classScopes[d.name] = s
	}
	s.bindNames()
	formals := d.translated().formals
	for i := range r.parameters {
		if p := &r.parameters[i]; p.name != "name" {
			if !d.accepts(p.name) {
				return r.unknownParameter(p.name, site{})
			}
			s.base.put(p.name, p.value)
		}
	}
	for i := range formals {
		if err := s.bindDefault(&formals[i], &d.translated().defaults[i]); err != nil {
			return err
		}
	}
	r.validated = true
	return s.checkArguments(r, formals, func(f *formal) value.Value { return slots[f.slot] })
}

func (s *scope) bindNames() {
	r, slots := s.resource, s.base.slots
	slots[titleSlot], slots[nameSlot] = r.definition.titleValue, r.get("name")
	if r.oddTitle != nil {
		slots[titleSlot] = r.oddTitle
	} else if r.kind.define != nil {
		slots[titleSlot] = value.String(r.title)
	}
	if slots[nameSlot] == value.Undef {
		slots[nameSlot] = slots[titleSlot]
	} else if r.kind == classKind {
		slots[nameSlot] = value.String(strings.ToLower(types.Text(slots[nameSlot])))
	}
}

// lookUpParameters asks Hiera for each parameter of a class that has no value.
func (s *scope) lookUpParameters() error {
	r := s.resource
	code := r.definition.translated()
	for i := range code.formals {
		f := &code.formals[i]
		if r.get(f.name) != value.Undef {
			continue
		}
		v, files, found, err := s.classParameter(code.keys[i])
		if err != nil {
			return err
		}
		if found && (v != value.Undef || f.fallback == nil) {
			s.compile.provenance.noteParameter(r, f.name, v, files)
			if err := r.set(f.name, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scope) bindDefault(f *formal, written *attribute) error {
	r, slots := s.resource, s.base.slots
	given := slots[f.slot]
	if f.fallback == nil || given != nil && given != value.Undef {
		return nil
	}
	v, err := f.fallback(s)
	if err != nil && r.kind == classKind {
		return missingKeyAt(r.definition.at, err)
	} else if err != nil {
		return err
	}
	if v, err = bindValue(v); err != nil {
		return err
	}
	slots[f.slot] = v
	if given == nil && f.name != "tag" {
		r.parameters = append(r.parameters, parameter{name: f.name, value: v, source: r.source, written: written})
		return nil
	}
	return r.set(f.name, v)
}

// checkArguments checks named arguments against their parameters, and reports
// all that are wrong. argument gives nil for one that is missing.
func (s *scope) checkArguments(subject fmt.Stringer, formals []formal, argument func(*formal) value.Value) (err error) {
	defer types.Recover(&err)
	var problems []string
	for i := range formals {
		f := &formals[i]
		v := argument(f)
		if v == nil && f.fallback == nil {
			problems = append(problems, fmt.Sprintf("parameter '%s' needs a value", f.name))
		}
		if v == nil || f.typed == nil {
			continue
		}
		t, err := s.typeOf(f.typed)
		if err != nil {
			return err
		}
		if t.Accepts(v) || types.Tolerates(t, v) {
			continue
		}
		if mismatch, err := s.mismatch(t, v); err != nil {
			return err
		} else if mismatch != "" {
			problems = append(problems, fmt.Sprintf("parameter '%s' %s", f.name, mismatch))
		}
	}
	if problems != nil {
		return fmt.Errorf("%s: %s", subject, strings.Join(problems, "; "))
	}
	return nil
}

// mismatch describes a value that its type does not accept. A Deferred is
// judged by what its function returns, and gives "" if that may do.
func (s *scope) mismatch(t types.Type, v value.Value) (string, error) {
	name, args, deferred := types.AsDeferred(v)
	if !deferred {
		return s.compile.describeMismatch(t, v), nil
	}
	f, err := s.compile.function(name)
	if err == nil && f.body != nil {
		err = f.body.checkAhead(s, name, args)
	}
	if err != nil {
		return "", err
	}
	if f.body == nil || f.body.returns == nil {
		s.compile.warn(diagnostic.Warningf(s.resource.at.place(), "the deferred function %s declares no return type, so its value cannot be checked", name))
		return "", nil
	}
	returned, err := s.typeOf(f.body.returns)
	if err != nil || types.Assignable(types.Generalize(t), types.Generalize(returned)) {
		return "", err
	}
	return fmt.Sprintf("expects %s, but the deferred function %s returns %s", t, name, returned), nil
}

// validate checks the parameters that a resource has ended up with.
func (c *compile) validate(r *resource) error {
	if r.validated {
		return nil
	}
	for i := range r.parameters {
		if name := r.parameters[i].name; !r.accepts(name) {
			return r.unknownParameter(name, r.at)
		}
	}
	if r.definition == nil {
		return nil
	}
	return r.at.locate(c.top.checkArguments(r, r.definition.translated().formals, func(f *formal) value.Value {
		if i := indexOf(r.parameters, f.name); i >= 0 {
			return r.parameters[i].value
		}
		return nil
	}))
}

// accepts reports whether a class or defined type takes a parameter.
func (d *definition) accepts(name string) bool {
	code := d.translated()
	slot, known := code.layout.slots[name]
	return known && slot > callerSlot && slot <= callerSlot+len(code.formals) || name == "name" || resourcetype.IsMetaparameter(name)
}
