package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// PuppetVersion is the version of Puppet whose language this compiler speaks.
const PuppetVersion = "8.10.0"

// Trusted returns $trusted for a node that showed its certificate. Extensions may be nil.
func Trusted(certname string, extensions *value.Hash) *value.Hash {
	hostname, rest, qualified := strings.Cut(certname, ".")
	domain := value.Undef
	if qualified {
		domain = value.String(rest)
	}
	var trusted value.HashBuilder
	trusted.Put("authenticated", value.String("remote"))
	trusted.Put("certname", value.String(certname))
	trusted.Put("extensions", orEmpty(extensions))
	trusted.Put("hostname", value.String(hostname))
	trusted.Put("domain", domain)
	trusted.Put("external", value.HashOf())
	return trusted.Hash()
}

// ServerFacts returns $server_facts, less the environment. The address may be empty.
func ServerFacts(name, ip string) *value.Hash {
	var facts value.HashBuilder
	facts.Put("servername", value.String(name))
	if strings.Contains(ip, ":") {
		facts.Put("serverip6", value.String(ip))
	} else if ip != "" {
		facts.Put("serverip", value.String(ip))
	}
	facts.Put("serverversion", value.String(PuppetVersion))
	return facts.Hash()
}

// ParseClasses reads a classifier's classes: a list of names, or a hash of names
// to parameters, which has no order.
func ParseClasses(v value.Value) (classes []inputs.Class, unordered bool, err error) {
	add := func(name, parameters value.Value) {
		text, isText := name.(value.String)
		hash, isHash := parameters.(*value.Hash)
		if !isText {
			err = errors.New("the name of a class must be a string")
		} else if !isHash && parameters != value.Undef {
			err = fmt.Errorf("the parameters of the class %s must be a hash", text)
		}
		classes = append(classes, inputs.Class{Name: string(text), Parameters: hash})
	}
	switch v := v.(type) {
	case *value.Hash:
		for name, parameters := range v.All() {
			add(name, parameters)
		}
		return classes, true, err
	case value.Array:
		for _, name := range v {
			add(name, value.Undef)
		}
	default:
		if v != value.Undef {
			add(v, value.Undef)
		}
	}
	return classes, false, err
}

func newReader(node inputs.Node, code *inputs.Code, world inputs.World) *inputs.Reader {
	node.Trusted, node.ServerFacts = orEmpty(node.Trusted), orEmpty(node.ServerFacts)
	if holdsNull(node.Facts) {
		node.Facts = withoutNulls(node.Facts).(*value.Hash)
	}
	return inputs.NewReader(node, code, world)
}

func orEmpty(hash *value.Hash) *value.Hash {
	if hash == nil {
		return value.HashOf()
	}
	return hash
}

func holdsNull(v value.Value) bool {
	switch v := v.(type) {
	case value.Array:
		return slices.ContainsFunc(v, holdsNull)
	case *value.Hash:
		for _, item := range v.All() {
			if holdsNull(item) {
				return true
			}
		}
	}
	return v == value.Undef
}

// withoutNulls turns each null into an empty string, as Puppet does with facts.
func withoutNulls(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Array:
		items := make(value.Array, len(v))
		for i, item := range v {
			items[i] = withoutNulls(item)
		}
		return items
	case *value.Hash:
		builder := value.NewHashBuilder(v.Len())
		for key, item := range v.All() {
			builder.Set(key, withoutNulls(item))
		}
		return builder.Hash()
	}
	if v == value.Undef {
		return value.String("")
	}
	return v
}
