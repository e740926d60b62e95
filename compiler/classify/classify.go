// Package classify decides a node's environment, classes and parameters.
// Compiles, lookups and previews all call Classifier.Node, so they cannot disagree.
package classify

import (
	"cmp"
	"fmt"
	"slices"

	"bunraku/compiler"
	"bunraku/events"
	"bunraku/events/value"
)

// DefaultEnvironment is where a node goes when nothing else decides.
const DefaultEnvironment = "production"

// Classifier is a checked set of node groups. It is safe for concurrent use.
type Classifier struct {
	// groups has each parent before its children, and is otherwise as written.
	groups []*group
}

type group struct {
	events.Group
	// label names the group in messages.
	label  string
	rule   *compiler.Rule
	parent *group
}

func (g *group) descendsFrom(ancestor *group) bool {
	return g.parent != nil && (g.parent == ancestor || g.parent.descendsFrom(ancestor))
}

// GroupError is a mistake in one group.
type GroupError struct {
	// Index is the group's place in its list.
	Index int
	Name  string
	Err   error
}

func (e *GroupError) Error() string { return fmt.Sprintf("group %q: %v", e.Name, e.Err) }

func (e *GroupError) Unwrap() error { return e.Err }

// New checks the groups and parses their rules. Its error is a *GroupError.
func New(groups []events.Group) (*Classifier, error) {
	mistake := func(i int, format string, arguments ...any) error {
		return &GroupError{i, groups[i].Name, fmt.Errorf(format, arguments...)}
	}
	indexes := make(map[string]int, len(groups))
	parsed := make([]*group, len(groups))
	for i, written := range groups {
		if _, taken := indexes[written.Name]; taken {
			return nil, mistake(i, "another group has this name")
		}
		indexes[written.Name], parsed[i] = i, &group{Group: written, label: fmt.Sprintf("group %q", written.Name)}
		if written.Rule != "" {
			rule, err := compiler.ParseRule(written.Rule)
			if err != nil {
				return nil, mistake(i, "its rule: %w", err)
			}
			parsed[i].rule = rule
		}
	}
	for i, child := range parsed {
		if child.Parent == "" {
			continue
		}
		at, known := indexes[child.Parent]
		if !known {
			return nil, mistake(i, "its parent %q is not a group", child.Parent)
		}
		if parent := parsed[at]; parent == child || parent.descendsFrom(child) {
			return nil, mistake(i, "it is its own ancestor")
		}
		child.parent = parsed[at]
	}
	return &Classifier{parentsFirst(parsed)}, nil
}

func parentsFirst(groups []*group) []*group {
	ordered, placed := make([]*group, 0, len(groups)), map[*group]bool{}
	var place func(*group)
	place = func(g *group) {
		if g != nil && !placed[g] {
			placed[g] = true
			place(g.parent)
			ordered = append(ordered, g)
		}
	}
	for _, g := range groups {
		place(g)
	}
	return ordered
}

// ReadsFacts reports whether Node needs a subject's Facts.
func (c *Classifier) ReadsFacts() bool {
	return slices.ContainsFunc(c.groups, func(g *group) bool { return g.rule != nil })
}

// Subject is a node to classify.
type Subject struct {
	Trusted, Facts *value.Hash
	// External is the ENC's answer, if there is an ENC. It counts as one more
	// group, related to no other.
	External *events.Classification
	// Requested is the environment that the node asked for. With Insists, it
	// beats any other.
	Requested string
	Insists   bool
	// Deployed reports whether an environment exists.
	Deployed func(environment string) bool
}

// Node classifies one node. On an error, the result explains as much as was decided.
func (c *Classifier) Node(subject Subject) (*Result, error) {
	result := &Result{}
	matched, err := c.match(subject, result)
	if err != nil {
		return result, err
	}
	if external := subject.External; external != nil {
		matched = append(matched, &group{
			label: "the ENC", Environment: external.Environment, Classes: external.Classes, Ordered: external.Ordered, Parameters: external.Parameters,
		})
	}
	if err := result.decideEnvironment(matched, subject); err != nil {
		return result, err
	}
	if err := result.decideClasses(matched); err != nil {
		return result, err
	}
	result.Parameters, err = result.merge("parameter ", matched, func(g *group) *value.Hash { return g.Parameters })
	return result, err
}

func (c *Classifier) match(subject Subject, result *Result) ([]*group, error) {
	var matched []*group
	member := make(map[*group]bool, len(c.groups))
	for _, g := range c.groups {
		test := Test{Group: g.Name, Rule: g.Rule, Parent: g.Parent, OutsideParent: g.parent != nil && !member[g.parent]}
		test.Matched = !test.OutsideParent
		if test.Matched && g.rule != nil {
			var err error
			if test.Matched, err = g.rule.Matches(subject.Trusted, subject.Facts); err != nil {
				return nil, fmt.Errorf("the rule of %s failed: %w", g.label, err)
			}
		}
		result.Tests = append(result.Tests, test)
		if test.Matched {
			member[g], matched, result.Groups = true, append(matched, g), append(result.Groups, g.Name)
		}
	}
	return matched, nil
}

func (r *Result) decideEnvironment(matched []*group, subject Subject) error {
	var claims []claim
	for _, g := range matched {
		if g.Environment != "" {
			claims = append(claims, claim{g, value.String(g.Environment)})
		}
	}
	decision := Decision{Setting: "environment"}
	switch {
	case subject.Insists && subject.Requested != "":
		r.Environment, decision.By = subject.Requested, "the request, which overrides the classifier"
	case len(claims) > 0:
		winner, err := settle("the environment", claims)
		if err != nil {
			return err
		}
		r.Environment, decision = winner.group.Environment, decisionOf("environment", winner, claims)
	case subject.Deployed(subject.Requested):
		r.Environment, decision.By = subject.Requested, "the node's request"
	default:
		r.Environment, decision.By = DefaultEnvironment, "default"
	}
	decision.Value = r.Environment
	r.Decisions = append(r.Decisions, decision)
	if !subject.Deployed(r.Environment) {
		return fmt.Errorf("environment %q, chosen by %s, is not deployed", r.Environment, decision.By)
	}
	return nil
}

func (r *Result) decideClasses(matched []*group) error {
	var classes value.HashBuilder
	r.Ordered = true
	for _, g := range matched {
		r.Ordered = r.Ordered && (g.Ordered || g.Classes.Len() == 0)
		for name := range g.Classes.All() {
			if _, done := classes.Get(name); done {
				continue
			}
			label := "class " + text(name)
			r.Decisions = append(r.Decisions, Decision{Setting: label, By: g.label, Rule: g.Rule})
			parameters, err := r.merge(label+", parameter ", matched, func(g *group) *value.Hash {
				given, _ := g.Classes.Get(name)
				hash, _ := given.(*value.Hash)
				return hash
			})
			if err != nil {
				return err
			}
			classes.Set(name, cmp.Or(parameters, value.HashOf()))
		}
	}
	if classes.Len() > 0 {
		r.Classes = classes.Hash()
	}
	return nil
}
