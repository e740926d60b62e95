package eval

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
)

// pluginOwner is a module, or the environment, as a place that holds Ruby plug-ins.
type pluginOwner struct {
	name, dir string
	// rank is its place in the search: the environment first, then the modulepath.
	rank int
}

// pluginIn returns the Ruby file for a name in a folder of an owner's lib/puppet, or nil.
func (c *compile) pluginIn(dir, folder, name string) *inputs.File {
	if strings.ContainsAny(name, "/.\x00") {
		return nil
	}
	if file := c.reader.File(dir + "/lib/puppet/" + folder + "/" + strings.ReplaceAll(name, "::", "/") + ".rb"); file.Exists() {
		return file
	}
	return nil
}

// findPlugin returns the Ruby file for a name in a folder of lib/puppet, or nil.
// A qualified name is in its own module; a plain one is in the environment or in any module.
func (c *compile) findPlugin(folder, name string) (*inputs.File, error) {
	found := c.environment.modules
	owner, _, qualified := strings.Cut(name, "::")
	if !qualified {
		owners, err := c.pluginOwners(folder, name)
		if len(owners) == 0 {
			return nil, err
		}
		return c.pluginIn(owners[0].dir, folder, name), nil
	}
	if module := found.Module(c.reader, owner); module != nil {
		return c.pluginIn(module.Dir, folder, name), nil
	} else if owner == "environment" {
		return c.pluginIn(found.Dir, folder, name), nil
	}
	return nil, nil
}

// The folders of lib/puppet for Puppet's two kinds of Ruby function.
const (
	functionsFolder       = "functions"
	legacyFunctionsFolder = "parser/functions"
)

// functionOwner picks whose Ruby function a plain name means in the code of a
// module: the environment's, the module's own, a dependency's, or else the
// first in the modulepath. Its dir is empty if nobody has one. Within one
// directory of the modulepath Puppet's order is arbitrary, so a tie is an error.
func (c *compile) functionOwner(name, caller string) (pluginOwner, error) {
	current, currentErr := c.pluginOwners(functionsFolder, name)
	legacy, legacyErr := c.pluginOwners(legacyFunctionsFolder, name)
	owners := slices.Concat(current, legacy)
	if err := errors.Join(currentErr, legacyErr); err != nil || len(owners) == 0 {
		return pluginOwner{}, err
	}
	if len(owners) > 1 {
		preferred := []string{"", caller}
		if module := c.environment.modules.Module(c.reader, caller); module != nil {
			preferred = append(preferred, module.Dependencies()...)
		}
		for _, wanted := range preferred {
			if i := slices.IndexFunc(owners, func(o pluginOwner) bool { return o.name == wanted }); i >= 0 {
				return owners[i], nil
			}
		}
	}
	first := slices.MinFunc(owners, func(a, b pluginOwner) int { return a.rank - b.rank })
	for _, other := range owners {
		if other.dir != first.dir && path.Dir(other.dir) == path.Dir(first.dir) && c.readFunctionSource(other, name) != c.readFunctionSource(first, name) {
			return pluginOwner{}, fmt.Errorf("%w: the modules %s and %s define %s() differently, and Puppet would take either; "+
				"remove one, or list one under dependencies in the calling module's metadata.json", errAmbiguousFunction, first.name, other.name, name)
		}
	}
	return first, nil
}

var errAmbiguousFunction = errors.New("ambiguous function")

// findFunctionFile returns the file of an owner's Ruby function, and whether that uses the legacy API.
func (c *compile) findFunctionFile(owner pluginOwner, name string) (_ *inputs.File, isLegacy bool) {
	if file := c.pluginIn(owner.dir, functionsFolder, name); file != nil {
		return file, false
	}
	return c.reader.File(owner.dir + "/lib/puppet/" + legacyFunctionsFolder + "/" + name + ".rb"), true
}

// readFunctionSource returns the text of an owner's Ruby function, or "" if it cannot be read.
func (c *compile) readFunctionSource(owner pluginOwner, name string) string {
	file, _ := c.findFunctionFile(owner, name)
	text, _ := file.Text() // loading the function reports the error
	return text
}

// pluginOwners lists, by rank, who has a plain name in a folder of lib/puppet.
func (c *compile) pluginOwners(folder, name string) ([]pluginOwner, error) {
	index, err := c.environment.plugins.get(c, folder, func() (map[string][]pluginOwner, error) { return c.indexPlugins(folder) })
	return index[name], err
}

// indexPlugins lists a folder of every module once, which costs far less than asking every module for every name.
func (c *compile) indexPlugins(folder string) (map[string][]pluginOwner, error) {
	found := c.environment.modules
	all, err := c.environment.allModules.get(c, func() ([]*modules.Module, error) { return found.Modules(c.reader) })
	if err != nil {
		return nil, err
	}
	if folder != functionsFolder {
		all = slices.Concat(all, found.Vendored(c.reader))
	}
	index := map[string][]pluginOwner{}
	for rank, module := range slices.Concat([]*modules.Module{{Dir: found.Dir}}, all) {
		listed := c.reader.File(module.Dir + "/lib/puppet/" + folder)
		if !listed.IsDir() {
			continue
		}
		files, err := listed.Names()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if name, isRuby := strings.CutSuffix(file, ".rb"); isRuby {
				index[name] = append(index[name], pluginOwner{module.Name, module.Dir, rank})
			}
		}
	}
	return index, nil
}
