package hiera

import (
	"errors"
	"fmt"

	"bunraku/compiler/types"
	"bunraku/events/value"
)

// ErrNotFound unwinds a backend function that has no value for a key.
var ErrNotFound = errors.New("not_found was called outside a Hiera backend")

// Context is the Puppet::LookupContext that a backend function gets as its last
// argument. It is good for that one call.
type Context struct {
	// Module is the module whose hiera.yaml names the function, or empty.
	Module string
	Cache  *Cache

	search   search
	notFound bool
}

// Cache lasts for one compile, and belongs to one path or URI of one level.
type Cache struct {
	entries value.HashBuilder
	keys    value.Array
}

// Get returns a cached value.
func (c *Cache) Get(key value.Value) (value.Value, bool) { return c.entries.Get(key) }

// Set caches a value.
func (c *Cache) Set(key, v value.Value) {
	if c.entries.Set(key, v); c.entries.Len() > len(c.keys) {
		c.keys = append(c.keys, key)
	}
}

// Entries lists each key and value as a pair, in order.
func (c *Cache) Entries() value.Array {
	entries := make(value.Array, len(c.keys))
	for i, key := range c.keys {
		v, _ := c.Get(key)
		entries[i] = value.Array{key, v}
	}
	return entries
}

// Kind implements value.Value.
func (*Context) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (c *Context) Identity() string { return fmt.Sprintf("Puppet::LookupContext %p", c) }

// ObjectType returns the context's type in the Puppet language.
func (*Context) ObjectType() *types.Object { return types.LookupContext }

// NotFound returns the error with which the backend must end.
func (c *Context) NotFound() error {
	c.notFound = true
	return ErrNotFound
}

// Interpolate fills in the %{...} of a value.
func (c *Context) Interpolate(v value.Value) (value.Value, error) {
	return interpolator{search: &c.search}.value(v)
}

// Explaining reports whether Explain has any effect.
func (c *Context) Explaining() bool { return c.search.explainer != nil }

// Explain adds a line to the explanation.
func (c *Context) Explain(text string) { c.search.explainer.line("%s", text) }

// CallBuiltin calls yaml_data, json_data, hocon_data or eyaml_lookup_key, as another backend may.
func CallBuiltin(function string, args []value.Value) (value.Value, error) {
	var key value.String
	if function == eyamlFunction && len(args) > 0 {
		key, _ = args[0].(value.String)
		args = args[1:]
	}
	options, _ := types.Argument(args, 0).(*value.Hash)
	context, _ := types.Argument(args, 1).(*Context)
	path, _ := value.Dig(options, "path").(value.String)
	switch {
	case len(args) != 2 || context == nil:
		return nil, fmt.Errorf("%s is a Hiera backend, and takes a level's options and a lookup context", function)
	case path == "":
		return nil, fmt.Errorf("%s needs path, paths, glob, globs or mapped_paths in its level of hiera.yaml", function)
	case function == eyamlFunction:
		v, err := context.search.fromEyaml(&location{found: string(path)}, string(key), options)
		if v == nil && err == nil {
			err = context.NotFound()
		}
		return v, err
	case options.Len() > 1:
		return nil, fmt.Errorf("%s takes no options, but its level of hiera.yaml has or inherits some", function)
	}
	return context.search.readData(function, string(path), "")
}
