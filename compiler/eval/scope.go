package eval

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bunraku/compiler/regex"
	"bunraku/compiler/taint"
	"bunraku/events/value"
)

// layout numbers the variables that one body assigns. It is fixed once the
// body is translated, and shared by every frame that runs that body.
type layout struct {
	slots map[string]int
	names []string
	// outer is the layout of the body around a lambda.
	outer *layout
}

func newLayout(outer *layout, names ...string) *layout {
	l := &layout{slots: map[string]int{}, outer: outer}
	for _, name := range names {
		l.declare(name)
	}
	return l
}

func (l *layout) declare(name string) int {
	slot, known := l.slots[name]
	if !known {
		slot = len(l.names)
		l.slots[name], l.names = slot, append(l.names, name)
	}
	return slot
}

// frame holds the variables of one run of a body. A nil slot is not yet assigned.
type frame struct {
	layout *layout
	slots  []value.Value
	// extra holds variables that the body's text does not assign, such as a
	// template's arguments, metaparameters, and those that Ruby sets.
	extra  []binding
	parent *frame
	// moments are variables that have been assigned, though their slots may not show it.
	moments []moment
}

type binding struct {
	name  string
	value value.Value
}

// get returns a variable of this frame alone, or nil.
func (f *frame) get(name string) value.Value {
	if slot, known := f.layout.slots[name]; known {
		if f.moments != nil && f.slots[slot] == nil && f.moment(name) != nil {
			f.slots[slot] = f.moment(name).read()
		}
		return f.slots[slot]
	}
	for _, b := range f.extra {
		if b.name == name {
			return b.value
		}
	}
	return nil
}

func (f *frame) put(name string, v value.Value) {
	if slot, known := f.layout.slots[name]; known {
		f.slots[slot] = v
	} else {
		f.extra = append(f.extra, binding{name, v})
	}
}

func (f *frame) appendNames(names []string) []string {
	for slot, v := range f.slots {
		if v != nil || f.moment(f.layout.names[slot]) != nil {
			names = append(names, f.layout.names[slot])
		}
	}
	for _, b := range f.extra {
		names = append(names, b.name)
	}
	return names
}

// scope is the top scope, the node, or one class or defined resource. Lambdas,
// functions and templates have no scope of their own: as in Puppet, they stack
// frames on the scope that they run in.
type scope struct {
	compile *compile
	// resource contains what is declared here, and source is its code.
	resource *resource
	source   *definition
	// parent is the scope that declared this one, or the inherited class.
	// Resource defaults come from there.
	parent *scope
	// outer is where variables are looked for next: the inherited class, the
	// node or the top scope.
	outer *scope

	base  frame
	local *frame // the innermost frame
	match *regex.Match

	defaults map[string][]parameter // by type name
	// commonDefaults are for every type. Only Ruby can set them.
	commonDefaults []parameter
}

func (c *compile) newScope(r *resource, parent *scope, l *layout) *scope {
	s := &scope{compile: c, resource: r, source: r.definition, parent: parent}
	s.base = frame{layout: l, slots: make([]value.Value, len(l.names))}
	s.local = &s.base
	if parent != nil {
		s.outer = parent.global()
	}
	return s
}

// global returns the node's scope if s was declared from there, else the top scope.
func (s *scope) global() *scope {
	for s.outer != nil && s != s.compile.nodeScope {
		s = s.outer
	}
	return s
}

// variable looks up $name, which may be qualified.
func (s *scope) variable(name string) (value.Value, bool) {
	var v value.Value
	if split := strings.LastIndex(name, "::"); split >= 0 {
		v = s.compile.qualifiedVariable(strings.TrimPrefix(name[:split], "::"), name[split+2:])
	} else {
		v = s.visibleVariable(name)
	}
	if v == nil {
		return value.Undef, false
	}
	return v, true
}

// visibleVariable finds an unqualified name, or returns nil.
func (s *scope) visibleVariable(name string) value.Value {
	for at := s; at != nil; at = at.outer {
		if v := at.ownVariable(name); v != nil {
			return v
		}
	}
	if v := s.compile.nodeVariable(name); v != nil || name != "caller_module_name" {
		return v
	}
	return value.Undef
}

