package query

import (
	"slices"
	"strings"
	"time"

	"bunraku/events/value"
)

// Options are what a request adds to its query.
type Options struct {
	// ActiveOnly leaves out deactivated and expired nodes, unless the query asks about node_state.
	ActiveOnly bool
	// Filters must hold as well as the query's own.
	Filters value.Array
	// Paging holds limit, offset and order_by clauses, which replace the query's own.
	Paging value.Array
	// Distinct, for events, keeps only the last one of each property within the span.
	Distinct *Span
	// ShowSecrets leaves secret text in resources and facts. It is for compiles, not people.
	ShowSecrets bool
}

// Span is a stretch of time, with both ends included.
type Span struct{ From, Until time.Time }

// Plan is a checked query. It is immutable, and can run any number of times.
type Plan struct {
	entity  *entity
	options Options
	// filters hold the conditions by the last part of the row that they need,
	// so that each is tested as early as it can be.
	filters [ofItem + 1][]condition
	// pinned are the columns that the filter fixes to one value.
	pinned map[string]value.Value
	// pathSteps, if set, are tests that each step of a fact's path must pass.
	pathSteps  []matcher
	used       map[string]bool
	subqueries []*Plan

	outputs []output
	groups  []output
	order   []ordering
	offset  int
	limit   int // 0 is none
}

type ordering struct {
	output
	descending bool
}

type planner struct {
	plan   *Plan
	entity *entity
	// stateNamed is set once any part of the whole query asks about node_state.
	stateNamed *bool
}

// Compile checks a ["from", entity, …] query. Its errors are *Mistake.
func Compile(ast value.Value, options Options) (*Plan, error) {
	return compile(ast, options, new(bool))
}

func compile(ast value.Value, options Options, stateNamed *bool) (*Plan, error) {
	operator, operands, err := split(ast)
	if err != nil {
		return nil, err
	}
	if operator != "from" || len(operands) == 0 {
		return nil, mistakef(`expected ["from", ENTITY, …], not %s`, show(ast))
	}
	subject, err := findEntity(operands[0])
	if err != nil {
		return nil, err
	}
	return compileFor(subject, operands[1:], options, stateNamed)
}

func compileFor(subject *entity, clauses value.Array, options Options, stateNamed *bool) (*Plan, error) {
	plan := &Plan{
		entity: subject, options: options,
		pinned: map[string]value.Value{}, used: map[string]bool{},
	}
	p := &planner{plan, subject, stateNamed}
	for _, clause := range slices.Concat(clauses, options.Filters, options.Paging) {
		if err := p.add(clause); err != nil {
			return nil, err
		}
	}
	if options.ActiveOnly && !*stateNamed && subject.column("certname") != nil {
		if err := p.add(Equals("node_state", "active")); err != nil {
			return nil, err
		}
	}
	if plan.outputs == nil {
		for _, column := range subject.columns {
			if !column.hidden {
				plan.used[column.name] = true
				plan.outputs = append(plan.outputs, output{name: column.name, get: column.get})
			}
		}
	}
	return plan, plan.checkGroups()
}

// add takes in one clause of a from or an extract.
func (p *planner) add(clause value.Value) error {
	if clause == value.Undef {
		return nil
	}
	operator, operands, err := split(clause)
	if err != nil {
		return err
	}
	switch operator {
	case "extract":
		if len(operands) == 0 {
			return mistakef("extract needs fields")
		}
		columns := listOf(operands[0])
		if kind, _, _ := split(columns); kind == "function" {
			columns = value.Array{columns}
		}
		if p.plan.outputs, err = p.outputs(columns); err != nil {
			return err
		}
		return p.addAll(operands[1:])
	case "group_by":
		p.plan.groups, err = p.groups(operands)
	case "limit":
		p.plan.limit, err = count(clause, operands, 1)
	case "offset":
		p.plan.offset, err = count(clause, operands, 0)
	case "order_by":
		err = p.orderBy(operands)
	case "and":
		if len(operands) > 0 {
			return p.addAll(operands)
		}
		fallthrough
	default:
		err = p.addFilter(clause, operator, operands)
	}
	return err
}

func (p *planner) addAll(clauses value.Array) error {
	for _, clause := range clauses {
		if err := p.add(clause); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) addFilter(clause value.Value, operator string, operands value.Array) error {
	filter, err := p.condition(clause)
	if err != nil {
		return err
	}
	if operator == "=" && operands[1] != value.Undef {
		p.plan.pinned[text(operands[0])] = operands[1]
	}
	if (operator == "=" || operator == "~>") && operands[0] == value.String("path") {
		p.plan.pathSteps, err = stepMatchers(operator, listOf(operands[1]))
	}
	stage := filter.reads.last()
	p.plan.filters[stage] = append(p.plan.filters[stage], filter)
	return err
}

// field resolves a field and notes that the plan uses its column.
func (p *planner) field(name value.Value) (field, error) {
	found, err := p.entity.field(name)
	if err == nil {
		p.plan.used[found.name] = true
	}
	return found, err
}

func count(clause value.Value, operands value.Array, least value.Int) (int, error) {
	if len(operands) == 1 {
		if n, ok := operands[0].(value.Int); ok && n >= least {
			return int(n), nil
		}
	}
	return 0, mistakef("expected a whole number of %d or more in %s", least, show(clause))
}

func (p *planner) orderBy(operands value.Array) error {
	if len(operands) != 1 {
		return mistakef("order_by takes one array of fields")
	}
	p.plan.order = nil
	for _, entry := range listOf(operands[0]) {
		words, direction := listOf(entry), "asc"
		if len(words) == 2 {
			direction = strings.ToLower(text(words[1]))
		}
		if len(words) == 0 || len(words) > 2 || direction != "asc" && direction != "desc" {
			return mistakef("expected a field, then asc or desc, not %s", show(entry))
		}
		key, err := p.outputOrField(words[0])
		if err != nil {
			return err
		}
		p.plan.order = append(p.plan.order, ordering{key, direction == "desc"})
	}
	return nil
}

// Columns names the cells of each row.
func (p *Plan) Columns() []string {
	names := make([]string, len(p.outputs))
	for i, output := range p.outputs {
		names[i] = output.name
	}
	return names
}

// pin returns the text that the filter fixes a column to.
func (p *Plan) pin(column string) (string, bool) {
	pinned, ok := p.pinned[column].(value.String)
	return string(pinned), ok
}
