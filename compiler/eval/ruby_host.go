package eval

import (
	"errors"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/ruby"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// rubyHost is a scope as Ruby reaches it. It implements ruby.Host.
type rubyHost struct{ *scope }

func hostOf(s *scope) ruby.Host {
	if s == nil {
		return nil
	}
	return rubyHost{s}
}

func (h rubyHost) VariableNames(own bool) []string {
	var names []string
	if !own || h.scope == h.compile.top {
		names = h.compile.nodeVariableNames()
	}
	var frames []*frame
	for s := h.scope; s != nil && (!own || s == h.scope); s = s.outer {
		for f := s.local; f != nil; f = f.parent {
			frames = append(frames, f)
		}
	}
	for _, f := range slices.Backward(frames) {
		names = f.appendNames(names)
	}
	return names
}

func (c *compile) nodeVariableNames() []string {
	var names []string
	node := &c.reader.Node
	for _, name := range slices.Concat(node.Parameters.Keys(), node.Facts.Keys(), node.ServerFacts.Keys()) {
		names = append(names, types.Text(name))
	}
	return names
}

func (h rubyHost) OddVariable(name string) (value.Value, bool) {
	state := &h.compile.ruby
	if state.oddNames == nil {
		state.oddNames = map[string]string{}
		for _, odd := range h.compile.nodeVariableNames() {
			if plain := strings.Map(wordCharacter, odd); plain != odd {
				state.oddNames[plain] = odd
			}
		}
	}
	if odd, ok := state.oddNames[name]; ok {
		return h.compile.nodeVariable(odd), true
	}
	return value.Undef, false
}

func wordCharacter(r rune) rune {
	if r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
		return r
	}
	return '_'
}

func (h rubyHost) SetVariable(name string, v value.Value) error {
	// Ruby may set a top-scope variable under its full name.
	if rest, qualified := strings.CutPrefix(name, "::"); qualified && h.scope == h.compile.top {
		name = rest
	}
	return h.setVariable(name, v)
}

func (h rubyHost) SetDefaults(defaults *value.Hash) error {
	return eachAttribute(defaults, func(name string, v value.Value) error {
		p, err := h.newParameter(name, v, nil)
		h.commonDefaults = overlay(h.commonDefaults, []parameter{p})
		return err
	})
}

func (h rubyHost) Enter(variables *value.Hash) (leave func()) {
	visit := h.enter(newLayout(nil), h.local)
	for name, v := range variables.All() {
		visit.frame.put(types.Text(name), v)
	}
	return visit.leave
}

func (h rubyHost) Scope(relation ruby.Relation, class string) ruby.Host {
	switch relation {
	case ruby.GlobalScope:
		return hostOf(h.global())
	case ruby.ParentScope:
		return hostOf(h.parent)
	case ruby.ClassScope:
		if class != "" {
			return hostOf(h.compile.classScopes[className(class)])
		}
	}
	return hostOf(h.compile.top)
}

func (h rubyHost) Source() ruby.Definition {
	d := describeDefinition(h.source)
	if h.resource.kind == nodeKind {
		d.Kind = "node"
	} else if h.scope == h.compile.top {
		d.Name = ""
	}
	return d
}

func describeDefinition(d *definition) ruby.Definition {
	if d == nil {
		return ruby.Definition{}
	}
	described := ruby.Definition{Kind: "hostclass", Name: d.name}
	if module, ok := d.module.(value.String); ok {
		described.Module = string(module)
	}
	if d.isDefine {
		described.Kind = "definition"
	}
	described.File, described.Line = d.at.fileAndLine()
	for _, p := range d.parameters {
		if described.Parameters = append(described.Parameters, p.Name); p.Default != nil {
			described.Optional = append(described.Optional, p.Name)
		}
	}
	return described
}

func (h rubyHost) Definition(name string, class bool) (ruby.Definition, error) {
	if class {
		d, err := h.compile.class(name)
		return describeDefinition(d), err
	}
	kind, err := h.compile.kind(name)
	switch {
	case kind == nil:
		return ruby.Definition{}, err
	case kind.native != nil:
		return ruby.Definition{Kind: "native", Name: kind.native.Name}, nil
	}
	return describeDefinition(kind.define), nil
}

