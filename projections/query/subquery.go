package query

import (
	"slices"
	"strings"

	"bunraku/events/value"
)

// membership compiles ["in", fields, subquery]. The subquery runs once, on first need.
func (p *planner) membership(left, subquery value.Value) (condition, error) {
	var member condition
	var fields []field
	for _, name := range listOf(left) {
		subject, err := p.field(name)
		if err != nil {
			return member, err
		}
		fields = append(fields, subject)
		member.reads |= subject.part
	}
	inner, err := compile(withFrom(subquery), Options{ShowSecrets: p.plan.options.ShowSecrets}, p.stateNamed)
	if err != nil {
		return member, err
	}
	if len(inner.outputs) != len(fields) {
		return member, mistakef("the subquery for %s must extract %d field(s)", show(left), len(fields))
	}
	p.plan.subqueries = append(p.plan.subqueries, inner)
	member.test = func(r *run) truth {
		members := r.members(inner)
		key := make([]byte, 0, 128)
		for _, subject := range fields {
			cell := subject.cell(r)
			if cell == value.Undef && len(members) > 0 {
				return unknown
			}
			key = appendKey(key, cell)
		}
		return truthOf(members[string(key)])
	}
	return member, nil
}

// members returns the rows of a subquery as a set of keys.
func (r *run) members(subquery *Plan) map[string]bool {
	members, done := r.subqueryRows[subquery]
	if done {
		return members
	}
	members = map[string]bool{}
	var key []byte
	r.fail(subquery.Run(r.ctx, r.source, func(cells []value.Value) error {
		key = key[:0]
		for _, cell := range cells {
			key = appendKey(key, cell)
		}
		if !members[string(key)] {
			members[string(key)] = true
		}
		return checkHeld(len(members))
	}))
	r.subqueryRows[subquery] = members
	return members
}

// withFrom rewrites ["extract", fields, ["select_x", filter]] as ["from", "x", ["extract", fields, filter]].
func withFrom(subquery value.Value) value.Value {
	operator, operands, _ := split(subquery)
	if operator != "extract" || len(operands) < 2 {
		return subquery
	}
	selection, filter, _ := split(operands[1])
	entity, ok := strings.CutPrefix(selection, "select_")
	if !ok {
		return subquery
	}
	return Clause("from", value.String(entity), Clause("extract", slices.Concat(operands[:1], filter, operands[2:])...))
}

// related compiles ["subquery", entity, filter], which joins on what the two entities share.
func (p *planner) related(operands value.Array) (condition, error) {
	if len(operands) == 0 || len(operands) > 2 {
		return condition{}, mistakef("subquery takes an entity and a filter")
	}
	other, err := findEntity(operands[0])
	if err != nil {
		return condition{}, err
	}
	ours, theirs := joinColumns(p.entity, other)
	if ours == nil {
		return condition{}, mistakef("%s and %s have nothing to join on: use in", p.entity.name, other.name)
	}
	extract := Clause("extract", slices.Concat(value.Array{value.Strings(theirs)}, operands[1:])...)
	return p.membership(value.Strings(ours), Clause("from", operands[0], extract))
}

func joinColumns(a, b *entity) (ours, theirs []string) {
	if ours, theirs = joinParent(a, b); ours != nil {
		return ours, theirs
	}
	if theirs, ours = joinParent(b, a); ours != nil {
		return ours, theirs
	}
	if a.column("certname") != nil && b.column("certname") != nil {
		return []string{"certname"}, []string{"certname"}
	}
	return nil, nil
}

// joinParent gives the joins that are narrower than, or other than, the node.
func joinParent(parent, child *entity) (parents, children []string) {
	switch pair := parent.name + " " + child.name; {
	case parent.name == "environments" && child.column("environment") != nil:
		return []string{"name"}, []string{"environment"}
	case parent.name == "producers" && child.column("producer") != nil:
		return []string{"name"}, []string{"producer"}
	case pair == "reports events":
		return []string{"hash"}, []string{"report"}
	case pair == "facts fact_contents":
		return []string{"certname", "name"}, []string{"certname", "name"}
	case pair == "fact_paths facts":
		return []string{"name"}, []string{"name"}
	case pair == "fact_paths fact_contents":
		return []string{"path"}, []string{"path"}
	}
	return nil, nil
}

// listOf lets one item stand for a list of it.
func listOf(v value.Value) value.Array {
	if list, ok := v.(value.Array); ok {
		return list
	}
	return value.Array{v}
}
