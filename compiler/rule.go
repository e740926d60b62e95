package compiler

import (
	"errors"

	"bunraku/compiler/eval"
	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// Rule is a Puppet expression over $trusted and $facts, such as a node group's.
// It is safe for concurrent use.
type Rule struct{ expression *eval.Expression }

// ParseRule reads a rule. It can call those of Puppet's functions that depend on their arguments alone.
func ParseRule(text string) (*Rule, error) {
	expression, err := eval.ParseExpression(text)
	if err != nil {
		return nil, err
	}
	return &Rule{expression}, nil
}

// Matches reports whether the rule is true of a node.
func (r *Rule) Matches(trusted, facts *value.Hash) (bool, error) {
	return r.expression.Test(newReader(inputs.Node{Trusted: trusted, Facts: facts}, nil, sealed{}))
}

// sealed is the World of a rule, whose answer must follow from the node alone.
type sealed struct{ inputs.Alone }

// Outcome implements inputs.World.
func (sealed) Outcome(inputs.Call, func() inputs.Outcome) (inputs.Outcome, error) {
	return inputs.Outcome{}, errors.New("a rule can depend only on $trusted and $facts, and not on the clock, a file or a program")
}
