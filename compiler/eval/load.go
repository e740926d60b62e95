package eval

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/resourcetype"
)

// definition finds a class or a defined type, or returns nil. Unlike in Puppet,
// the answer never depends on what other compiles happened to load.
func (c *compile) definition(name string) (*definition, error) {
	name = className(name)
	if d := c.program.own.definitions[name]; d != nil {
		return d, nil
	} else if name == settingsName {
		return c.environment.settingsClass.definition, nil
	} else if len(name) > maxNameLength {
		return nil, fmt.Errorf("the name %.40s... is longer than the limit of %d bytes", name, maxNameLength)
	}
	return c.program.definitions.get(c, name, func() (*definition, error) {
		within := func(u *unit) map[string]*definition { return u.definitions }
		d, found, err := searchManifests(c, name, within)
		if !found && err == nil {
			// A fault in a file that Puppet would not have read here is no reason to fail.
			d, _, _ = searchFiles(c, name, c.strayFiles(name), within)
		}
		return d, err
	})
}

// strayFiles lists the other manifests that may define a name: Puppet lets a.pp
// define m::ab too, as that starts with m::a.
func (c *compile) strayFiles(name string) (paths []string) {
	found := c.environment.modules
	if alias, _ := found.FindTypeAlias(c.reader, name); alias != nil {
		return nil // most names that are no definition are types, and need no search
	}
	for end := len(name) - 1; end > strings.Index(name, "::")+2 && strings.Contains(name, "::"); end-- {
		if name[end] != ':' && name[end-1] != ':' {
			paths = append(paths, found.ClassFiles(c.reader, name[:end])...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// searchManifests looks for something with a name in the manifests that the name leads to.
func searchManifests[T any](c *compile, name string, within func(*unit) map[string]T) (found T, ok bool, _ error) {
	return searchFiles(c, name, c.environment.modules.ClassFiles(c.reader, name), within)
}

func searchFiles[T any](c *compile, name string, paths []string, within func(*unit) map[string]T) (found T, ok bool, _ error) {
	for _, path := range paths {
		m, err := c.environment.modules.Manifest(c.reader, path)
		if err != nil {
			return found, false, err
		}
		u, err := c.program.unit(m)
		if err != nil {
			return found, false, err
		}
		if found, ok = within(u)[name]; ok {
			break
		}
	}
	return found, ok, nil
}

// class finds a class, or returns nil.
func (c *compile) class(name string) (*definition, error) {
	d, err := c.definition(name)
	if d == nil || d.isDefine {
		return nil, err
	}
	return d, nil
}

func (c *compile) requireClass(name string) (*definition, error) {
	d, err := c.definition(name)
	switch {
	case err != nil:
		return nil, err
	case d == nil:
		return nil, c.unknown(name, c.namesNear(name, "manifests"), "unknown class %s", name)
	case d.isDefine:
		return nil, fmt.Errorf("%s is a defined type, and not a class", name)
	}
	return d, nil
}

// kind finds a resource type, native or defined, or returns nil.
func (c *compile) kind(name string) (*resourceKind, error) {
	name = className(name)
	return c.program.kinds.get(c, name, func() (*resourceKind, error) {
		if native, err := c.nativeType(name); err != nil {
			return nil, err
		} else if native != nil {
			return newKind(name, native, nil), nil
		}
		d, err := c.definition(name)
		if d == nil && err == nil && name == "zone" {
			return newKind(name, resourcetype.Zone(), nil), nil
		} else if d == nil || !d.isDefine {
			return nil, err
		}
		return newKind(name, nil, d), nil
	})
}

func (c *compile) nativeType(name string) (*resourcetype.Type, error) {
	if core := resourcetype.Core(name); core != nil || strings.Contains(name, ":") {
		return core, nil
	}
	file, err := c.findPlugin("type", name)
	if file == nil {
		return nil, err
	}
	return c.rubyResourceType(name, file)
}

// requireKind finds the type of a resource expression, which may be "class".
func (c *compile) requireKind(name string) (*resourceKind, error) {
	if className(name) == "class" {
		return classKind, nil
	}
	kind, err := c.kind(name)
	if kind != nil || err != nil {
		return kind, err
	}
	if class, _ := c.class(name); class != nil {
		return nil, fmt.Errorf("%s is a class, and not a resource type: declare it with class { '%[1]s': }", name)
	}
	return nil, c.unknown(name, append(c.namesNear(name, "manifests"), resourcetype.CoreNames()...), "unknown resource type %s", name)
}
