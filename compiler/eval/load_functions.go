package eval

import (
	"maps"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/syntax"
	"bunraku/events/value"
)

// function finds a function as the main manifest sees it, or fails.
func (c *compile) function(name string) (*function, error) {
	f, err := c.functionFor("", name)
	return c.orIncidental(name, f, err)
}

// functionFor finds a function as the code of a module sees it, or fails.
func (c *compile) functionFor(module, name string) (*function, error) {
	name = className(name)
	key := name
	if strings.Contains(name, "::") {
		module = ""
	} else if module != "" {
		key = module + "/" + name
	}
	return c.program.functions.get(c, key, func() (*function, error) {
		f, err := c.findFunction(module, name)
		if f == nil && err == nil {
			near := slices.Concat(functions.Names(), slices.Sorted(maps.Keys(builtins())), c.namesNear(name, "functions"), c.namesNear(name, "lib/puppet/functions"))
			return nil, c.unknown(name, near, "unknown function %s", name)
		}
		return f, err
	})
}

// findFunction looks where Puppet does: the main manifest, the built-ins, then the environment and its modules.
func (c *compile) findFunction(module, name string) (*function, error) {
	if own, ok := c.program.own.functions[name]; ok {
		return puppetFunction(own.manifest, own.node), nil
	}
	if pure, ok := functions.Lookup(name); ok {
		return &function{call: trackSecrets(name, func(s *scope, args []value.Value, block functions.Block) (value.Value, error) {
			return pure(s, args, block)
		})}, nil
	}
	if c.environment.modules == nil {
		return nil, nil
	}
	if call := builtins()[name]; call != nil {
		return &function{call: trackSecrets(name, call)}, nil
	}
	return c.moduleFunction(module, name)
}

func (c *compile) moduleFunction(module, name string) (*function, error) {
	qualified := strings.Contains(name, "::")
	if qualified {
		if file, err := c.findPlugin(functionsFolder, name); err != nil {
			return nil, err
		} else if file != nil {
			owner, _, _ := strings.Cut(name, "::")
			return c.rubyFunction(owner, name, file, false)
		}
	}
	if m, err := c.environment.modules.FindFunction(c.reader, name); err != nil {
		return nil, err
	} else if m != nil {
		return puppetFunction(m, m.Program.Body.Statements[0].(*syntax.FunctionDefinition)), nil
	}
	if !qualified {
		return c.plainRubyFunction(module, name)
	}
	within := func(u *unit) map[string]placed[*syntax.FunctionDefinition] { return u.functions }
	beside, found, err := searchManifests(c, name, within)
	if !found && err == nil {
		beside, found, _ = searchFiles(c, name, c.strayFiles(name), within)
	}
	if !found {
		return nil, err
	}
	return puppetFunction(beside.manifest, beside.node), nil
}

// plainRubyFunction finds a Ruby function with an unqualified name. Modules that mean the same file share it.
func (c *compile) plainRubyFunction(module, name string) (*function, error) {
	owner, err := c.functionOwner(name, module)
	if owner.dir == "" {
		return nil, err
	}
	return c.program.functions.get(c, owner.dir+"/"+name, func() (*function, error) {
		file, isLegacy := c.findFunctionFile(owner, name)
		return c.rubyFunction(owner.name, name, file, isLegacy)
	})
}
