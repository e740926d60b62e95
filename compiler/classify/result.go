package classify

import (
	"fmt"
	"strings"

	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/value"
)

// Result is a node's classification, and how it came about.
type Result struct {
	events.Classification
	// Groups are those that the node is in.
	Groups []string
	Explanation
}

// Explanation says which rule decided what. It holds no parameter's value.
type Explanation struct {
	Tests     []Test     `json:"groups"`
	Decisions []Decision `json:"decisions"`
}

// Test is one group, tried on the node.
type Test struct {
	Group   string `json:"group"`
	Parent  string `json:"parent,omitzero"`
	Rule    string `json:"rule,omitzero"`
	Matched bool   `json:"matched"`
	// OutsideParent is set when the rule was not tried.
	OutsideParent bool `json:"outside_parent,omitzero"`
}

// Decision says where the environment, a class or a parameter came from.
type Decision struct {
	Setting string `json:"setting"`
	// Value is given for the environment alone.
	Value string `json:"value,omitzero"`
	By    string `json:"by"`
	Rule  string `json:"rule,omitzero"`
	// Overrides are the ancestors that set it too.
	Overrides []string `json:"overrides,omitempty"`
}

// ClassList returns the classes in the form that the compiler takes.
func (r *Result) ClassList() []inputs.Class {
	var classes []inputs.Class
	for name, given := range r.Classes.All() {
		parameters, _ := given.(*value.Hash)
		classes = append(classes, inputs.Class{Name: text(name), Parameters: parameters})
	}
	return classes
}

// Explain writes the explanation for people.
func (e Explanation) Explain() string {
	var out strings.Builder
	for _, test := range e.Tests {
		fmt.Fprintf(&out, "group %q: %s\n", test.Group, test.verdict())
	}
	for _, decision := range e.Decisions {
		fmt.Fprintf(&out, "%s: chosen by %s", strings.TrimSpace(decision.Setting+" "+decision.Value), decision.By)
		if decision.Rule != "" {
			fmt.Fprintf(&out, ", whose rule is %s", strings.TrimSpace(decision.Rule))
		}
		for _, ancestor := range decision.Overrides {
			fmt.Fprintf(&out, ", over group %q", ancestor)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func (t Test) verdict() string {
	switch {
	case t.OutsideParent:
		return fmt.Sprintf("no match, as the node is not in its parent %q", t.Parent)
	case t.Rule == "":
		return "matches, as it has no rule"
	case t.Matched:
		return "matches " + strings.TrimSpace(t.Rule)
	}
	return "no match for " + strings.TrimSpace(t.Rule)
}
