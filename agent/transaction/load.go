package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bunraku/agent/report"
	"bunraku/agent/resource"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// load makes a node of every resource, and reports all the invalid ones at once.
func (t *transaction) load(ctx context.Context, compiled *catalog.Catalog) error {
	var failures []error
	for _, declared := range compiled.Resources {
		failures = append(failures, t.declare(declared))
	}
	for _, declared := range builtIn() {
		if !t.index.Has(declared.Type, declared.Title) {
			failures = append(failures, t.declare(declared))
		}
	}
	for _, edge := range compiled.Edges {
		container, content := t.index.ref(edge.Source), t.index.ref(edge.Target)
		if container == nil || content == nil {
			return fmt.Errorf("the catalog puts %s in %s, but lacks one of the two", edge.Target, edge.Source)
		}
		content.containers = append(content.containers, container)
	}
	for _, n := range t.nodes {
		if n.schedule != "" && !n.container && !t.index.Has("schedule", n.schedule) {
			failures = append(failures, n.errorf("there is no schedule named %q", n.schedule))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return t.loadForeign(ctx)
}

// builtIn returns the resources that every catalog has unless it declares its own.
func builtIn() []*catalog.Resource {
	declare := func(typeName, title string, parameters ...string) *catalog.Resource {
		return &catalog.Resource{
			Type: capitalize(typeName), Title: title, Kind: compilable, Tags: []string{typeName, title},
			Parameters: value.HashOf(value.Strings(parameters)...),
		}
	}
	resources := []*catalog.Resource{declare("schedule", "puppet", "period", "hourly", "repeat", "2")}
	for _, period := range []string{"hourly", "daily", "weekly", "monthly", "never"} {
		resources = append(resources, declare("schedule", period, "period", period))
	}
	return append(resources, declare("filebucket", "puppet"))
}

// compilable is the kind of the resources that are not classes, nodes or defined types.
const compilable = "compilable_type"

func (t *transaction) declare(declared *catalog.Resource) error {
	n := newNode(declared.Type, declared.Title)
	n.declared, n.file, n.line, n.tags = declared, declared.File, declared.Line, declared.Tags
	n.container = declared.Kind != compilable || n.typeName == "stage"
	if err := t.index.claim(n, n.title); err != nil {
		return err
	}
	t.nodes = append(t.nodes, n)

	// Until its turn, a deferred value is a placeholder that no other resource
	// has. That is enough to tell names, order, and whether Go can apply it.
	values, sensitive, err := unwrap(declared, func(string, value.Array) (value.Value, error) {
		n.deferred = true
		return value.String(fmt.Sprint("/deferred/", len(t.nodes))), nil
	})
	if err != nil {
		return n.errorf("%w", err)
	}
	p := n.parameters(values, sensitive)
	names := t.readMetaparameters(n, p)
	if !n.container {
		if err := t.build(n, p); err != nil && !n.deferred {
			return n.errorf("%s", n.shown(err.Error()))
		}
	}
	if named, ok := n.native.(resource.Named); ok {
		names = append(names, named.Names()...)
	}
	for _, name := range names {
		if err := t.index.claim(n, name); err != nil {
			return err
		}
	}
	if numbered, ok := n.native.(resource.Numbered); ok {
		if number, set := numbered.Number(); set && !t.index.Has(n.typeName, number) {
			t.index.put(n, number)
		}
	}
	return nil
}

// build makes the Go resource, or notes why there is none.
func (t *transaction) build(n *node, p *resource.Parameters) error {
	builder := t.Types[n.typeName]
	if builder == nil {
		n.unsupported = fmt.Errorf("the type is %w", resource.ErrUnsupported)
		return nil
	}
	n.native = builder(p)
	err := p.Err()
	if errors.Is(err, resource.ErrUnsupported) {
		n.native, n.unsupported = nil, err
		return nil
	}
	return err
}

// readMetaparameters fills in what all types share, and returns the aliases.
// It leaves audit unread, which sends an audited resource to Ruby.
func (t *transaction) readMetaparameters(n *node, p *resource.Parameters) []string {
	p.Inert("tag", "stage") // The compiler has turned these into tags and edges.
	n.noop = p.Bool("noop", t.Noop)
	n.schedule = p.Text("schedule", "")
	const verbose = "verbose"
	n.level = resource.Choice(p, "loglevel", report.Notice, report.Debug, report.Info, report.Notice,
		report.Warning, report.Err, report.Alert, report.Emerg, report.Crit, verbose)
	if n.level == verbose {
		n.level = report.Info
	}
	n.relations = nil
	for _, name := range []string{"require", "subscribe"} {
		for _, ref := range p.List(name) {
			n.relations = append(n.relations, Relation{Before: ref, After: n.ref, Refresh: name == "subscribe"})
		}
	}
	for _, name := range []string{"before", "notify"} {
		for _, ref := range p.List(name) {
			n.relations = append(n.relations, Relation{Before: n.ref, After: ref, Refresh: name == "notify"})
		}
	}
	return p.List("alias")
}

// generate lets Go resources add others beside themselves.
func (t *transaction) generate(ctx context.Context) {
	leaders, followers := map[*node][]*node{}, map[*node][]*node{}
	for _, parent := range t.nodes {
		generator, ok := parent.native.(resource.Generator)
		if !ok {
			continue
		}
		children, err := t.generateFrom(ctx, parent)
		if err != nil {
			t.generationFailed(parent, err)
			continue
		}
		inherited := slices.Clone(parent.relations)
		for _, child := range children {
			n := t.addChild(parent, child)
			n.relations = inherit(inherited, parent.ref, n.ref)
			for _, title := range child.After {
				n.relations = append(n.relations, Relation{Before: newNode(child.Type, title).ref, After: n.ref})
			}
			if generator.ChildrenFirst() {
				n.relations = append(n.relations, Relation{Before: n.ref, After: parent.ref})
				leaders[parent] = append(leaders[parent], n)
			} else {
				n.relations = append(n.relations, Relation{Before: parent.ref, After: n.ref})
				followers[parent] = append(followers[parent], n)
			}
		}
	}
	t.insert(leaders, followers)
}

func (t *transaction) generateFrom(ctx context.Context, parent *node) ([]resource.Child, error) {
	// What a generator deletes must not be decided by half its parameters.
	if err := t.resolveDeferred(ctx, parent); err != nil {
		return nil, err
	}
	return parent.native.(resource.Generator).Generate(ctx, t.scope(parent))
}

func (t *transaction) generationFailed(parent *node, err error) {
	t.report.GenerationFailed = true
	t.log(parent, "", report.Err, "could not generate its resources: "+err.Error())
}

func (t *transaction) addChild(parent *node, child resource.Child) *node {
	n := newNode(child.Type, child.Title)
	n.native, n.containers = child.Resource, parent.containers
	n.noop, n.schedule, n.level = parent.noop, parent.schedule, parent.level
	n.tags = parent.tags
	if !slices.Contains(n.tags, n.typeName) {
		n.tags = append(slices.Clone(n.tags), n.typeName)
	}
	t.index.put(n, n.title)
	return n
}

// inherit returns a parent's relations with the child in its place.
func inherit(relations []Relation, parent, child string) []Relation {
	relations = slices.Clone(relations)
	for i := range relations {
		if relations[i].Before == parent {
			relations[i].Before = child
		} else {
			relations[i].After = child
		}
	}
	return relations
}

// insert puts new nodes just before and just after the ones that they belong to.
func (t *transaction) insert(leaders, followers map[*node][]*node) {
	ordered := make([]*node, 0, len(t.nodes))
	for _, n := range t.nodes {
		ordered = append(append(append(ordered, leaders[n]...), n), followers[n]...)
	}
	t.nodes = ordered
}
