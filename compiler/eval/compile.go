package eval

import (
	"context"
	"slices"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/resourcetype"
	"bunraku/compiler/taint"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// compile is the whole state of one compile. It belongs to one goroutine.
type compile struct {
	ctx         context.Context
	environment *Environment
	settings    *modules.Settings
	program     *program
	reader      *inputs.Reader

	top, nodeScope *scope
	classScopes    map[string]*scope

	// The catalog so far.
	resources []*resource
	shelves   map[string]*shelf // by type name
	mainStage *resource
	classes   []string
	tags      catalogTags

	// What waits for later.
	unevaluated      []*resource
	gatherers        []gatherer
	arrows           []arrow
	overrides        []*override
	waitingOverrides map[reference][]*override
	// collecting marks the code whose collectors have overridden something.
	collecting map[*definition]bool

	// at is the call in progress.
	at       site
	jump     jump
	rendered rendering
	defining *typeDefinitions

	// Working space, reused from one expression to the next.
	stack       []value.Value
	text        []byte
	inserts     []taint.Insert
	spareFrames *frame
	spareBodies [][]evaluatedBody

	budget
	messages
	secrets     taint.Tracker
	redactions  mask.Redactions
	annotations functions.Annotations
	provenance  *provenance // nil unless asked for

	hiera lookupState
	ruby  rubyState
}

// start makes the top scope, with the node's variables in it, and the resources that every catalog has.
func (c *compile) start(p *program) error {
	c.program = p
	c.classScopes, c.shelves = map[string]*scope{}, map[string]*shelf{}
	c.collecting, c.tags.has = map[*definition]bool{}, map[string]bool{}

	c.mainStage = c.standalone(newKind("stage", resourcetype.Core("stage"), nil), "main", nil).resource
	settings := c.standalone(classKind, "Settings", c.environment.settingsClass.definition)
	settings.resource.tags.add(settingsName)
	settings.base.slots = slices.Clone(c.environment.settingsClass.values)
	c.top = c.standalone(classKind, "main", p.main)
	c.classScopes[settingsName] = settings
	c.resources = append(c.resources, c.mainStage, settings.resource, c.top.resource)
	c.mainStage.contain(settings.resource)
	c.mainStage.contain(c.top.resource)
	// As in Puppet, no reference finds the main class.
	for _, r := range c.resources[:2] {
		if err := c.shelve(r); err != nil {
			return err
		}
	}

	node := &c.reader.Node
	copy(c.top.base.slots, []value.Value{
		value.String("main"), value.String("main"), value.String(""), value.String(c.environment.name),
		node.Facts, node.Trusted, node.ServerFacts,
	})
	return nil
}

// standalone makes a resource that nothing declared, in a scope of its own.
func (c *compile) standalone(kind *resourceKind, title string, d *definition) *scope {
	r := &resource{kind: kind, title: title, tags: slices.Clone(kind.tags), definition: d, source: d, evaluated: d != nil, validated: true}
	r.scope = &scope{compile: c, resource: r, source: d}
	r.scope.local = &r.scope.base
	if d != nil {
		r.scope.base.layout = d.translated().layout
	}
	if d == c.program.main {
		r.scope.base.slots = make([]value.Value, len(r.scope.base.layout.names))
	}
	return r.scope
}

// evaluateAll runs the node's code: the main manifest, the node statement, the
// assigned classes, and then collectors and defined resources.
func (c *compile) evaluateAll() error {
	for _, m := range c.program.warnings {
		c.warnAbout(m)
	}
	assigned, err := c.assignedClasses()
	if err != nil {
		return err
	}
	for _, class := range append(slices.Clip(assigned), inputs.Class{Name: settingsName}) {
		if err := c.listClass(class.Name); err != nil {
			return err
		}
	}
	if _, err := c.program.main.translated().body(c.top); err != nil {
		return c.uncaught(err)
	}
	if err := c.evaluateNode(); err != nil {
		return c.uncaught(err)
	}
	if err := c.declareAssigned(assigned); err != nil {
		return err
	}
	return c.generate()
}
