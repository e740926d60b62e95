package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/functions"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// builtin is one of Puppet's functions that works on the scope or the catalog.
// The others are in package functions.
type builtin = func(s *scope, args []value.Value, block functions.Block) (value.Value, error)

func builtins() map[string]builtin {
	return map[string]builtin{
		"binary_file":      binaryFile,
		"contain":          contain,
		"create_resources": createResources,
		"defined":          defined,
		"epp":              epp,
		"file":             file,
		"find_file":        findFile,
		"find_template":    findTemplate,
		"include":          include,
		"inline_epp":       inlineEpp,
		"inline_template":  inlineErb,
		"module_directory": moduleDirectory,
		"puppetdb_query":   puppetdbQuery,
		"realize":          realize,
		"require":          require,
		"tag":              tag,
		"tagged":           tagged,

		"lookup":           lookup,
		"hiera":            hieraFunction("hiera", "first"),
		"hiera_array":      hieraFunction("hiera_array", "unique"),
		"hiera_hash":       hieraFunction("hiera_hash", "hash"),
		"hiera_include":    hieraInclude,
		"yaml_data":        hieraBackend("yaml_data"),
		"json_data":        hieraBackend("json_data"),
		"hocon_data":       hieraBackend("hocon_data"),
		"eyaml_lookup_key": hieraBackend("eyaml_lookup_key"),
		"template":         erb,
	}
}

// argument returns the argument at a position if it is of the wanted kind.
func argument[V value.Value](function string, args []value.Value, position int) (V, error) {
	v, ok := args[position].(V)
	if !ok {
		return v, fmt.Errorf("%s(): argument %d must be %s, not %s", function, position+1, types.Label(v), types.Label(args[position]))
	}
	return v, nil
}

// includeArguments evaluates the classes that include, contain or require name.
func (s *scope) includeArguments(function string, args []value.Value) ([]*resource, value.Array, error) {
	if err := checkCount(function, args, 1, -1); err != nil {
		return nil, nil, err
	}
	refs := appendFlat(value.Array{}, value.Array(args))
	names := make([]string, len(refs))
	for i, v := range refs {
		if text, ok := v.(value.String); ok && text != "" {
			names[i] = string(text)
		} else if ref, ok := referenceTo(v); ok && ref.typeName == classKind.name {
			names[i] = ref.title
		} else {
			return nil, nil, fmt.Errorf("%s() takes the names of classes, and '%s' (%s) is not one", function, types.Text(v), types.Label(v))
		}
		refs[i] = types.ClassRef(names[i])
	}
	classes, err := s.include(names)
	return classes, refs, err
}

func include(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	_, refs, err := s.includeArguments("include", args)
	return refs, err
}

func contain(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	classes, refs, err := s.includeArguments("contain", args)
	for _, class := range classes {
		s.resource.contain(class)
	}
	return refs, err
}

func require(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	_, refs, err := s.includeArguments("require", args)
	if err != nil || len(refs) == 0 {
		return refs, err
	}
	required := slices.DeleteFunc(appendFlat(nil, s.resource.get("require")), func(v value.Value) bool { return v == value.Undef })
	bound, err := bindValue(append(required, refs...))
	if err != nil {
		return nil, err
	}
	return refs, s.resource.set("require", bound)
}

func realize(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	if err := checkCount("realize", args, 1, -1); err != nil {
		return nil, err
	}
	z := &realization{at: s.compile.at}
	for _, v := range appendFlat(nil, value.Array(args)) {
		ref, err := parseReference(v)
		if err != nil {
			return nil, err
		}
		z.waiting = append(z.waiting, ref)
	}
	s.compile.memory.addRecord(len(z.waiting) * referenceBytes)
	s.compile.gatherers = append(s.compile.gatherers, z)
	return value.Undef, nil
}

func tag(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	if err := checkCount("tag", args, 1, -1); err != nil {
		return nil, err
	}
	if slices.Contains(args, value.Undef) {
		return nil, invalidTag("")
	}
	s.compile.noteSecretTags(value.Array(args))
	return value.Undef, s.resource.tags.addValue(value.Array(args))
}

func tagged(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	lacking := slices.ContainsFunc(args, func(v value.Value) bool {
		tag := types.Downcase(types.RubyText(v))
		return !s.compile.tags.has[tag] && !s.resource.tagged(tag)
	})
	return value.Bool(!lacking), checkCount("tagged", args, 1, -1)
}

func defined(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	for i, v := range args {
		if _, isType := v.(types.Type); !isType && v.Kind() != value.KindString {
			return nil, fmt.Errorf("defined(): argument %d must be a name or a reference, not %s", i+1, types.Label(v))
		}
	}
	for _, v := range args {
		if found, err := s.isDefined(v); found || err != nil {
			return value.Bool(found), err
		}
	}
	return value.Bool(false), checkCount("defined", args, 1, -1)
}

