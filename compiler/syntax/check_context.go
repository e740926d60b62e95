package syntax

import (
	"strings"

	"bunraku/compiler/diagnostic"
)

// CheckKeys reports hash literals that repeat a key, with the severity that
// the strict setting gives them.
func (p *Program) CheckKeys(severity diagnostic.Severity) diagnostic.List {
	r := report{program: p}
	for _, pos := range p.repeatedKeys {
		r.error(pos, "this key is already in the hash")
	}
	for _, problem := range r.list {
		problem.Severity = severity
	}
	return r.list
}

// CheckNamespace applies the rules for a manifest in a module: it holds only
// definitions, whose names start with the one that its path stands for.
func (p *Program) CheckNamespace(namespace string) diagnostic.List {
	r := report{program: p}
	for _, statement := range p.Body.Statements {
		if _, node := statement.(*NodeDefinition); node || !isDefinition(statement) {
			r.error(statement, "a module's manifest holds only classes, defines, functions and types; move this into a class")
		}
	}
	for _, definition := range p.Definitions {
		_, alias := definition.(*TypeAlias)
		if name := DefinedName(definition); name != "" && !alias && !strings.HasPrefix(strings.ToLower(name), namespace) {
			r.error(definition, "%s does not belong in this file, which is for %s", name, namespace)
		}
	}
	return r.list
}

// DefinedName returns the name of a class, define, function or type alias, else "".
func DefinedName(definition Node) string {
	switch d := definition.(type) {
	case *ClassDefinition:
		return d.Name
	case *DefineDefinition:
		return d.Name
	case *FunctionDefinition:
		return d.Name
	case *TypeAlias:
		return d.Name
	}
	return ""
}
