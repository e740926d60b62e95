package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/resourcetype"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// maxDefinitionDepth bounds the chain of type definitions that loading one type follows.
const maxDefinitionDepth = 200

// typeDefinitions are the types that one compile is defining. They may refer to
// each other, so other compiles see none of them until all are complete.
type typeDefinitions struct {
	done       map[string]*resolved[types.Type]
	incomplete map[string]types.Type
	cyclic     bool
	// depth counts the definitions in progress.
	depth int
}

// LoadType implements types.Loader.
func (c *compile) LoadType(name string) (types.Type, error) {
	if t, ok := types.Core(name); ok {
		return t, nil
	}
	if c.environment.modules == nil {
		return nil, nil
	}
	key := className(name)
	if t, known := c.program.types.lookup(c, key); known {
		return t, nil
	}
	if c.defining == nil {
		return c.loadTypeGroup(key)
	}
	if t, ok := c.defining.incomplete[key]; ok {
		c.defining.cyclic = true
		return t, nil
	}
	if r, ok := c.defining.done[key]; ok {
		return r.use(c), nil
	}
	if c.defining.depth >= maxDefinitionDepth {
		return nil, fmt.Errorf("type definitions refer to each other more than %d deep, down to %s", maxDefinitionDepth, name)
	}
	if err := c.checkLimits(); err != nil {
		return nil, err
	}
	c.defining.depth++
	r, err := resolve(c, func() (types.Type, error) { return c.findType(key) })
	c.defining.depth--
	delete(c.defining.incomplete, key)
	if err == nil {
		c.defining.done[key] = r
	}
	return r.value, err
}

// loadTypeGroup loads a type and all that it refers to, and then shares them.
func (c *compile) loadTypeGroup(key string) (types.Type, error) {
	group := &typeDefinitions{done: map[string]*resolved[types.Type]{}, incomplete: map[string]types.Type{}}
	c.program.definingTypes.Lock()
	c.defining = group
	defer func() {
		c.defining = nil
		c.program.definingTypes.Unlock()
	}()
	t, err := c.LoadType(key)
	if err != nil {
		return nil, err
	}
	for name, r := range group.done {
		if group.cyclic {
			r.files = group.done[key].files
		}
		c.program.types.known.Store(name, r)
	}
	return t, nil
}

// findType looks where Puppet does: the main manifest, the resource types, the modules' types, and type sets.
func (c *compile) findType(name string) (types.Type, error) {
	if module, stray, ok := strings.Cut(name, "/"); ok {
		return c.strayAlias(module, stray)
	}
	if name == "node" {
		return types.Resource{TypeName: nodeKind.name}, nil
	}
	if alias, ok := c.program.own.aliases[name]; ok {
		return c.defineType(name, alias)
	}
	if kind, err := c.kind(name); err != nil {
		return nil, err
	} else if kind != nil {
		return types.Resource{TypeName: kind.name}, nil
	}
	if t, err := c.moduleType(name); t != nil || err != nil {
		return t, err
	}
	split := strings.LastIndex(name, "::")
	for ; split > 0; split = strings.LastIndex(name[:split], "::") {
		outer, err := c.LoadType(name[:split])
		if err != nil {
			return nil, err
		}
		if set, ok := outer.(*types.TypeSet); ok {
			t, _ := set.Lookup(name[split+2:])
			return t, nil
		}
	}
	return nil, nil
}

func (c *compile) moduleType(name string) (types.Type, error) {
	if m, err := c.environment.modules.FindTypeAlias(c.reader, name); err != nil {
		return nil, err
	} else if m != nil {
		return c.defineType(name, placed[*syntax.TypeAlias]{m, m.Program.Body.Statements[0].(*syntax.TypeAlias)})
	}
	if alias, found, err := searchManifests(c, name, aliasesOf); err != nil {
		return nil, err
	} else if found {
		return c.defineType(name, alias)
	}
	file, err := c.findPlugin("datatypes", name)
	if file == nil {
		return nil, err
	}
	return c.rubyDataType(name, file)
}

