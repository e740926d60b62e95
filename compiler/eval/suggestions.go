package eval

import (
	"maps"
	"slices"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
)

// namesNear lists what a name may have been meant as: what the main manifest
// defines, and what a folder of the name's module holds, or else the modules.
func (c *compile) namesNear(name, folder string) []string {
	found := c.environment.modules
	if found == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(c.program.own.definitions))
	owner, rest, qualified := strings.Cut(className(name), "::")
	module := found.Module(c.reader, owner)
	if module == nil {
		all, _ := found.Modules(c.reader) // a suggestion can do without them
		for _, module := range all {
			if qualified {
				names = append(names, module.Name+"::"+rest)
			} else {
				names = append(names, module.Name)
			}
		}
		return names
	}
	dir, prefix := module.Dir+"/"+folder+"/", owner+"::"
	if strings.HasPrefix(folder, "lib/") {
		prefix = ""
	}
	for _, path := range modules.Glob(c.reader, dir+"**/*.{pp,rb}") {
		names = append(names, prefix+strings.ReplaceAll(strings.TrimPrefix(path[:len(path)-len(".pp")], dir), "/", "::"))
	}
	return names
}

// unknown reports a name that resolves to nothing, with a near miss, or the reason that its module does not count.
func (c *compile) unknown(name string, near []string, format string, args ...any) *diagnostic.Diagnostic {
	name = strings.TrimPrefix(name, "::")
	problem := errorNear(name, near, format, args...)
	if found := c.environment.modules; found != nil {
		owner, _, _ := strings.Cut(className(name), "::")
		if err := found.ModuleProblem(c.reader, owner); err != nil {
			problem = problem.WithNote(diagnostic.Place{}, "%v", err)
		}
	}
	return problem
}
