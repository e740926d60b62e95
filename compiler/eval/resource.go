package eval

import (
	"slices"
	"strings"

	"bunraku/compiler/resourcetype"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// resourceKind is a resource type: native, defined, or one of Class and Node.
// It is shared by all compiles.
type resourceKind struct {
	// name is capitalised, as in Apache::Vhost.
	name   string
	tags   tagSet
	native *resourcetype.Type
	define *definition
}

var (
	classKind = &resourceKind{name: "Class", tags: tagSet{"class"}}
	nodeKind  = &resourceKind{name: "Node", tags: tagSet{"node"}}
)

func newKind(name string, native *resourcetype.Type, define *definition) *resourceKind {
	kind := &resourceKind{name: types.ResourceType(name).TypeName, native: native, define: define}
	kind.tags.add(name)
	return kind
}

func (k *resourceKind) isStage() bool { return k.native != nil && k.name == "Stage" }

// namevar is the parameter that "name" stands for.
func (k *resourceKind) namevar() string {
	if k.native != nil {
		return k.native.Namevar()
	}
	return "name"
}

// parameter is one attribute of a resource, a resource default or an override.
type parameter struct {
	name  string
	value value.Value
	// source is the code that set it, which decides who may override it.
	source *definition
	// written is the attribute or default in the code that gave the value, or nil.
	written *attribute
	// chained is the list that arrows add to. In Puppet, the resources that got
	// an array from one attribute hold the same array, and so share those arrows.
	chained *value.Array
}

// at returns where the parameter was written.
func (p *parameter) at() site {
	if p.written == nil {
		return site{}
	}
	return p.written.at
}

func indexOf(parameters []parameter, name string) int {
	for i := range parameters {
		if parameters[i].name == name {
			return i
		}
	}
	return -1
}

// resource is a resource while its catalog is being compiled.
type resource struct {
	kind  *resourceKind
	title string
	// oddTitle is the title as given, if create_resources took one that is no string.
	oddTitle   value.Value
	parameters []parameter
	tags       tagSet

	// scope and source say where it was declared.
	scope  *scope
	source *definition
	at     site
	// definition is its code, unless it is native.
	definition *definition

	// containers hold the resource, and it holds contents. inherited counts the
	// tags that it has taken from its scope's resource.
	containers, contents []*resource
	inherited            int
	soleContainer        [1]*resource // backs containers

	// placed is set when the catalog shows where it was declared.
	placed, byFunction           bool
	virtual, exported, evaluated bool
	// validated is cleared whenever a parameter changes.
	validated, walked bool

	// declared is an export as it was before a collector overrode it.
	declared *resource
	// collected is set on another node's export.
	collected *exporter
}

// String returns the resource's name, as in File[/etc/motd].
func (r *resource) String() string { return r.kind.name + "[" + r.title + "]" }

// get returns a parameter's value, or Undef.
func (r *resource) get(name string) value.Value {
	if i := indexOf(r.parameters, name); i >= 0 {
		return r.parameters[i].value
	}
	return value.Undef
}

// put sets a parameter, whatever it was before.
func (r *resource) put(p parameter) error {
	r.validated = false
	if i := indexOf(r.parameters, p.name); i >= 0 {
		r.parameters[i] = p
	} else {
		r.parameters = append(r.parameters, p)
	}
	if p.name == "tag" {
		return r.tags.addValue(p.value)
	}
	return nil
}

// set is put for a value that no attribute in the code stands for.
func (r *resource) set(name string, v value.Value) error {
	return r.put(parameter{name: name, value: v, source: r.source})
}

func (r *resource) valueOrDefault(name string) value.Value {
	if v := r.get(name); v != value.Undef {
		return v
	}
	for s := r.scope; s != nil; s = s.parent {
		defaults := s.ownDefaults(r.kind.name)
		if i := indexOf(defaults, name); i >= 0 {
			return defaults[i].value
		}
	}
	return value.Undef
}

func (r *resource) accepts(name string) bool {
	if r.kind.native != nil {
		return r.kind.native.Accepts(name)
	}
	return r.definition.accepts(name)
}

func (r *resource) unknownParameter(name string, at site) error {
	known := resourcetype.Metaparameters()
	if r.kind.native != nil {
		known = append(known, r.kind.native.Parameters...)
	} else {
		for _, p := range r.definition.parameters {
			known = append(known, p.Name)
		}
	}
	return at.locate(errorNear(name, known, "%s has no parameter named '%s'", r, name))
}

// newResource makes a resource that no catalog holds yet. It copies parameters.
func (s *scope) newResource(kind *resourceKind, title string, parameters []parameter, at site) (*resource, error) {
	r := &resource{kind: kind, title: title, scope: s, source: s.source, at: at, definition: kind.define}
	r.containers = r.soleContainer[:0]
	room := len(parameters)
	for from := s; from != nil; from = from.parent {
		room += len(from.ownDefaults(kind.name))
	}
	defaulted := room > len(parameters)
	if kind.define != nil {
		room = max(room, len(kind.define.parameters))
	}
	r.parameters = append(make([]parameter, 0, room), parameters...)
	if defaulted {
		r.parameters = s.appendDefaults(r.parameters, kind.name)
	}

	r.tags = make(tagSet, 0, len(kind.tags)+len(s.resource.tags)+2)
	if err := r.tags.addValue(r.get("tag")); err != nil {
		return nil, err
	}
	r.tags.merge(kind.tags)
	if validTag(title) {
		if strings.Count(title, "::") >= maxTagCount {
			return nil, errTooManyTags
		}
		r.tags.add(types.Downcase(title))
	}
	return r, nil
}

// retitle keeps a title such as a number as it was given. Puppet makes no tag of it.
func (r *resource) retitle(title value.Value) {
	r.oddTitle, r.tags = title, slices.Clone(r.kind.tags)
	_ = r.tags.addValue(r.get("tag")) // newResource has checked these
}

// appendDefaults adds the resource defaults in force for whatever parameters lacks.
func (s *scope) appendDefaults(parameters []parameter, typeName string) []parameter {
	for ; s != nil; s = s.parent {
		for _, p := range s.ownDefaults(typeName) {
			if indexOf(parameters, p.name) < 0 {
				parameters = append(parameters, p)
			}
		}
	}
	return parameters
}

// contain adds the edge from r to a resource within it.
func (r *resource) contain(inner *resource) {
	// Either list tells, and one of them may be long.
	list, member := inner.containers, r
	if len(r.contents) < len(list) {
		list, member = r.contents, inner
	}
	if !slices.Contains(list, member) {
		inner.containers = append(inner.containers, r)
		r.contents = append(r.contents, inner)
	}
}

// inheritTags gives r the tags that the resource of its scope has gained since the last time.
func (r *resource) inheritTags() {
	if from := r.scope.resource; from != r {
		r.tags.merge(from.tags[r.inherited:])
		r.inherited = len(from.tags)
	}
}

// tagged reports whether r, or anything that led to it, has a tag.
func (r *resource) tagged(tag string) bool {
	for !slices.Contains(r.tags, tag) {
		if r.scope.resource == r {
			return false
		}
		r = r.scope.resource
	}
	return true
}
