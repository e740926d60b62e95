package eval

import (
	"fmt"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/hiera"
	"bunraku/compiler/ruby"
	"bunraku/compiler/taint"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// lookupScope implements hiera.Scope.
type lookupScope struct{ scope *scope }

func (l lookupScope) Variable(name string) (value.Value, bool) {
	v, found, _ := l.scope.Variable(name)
	return v, found || name == "::caller_module_name"
}

func (l lookupScope) ClassName() string {
	s := l.scope
	for s != nil && s.resource.kind != classKind {
		s = s.parent
	}
	if s == nil || s == s.compile.top {
		return ""
	}
	return s.source.name
}

func (l lookupScope) Type(text string) (value.Value, error) { return types.Parse(text, nil) }
func (l lookupScope) Warn(warning *diagnostic.Diagnostic)   { l.scope.compile.warn(warning) }
func (l lookupScope) Secrets() *taint.Tracker               { return &l.scope.compile.secrets }

func (l lookupScope) Call(name string, args []value.Value) (value.Value, error) {
	c := l.scope.compile
	f, err := c.function(name)
	if err != nil {
		return nil, err
	}
	context, isBackend := types.Argument(args, max(len(args)-1, 0)).(*hiera.Context)
	if !isBackend || f.ruby == nil {
		return l.scope.CallFunction(name, args, nil)
	}
	return withRuby(c, func(session *ruby.Session) (value.Value, error) {
		c.ruby.callerModule = f.rubyModule
		v, found, err := session.Lookup(rubyHost{l.scope}, f.ruby, args[:len(args)-1], rubyLookup{context, c})
		if err == nil && !found {
			err = context.NotFound()
		}
		return v, err
	})
}

// rubyLookup implements ruby.LookupContext.
type rubyLookup struct {
	*hiera.Context
	compile *compile
}

func (r rubyLookup) ModuleName() string { return r.Module }

func (r rubyLookup) Store() *ruby.Store {
	state := &r.compile.hiera
	if state.stores == nil {
		state.stores = map[*hiera.Cache]*ruby.Store{}
	}
	if state.stores[r.Cache] == nil {
		state.stores[r.Cache] = &ruby.Store{}
	}
	return state.stores[r.Cache]
}

// contextMethods gives what each method of a Puppet::LookupContext takes.
var contextMethods = map[string]*types.Signature{
	"not_found": types.Takes(), "explain": types.Takes(), "environment_name": types.Takes(), "module_name": types.Takes(),
	"interpolate": types.Takes("Any"), "cached_file_data": types.Takes("String"),
	"cache": types.Takes("Optional[Scalar]", "Any"), "cache_all": types.Takes("Hash[Optional[Scalar], Any]"),
	"cache_has_key": types.Takes("Optional[Scalar]"), "cached_value": types.Takes("Optional[Scalar]"), "cached_entries": types.Takes(),
}

// contextMethod calls one of the contextMethods, for a backend in the Puppet language.
func (s *scope) contextMethod(context *hiera.Context, name string, args []value.Value, block functions.Block) (value.Value, error) {
	if signature := contextMethods[name]; !signature.Accepts(args) {
		return nil, fmt.Errorf("%s() %s", name, types.ArgumentMismatch(args, signature))
	}
	switch name {
	case "not_found":
		return nil, context.NotFound()
	case "explain":
		if context.Explaining() && block != nil {
			text, err := block.Call(nil)
			if err != nil {
				return nil, err
			}
			context.Explain(types.Text(text))
		}
		return value.Undef, nil
	case "environment_name":
		return value.String(s.compile.environment.name), nil
	case "module_name":
		if context.Module == "" {
			return value.Undef, nil
		}
		return value.String(context.Module), nil
	case "interpolate":
		return context.Interpolate(args[0])
	case "cached_file_data":
		text, err := s.compile.readFile(types.Text(args[0]))
		if err != nil || block == nil {
			return value.String(text), err
		}
		return block.Call([]value.Value{value.String(text)})
	}
	return cacheMethod(context.Cache, name, args, block)
}

func cacheMethod(cache *hiera.Cache, name string, args []value.Value, block functions.Block) (value.Value, error) {
	switch name {
	case "cache":
		cache.Set(args[0], args[1])
		return args[1], nil
	case "cache_all":
		for key, v := range args[0].(*value.Hash).All() {
			cache.Set(key, v)
		}
		return value.Undef, nil
	case "cache_has_key":
		_, found := cache.Get(args[0])
		return value.Bool(found), nil
	case "cached_value":
		v, _ := cache.Get(args[0])
		return v, nil
	}
	entries := cache.Entries()
	if block == nil {
		return types.IteratorOver(entries), nil
	}
	for _, entry := range entries {
		arguments := value.Array{entry}
		if least, _ := block.Arity(); least == 2 {
			arguments = entry.(value.Array)
		}
		if _, err := block.Call(arguments); err != nil {
			return nil, err
		}
	}
	return value.Undef, nil
}
