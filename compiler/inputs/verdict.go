package inputs

import (
	"time"

	"bunraku/events/value"
)

// VerdictCall is the kind of a call that asks a question of an integer fact.
// The compile then depends on the answer, and not on the fact or the clock.
//
// With one argument, the fact's name, it asks whether that is an integer. With
// an operator and a number too, it compares the fact with the Unix time plus
// that number.
const VerdictCall = "verdict"

// LargestTerm bounds each integer of a verdict, so that no sum of them overflows.
const LargestTerm = 1 << 48

// Judge answers a verdict from a node's facts.
func Judge(call Call, facts *value.Hash, now time.Time) Outcome {
	arguments, _ := call.Arguments.Value.(value.Array)
	if len(arguments) == 0 {
		return Outcome{Failure: "the verdict names no fact"}
	}
	fact, isInteger := integerFact(facts, arguments[0])
	if len(arguments) != 3 {
		return Outcome{Result: value.Data{Value: value.Bool(isInteger)}}
	}
	offset, _ := arguments[2].(value.Int)
	limit := value.Int(now.Unix()) + offset
	operator, _ := arguments[1].(value.String)
	holds, known := map[value.String]bool{"<": fact < limit, "<=": fact <= limit, ">": fact > limit, ">=": fact >= limit}[operator]
	if !isInteger || !known {
		return Outcome{Failure: "the fact cannot be compared with the time"}
	}
	return Outcome{Result: value.Data{Value: value.Bool(holds)}}
}

func integerFact(facts *value.Hash, name value.Value) (value.Int, bool) {
	found, _ := facts.Get(name)
	fact, isInteger := found.(value.Int)
	return fact, isInteger && -LargestTerm < fact && fact < LargestTerm
}

// HasIntegerFact reports whether a fact is an integer. If it is, that much alone
// goes on record. If not, nothing does, and the caller must read the fact.
func (r *Reader) HasIntegerFact(name, file string, line int) bool {
	if _, isInteger := integerFact(r.untraced, value.String(name)); !isInteger {
		return false
	}
	if r.integers == nil {
		r.integers = map[string]bool{}
	}
	if !r.integers[name] {
		r.integers[name] = true
		call := Call{Kind: VerdictCall, Arguments: value.Data{Value: value.Array{value.String(name)}}, File: file, Line: line}
		r.reads.Calls = append(r.reads.Calls, CallRead{call, Judge(call, r.untraced, time.Time{})})
	}
	return true
}

// CompareWithTime compares an integer fact with a moment's Unix time plus an
// offset, and records only the verdict.
func (r *Reader) CompareWithTime(name, operator string, now time.Time, offset int64, file string, line int) (value.Value, error) {
	arguments := value.Array{value.String(name), value.String(operator), value.Int(offset)}
	call := Call{Kind: VerdictCall, Arguments: value.Data{Value: arguments}, File: file, Line: line}
	return r.Volatile(call, func() Outcome { return Judge(call, r.untraced, now) })
}
