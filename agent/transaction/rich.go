package transaction

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"bunraku/agent/resource"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

type call func(function string, arguments value.Array) (value.Value, error)

// unwrap returns a resource's parameters with Deferred values worked out and
// Sensitive and Binary ones made plain, and names those that hold a secret.
func unwrap(declared *catalog.Resource, evaluate call) (*value.Hash, []string, error) {
	if !contains(declared.Parameters, "") {
		return declared.Parameters, declared.Sensitive, nil
	}
	sensitive := slices.Clone(declared.Sensitive)
	values := value.NewHashBuilder(declared.Parameters.Len())
	for name, wire := range declared.Parameters.All() {
		resolved, err := resolve(wire, evaluate)
		// A function's result, and its failure, are as secret as its arguments.
		secret := contains(wire, "Sensitive") || slices.Contains(sensitive, fmt.Sprint(name))
		if err != nil && secret {
			return nil, nil, fmt.Errorf("parameter %s: its deferred function failed; the cause may hold a secret and is not shown", name)
		} else if err != nil {
			return nil, nil, fmt.Errorf("parameter %s: %w", name, err)
		}
		if secret || contains(resolved, "Sensitive") {
			sensitive = append(sensitive, fmt.Sprint(name))
		}
		plain, err := bare(resolved)
		if err != nil {
			return nil, nil, fmt.Errorf("parameter %s: %w", name, err)
		}
		values.Set(name, plain)
	}
	return values.Hash(), sensitive, nil
}

func richType(v value.Value) string {
	name, _ := value.Dig(v, "__ptype").(value.String)
	return string(name)
}

// contains reports whether v holds a rich value of the named type, or of any if none is named.
func contains(v value.Value, wanted string) bool {
	switch v := v.(type) {
	case value.Array:
		return slices.ContainsFunc(v, func(item value.Value) bool { return contains(item, wanted) })
	case *value.Hash:
		if name := richType(v); name != "" && (wanted == "" || wanted == name) {
			return true
		}
		for _, item := range v.All() {
			if contains(item, wanted) {
				return true
			}
		}
	}
	return false
}

// transform rebuilds v from the inside out, passing each hash to replace.
func transform(v value.Value, replace func(*value.Hash) (value.Value, error)) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			if items[i], err = transform(item, replace); err != nil {
				return nil, err
			}
		}
		return items, nil
	case *value.Hash:
		entries := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			if item, err = transform(item, replace); err != nil {
				return nil, err
			}
			entries.Set(key, item)
		}
		return replace(entries.Hash())
	}
	return v, nil
}

func resolve(wire value.Value, evaluate call) (value.Value, error) {
	return transform(wire, func(hash *value.Hash) (value.Value, error) {
		if richType(hash) != "Deferred" {
			return hash, nil
		}
		function, _ := value.Dig(hash, "name").(value.String)
		arguments, _ := value.Dig(hash, "arguments").(value.Array)
		return evaluate(string(function), arguments)
	})
}

func bare(wire value.Value) (value.Value, error) {
	return transform(wire, func(hash *value.Hash) (value.Value, error) {
		switch inner := value.Dig(hash, "__pvalue"); richType(hash) {
		case "Sensitive":
			return inner, nil
		case "Binary":
			encoded, _ := inner.(value.String)
			bytes, err := base64.StdEncoding.DecodeString(string(encoded))
			return value.String(bytes), err
		}
		return hash, nil
	})
}

// parameters notes the secrets among a resource's values, and returns a reader of them.
func (n *node) parameters(values *value.Hash, sensitive []string) *resource.Parameters {
	var secrets []string
	for _, name := range sensitive {
		secrets = appendTexts(secrets, value.Dig(values, name))
	}
	n.secrets = mask.New(secrets...)
	return resource.NewParameters(n.title, values, sensitive)
}

func appendTexts(texts []string, v value.Value) []string {
	switch v := v.(type) {
	case value.String:
		return append(texts, string(v))
	case value.Array:
		for _, item := range v {
			texts = appendTexts(texts, item)
		}
	case *value.Hash:
		for _, item := range v.All() {
			texts = appendTexts(texts, item)
		}
	}
	return texts
}

// resolveDeferred builds a Go resource again, now with its deferred parameters.
func (t *transaction) resolveDeferred(ctx context.Context, n *node) error {
	if !n.deferred {
		return nil
	}
	values, sensitive, err := unwrap(n.declared, func(function string, arguments value.Array) (value.Value, error) {
		return t.Call(ctx, function, arguments)
	})
	if err != nil {
		return err
	}
	p := n.parameters(values, sensitive)
	t.readMetaparameters(n, p)
	built := t.Types[n.typeName](p)
	if err := p.Err(); err != nil {
		return err
	}
	n.native, n.deferred = built, false
	return nil
}
