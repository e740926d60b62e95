package eval

import (
	"errors"
	"fmt"
	"slices"

	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// attribute is name => value, name +> value or * => hash in the code.
type attribute struct {
	name string
	// key is the name as a catalog has it, made once. It is nil for *.
	key     value.Value
	value   expr
	at      site
	appends bool
}

func (t *translator) attributes(nodes []syntax.Attribute) []attribute {
	attributes := make([]attribute, len(nodes))
	for i, node := range nodes {
		attributes[i] = attribute{name: node.Name, value: t.expr(node.Value), at: t.site(node), appends: node.Append}
		if node.Name != "*" {
			attributes[i].key = parameterKey(node.Name)
		}
	}
	return attributes
}

// appendParameters evaluates attributes. where is blamed for one that is set twice.
func (s *scope) appendParameters(out []parameter, attributes []attribute, where site) ([]parameter, error) {
	add := func(a *attribute, name string, v value.Value) error {
		if indexOf(out, name) >= 0 {
			return where.errorf("the attribute '%s' is set twice", name)
		}
		p, err := s.newParameter(name, v, a)
		out = append(out, p)
		return a.at.locate(err)
	}
	for i := range attributes {
		a := &attributes[i]
		v, err := a.value(s)
		if err == nil && a.name == "*" {
			err = a.at.locate(eachAttribute(v, func(name string, v value.Value) error { return add(a, name, v) }))
		} else if err == nil {
			err = add(a, a.name, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func eachAttribute(v value.Value, visit func(name string, v value.Value) error) error {
	hash, ok := v.(*value.Hash)
	if !ok {
		return fmt.Errorf("a resource's attributes must be a Hash, not %s", types.Label(v))
	}
	if hash.Len() > maxAttributeCount {
		return fmt.Errorf("a resource has more than the limit of %d attributes", maxAttributeCount)
	}
	for key, v := range hash.All() {
		name, ok := key.(value.String)
		if !ok {
			return fmt.Errorf("an attribute's name must be a String, not %s", types.Label(key))
		}
		if err := visit(string(name), v); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) newParameter(name string, v value.Value, written *attribute) (parameter, error) {
	v, err := bindValue(v)
	p := parameter{name: name, value: v, source: s.source, written: written}
	if array, ok := v.(value.Array); ok && (name == "before" || name == "notify") {
		p.chained = new(array[:len(array):len(array)])
	}
	return p, err
}

// declaration is what the resources of one expression have in common.
type declaration struct {
	kind *resourceKind
	form syntax.Form
	at   site
	// byFunction is set for create_resources.
	byFunction bool
}

// resourceBody is title: attributes in the code.
type resourceBody struct {
	title      expr
	titleAt    site
	attributes []attribute
}

// evaluatedBody is a resourceBody's outcome. A title of default is left out of titles.
type evaluatedBody struct {
	titles     []string
	parameters []parameter
	isDefault  bool
}

// resource translates a resource expression. Unless wanted, its value is not worked out.
func (t *translator) resource(node *syntax.Resource, wanted bool) expr {
	kindOf, at := t.resourceKind(node.Type), t.site(node)
	// Puppet looks for a type that is a bare word only after it has evaluated the bodies.
	_, isWord := node.Type.(*syntax.Word)
	bodies := make([]resourceBody, len(node.Bodies))
	for i, body := range node.Bodies {
		bodies[i] = resourceBody{t.expr(body.Title), t.site(body.Title), t.attributes(body.Attributes)}
	}
	return func(s *scope) (value.Value, error) {
		kind, err := kindOf(s)
		if err != nil && !isWord {
			return nil, at.locate(err)
		}
		c := s.compile
		evaluated := c.borrowBodies(len(bodies))
		defer c.returnBodies(evaluated)
		for i := range bodies {
			if err := s.evaluateBody(&evaluated[i], &bodies[i], at); err != nil {
				return nil, err
			}
		}
		if err != nil {
			return nil, at.locate(err)
		}
		refs, err := s.declareBodies(declaration{kind: kind, form: node.Form, at: at}, evaluated, wanted)
		if !wanted {
			return value.Undef, at.locate(err)
		}
		return refs, at.locate(err)
	}
}

func (s *scope) evaluateBody(into *evaluatedBody, body *resourceBody, expression site) (err error) {
	if into.titles, into.isDefault, err = s.appendTitles(into.titles[:0], body); err == nil {
		into.parameters, err = s.appendParameters(into.parameters[:0], body.attributes, expression)
	}
	return err
}

// borrowBodies lends working space to one resource expression. Resources copy what they keep.
func (c *compile) borrowBodies(count int) (bodies []evaluatedBody) {
	if last := len(c.spareBodies) - 1; last >= 0 {
		bodies, c.spareBodies = c.spareBodies[last], c.spareBodies[:last]
	}
	return slices.Grow(bodies[:0], count)[:count]
}

func (c *compile) returnBodies(bodies []evaluatedBody) { c.spareBodies = append(c.spareBodies, bodies) }

// resourceKind translates the type of a resource expression or a collector.
func (t *translator) resourceKind(node syntax.Node) func(*scope) (*resourceKind, error) {
	if word, ok := node.(*syntax.Word); ok {
		var cache cell[*resourceKind]
		return func(s *scope) (*resourceKind, error) {
			return cache.get(s.compile, func() (*resourceKind, error) { return s.compile.requireKind(word.Name) })
		}
	}
	named := t.expr(node)
	if access, ok := node.(*syntax.Access); ok {
		node = access.Target
	}
	_, acceptable := node.(*syntax.TypeName)
	return func(s *scope) (*resourceKind, error) {
		v, err := named(s)
		if err != nil {
			return nil, err
		}
		if class, ok := v.(types.Class); ok && acceptable && class.ClassName == "" {
			return classKind, nil
		}
		if t, ok := v.(types.Resource); ok && acceptable && t.TypeName != "" && !t.HasTitle {
			return s.compile.requireKind(t.TypeName)
		}
		return nil, errors.New("expected a resource type here: a name such as file, or a type such as File or Resource[$name]")
	}
}

func (s *scope) appendTitles(titles []string, body *resourceBody) (_ []string, isDefault bool, err error) {
	v, err := body.title(s)
	if err != nil {
		return nil, false, err
	}
	if title, ok := v.(value.String); ok && title != "" {
		return append(titles, string(title)), false, nil
	}
	for _, item := range appendFlat(nil, v) {
		title, ok := item.(value.String)
		switch {
		case item == value.Default && !isDefault:
			isDefault = true
		case item == value.Undef:
			return nil, false, body.titleAt.errorf("a resource's title is undef")
		case !ok:
			return nil, false, body.titleAt.errorf("a resource's title must be a String, not %s", types.Label(item))
		case title == "":
			return nil, false, body.titleAt.errorf("a resource's title is an empty string")
		default:
			titles = append(titles, string(title))
		}
	}
	return titles, isDefault, nil
}

func (s *scope) declareBodies(d declaration, bodies []evaluatedBody, wanted bool) (value.Array, error) {
	var common *evaluatedBody
	for i := range bodies {
		if bodies[i].isDefault && common != nil {
			return nil, errors.New("a resource expression can have only one default body")
		} else if bodies[i].isDefault {
			common = &bodies[i]
		}
	}
	var refs value.Array
	for _, body := range bodies {
		parameters := body.parameters
		if common != nil {
			parameters = overlay(common.parameters, parameters)
		}
		for _, title := range body.titles {
			r, err := s.declare(d, title, parameters)
			if err != nil {
				return nil, err
			}
			if wanted {
				refs = append(refs, r.typed())
			}
		}
	}
	return refs, nil
}

// overlay returns base with the parameters of over set on top.
func overlay(base, over []parameter) []parameter {
	merged := append(make([]parameter, 0, len(base)+len(over)), base...)
	for _, p := range over {
		if i := indexOf(base, p.name); i >= 0 {
			merged[i] = p
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// typed returns the value that refers to the resource, as in File['/etc/motd'].
func (r *resource) typed() value.Value {
	if r.kind == classKind {
		return types.ClassRef(r.title)
	}
	return types.Resource{TypeName: r.kind.name, Title: r.title, HasTitle: true}
}

// declare adds one resource to the catalog. A class is evaluated at once.
func (s *scope) declare(d declaration, title string, parameters []parameter) (*resource, error) {
	if d.kind == classKind {
		if d.form != syntax.Regular {
			return nil, errors.New("a class cannot be virtual or exported")
		}
		return s.declareClassLikeResource(d, title, parameters)
	}
	r, err := s.newResource(d.kind, title, parameters, d.at)
	if err != nil {
		return nil, err
	}
	r.placed, r.byFunction = true, d.byFunction
	r.virtual, r.exported = d.form != syntax.Regular, d.form == syntax.Exported
	return r, s.compile.add(r)
}
