package query

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unique"

	"bunraku/events/mask"
	"bunraku/events/value"
)

// Factset is one node's facts. A value that several nodes have is held once.
type Factset struct {
	facts factList
	// shapes has, for each fact, its paths and their types. Nodes differ far less in those than in values.
	shapes func() factList
	// unmasked is set if masking changed any fact. Only compiles see it.
	unmasked *Factset
}

// factList is sorted by name.
type factList []fact

type fact struct{ name, json unique.Handle[string] }

func (f fact) value() encoded { return encoded(f.json.Value()) }

// NewFactset prepares a JSON object of facts for queries. As in PuppetDB, $trusted is one of them.
// The keys of every hash are sorted, so that rows do not depend on the order in which a node sent them.
func NewFactset(factsJSON []byte, trusted *value.Hash, secrets mask.Mask) (Factset, error) {
	factset, err := parseFactset(factsJSON, trusted)
	if err != nil || secrets.IsZero() || secrets.Spares(string(factsJSON)) {
		return factset, err
	}
	facts, _ := encoded(factsJSON).decode().(*value.Hash)
	maskedFacts := secrets.Facts(facts)
	if maskedFacts == facts {
		return factset, nil
	}
	masked, err := parseFactset([]byte(show(maskedFacts)), trusted)
	masked.unmasked = &factset
	return masked, err
}

func parseFactset(factsJSON []byte, trusted *value.Hash) (Factset, error) {
	identity, err := value.AppendJSON(nil, trusted)
	if err != nil {
		return Factset{}, err
	}
	sortedIdentity, err := sortKeys(encoded(identity))
	if err != nil {
		return Factset{}, err
	}
	facts := factList{{unique.Make("trusted"), unique.Make(string(sortedIdentity))}}
	for name, content := range encoded(factsJSON).members() {
		if name == "trusted" {
			continue
		}
		sorted, err := sortKeys(content)
		if err != nil {
			return Factset{}, fmt.Errorf("the fact %s: %w", name, err)
		}
		facts = append(facts, fact{unique.Make(name), unique.Make(string(sorted))})
	}
	slices.SortFunc(facts, func(a, b fact) int { return strings.Compare(a.name.Value(), b.name.Value()) })
	facts = slices.Clone(facts)
	return Factset{facts: facts, shapes: sync.OnceValue(facts.shapes)}, nil
}

// sortKeys returns content with the keys of its objects sorted, at any depth.
func sortKeys(content encoded) (encoded, error) {
	if !content.isContainer() {
		return content, nil
	}
	text := jsontext.Value(content)
	err := text.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true))
	return encoded(text), err
}

// named returns the part of the list with this name: one fact or none.
func (l factList) named(name string) factList {
	at, found := slices.BinarySearchFunc(l, name, func(f fact, name string) int { return strings.Compare(f.name.Value(), name) })
	if !found {
		return nil
	}
	return l[at : at+1]
}

func (l factList) lookup(name string) (encoded, bool) {
	if found := l.named(name); found != nil {
		return found[0].value(), true
	}
	return "", false
}

// object returns all the facts as one JSON object.
func (l factList) object() encoded {
	out := []byte{'{'}
	for _, f := range l {
		out = append(appendName(out, f.name.Value()), f.value()...)
	}
	return encoded(append(out, '}'))
}

func (l factList) shapes() factList {
	shapes, shape := make(factList, len(l)), []byte(nil)
	for i, f := range l {
		shape = appendShape(shape[:0], f.value())
		shapes[i] = fact{f.name, unique.Make(string(shape))}
	}
	return shapes
}

// appendShape appends a value with the name of each scalar's type in its place.
func appendShape(out []byte, content encoded) []byte {
	if !content.isContainer() {
		return append(append(append(out, '"'), typeName(content)...), '"')
	}
	out = append(out, content[0])
	for name, member := range content.members() {
		if content[0] == '{' {
			out = appendName(out, name)
		} else if name != "0" {
			out = append(out, ',')
		}
		out = appendShape(out, member)
	}
	return append(out, content[len(content)-1])
}

func typeName(scalar encoded) string {
	switch scalar[0] {
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if strings.ContainsAny(string(scalar), ".eE") {
		return "float"
	}
	return "integer"
}
