// Package psych reads and writes YAML as Ruby's Psych does, which is how Puppet
// sees it: yes and off are booleans, 0755 is octal, 1,000 is a number.
package psych

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"bunraku/compiler/diagnostic"
	"bunraku/events/value"
)

// maxGrowth is how much aliases may add to a document, in values or 16-byte runs of text.
const maxGrowth = 2_000_000

// Symbol is a Ruby symbol, written :name. Puppet has no such value.
type Symbol string

// Kind implements value.Value.
func (Symbol) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (s Symbol) Identity() string { return ":" + string(s) }

// Parse reads the first document as plain data: a symbol gives its name, and a
// date or time its text. An empty document is Undef. An error is a diagnostic
// that quotes no source line, as that might hold a secret.
func Parse(path, text string) (value.Value, error) { return (&reader{path: path}).parse(text) }

// ParseData is Parse for Hiera's files, where Puppet is stricter: a date or
// time is an error, and a symbol that is not a key stays a Symbol.
func ParseData(path, text string) (value.Value, error) {
	v, _, err := ParseWithBinaries(path, text)
	return v, err
}

// ParseWithBinaries is ParseData, and also lists the strings that were tagged !!binary.
func ParseWithBinaries(path, text string) (_ value.Value, binaries []value.String, _ error) {
	r := reader{path: path, strict: true}
	v, err := r.parse(text)
	return v, r.binaries, err
}

func (r *reader) parse(text string) (value.Value, error) {
	root, err := Outline(r.path, text)
	if root == nil {
		return value.Undef, err
	}
	r.room, r.anchored = maxGrowth+2*len(text), map[*yaml.Node]anchor{}
	return r.value(root)
}

// Outline returns the first document's tree, which tells lines, or nil if there is none.
func Outline(path, text string) (*yaml.Node, error) {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	if mistake, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, describe(path, mistake)
	} else if err != nil {
		return nil, diagnostic.Errorf(diagnostic.Place{File: path}, "invalid YAML: %w", err)
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return document.Content[0], nil
}

// describe points, as Psych does, at the start of what could not be read, and notes where reading stopped.
func describe(path string, mistake *yaml.LoadError) error {
	stopped := diagnostic.Place{File: path, Line: mistake.Mark.Line, Column: mistake.Mark.Column}
	problem := diagnostic.Errorf(stopped, "invalid YAML: %s", strings.TrimSpace(mistake.Message+" "+mistake.ContextMsg))
	if start := mistake.ContextMark; start.Line > 0 && start.Line != stopped.Line {
		problem = problem.WithNote(stopped, "reading stopped")
		problem.Line, problem.Column = start.Line, start.Column
	}
	return problem
}

type reader struct {
	path   string
	strict bool
	room   int
	// depth counts the collections around the current node, and deepest is its maximum within the current anchor.
	depth, deepest int
	anchored       map[*yaml.Node]anchor
	binaries       []value.String
}

type anchor struct {
	value        value.Value
	size, height int
}

func (r *reader) errorf(node *yaml.Node, format string, args ...any) error {
	return diagnostic.Errorf(diagnostic.Place{File: r.path, Line: node.Line, Column: node.Column}, format, args...)
}

func (r *reader) value(node *yaml.Node) (v value.Value, err error) {
	if node.Kind == yaml.AliasNode {
		return r.alias(node)
	}
	tag := tagOf(node)
	if strings.HasPrefix(tag, "!ruby/") && !strings.HasPrefix(tag, "!ruby/sym") && tag != "!ruby/string" ||
		tag == "!!set" || tag == "!set" || tag == "!!omap" || tag == "!omap" {
		return nil, r.errorf(node, "the tag %s names a Ruby class, which is not data", tag)
	}
	before, outerDeepest := r.room, r.deepest
	r.deepest = r.depth
	if err := r.checkDepth(node, 0); err != nil {
		return nil, err
	}
	r.depth++
	r.room -= 1 + len(node.Value)/16
	switch node.Kind {
	case yaml.MappingNode:
		v, err = r.mapping(node)
	case yaml.SequenceNode:
		v, err = r.sequence(node)
	default:
		v, err = r.scalar(node, tag)
	}
	r.depth--
	if node.Anchor != "" {
		r.anchored[node] = anchor{v, before - r.room, r.deepest - r.depth}
	}
	r.deepest = max(r.deepest, outerDeepest)
	return v, err
}

