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

// reference names a resource that may or may not be declared.
type reference struct {
	// typeName is capitalised.
	typeName, title string
}

// String spells the reference as a catalog does.
func (r reference) String() string {
	if r.typeName == classKind.name {
		return "Class[" + classTitle(r.title) + "]"
	}
	return r.typeName + "[" + r.title + "]"
}

// className normalises the name of a class, a defined type or a function.
func className(name string) string { return strings.ToLower(strings.TrimPrefix(name, "::")) }

// classTitle is a class's title in a catalog, as in Apache::Mod::Ssl.
func classTitle(name string) string { return types.CapitalizeSegments(name) }

// referenceTo reads a value such as File['/x'] or Class['a'].
func referenceTo(v value.Value) (reference, bool) {
	switch v := v.(type) {
	case types.Resource:
		return reference{v.TypeName, v.Title}, v.HasTitle
	case types.Class:
		return reference{classKind.name, v.ClassName}, v.ClassName != ""
	}
	return reference{}, false
}

// parseReference reads a value that is a reference, or text such as "File[/x]".
func parseReference(v value.Value) (reference, error) {
	if ref, ok := referenceTo(v); ok {
		return ref, nil
	}
	text := types.RubyText(v)
	typeName, title, ok := catalog.SplitRef(text)
	if !ok || typeName == "" || title == "" {
		return reference{}, fmt.Errorf("'%s' is not a reference to a resource, such as File['/etc/motd']", text)
	}
	ref := reference{types.ResourceType(typeName).TypeName, title}
	// Puppet, the agent included, capitalises only a name that starts in lower case.
	halfCapitalised := func(name string) bool { return name[0] >= 'A' && name[0] <= 'Z' && name != classTitle(name) }
	if halfCapitalised(typeName) || ref.typeName == classKind.name && halfCapitalised(title) {
		return ref, fmt.Errorf("'%s' must be spelled %s", text, ref)
	}
	return ref, nil
}

// shelf holds the resources of one type.
type shelf struct {
	kind      *resourceKind
	resources []*resource
	// named finds a resource by its title, an alias or its namevars.
	named map[string]*resource
	// folded holds the first indexed resources by title in lower case, for collectors.
	folded  map[string][]*resource
	indexed int
}

// candidates returns the resources that may match a query. Defined types often
// collect by title, and a scan for each of those would take quadratic time.
func (s *shelf) candidates(q *query) []*resource {
	title, certain := q.title()
	if !certain {
		return s.resources
	}
	if s.folded == nil {
		s.folded = map[string][]*resource{}
	}
	for _, r := range s.resources[s.indexed:] {
		key := strings.ToLower(r.title)
		s.folded[key] = append(s.folded[key], r)
	}
	s.indexed = len(s.resources)
	return s.folded[strings.ToLower(title)]
}

// key is the name under which the shelf files a title.
func (s *shelf) key(title string) string {
	if s.kind == classKind {
		return className(title)
	}
	return title
}

// find returns the declared resource that a reference means, or nil.
func (c *compile) find(ref reference) (*resource, error) {
	shelf := c.shelves[ref.typeName]
	if shelf == nil {
		return nil, nil
	}
	if r := shelf.named[shelf.key(ref.title)]; r != nil || shelf.kind.native == nil {
		return r, nil
	}
	key, err := (&resource{kind: shelf.kind, title: ref.title}).identity()
	if key == "" {
		return nil, err
	}
	return shelf.named[key], nil
}

// add puts a resource in the catalog, within the resource of its scope.
func (c *compile) add(r *resource) error {
	if len(c.resources) >= maxResources {
		return fmt.Errorf("the catalog has more than the limit of %d resources", maxResources)
	}
	c.memory.addRecord(resourceBytes + 2*len(r.title) + cap(r.parameters)*parameterBytes + cap(r.tags)*referenceBytes)
	if err := c.checkLimits(); err != nil {
		return err
	}
	if err := c.shelve(r); err != nil {
		return err
	}
	c.resources = append(c.resources, r)
	if r.kind.native == nil {
		c.unevaluated = append(c.unevaluated, r)
	}
	switch {
	case r.kind == classKind:
	case types.Truthy(r.get("stage")):
		return fmt.Errorf("%s sets 'stage', which only a class can", r)
	case !r.kind.isStage():
		r.scope.resource.contain(r)
	}
	return nil
}

