package eval

import (
	"errors"
	"slices"

	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// query is a collector's condition with its values worked out.
type query struct {
	operator    catalog.Operator
	left, right *query
	attribute   string
	value       value.Value
	// tags is the value as a list of tags, when the attribute is "tag".
	tags []string
}

var queryOperators = map[syntax.Op]catalog.Operator{
	syntax.And: catalog.And, syntax.Or: catalog.Or, syntax.Equal: catalog.Equal, syntax.NotEqual: catalog.NotEqual,
}

func (t *translator) query(node syntax.Node) func(*scope) (*query, error) {
	if node == nil {
		return func(*scope) (*query, error) { return nil, nil }
	}
	binary, ok := unparenthesized(node).(*syntax.Binary)
	if !ok || queryOperators[binary.Op] == "" {
		return func(*scope) (*query, error) {
			return nil, errors.New("a collector's query can only compare with == and !=, and join with 'and' and 'or'")
		}
	}
	operator := queryOperators[binary.Op]
	if operator == catalog.Equal || operator == catalog.NotEqual {
		attribute, wanted := t.queryOperand(binary.Left), t.queryOperand(binary.Right)
		return func(s *scope) (*query, error) {
			name, v, err := both(s, attribute, wanted)
			if err != nil {
				return nil, err
			}
			s.compile.secrets.Publish(v) // the log shows a collector's query
			return newComparison(operator, types.Text(name), v)
		}
	}
	t.uncountedDepth++
	left, right := t.query(binary.Left), t.query(binary.Right)
	t.uncountedDepth--
	return func(s *scope) (q *query, err error) {
		q = &query{operator: operator}
		if q.left, err = left(s); err == nil {
			q.right, err = right(s)
		}
		return q, err
	}
}

func (t *translator) queryOperand(node syntax.Node) expr {
	switch node := unparenthesized(node).(type) {
	case *syntax.Literal, *syntax.Word, *syntax.Interpolation, *syntax.Variable, *syntax.Access:
		return t.expr(node)
	}
	return t.failing(node, errors.New("a collector's query can compare only with a string, number, boolean, reference or variable"))
}

func newComparison(operator catalog.Operator, attribute string, v value.Value) (*query, error) {
	q := &query{operator: operator, attribute: attribute, value: v}
	if attribute == "tag" {
		for _, tag := range asArray(v) {
			if kind := tag.Kind(); operator == catalog.Equal && (kind == value.KindInt || kind == value.KindFloat) {
				return nil, errors.New("a tag in a collector's query cannot be a number")
			}
			q.tags = append(q.tags, types.Downcase(types.RubyText(tag)))
		}
	}
	return q, nil
}

// matches tests one of the node's own resources. For an exported collector,
// tag != means what it does for other nodes' exports.
func (q *query) matches(r *resource, exported bool) bool {
	switch {
	case q == nil:
		return true
	case q.operator == catalog.And:
		return q.left.matches(r, exported) && q.right.matches(r, exported)
	case q.operator == catalog.Or:
		return q.left.matches(r, exported) || q.right.matches(r, exported)
	case q.attribute == "tag" && (q.operator == catalog.Equal || exported):
		return slices.ContainsFunc(q.tags, r.tagged) == (q.operator == catalog.Equal)
	case q.attribute == "title":
		return types.Equals(value.String(r.title), q.value) == (q.operator == catalog.Equal)
	}
	actual := r.get(q.attribute)
	if q.operator == catalog.NotEqual {
		return !types.Equals(actual, q.value)
	}
	if items, ok := actual.(value.Array); ok {
		return slices.ContainsFunc(items, func(item value.Value) bool { return types.Equals(item, q.value) })
	}
	return types.Equals(actual, q.value)
}

// title returns the title that every match must have, if there is one.
func (q *query) title() (string, bool) {
	switch {
	case q == nil:
		return "", false
	case q.operator == catalog.And:
		if title, certain := q.left.title(); certain {
			return title, true
		}
		return q.right.title()
	}
	title, isText := q.value.(value.String)
	return string(title), isText && q.operator == catalog.Equal && q.attribute == "title"
}

// condition returns the query in the form that finds other nodes' exports.
func (q *query) condition() (*catalog.Condition, error) {
	switch {
	case q == nil:
		return nil, nil
	case q.left != nil:
		left, leftErr := q.left.condition()
		right, rightErr := q.right.condition()
		return &catalog.Condition{Operator: q.operator, Left: left, Right: right}, errors.Join(leftErr, rightErr)
	case len(q.tags) > 0:
		return tagCondition(q.operator, q.tags), nil
	}
	wire, err := wireValue(q.value)
	return &catalog.Condition{Operator: q.operator, Attribute: q.attribute, Value: value.Data{Value: wire}}, err
}

// tagCondition asks for any of the tags, or with != for none of them.
func tagCondition(operator catalog.Operator, tags []string) *catalog.Condition {
	if len(tags) == 1 {
		return &catalog.Condition{Operator: operator, Attribute: "tag", Value: value.Data{Value: value.String(tags[0])}}
	}
	join, half := catalog.Or, len(tags)/2
	if operator == catalog.NotEqual {
		join = catalog.And
	}
	return &catalog.Condition{Operator: join, Left: tagCondition(operator, tags[:half]), Right: tagCondition(operator, tags[half:])}
}