// checkDepth fails if a value that nests height levels is too deep to stand at node.
func (r *reader) checkDepth(node *yaml.Node, height int) error {
	r.deepest = max(r.deepest, r.depth+height)
	if r.deepest > value.MaxDepth {
		return r.errorf(node, "this document nests deeper than the limit of %d levels", value.MaxDepth)
	}
	return nil
}

func tagOf(node *yaml.Node) string {
	if node.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return node.Tag
}

// alias shares the anchor's value but counts its whole size, which is what any reader of the result will walk.
func (r *reader) alias(node *yaml.Node) (value.Value, error) {
	target, finished := r.anchored[node.Alias]
	if !finished {
		return nil, r.errorf(node, "the alias *%s is inside its own anchor", node.Value)
	}
	if r.room -= target.size; r.room < 0 {
		return nil, r.errorf(node, "aliases make this document grow by more than the limit of %d values", maxGrowth)
	}
	return target.value, r.checkDepth(node, target.height)
}

func (r *reader) sequence(node *yaml.Node) (_ value.Value, err error) {
	items := make(value.Array, len(node.Content))
	for i, item := range node.Content {
		if items[i], err = r.value(item); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (r *reader) mapping(node *yaml.Node) (value.Value, error) {
	hash := value.NewHashBuilder(len(node.Content) / 2)
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := r.value(pair[0])
		if err != nil {
			return nil, err
		}
		item, err := r.value(pair[1])
		if err != nil {
			return nil, err
		}
		if key == value.String("<<") && tagOf(pair[0]) != "!!str" && merge(&hash, pair[1], item) {
			continue
		}
		if symbol, ok := key.(Symbol); ok {
			key = value.String(symbol)
		}
		hash.Set(key, item)
	}
	return hash.Hash(), nil
}

// merge applies <<. Unlike the standard, Psych lets it override the keys before it.
func merge(into *value.HashBuilder, node *yaml.Node, v value.Value) bool {
	sources := value.Array{v}
	if node.Kind == yaml.SequenceNode {
		sources = v.(value.Array)
	}
	if slices.ContainsFunc(sources, func(source value.Value) bool { return source.Kind() != value.KindHash }) {
		return false
	}
	for _, source := range slices.Backward(sources) {
		for key, item := range source.(*value.Hash).All() {
			into.Set(key, item)
		}
	}
	return true
}

func (r *reader) scalar(node *yaml.Node, tag string) (value.Value, error) {
	var v value.Value
	switch tag {
	case "!!str", "!str", "!ruby/string":
		v = value.String(node.Value)
	case "!!binary", "!binary":
		bytes, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(node.Value), ""), "="))
		if err != nil {
			return nil, r.errorf(node, "this !!binary value is not base64")
		}
		text := value.String(bytes)
		v, r.binaries = text, append(r.binaries, text)
	case "!!float", "!float":
		if v = asFloat(plain(node.Value)); v == nil {
			return nil, r.errorf(node, "this !!float value is not a number")
		}
	case "!ruby/sym", "!ruby/symbol":
		v = Symbol(node.Value)
	default:
		if tag == "" && node.Style != 0 {
			return value.String(node.Value), nil
		}
		v = plain(node.Value)
	}
	switch special := v.(type) {
	case Symbol:
		if !r.strict {
			return value.String(special), nil
		}
	case unsupported:
		if r.strict {
			return nil, r.errorf(node, "YAML reads this as %s, which Puppet refuses; put it in quotes", string(special))
		}
		return value.String(node.Value), nil
	}
	return v, nil
}