func (c *compile) shelve(r *resource) error {
	on := c.shelves[r.kind.name]
	if on == nil {
		on = &shelf{kind: r.kind, named: map[string]*resource{}}
		c.shelves[r.kind.name] = on
	}
	if first := on.named[on.key(r.title)]; first != nil {
		return duplicate(first, r)
	}
	on.named[on.key(r.title)] = r
	on.resources = append(on.resources, r)

	// Puppet files the other names of a title with a bracket where nothing finds them.
	if strings.Contains(r.title, "[") {
		return nil
	}
	if aliases := r.get("alias"); aliases != value.Undef {
		for _, alias := range appendFlat(nil, aliases) {
			if err := on.alias(r, joinKey(value.Array{alias})); err != nil {
				return err
			}
		}
	}
	if r.kind.native != nil && !r.kind.native.Isomorphic {
		return nil
	}
	key, err := r.identity()
	if err != nil {
		return err
	}
	return on.alias(r, key)
}

func (s *shelf) alias(r *resource, key string) error {
	if key == "" || key == r.title {
		return nil
	}
	if first := s.named[key]; first != nil && first != r {
		return duplicate(first, r)
	}
	s.named[key] = r
	return nil
}

// identity returns the key that the resource's namevars make. It is empty if they make none.
func (r *resource) identity() (string, error) {
	native := r.kind.native
	if native == nil || native.ParseTitle == nil && len(native.Namevars) == 1 {
		if name := r.get(r.kind.namevar()); name != value.Undef {
			return joinKey(value.Array{name}), nil
		}
		return r.title, nil
	}
	captures, err := r.titleParameters()
	if err != nil {
		return "", err
	}
	lookup := func(name string) value.Value {
		if v := r.get(name); v != value.Undef {
			return v
		}
		for _, capture := range captures {
			if capture.Parameter == name && !capture.Missing {
				return value.String(capture.Text)
			}
		}
		return value.Undef
	}
	parts := make(value.Array, len(native.Namevars))
	for i, name := range native.Namevars {
		if parts[i] = lookup(name); parts[i] == value.Undef && name == native.Namevar() {
			if parts[i] = lookup("name"); parts[i] == value.Undef {
				parts[i] = value.String(r.title)
			}
		}
	}
	return joinKey(parts), nil
}

// joinKey makes one key of namevars' values. A lone string stands for itself.
func joinKey(parts value.Array) string {
	if slices.ContainsFunc(parts, func(part value.Value) bool { return part.Kind() == value.KindArray }) {
		parts = appendFlat(nil, parts)
	}
	if !slices.ContainsFunc(parts, types.Truthy) {
		return ""
	}
	if text, ok := parts[0].(value.String); ok && len(parts) == 1 {
		return string(text)
	}
	return string(value.AppendIdentity([]byte{0}, parts))
}

// titleParameters returns the parameters that the title implies.
func (r *resource) titleParameters() ([]resourcetype.Capture, error) {
	if native := r.kind.native; native != nil && native.ParseTitle != nil {
		return native.ParseTitle(r.title)
	}
	return []resourcetype.Capture{{Parameter: r.kind.namevar(), Text: r.title}}, nil
}

// duplicate reports two declarations of one resource, with both places.
func duplicate(first, second *resource) error {
	message := fmt.Sprintf("%s is declared twice", second)
	if first.title != second.title {
		message = fmt.Sprintf("%s has the same name or alias as %s, so it is declared twice", second, first)
	}
	if second.kind == classKind {
		message += "; declare a class with parameters before anything includes it"
	}
	problem := second.at.errorf("%s", message)
	for _, r := range []*resource{first, second} {
		switch {
		case r.collected != nil:
			problem = problem.WithNote(r.collected.place(), "exported by %s", r.collected)
		case r.exported:
			problem = problem.WithNote(r.at.place(), "exported by this node, %s,", r.scope.compile.reader.Node.Certname)
		case r == first && !r.at.known():
			problem = problem.WithNote(r.at.place(), "first declared by the node's classification")
		case r == first:
			problem = problem.WithNote(r.at.place(), "first declared")
		}
	}
	return problem
}
