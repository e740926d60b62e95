package query

import (
	"slices"

	"bunraku/events/value"
)

// output is one cell of a result row: a field, or a function of one.
type output struct {
	name string
	get  func(*run) value.Value
	// aggregate names the function that folds the cells of a group, if any.
	aggregate string
}

func (p *planner) outputs(columns value.Array) ([]output, error) {
	outputs := make([]output, len(columns))
	for i, column := range columns {
		var err error
		if operator, operands, _ := split(column); operator == "function" && len(operands) > 0 {
			outputs[i], err = p.function(text(operands[0]), operands[1:])
		} else {
			outputs[i], err = p.plainOutput(column)
		}
		if err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (p *planner) plainOutput(name value.Value) (output, error) {
	subject, err := p.field(name)
	if err == nil && subject.hasPattern() {
		err = mistakef("%s: match() can filter, but names no single value", subject.spelling)
	}
	return output{name: subject.spelling, get: subject.cell}, err
}

// outputOrField resolves a name that may be a function's, such as count.
func (p *planner) outputOrField(name value.Value) (output, error) {
	if at := slices.IndexFunc(p.plan.outputs, func(o output) bool { return value.String(o.name) == name }); at >= 0 {
		return p.plan.outputs[at], nil
	}
	return p.plainOutput(name)
}

func (p *planner) groups(columns value.Array) ([]output, error) {
	groups := make([]output, len(columns))
	for i, column := range columns {
		if operator, operands, _ := split(column); operator == "function" && len(operands) > 0 {
			column = operands[0]
		}
		var err error
		if groups[i], err = p.outputOrField(column); err != nil {
			return nil, err
		}
		if groups[i].aggregate != "" {
			return nil, mistakef("cannot group by %s", groups[i].name)
		}
	}
	return groups, nil
}

func (p *planner) function(name string, arguments value.Array) (output, error) {
	arity, known := map[string]int{"count": 1, "sum": 1, "avg": 1, "min": 1, "max": 1, "to_string": 2}[name]
	switch {
	case !known:
		return output{}, mistakef("%q is not a function: there are count, sum, avg, min, max and to_string", name)
	case name == "count" && len(arguments) == 0:
		return output{name, func(*run) value.Value { return value.Bool(true) }, name}, nil
	case len(arguments) != arity:
		return output{}, mistakef("%s takes %d argument(s)", name, arity)
	}
	argument, err := p.field(arguments[0])
	if err != nil {
		return output{}, err
	}
	switch {
	case name == "to_string" && argument.kind == timeKind:
		format, err := parseTimeFormat(text(arguments[1]))
		return output{name: name, get: func(r *run) value.Value { return format.apply(argument.cell(r)) }}, err
	case name == "to_string":
		return output{}, mistakef("to_string formats times, and %s is not one", argument.spelling)
	case argument.hasPattern():
		return output{}, mistakef("%s: match() can filter, but names no single value", argument.spelling)
	case name != "count" && argument.kind == jsonKind:
		return output{name, func(r *run) value.Value { return numberOrNull(decode(argument.cell(r))) }, name}, nil
	case (name == "sum" || name == "avg") && argument.kind != numberKind:
		return output{}, mistakef("%s takes numbers, and %s is not one", name, argument.spelling)
	}
	return output{name, argument.cell, name}, nil
}

func numberOrNull(v value.Value) value.Value {
	if _, ok := number(v); ok {
		return v
	}
	return value.Undef
}

func (p *Plan) grouped() bool {
	return p.groups != nil || slices.ContainsFunc(p.outputs, func(o output) bool { return o.aggregate != "" })
}

// checkGroups requires every cell of a grouped query to have one value a group.
func (p *Plan) checkGroups() error {
	if !p.grouped() {
		return nil
	}
	for _, cell := range p.cells() {
		if cell.aggregate == "" && !slices.ContainsFunc(p.groups, func(group output) bool { return group.name == cell.name }) {
			return mistakef("%s must be in group by, or inside a function such as count", cell.name)
		}
	}
	return nil
}

// cells lists the outputs, then the sort keys.
func (p *Plan) cells() []output {
	cells := slices.Clone(p.outputs)
	for _, key := range p.order {
		cells = append(cells, key.output)
	}
	return cells
}

// tally folds the cells of one group.
type tally struct {
	count int
	// held is the first cell, the sum, or the least or greatest, as the function needs.
	held value.Value
}

func (t *tally) add(function string, cell value.Value) {
	if function != "" && cell == value.Undef {
		return
	}
	t.count++
	switch {
	case t.held == nil:
		t.held = cell
	case function == "sum" || function == "avg":
		t.held = sum(t.held, cell)
	case function == "min" && compare(cell, t.held) < 0, function == "max" && compare(cell, t.held) > 0:
		t.held = cell
	}
}

func (t *tally) result(function string) value.Value {
	switch {
	case function == "count":
		return value.Int(t.count)
	case t.held == nil:
		return value.Undef
	case function == "avg":
		total, _ := number(t.held)
		return value.Float(total / float64(t.count))
	}
	return t.held
}

func sum(a, b value.Value) value.Value {
	x, xWhole := a.(value.Int)
	y, yWhole := b.(value.Int)
	if xWhole && yWhole && (x+y > x) == (y > 0) {
		return x + y
	}
	first, _ := number(a)
	second, _ := number(b)
	return value.Float(first + second)
}