func (s *scope) isDefined(v value.Value) (bool, error) {
	c := s.compile
	if ref, ok := referenceTo(v); ok {
		if bound, _ := v.(types.Resource); bound.Bound && ref.typeName == classKind.name {
			return false, nil // as in Puppet, for a class that came as a parameter
		}
		r, err := c.find(ref)
		return r != nil, err
	}
	switch v := v.(type) {
	case value.String:
		return s.isNameDefined(string(v))
	case types.Resource:
		if v.TypeName != "" {
			kind, err := c.kind(v.TypeName)
			return kind != nil, err
		}
	case types.Type:
		switch inner := types.TypeParameter(v).(type) {
		case types.Resource:
			return s.isDefined(inner)
		case types.Class:
			if inner.ClassName != "" {
				class, err := c.class(inner.ClassName)
				return class != nil, err
			}
		}
	}
	return false, fmt.Errorf("defined() takes names, variables in quotes, and references to resources or classes, but got %s", types.Label(v))
}

func (s *scope) isNameDefined(name string) (bool, error) {
	c := s.compile
	if variable, ok := strings.CutPrefix(name, "$"); ok && variable != "" {
		if _, isMatch := matchNumber(variable); isMatch {
			return s.lastMatch() != nil, nil
		}
		// Puppet counts $::caller_module_name as defined, though reading it fails.
		if _, found := s.variable(variable); found || variable == "::caller_module_name" {
			return true, nil
		}
		// Unlike $class::name itself, this looks past the class to the node and the top scope.
		split := strings.LastIndex(variable, "::")
		owner := c.classScopes[className(variable[:max(split, 0)])]
		return split > 0 && owner != nil && owner.visibleVariable(variable[split+2:]) != nil, nil
	}
	if name == "" || name == "main" {
		return name != "", nil
	}
	if kind, err := c.kind(name); kind != nil || err != nil {
		return kind != nil, err
	}
	class, err := c.class(name)
	return class != nil, err
}

func createResources(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	const name = "create_resources"
	if err := checkCount(name, args, 2, 3); err != nil {
		return nil, err
	}
	typeName, typeErr := argument[value.String](name, args, 0)
	instances, instancesErr := argument[*value.Hash](name, args, 1)
	var common []parameter
	var commonErr error
	if len(args) == 3 {
		common, commonErr = s.parametersOf(args[2])
	}
	if err := errors.Join(typeErr, instancesErr, commonErr); err != nil {
		return nil, err
	}
	d := declaration{at: s.compile.at, byFunction: true}
	plain := strings.TrimPrefix(strings.TrimPrefix(string(typeName), "@"), "@")
	d.form = syntax.Form(len(typeName) - len(plain))
	for title, attributes := range instances.All() {
		own, err := s.parametersOf(attributes)
		if err == nil {
			d.kind, err = s.compile.requireKind(plain)
		}
		if err == nil {
			err = s.createResource(d, title, overlay(common, own))
		}
		if err != nil {
			return nil, err
		}
	}
	return value.Undef, nil
}

func (s *scope) parametersOf(attributes value.Value) (parameters []parameter, err error) {
	err = eachAttribute(attributes, func(name string, v value.Value) error {
		v, err := functions.LegacyValue(v)
		if err != nil {
			return err
		}
		p, err := s.newParameter(name, v, nil)
		parameters = append(parameters, p)
		return err
	})
	return parameters, err
}

func (s *scope) createResource(d declaration, titles value.Value, parameters []parameter) error {
	for _, title := range asArray(titles) {
		if title == value.Undef {
			return errors.New("create_resources(): a resource's title is undef")
		}
		r, err := s.declare(d, types.RubyText(title), parameters)
		if err != nil {
			return err
		}
		if title.Kind() != value.KindString && d.kind != classKind {
			r.retitle(title)
		}
	}
	return nil
}

func puppetdbQuery(s *scope, args []value.Value, _ functions.Block) (value.Value, error) {
	if err := checkCount("puppetdb_query", args, 1, 1); err != nil {
		return nil, err
	}
	if kind := args[0].Kind(); kind != value.KindString && kind != value.KindArray || !types.Data.Accepts(args[0]) {
		return nil, fmt.Errorf("puppetdb_query() takes PQL text or an Array of plain data, not %s", types.Label(args[0]))
	}
	c := s.compile
	c.secrets.Publish(args[0]) // the log shows the query
	rows, err := c.reader.Query(args[0])
	if labeled, ok := rows.(*mask.Labeled); ok {
		rows = c.secrets.Restore(labeled.Value, labeled.Masked)
	}
	return c.labelIf(c.secrets.IsTainted(args[0]), rows, err)
}