func (h rubyHost) DataType(name string) (ruby.DataType, error) {
	if _, builtIn := types.Core(name); builtIn {
		return ruby.DataType{}, nil
	}
	loaded, err := resolve(h.compile, func() (types.Type, error) { return h.LoadType(name) })
	described := ruby.DataType{Files: loaded.files}
	switch t := loaded.value.(type) {
	case types.Resource:
		described.Kind, described.Name = "resource", t.TypeName
	case *types.Alias:
		described.Kind, described.Name, described.Text = "puppet", t.Name(), types.Spelling(t.Target())
	case *types.Object:
		described.Kind, described.Name, described.Text = "puppet", t.Name(), t.String()
		if source := h.compile.writtenInRuby(t); source != nil {
			described.Kind, described.Text = "ruby", source.file.Path
		}
	}
	return described, err
}

func (h rubyHost) CallFunction(name string, args []value.Value, block functions.Block) (value.Value, error) {
	return h.callFunctionFor(h.compile.ruby.callerModule, name, args, block)
}

func (h rubyHost) CallGlobalFunction(name string, args []value.Value, block functions.Block) (value.Value, error) {
	return h.callFunctionFor("", name, args, block)
}

func (h rubyHost) HasFunction(name string) (bool, error) {
	if _, known := h.compile.program.functions.lookup(h.compile, className(name)); known {
		return true, nil
	}
	f, err := h.compile.findFunction("", className(name))
	f, err = h.compile.orIncidental(name, f, err)
	if errors.Is(err, errAmbiguousFunction) {
		return true, nil
	}
	return f != nil, err
}

func (h rubyHost) LegacyFunction(name string) *ruby.Function {
	c := h.compile
	// After a failure the caller goes on to an ordinary call, which reports it.
	f, _ := c.environment.ruby.legacy.get(c, name, func() (*ruby.Function, error) {
		file, err := c.findPlugin("parser/functions", name)
		if file == nil {
			return nil, err
		}
		return ruby.NewFunction(name, file, true)
	})
	return f
}

func (h rubyHost) Resource() ruby.Resource { return rubyResource{h.resource} }

func (h rubyHost) FindResource(typeName, title string) (ruby.Resource, error) {
	r, err := h.compile.find(reference{typeName, title})
	if r == nil {
		return nil, err
	}
	return rubyResource{r}, nil
}

func (h rubyHost) Resources() []ruby.Resource {
	resources := make([]ruby.Resource, len(h.compile.resources))
	for i, r := range h.compile.resources {
		resources[i] = rubyResource{r}
	}
	return resources
}

func (h rubyHost) Classes() []string { return h.compile.classes }

func (h rubyHost) CatalogTags() []string { return h.compile.tags.list }

// rubyResource implements ruby.Resource.
type rubyResource struct{ *resource }

func (r rubyResource) Reference() (typeName, title string) { return r.kind.name, r.title }

func (r rubyResource) Details() ruby.ResourceDetails {
	details := ruby.ResourceDetails{Kind: r.kindName(), Virtual: r.virtual, Exported: r.exported, Evaluated: r.evaluated}
	details.File, details.Line = r.at.fileAndLine()
	return details
}

func (r rubyResource) Parameter(name string) value.Value { return r.get(name) }

func (r rubyResource) Parameters(withTitle bool) (*value.Hash, error) {
	var parameters value.HashBuilder
	if withTitle {
		captures, err := r.titleParameters()
		if err != nil {
			return nil, err
		}
		for _, capture := range captures {
			if !capture.Missing {
				parameters.Put(capture.Parameter, value.String(capture.Text))
			}
		}
	}
	for _, p := range r.parameters {
		if p.value != value.Undef || !withTitle {
			parameters.Put(p.name, p.value)
		}
	}
	return parameters.Hash(), nil
}

func (r rubyResource) SetParameter(name string, v value.Value) error { return r.set(name, v) }

func (r rubyResource) Tags() []string { return r.tags }

func (r rubyResource) Tag(tags value.Value) error { return r.tags.addValue(tags) }

func (r rubyResource) Scope() ruby.Host { return hostOf(r.scope) }
