package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/events/value"
)

// include evaluates classes that are not evaluated yet, and returns the resources of all.
func (s *scope) include(names []string) ([]*resource, error) {
	c := s.compile
	classes := make([]*definition, len(names))
	for i, name := range names {
		var err error
		if classes[i], err = c.requireClass(name); err != nil {
			return nil, err
		}
	}
	// All are declared before any is evaluated.
	resources := make([]*resource, len(classes))
	for i, class := range classes {
		var err error
		if resources[i], err = s.ensureClass(class, c.at); err != nil {
			return nil, err
		}
	}
	for _, r := range resources {
		if err := c.evaluate(r); err != nil {
			return nil, err
		}
	}
	return resources, nil
}

// ensureClass returns a class's resource, which it declares if need be.
func (s *scope) ensureClass(class *definition, at site) (*resource, error) {
	if r := s.compile.shelves[classKind.name].named[class.name]; r != nil {
		return r, nil
	}
	return s.declareClass(class, nil, at)
}

// declareClass adds a class to the catalog, after the class that it inherits.
func (s *scope) declareClass(class *definition, parameters []parameter, at site) (*resource, error) {
	c := s.compile
	r, err := s.newResource(classKind, class.title, parameters, at)
	if err != nil {
		return nil, err
	}
	r.definition, r.source = class, class
	ancestors, err := c.ancestors(class)
	if err == nil && len(ancestors) > 0 {
		_, err = s.ensureClass(ancestors[0], at)
	}
	if err != nil {
		return nil, err
	}
	c.tags.merge(r.tags)
	return r, c.add(r)
}

// declareClassLikeResource is class { 'name': parameters }.
func (s *scope) declareClassLikeResource(d declaration, name string, parameters []parameter) (*resource, error) {
	class, err := s.compile.requireClass(name)
	if err != nil {
		return nil, err
	}
	r, err := s.declareClass(class, parameters, d.at)
	if err != nil {
		return nil, err
	}
	r.placed, r.byFunction, r.source = true, d.byFunction, s.source
	return r, s.compile.evaluate(r)
}

// ancestors lists the classes that a class inherits, nearest first.
func (c *compile) ancestors(class *definition) ([]*definition, error) {
	var ancestors []*definition
	for child := class; child.parent != ""; {
		parent, err := c.class(child.parent)
		switch {
		case err != nil:
			return nil, err
		case parent == nil:
			return nil, child.at.locate(c.unknown(child.parent, c.namesNear(child.parent, "manifests"), "class %s inherits the unknown class %s", child.name, child.parent))
		case slices.Contains(ancestors, parent):
			return nil, fmt.Errorf("class %s inherits itself", parent.name)
		case len(ancestors) >= maxDepth:
			return nil, fmt.Errorf("class %s inherits more than the limit of %d classes", class.name, maxDepth)
		}
		ancestors, child = append(ancestors, parent), parent
	}
	return ancestors, nil
}

// evaluate runs the code of a class, a node or a defined resource, once.
func (c *compile) evaluate(r *resource) error {
	if r.evaluated {
		return nil
	}
	r.evaluated = true
	if err := c.descend(); err != nil {
		return err
	}
	defer c.ascend()
	defer c.memory.releaseTemporaries(len(c.memory.temporaries))
	s, err := c.open(r)
	if err == nil {
		err = s.run()
	}
	if err != nil {
		if r.kind.define != nil {
			err = missingKeyAt(r.at, err)
		}
		return entered(err, r.String(), r.at)
	}
	return nil
}

// open makes the scope in which a resource's code runs, with its parameters set.
func (c *compile) open(r *resource) (*scope, error) {
	r.inheritTags()
	d := r.definition
	c.warnAbout(d.at.manifest)
	parent, err := c.parentScope(r)
	if err != nil {
		return nil, err
	}
	s := c.newScope(r, parent, d.translated().layout)
	if d.parent != "" {
		s.outer = parent
	}
	if r.kind.define == nil {
		if err := c.listClass(d.name); err != nil {
			return nil, err
		}
	}
	if err := s.bindResource(); err != nil {
		return nil, r.at.or(d.at).locate(err)
	}
	if r.kind == classKind {
		return s, c.stage(r)
	}
	return s, nil
}

// parentScope evaluates the class that r inherits and returns its scope. For
// any other resource it returns the scope that declared it.
func (c *compile) parentScope(r *resource) (*scope, error) {
	name := r.definition.parent
	if name == "" {
		return r.scope, nil
	}
	if err := c.evaluate(c.shelves[classKind.name].named[name]); err != nil {
		return nil, err
	}
	if parent := c.classScopes[name]; parent != nil {
		return parent, nil
	}
	return nil, fmt.Errorf("%s inherits %s, which is waiting for the class that it inherits in turn", r, name)
}

// run evaluates the body of the scope's class, node or defined type.
func (s *scope) run() error {
	_, err := s.source.translated().body(s)
	if err == nil || s.resource.kind == nodeKind {
		return err
	}
	_, next := errors.AsType[*functions.Next](err)
	if _, returned := errors.AsType[*functions.Return](err); next || returned {
		return nil
	}
	return err
}

// listClass adds a name to the catalog's list of classes and to its tags.
func (c *compile) listClass(name string) error {
	c.classes = append(c.classes, name)
	tag := strings.ToLower(name)
	if c.tags.has[tag] {
		return nil
	} else if !validTag(tag) {
		return invalidTag(tag)
	}
	var tags tagSet
	tags.add(tag)
	c.tags.merge(tags)
	return nil
}

// stage puts a class in its own stage, or that of what declared it, or the main one.
func (c *compile) stage(class *resource) error {
	name := class.get("stage")
	if name == value.Undef {
		name = class.scope.resource.get("stage")
	}
	stages := c.shelves["Stage"]
	main := stages.named["main"]
	stage := main
	if name != value.Undef {
		title, _ := name.(value.String)
		if stage = stages.named[string(title)]; stage == nil {
			return fmt.Errorf("%s is in the stage '%v', which is not declared", class, name)
		}
	}
	stage.contain(class)
	if stage != main && class.get("stage") == value.Undef {
		return class.set("stage", value.String(stage.title))
	}
	return nil
}
