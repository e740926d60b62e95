package eval

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/resourcetype"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// output returns the finished catalog in the form that agents get, and the node's exports.
func (c *compile) output() (*catalog.Catalog, []*catalog.Resource, error) {
	out := &catalog.Catalog{
		Name:        c.reader.Node.Certname,
		Environment: c.environment.name,
		Tags:        c.tags.list,
		Classes:     c.classes,
		Resources:   make([]*catalog.Resource, 0, len(c.resources)),
		Edges:       make([]catalog.Edge, 0, len(c.resources)),
	}
	var exports []*catalog.Resource
	containerNames := map[*resource]string{}
	for _, r := range c.resources {
		if r.virtual && !r.exported {
			continue
		}
		wire, err := c.wire(r)
		if err != nil {
			return nil, nil, err
		}
		if !r.virtual {
			out.Resources = append(out.Resources, wire)
			out.Edges = appendEdges(out.Edges, r, containerNames)
		}
		if r.declared != nil {
			if wire, err = c.wire(r.declared); err != nil {
				return nil, nil, err
			}
		}
		if r.exported {
			exports = append(exports, wire)
		}
	}
	return out, exports, nil
}

func appendEdges(edges []catalog.Edge, r *resource, containerNames map[*resource]string) []catalog.Edge {
	target := r.String()
	for _, container := range r.containers {
		source, known := containerNames[container]
		if !known {
			source = container.String()
			containerNames[container] = source
		}
		edges = append(edges, catalog.Edge{Source: source, Target: target})
	}
	return edges
}

func (c *compile) wire(r *resource) (*catalog.Resource, error) {
	wire := &catalog.Resource{Type: r.kind.name, Title: r.title, Tags: slices.Clip(r.tags), Exported: r.exported, Kind: r.kindName()}
	if r.placed {
		wire.File, wire.Line = r.at.fileAndLine()
		if wire.File == "" && r.byFunction {
			wire.File = "unknown" // as Puppet has it, for code that is in no file
		}
	}
	if r == c.mainStage || r == c.top.resource {
		wire.Parameters = value.HashOf(value.String("name"), value.String("main"))
	}
	err := c.countCatalogBytes(r)
	if err == nil {
		err = r.wireParameters(wire)
	}
	if err == nil {
		wire.Parameters, err = c.encodable(wire.Parameters)
	}
	if err != nil {
		return nil, r.at.locate(fmt.Errorf("%s: %w", r, err))
	}
	if c.secrets.IsActive() {
		c.redact(r, wire)
	}
	return wire, nil
}

func (r *resource) kindName() string {
	switch {
	case r.kind.native != nil:
		return "compilable_type"
	case r.kind.define != nil:
		return "defined_type"
	case r.placed:
		return "class"
	}
	return "unknown"
}

// wireParameters adds what the title implies and then the parameters that have
// a value. A namevar that only repeats the title is left out.
func (r *resource) wireParameters(wire *catalog.Resource) (err error) {
	defer types.Recover(&err)
	namevar := r.kind.namevar()
	size := 0
	for i := range r.parameters {
		if r.parameters[i].value != value.Undef {
			size++
		}
	}
	builder := wire.Parameters.Builder(size)
	name, err := r.wireTitle(&builder, namevar)
	if err != nil {
		return err
	}
	captured := builder.Len() > 0
	for i := range r.parameters {
		p := &r.parameters[i]
		v, isSensitive := p.final()
		if isSensitive {
			wire.Sensitive = append(wire.Sensitive, p.name)
		}
		if v == value.Undef {
			continue
		}
		if v, err = wireValue(v); err != nil {
			return fmt.Errorf("parameter '%s': %w", p.name, err)
		}
		switch {
		case p.name == "name" || p.name == namevar && r.get("name") == value.Undef:
			name = v
		case p.name == namevar:
		case captured:
			builder.Set(p.key(), v)
		default:
			builder.Append(p.key(), v)
		}
	}
	if r.oddTitle != nil && name == nil {
		name = value.String(r.title)
	}
	if text, isText := name.(value.String); name != nil && (!isText || string(text) != r.title || r.oddTitle != nil) {
		builder.Set(parameterKey(namevar), name)
	}
	wire.Parameters = builder.Hash()
	return nil
}

// wireTitle sets the parameters that a title pattern captures, except the
// namevar, which it returns if it was captured.
func (r *resource) wireTitle(builder *value.HashBuilder, namevar string) (name value.Value, _ error) {
	if r.kind.native == nil || r.kind.native.ParseTitle == nil {
		return nil, nil
	}
	captures, err := r.kind.native.ParseTitle(r.title)
	for _, capture := range captures {
		v := value.Undef
		if !capture.Missing {
			v = value.String(capture.Text)
		}
		if capture.Parameter == namevar || capture.Parameter == "name" {
			name = v
		} else {
			builder.Set(parameterKey(capture.Parameter), v)
		}
	}
	return name, err
}

// final returns a parameter's value with what arrows added, and out of its Sensitive.
func (p *parameter) final() (_ value.Value, isSensitive bool) {
	v := p.value
	if p.chained != nil {
		v = *p.chained
	}
	if sensitive, ok := v.(*value.Sensitive); ok {
		v, isSensitive = sensitive.Secret, true
	}
	if v.Kind() == value.KindArray && resourcetype.IsRelationship(p.name) {
		v = slices.DeleteFunc(appendFlat(value.Array{}, v), func(item value.Value) bool { return item == value.Undef })
	}
	return v, isSensitive
}

// key returns the parameter's name as a catalog has it.
func (p *parameter) key() value.Value {
	if p.written != nil && p.written.key != nil {
		return p.written.key
	}
	return parameterKey(p.name)
}

func parameterKey(name string) value.Value { return value.String(strings.ToLower(name)) }
