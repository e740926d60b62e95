package eval

import (
	"maps"
	"slices"
	"sync"

	"bunraku/compiler/resourcetype"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// program is a main manifest and all that compiles have resolved under it.
// Modules can use what the main manifest defines, so no name resolves without it.
type program struct {
	main     *definition
	own      *unit // the main manifest's definitions
	nodes    nodeDefinitions
	warnings []*manifest // the main manifests, for their warnings

	units  sync.Map // *manifest → *unit
	inline inlineTemplates

	definitions table[*definition]
	kinds       table[*resourceKind]
	functions   table[*function]
	templates   table[*template]
	types       table[types.Type]
	// definingTypes is held while a type is defined, along with those that it refers to.
	definingTypes sync.Mutex
}

func newProgram(manifests []*manifest) (*program, error) {
	p := &program{own: newUnit(), nodes: nodeDefinitions{named: map[string]*definition{}}, warnings: manifests}
	for _, m := range manifests {
		if err := p.own.add(m); err != nil {
			return nil, err
		}
		for _, node := range m.Program.Definitions {
			if node, ok := node.(*syntax.NodeDefinition); ok {
				if err := p.nodes.add(m, node); err != nil {
					return nil, err
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.nodes.named)) {
		if class := p.own.definitions[name]; class != nil && !class.isDefine {
			return nil, sharedName(class, p.nodes.named[name])
		}
	}
	main := &code{layout: newLayout(nil, "title", "name", "module_name", "environment", "facts", "trusted", "server_facts")}
	bodies := make([]expr, len(manifests))
	for i, m := range manifests {
		t := translator{manifest: m, layout: main.layout}
		bodies[i] = t.block(m.Program.Body)
	}
	main.body = func(s *scope) (value.Value, error) {
		for _, body := range bodies {
			if _, err := body(s); err != nil {
				return nil, err
			}
		}
		return value.Undef, nil
	}
	p.main = &definition{name: "main", title: "main", module: value.String(""), translated: func() *code { return main }}
	return p, nil
}

// definition is a class, a defined type or a node statement.
type definition struct {
	// name is in lower case. title is a class's as a catalog spells it, and titleValue is $title.
	name, title string
	titleValue  value.Value
	module      value.Value
	parent      string
	isDefine    bool
	at          site
	parameters  []*syntax.Parameter
	translated  func() *code
	// variableReferences is nil for the main class and the settings.
	variableReferences func() variableReferences
}

// code is a definition in the form that runs.
type code struct {
	layout  *layout
	formals []formal
	// keys are the names under which Hiera has a class's parameters.
	keys []string
	// defaults stand for the formals where a resource takes their default values.
	defaults []attribute
	body     expr
}

func newDefinition(m *manifest, node syntax.Node, name string, parameters []*syntax.Parameter, body *syntax.Block) *definition {
	name = className(name)
	return &definition{
		name: name, title: classTitle(name), titleValue: value.String(name), module: value.String(m.Module),
		at: site{m, node.Position()}, parameters: parameters,
		variableReferences: sync.OnceValue(func() variableReferences { return findVariableReferences(node) }),
		translated: sync.OnceValue(func() *code {
			t := translator{manifest: m, layout: newResourceLayout()}
			translated := &code{layout: t.layout, formals: t.formals(parameters, nil)}
			translated.body = t.block(body)
			for _, p := range parameters {
				translated.keys = append(translated.keys, name+"::"+p.Name)
				translated.defaults = append(translated.defaults, attribute{name: p.Name, key: parameterKey(p.Name)})
			}
			return translated
		}),
	}
}

// unit is what some manifests define, by name in lower case.
type unit struct {
	definitions map[string]*definition
	functions   map[string]placed[*syntax.FunctionDefinition]
	aliases     map[string]placed[*syntax.TypeAlias]
}

// placed is a part of a syntax tree, and the manifest that it is in.
type placed[N syntax.Node] struct {
	manifest *manifest
	node     N
}

func (p placed[N]) site() site { return site{p.manifest, p.node.Position()} }

func newUnit() *unit {
	return &unit{
		definitions: map[string]*definition{},
		functions:   map[string]placed[*syntax.FunctionDefinition]{},
		aliases:     map[string]placed[*syntax.TypeAlias]{},
	}
}

func (u *unit) add(m *manifest) (err error) {
	for _, node := range m.Program.Definitions {
		switch node := node.(type) {
		case *syntax.ClassDefinition:
			d := newDefinition(m, node, node.Name, node.Parameters, node.Body)
			d.parent = className(node.Parent)
			err = u.addDefinition(d)
		case *syntax.DefineDefinition:
			d := newDefinition(m, node, node.Name, node.Parameters, node.Body)
			d.isDefine = true
			err = u.addDefinition(d)
		case *syntax.FunctionDefinition:
			err = addOnce(u.functions, node.Name, placed[*syntax.FunctionDefinition]{m, node})
		case *syntax.TypeAlias:
			if _, core := types.Core(node.Name); core || resourcetype.Core(className(node.Name)) != nil {
				return site{m, node.Position()}.errorf("%s is a built-in type, and cannot be defined again", node.Name)
			}
			err = addOnce(u.aliases, node.Name, placed[*syntax.TypeAlias]{m, node})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *unit) addDefinition(d *definition) error {
	if first := u.definitions[d.name]; first != nil {
		return definedTwice(d.name, first.at, d.at)
	}
	for _, p := range d.parameters {
		if p.Default == nil && resourcetype.IsMetaparameter(p.Name) {
			return site{d.at.manifest, p.Position()}.errorf("$%s is a metaparameter, so %s cannot require it: choose another name", p.Name, d.name)
		}
	}
	u.definitions[d.name] = d
	return nil
}

func addOnce[N syntax.Node](to map[string]placed[N], name string, p placed[N]) error {
	if first, taken := to[className(name)]; taken {
		return definedTwice(name, first.site(), p.site())
	}
	to[className(name)] = p
	return nil
}

func definedTwice(name string, first, second site) error {
	return second.errorf("%s is defined twice", name).WithNote(first.place(), "first defined")
}

// sharedName reports a class and a node statement with one name, at the later of the two.
func sharedName(class, node *definition) error {
	first, second := class, node
	if class.at.manifest == node.at.manifest && class.at.pos > node.at.pos {
		first, second = node, class
	}
	return second.at.errorf("%s is the name of both a class and a node statement", class.name).WithNote(first.at.place(), "the other is")
}

// unit returns the definitions in a module's manifest.
func (p *program) unit(m *manifest) (*unit, error) {
	if u, known := p.units.Load(m); known {
		return u.(*unit), nil
	}
	u := newUnit()
	if err := u.add(m); err != nil {
		return nil, err
	}
	for _, node := range m.Program.Definitions {
		at := site{m, node.Position()}
		switch node.(type) {
		case *syntax.NodeDefinition:
			return nil, at.errorf("a node statement belongs in the main manifest, and not in a module")
		case *syntax.ClassDefinition, *syntax.DefineDefinition:
			if first := p.own.definitions[className(syntax.DefinedName(node))]; first != nil {
				return nil, definedTwice(first.name, first.at, at)
			}
		}
	}
	winner, _ := p.units.LoadOrStore(m, u)
	return winner.(*unit), nil
}