func (s *scope) ownVariable(name string) value.Value {
	for f := s.local; f != nil; f = f.parent {
		if v := f.get(name); v != nil {
			return v
		}
	}
	return nil
}

// qualifiedVariable finds $class::name, or $::name when class is empty, or returns nil.
func (c *compile) qualifiedVariable(class, name string) value.Value {
	if class == "" {
		if v := c.top.base.get(name); v != nil {
			return v
		}
		return c.nodeVariable(name)
	}
	for s := c.classScopes[class]; s != nil && s.resource.kind == classKind && s != c.top; s = s.outer {
		if v := s.base.get(name); v != nil {
			return v
		}
		if v := s.ownVariable(name); v != nil {
			return v
		}
	}
	return c.nodeVariable(class + "::" + name)
}

// nodeVariable finds a top-scope variable that the node brings, or returns nil.
// Facts are consulted one at a time, so that only those used count as read.
func (c *compile) nodeVariable(name string) value.Value {
	node := &c.reader.Node
	for _, source := range [...]*value.Hash{node.Parameters, node.Facts, node.ServerFacts} {
		if v, found := source.Lookup(name); found {
			return v
		}
	}
	return nil
}

// variableNames lists the unqualified names that the code has set and s can
// see, without the node's facts and parameters.
func (s *scope) variableNames() []string {
	var names []string
	for at := s; at != nil; at = at.outer {
		for f := at.local; f != nil; f = f.parent {
			names = f.appendNames(names)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// lastMatch returns the last match that succeeded and is still in force, or nil.
func (s *scope) lastMatch() *regex.Match {
	for s.match == nil && s.outer != nil {
		s = s.outer
	}
	return s.match
}

// matchVariable returns $0, $1 and so on.
func (s *scope) matchVariable(number int) value.Value {
	if match := s.lastMatch(); match != nil && number < match.Len() {
		if text, matched := match.Group(number); matched {
			return s.compile.secrets.Derive([]value.Value{value.String(match.Subject())}, taint.Outcome{Result: value.String(text)}, nil)
		}
	}
	return value.Undef
}

// matchNumber reads the name of a match variable.
func matchNumber(name string) (int, bool) {
	if name == "" || name[0] > '9' {
		return 0, false
	}
	number, err := strconv.ParseUint(name, 10, 31)
	return int(number), err == nil
}

// setVariable assigns $name in the innermost frame.
func (s *scope) setVariable(name string, v value.Value) error {
	if err := assignable(name); err != nil {
		return err
	}
	if s.local.get(name) != nil || s.bringsVariable(name) {
		return reassigned(name)
	}
	s.local.put(name, v)
	return nil
}

// bringsVariable reports whether an assignment here would hide one of the node's own variables.
func (s *scope) bringsVariable(name string) bool {
	return s.local == &s.compile.top.base && s.compile.nodeVariable(name) != nil
}

func assignable(name string) error {
	switch {
	case name == "facts" || name == "trusted" || name == "server_facts":
		return fmt.Errorf("$%s is reserved and cannot be assigned", name)
	case strings.Contains(name, "::"):
		return fmt.Errorf("$%s belongs to another scope and cannot be assigned here", name)
	case strings.Trim(name, "0123456789") == "":
		return errors.New("match variables such as $1 cannot be assigned")
	}
	return nil
}

func reassigned(name string) error {
	return fmt.Errorf("$%s already has a value in this scope, and variables cannot be reassigned", name)
}

// visit is a stay in a new frame, with what leave must restore.
type visit struct {
	scope *scope
	frame *frame
	local *frame
	match *regex.Match
}

// enter stacks a new frame on parent. Frames are recycled, since no lambda
// outlives the call that it was given to.
func (s *scope) enter(l *layout, parent *frame) visit {
	c := s.compile
	f := c.spareFrames
	if f == nil {
		f = &frame{}
	}
	c.spareFrames = f.parent
	f.layout, f.parent, f.extra = l, parent, f.extra[:0]
	f.slots = slices.Grow(f.slots[:0], len(l.names))[:len(l.names)]
	clear(f.slots)
	v := visit{s, f, s.local, s.match}
	s.local = f
	return v
}

func (v visit) leave() {
	s := v.scope
	s.local, s.match = v.local, v.match
	v.frame.parent, s.compile.spareFrames = s.compile.spareFrames, v.frame
}
