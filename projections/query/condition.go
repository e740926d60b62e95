package query

import (
	"slices"
	"strings"

	"bunraku/events/value"
)

// truth is SQL's: a comparison with null is unknown, and so is its negation.
// The order makes "and" a minimum and "or" a maximum.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// condition is a compiled filter.
type condition struct {
	test func(*run) truth
	// reads says which parts of the row the test looks at.
	reads part
}

// condition compiles one clause, such as ["=", "certname", "web1"].
func (p *planner) condition(clause value.Value) (condition, error) {
	operator, operands, err := split(clause)
	if err != nil {
		return condition{}, err
	}
	switch operator {
	case "and", "or":
		return p.junction(operator, operands)
	case "not":
		if len(operands) != 1 {
			return condition{}, mistakef("not takes one operand in %s", show(clause))
		}
		inner, err := p.condition(operands[0])
		return condition{func(r *run) truth { return -inner.test(r) }, inner.reads}, err
	case "subquery":
		return p.related(operands)
	case "=", "~", "<", ">", "<=", ">=", "~>", "null?", "in":
		if len(operands) != 2 {
			return condition{}, mistakef("%s takes two operands in %s", operator, show(clause))
		}
		return p.comparison(operator, operands[0], operands[1])
	}
	return condition{}, mistakef("%q is not an operator, in %s", operator, show(clause))
}

// split takes a clause apart.
func split(clause value.Value) (operator string, operands value.Array, err error) {
	if parts, ok := clause.(value.Array); ok && len(parts) > 0 {
		if name, ok := parts[0].(value.String); ok {
			return strings.ToLower(string(name)), parts[1:], nil
		}
	}
	return "", nil, mistakef("expected an array that starts with an operator, not %s", show(clause))
}

func (p *planner) junction(operator string, operands value.Array) (condition, error) {
	if len(operands) == 0 {
		return condition{}, mistakef("%s needs at least one operand", operator)
	}
	var joined condition
	tests := make([]func(*run) truth, len(operands))
	for i, operand := range operands {
		inner, err := p.condition(operand)
		if err != nil {
			return inner, err
		}
		tests[i] = inner.test
		joined.reads |= inner.reads
	}
	decisive := truthOf(operator == "or")
	joined.test = func(r *run) truth {
		result := -decisive
		for _, test := range tests {
			switch test(r) {
			case decisive:
				return decisive
			case unknown:
				result = unknown
			}
		}
		return result
	}
	return joined, nil
}

func (p *planner) comparison(operator string, left, right value.Value) (condition, error) {
	if selector, ok := left.(value.Array); ok && len(selector) == 2 {
		switch name := text(selector[1]); text(selector[0]) {
		case "node":
			if active, ok := right.(value.Bool); ok && name == "active" && operator == "=" {
				return p.nodeState(map[value.Bool]string{true: "active", false: "inactive"}[active])
			}
		case "fact":
			return p.membership(value.String("certname"), Clause("from", value.String("facts"), Clause("extract", value.String("certname"),
				Clause("and", Equals("name", name), Clause(operator, value.String("value"), right)))))
		case "parameter":
			return p.parameter(operator, name, right)
		}
	}
	if left == value.String("node_state") && operator == "=" {
		return p.nodeState(strings.ToLower(text(right)))
	}
	if kind, _, _ := split(right); operator == "in" && kind != "array" {
		return p.membership(left, right)
	}
	subject, err := p.field(left)
	if err != nil {
		return condition{}, err
	}
	if operator == "=" && right == value.Undef {
		operator, right = "null?", value.Bool(true)
	}
	test, err := subject.test(operator, right)
	return condition{test, subject.part}, err
}

func (p *planner) nodeState(state string) (condition, error) {
	if !slices.Contains([]string{"active", "inactive", "any"}, state) {
		return condition{}, mistakef("node_state is active, inactive or any, not %q", state)
	}
	if p.entity.column("certname") == nil {
		return condition{}, mistakef("%s have no node_state", p.entity.name)
	}
	*p.stateNamed = true
	return condition{func(r *run) truth { return truthOf(state == "any" || r.node.Active() == (state == "active")) }, ofNode}, nil
}

// parameter compiles ["=", ["parameter", name], value], which is exact and never unknown.
func (p *planner) parameter(operator, name string, wanted value.Value) (condition, error) {
	parameters, err := p.field(value.String("parameters"))
	if err != nil {
		return condition{}, err
	}
	matches := func(found encoded) bool { return compare(decode(found), wanted) == 0 }
	if operator == "~" {
		pattern, err := compilePattern(wanted)
		if err != nil {
			return condition{}, err
		}
		matches = func(found encoded) bool { return pattern.MatchString(text(decode(found))) }
	} else if operator != "=" {
		return condition{}, mistakef(`["parameter", …] takes = or ~; for %s write parameters.%s`, operator, name)
	}
	return condition{func(r *run) truth {
		found, ok := parameters.member(r, name)
		return truthOf(ok && matches(found))
	}, parameters.part}, nil
}
