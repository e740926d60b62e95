package eval

// Code often asks whether something was done lately: it compares a fact that
// holds a Unix time with the clock. Both differ at every run and the answer
// seldom does, so the answer is what goes on record, and the catalog can be
// reused. Whatever is not exactly of that shape is evaluated as usual.

import (
	"slices"
	"strconv"
	"time"

	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// splitOffset takes the integer literals that are added or subtracted off an expression.
func splitOffset(node syntax.Node) (base syntax.Node, offset int64) {
	switch node := node.(type) {
	case *syntax.Paren:
		return splitOffset(node.Inner)
	case *syntax.Binary:
		step, isInteger := syntax.Constant(node.Right).(value.Int)
		if !isInteger || step < 0 || step > inputs.LargestTerm || node.Op != syntax.Add && node.Op != syntax.Subtract {
			break
		}
		if node.Op == syntax.Subtract {
			step = -step
		}
		base, offset = splitOffset(node.Left)
		if offset += int64(step); -inputs.LargestTerm < offset && offset < inputs.LargestTerm {
			return base, offset
		}
	}
	return node, 0
}

// factName recognises $facts['name'].
func factName(node syntax.Node) (string, bool) {
	access, ok := node.(*syntax.Access)
	if !ok || len(access.Keys) != 1 {
		return "", false
	}
	variable, ok := access.Target.(*syntax.Variable)
	name, isText := syntax.Constant(access.Keys[0]).(value.String)
	return string(name), ok && isText && (variable.Name == "facts" || variable.Name == "::facts")
}

// isUnixTime recognises Integer(Timestamp().strftime('%s')).
func isUnixTime(node syntax.Node) bool {
	converted, ok := constructorArguments(node, "Integer")
	if !ok || len(converted) != 1 {
		return false
	}
	format, ok := converted[0].(*syntax.Call)
	if !ok || format.Name != "strftime" || format.Lambda != nil || len(format.Args) != 2 || syntax.Constant(format.Args[1]) != value.String("%s") {
		return false
	}
	given, ok := constructorArguments(format.Args[0], "Timestamp")
	return ok && len(given) == 0
}

func constructorArguments(node syntax.Node, typeName string) ([]syntax.Node, bool) {
	call, ok := node.(*syntax.Call)
	if !ok || call.Method || call.Lambda != nil {
		return nil, false
	}
	callee, ok := call.Callee.(*syntax.TypeName)
	return call.Args, ok && callee.Name == typeName
}

// moment is a variable that holds the time plus an offset. Its slot stays empty,
// and the clock off the record, until something wants its value.
type moment struct {
	name   string
	now    time.Time
	offset int64
	reader *inputs.Reader
	at     site
}

func (f *frame) moment(name string) *moment {
	if i := slices.IndexFunc(f.moments, func(m moment) bool { return m.name == name }); i >= 0 {
		return &f.moments[i]
	}
	return nil
}

func (m *moment) read() value.Value {
	call := functions.UnixTimeCall()
	call.File, call.Line = m.at.fileAndLine()
	reading, err := m.reader.Volatile(call, func() inputs.Outcome {
		return inputs.Outcome{Result: value.Data{Value: value.String(strconv.FormatInt(m.now.Unix(), 10))}}
	})
	var seconds int64
	if err == nil {
		seconds, err = strconv.ParseInt(types.Text(reading), 10, 64)
	}
	if err != nil {
		panic(&types.Abort{Err: m.at.locate(err)})
	}
	return value.Int(seconds + m.offset)
}

// statement translates an expression whose value nothing uses.
func (t *translator) statement(node syntax.Node) expr {
	usual := t.expr(node)
	assignment, ok := node.(*syntax.Assignment)
	if !ok || assignment.Op != syntax.Assign || t.layout == t.pending {
		return usual
	}
	variable, ok := assignment.Target.(*syntax.Variable)
	base, offset := splitOffset(assignment.Value)
	if !ok || !isUnixTime(base) || assignable(variable.Name) != nil {
		return usual
	}
	name, at := variable.Name, t.site(assignment.Value)
	return func(s *scope) (value.Value, error) {
		if s.local != &s.base || s.base.get(name) != nil || s.bringsVariable(name) {
			return usual(s)
		}
		s.base.moments = append(s.base.moments, moment{name, time.Now(), offset, s.compile.reader, at})
		return value.Undef, nil
	}
}

// test translates a condition. Every integer is true, so a fact's value does not matter.
func (t *translator) test(node syntax.Node) expr {
	usual, at := t.expr(node), t.site(node)
	name, isFact := factName(node)
	if !isFact {
		return usual
	}
	file, line := at.fileAndLine()
	return func(s *scope) (value.Value, error) {
		if s.compile.reader.HasIntegerFact(name, file, line) {
			return value.Bool(true), nil
		}
		return usual(s)
	}
}

// mirrored gives the operator that says the same with the sides swapped.
var mirrored = map[syntax.Op]syntax.Op{
	syntax.Less: syntax.Greater, syntax.LessEqual: syntax.GreaterEqual, syntax.Greater: syntax.Less, syntax.GreaterEqual: syntax.LessEqual,
}

// byVerdict returns usual, with a way round it if the node compares a fact with the time.
func (t *translator) byVerdict(node *syntax.Binary, usual expr) expr {
	swapped, compares := mirrored[node.Op]
	if !compares {
		return usual
	}
	op := node.Op
	fact, factOffset := splitOffset(node.Left)
	clock, clockOffset := splitOffset(node.Right)
	if _, isFact := factName(fact); !isFact {
		op, fact, factOffset, clock, clockOffset = swapped, clock, clockOffset, fact, factOffset
	}
	name, isFact := factName(fact)
	variable, isVariable := clock.(*syntax.Variable)
	if !isFact || !isVariable && !isUnixTime(clock) {
		return usual
	}
	at := t.site(node)
	file, line := at.fileAndLine()
	return func(s *scope) (value.Value, error) {
		var when *moment
		if isVariable {
			when = s.local.moment(variable.Name)
		} else {
			when = &moment{now: time.Now()}
		}
		if when == nil || !s.compile.reader.HasIntegerFact(name, file, line) {
			return usual(s)
		}
		holds, err := s.compile.reader.CompareWithTime(name, op.String(), when.now, when.offset+clockOffset-factOffset, file, line)
		return holds, at.locate(err)
	}
}