// typesIn is the types.Loader of a manifest. A module's code also sees the aliases
// that its manifests define under names that do not lead there.
type typesIn struct {
	*compile
	manifest *manifest
}

func (in typesIn) LoadType(name string) (types.Type, error) {
	module := in.manifest.Module
	if module == "" {
		return in.compile.LoadType(name)
	}
	isOwn := func(node syntax.Node) bool {
		alias, ok := node.(*syntax.TypeAlias)
		return ok && strings.EqualFold(alias.Name, name) && !strings.Contains(name, "::")
	}
	if !slices.ContainsFunc(in.manifest.Program.Definitions, isOwn) {
		if t, err := in.compile.LoadType(name); t != nil || err != nil {
			return t, err
		}
	}
	return in.compile.LoadType(module + "/" + className(name))
}

func (c *compile) strayAlias(moduleName, name string) (types.Type, error) {
	module := c.environment.modules.Module(c.reader, moduleName)
	if module == nil {
		return nil, nil
	}
	for _, path := range modules.ManifestsBelow(c.reader, module.Dir+"/manifests") {
		// A fault in a file that Puppet would not have read here is no reason to fail.
		if alias, found, _ := searchFiles(c, name, []string{path}, aliasesOf); found {
			return c.defineType(moduleName+"/"+name, alias)
		}
	}
	return nil, nil
}

func aliasesOf(u *unit) map[string]placed[*syntax.TypeAlias] { return u.aliases }

func (in typesIn) requireType(name string) error {
	if t, err := in.LoadType(name); t != nil || err != nil {
		return err
	}
	var near []string
	for _, known := range slices.Concat(in.namesNear(name, "types"), in.namesNear(name, "manifests"), resourcetype.CoreNames(), commonTypes()) {
		near = append(near, types.CapitalizeSegments(known))
	}
	return in.unknown(name, near, "unknown type or resource type %s", name)
}

func commonTypes() []string {
	return strings.Fields("any array boolean enum float hash integer numeric optional pattern sensitive string struct tuple undef variant")
}

// defineType makes the type that is being loaded under a key.
func (c *compile) defineType(key string, alias placed[*syntax.TypeAlias]) (types.Type, error) {
	t, err := typesIn{c, alias.manifest}.define(key, alias.node)
	if _, placed := errors.AsType[*diagnostic.Diagnostic](err); err != nil && !placed {
		// As in Puppet, the place is where the type is first used.
		err = site{}.errorf("%s", err).WithNote(alias.site().place(), "%s is defined", alias.node.Name)
	}
	return t, err
}

func (in typesIn) define(key string, node *syntax.TypeAlias) (types.Type, error) {
	name := strings.TrimPrefix(node.Name, "::")
	begin := func(t types.Type) { in.defining.incomplete[key] = t }
	switch form, spec := typeForm(node.Type); form {
	case "Object":
		object := types.NewObject(name)
		begin(object)
		members, err := types.Interpret(spec, in)
		if err != nil {
			return nil, err
		}
		return object, object.Define(nil, members.(*value.Hash), in)
	case "TypeSet":
		begin(nil)
		members, err := types.Interpret(spec, in)
		if err != nil {
			return nil, err
		}
		return types.NewTypeSet(name, members.(*value.Hash), in)
	}
	alias := types.NewAlias(name)
	begin(alias)
	v, err := types.Interpret(node.Type, in)
	if err != nil {
		return nil, err
	}
	return alias, defineAlias(alias, v)
}

func defineAlias(alias *types.Alias, v value.Value) error {
	target, ok := v.(types.Type)
	if !ok {
		return fmt.Errorf("%s must stand for a type, and not for %s", alias.Name(), types.Label(v))
	}
	return alias.Define(target)
}

// typeForm takes apart Name[{...}].
func typeForm(node syntax.Node) (name string, spec *syntax.Hash) {
	if access, ok := node.(*syntax.Access); ok && len(access.Keys) == 1 {
		target, named := access.Target.(*syntax.TypeName)
		if spec, ok := access.Keys[0].(*syntax.Hash); ok && named {
			return target.Name, spec
		}
	}
	return "", nil
}
