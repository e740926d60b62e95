package hiera

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// setting is a part of hiera.yaml that knows its line. Reading one of the
// wrong shape reports that and gives an empty result.
type setting struct {
	*configReader
	name  string
	value value.Value // nil if absent
	// node is the value's, and label is its key's if it has one.
	node, label *yaml.Node
}

type configReader struct {
	path     string
	source   *diagnostic.Source
	problems diagnostic.List
}

func (s setting) place() diagnostic.Place {
	if at := cmp.Or(s.label, s.node); at != nil {
		return s.source.PlaceOf(s.path, at.Line, at.Column)
	}
	return diagnostic.Place{File: s.path}
}

func (s setting) report(problem *diagnostic.Diagnostic) { s.problems = append(s.problems, problem) }

func (s setting) fail(format string, args ...any) {
	s.report(diagnostic.Errorf(s.place(), format, args...))
}

// errShape marks a setting that is unknown or of the wrong type.
var errShape = errors.New("hiera.yaml has the wrong shape")

func (s setting) shapeError(format string, args ...any) *diagnostic.Diagnostic {
	problem := diagnostic.Errorf(s.place(), format, args...)
	problem.Cause = errShape
	return problem
}

func (s setting) misshapen(format string, args ...any) { s.report(s.shapeError(format, args...)) }

func (s setting) present() bool { return s.value != nil }

// given reports whether a setting that has a default replaces it.
func (s setting) given() bool { return s.present() && types.Truthy(s.value) }

func (s setting) get(name string) setting {
	child := setting{s.configReader, name, nil, nil, cmp.Or(s.label, s.node)}
	if hash, ok := s.value.(*value.Hash); ok {
		if v, found := hash.Lookup(name); found {
			child.value = v
		}
	}
	for i := 0; s.node != nil && s.node.Kind == yaml.MappingNode && i < len(s.node.Content); i += 2 {
		if key := s.node.Content[i]; strings.TrimPrefix(key.Value, ":") == name {
			child.node, child.label = s.node.Content[i+1], key
		}
	}
	return child
}

func (s setting) hash() *value.Hash {
	hash, ok := s.value.(*value.Hash)
	if !ok && s.present() {
		s.misshapen("%s must be a hash, not %s", s.name, types.Label(s.value))
	}
	return hash
}

// allow checks that the setting is a hash with no other keys than these.
func (s setting) allow(names ...string) {
	for key := range s.hash().All() {
		if name := types.Text(key); !slices.Contains(names, name) {
			s.report(s.get(name).shapeError("%s has no setting %s", s.name, name).WithSuggestion(diagnostic.Nearest(name, slices.Values(names))))
		}
	}
}

func (s setting) text() string {
	text, _ := s.value.(value.String)
	if text == "" && s.present() {
		s.misshapen("%s must be a string that is not empty", s.name)
	}
	return string(text)
}

func (s setting) items() []setting {
	array, ok := s.value.(value.Array)
	if !ok && s.present() {
		s.misshapen("%s must be a list, not %s", s.name, types.Label(s.value))
	}
	items := make([]setting, len(array))
	for i, item := range array {
		items[i] = setting{s.configReader, "an entry of " + s.name, item, nil, s.label}
		if s.node != nil && s.node.Kind == yaml.SequenceNode {
			items[i].node, items[i].label = s.node.Content[i], nil
		}
	}
	return items
}

func (s setting) texts() []string {
	var texts []string
	for _, item := range s.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// oneOf returns the one of these keys that is present, if any.
func (s setting) oneOf(names ...string) (found setting) {
	for _, name := range names {
		if child := s.get(name); child.present() && found.present() {
			child.fail("%s and %s cannot be used together", found.name, name)
		} else if child.present() {
			found = child
		}
	}
	return found
}
