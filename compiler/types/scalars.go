package types

import (
	"cmp"

	"bunraku/compiler/types/semver"
	"bunraku/events/value"
)

type anyType struct{ header }

func (*anyType) Accepts(value.Value) bool { return true }
func (*anyType) covers(Type, *guard) bool { return true }

// kindType holds all values of one kind: Undef, Default or Binary.
type kindType struct {
	header
	kind value.Kind
}

func (t *kindType) Accepts(v value.Value) bool       { return v.Kind() == t.kind }
func (t *kindType) covers(other Type, _ *guard) bool { return other == t }

// scalarType is Scalar, or with data set, ScalarData.
type scalarType struct {
	header
	data bool
}

func (t *scalarType) Accepts(v value.Value) bool {
	switch v.(type) {
	case value.String, value.Int, value.Bool, value.Float, value.BigInt:
		return true
	case *pattern, Timestamp, Timespan, *SemVer, *SemVerRange:
		return !t.data
	}
	return false
}

func (t *scalarType) covers(other Type, _ *guard) bool {
	switch other := other.(type) {
	case *stringType, *enumType, *patternType, *integerType, *numericType, *booleanType:
		return true
	case *rangeType:
		return !t.data || other.name == floatName
	case *scalarType:
		return !t.data || other.data
	case *regexpType, *semVerType, *semVerRangeType:
		return !t.data
	}
	return false
}

type booleanType struct {
	header
	only value.Value
}

func booleanOf(only value.Value) Type { return named("Boolean", &booleanType{only: only}) }

func (t *booleanType) Accepts(v value.Value) bool {
	return v.Kind() == value.KindBool && (t.only == nil || v == t.only)
}

func (t *booleanType) covers(other Type, _ *guard) bool {
	boolean, ok := other.(*booleanType)
	return ok && (t.only == nil || t.only == boolean.only)
}

func (t *booleanType) parameters() []value.Value {
	if t.only == nil {
		return nil
	}
	return []value.Value{t.only}
}

type numericType struct{ header }

func (*numericType) Accepts(v value.Value) bool { return isNumber(v) }

func (*numericType) covers(other Type, _ *guard) bool {
	floats, ok := other.(*rangeType)
	return ok && floats.name == floatName || is[*integerType](other) || is[*numericType](other)
}

type integerType struct {
	header
	span span
	// wide holds the bounds if one is beyond 64 bits, as only inference can give. Otherwise it is nil.
	wide *rangeType
}

// wideIntegerIn returns the Integer type with the bounds of r, which may be beyond 64 bits.
func wideIntegerIn(r *rangeType) *integerType {
	return named("Integer", &integerType{span: everyInteger, wide: r})
}

// bounds returns the range with bounds of any size.
func (t *integerType) bounds() *rangeType {
	if t.wide != nil {
		return t.wide
	}
	return rangeOf(t.name, present(t.span.hasMin, value.Int(t.span.min)), present(t.span.hasMax, value.Int(t.span.max)))
}

func (t *integerType) join(other *integerType) *integerType {
	if t.wide != nil || other.wide != nil {
		return wideIntegerIn(t.bounds().join(other.bounds()))
	}
	return integerIn(t.span.join(other.span))
}

func integerIn(s span) *integerType { return named("Integer", &integerType{span: s}) }

func (t *integerType) Accepts(v value.Value) bool {
	if t.wide != nil {
		return Integer.Accepts(v) && t.wide.reachesDown(v) && t.wide.reachesUp(v)
	}
	switch v := v.(type) {
	case value.Int:
		return int64(v) >= t.span.min && int64(v) <= t.span.max
	case value.BigInt:
		return v[0] == '-' && !t.span.hasMin || v[0] != '-' && !t.span.hasMax
	}
	return false
}

func (t *integerType) covers(other Type, g *guard) bool {
	integers, ok := other.(*integerType)
	if ok && (t.wide != nil || integers.wide != nil) {
		return t.bounds().covers(integers.bounds(), g)
	}
	return ok && t.span.covers(integers.span)
}

func (t *integerType) parameters() []value.Value {
	if t.wide != nil {
		return []value.Value{cmp.Or(t.wide.from, value.Default), cmp.Or(t.wide.to, value.Default)}
	}
	return t.span.parameters()
}

func (t *integerType) finite() bool { return t.span.hasMin && t.span.hasMax }

// The names that a rangeType can have.
const (
	floatName     = "Float"
	timestampName = "Timestamp"
	timespanName  = "Timespan"
)

// rangeType is a range of floats, timestamps or timespans. An open end is nil.
type rangeType struct {
	header
	from, to value.Value
}

func rangeOf(name string, from, to value.Value) *rangeType {
	return named(name, &rangeType{from: from, to: to})
}

func (t *rangeType) Accepts(v value.Value) bool {
	var name string
	switch v.(type) {
	case value.Float:
		name = floatName
	case Timestamp:
		name = timestampName
	case Timespan:
		name = timespanName
	}
	return name == t.name && t.reachesDown(v) && t.reachesUp(v)
}

func (t *rangeType) reachesDown(v value.Value) bool {
	return t.from == nil || v != nil && must(Compare(t.from, v)) <= 0
}

func (t *rangeType) reachesUp(v value.Value) bool {
	return t.to == nil || v != nil && must(Compare(t.to, v)) >= 0
}

func (t *rangeType) covers(other Type, _ *guard) bool {
	r, ok := other.(*rangeType)
	return ok && r.name == t.name && t.reachesDown(r.from) && t.reachesUp(r.to)
}

func (t *rangeType) join(other *rangeType) *rangeType {
	joined := rangeOf(t.name, t.from, t.to)
	if !t.reachesDown(other.from) {
		joined.from = other.from
	}
	if !t.reachesUp(other.to) {
		joined.to = other.to
	}
	return joined
}

func (t *rangeType) parameters() []value.Value {
	switch {
	case t.from == nil && t.to == nil:
		return nil
	case t.from == nil:
		return []value.Value{value.Default, t.to}
	case t.to == nil || t.name != floatName && t.from == t.to:
		return []value.Value{t.from}
	}
	return []value.Value{t.from, t.to}
}

type (
	// SemVer is a semantic version.
	SemVer = semver.Version
	// SemVerRange is a set of semantic versions.
	SemVerRange = semver.Range
)

type semVerType struct {
	header
	ranges []*SemVerRange
}

func semVerIn(ranges []*SemVerRange) Type {
	return named("SemVer", &semVerType{ranges: mergeAll(ranges, (*SemVerRange).Merge)})
}

func (t *semVerType) accepts(v value.Value, g *guard) bool {
	g.addSteps(len(t.ranges))
	version, ok := v.(*SemVer)
	return ok && (len(t.ranges) == 0 || !all(t.ranges, func(r *SemVerRange) bool { return !r.Includes(version) }))
}

func (t *semVerType) covers(other Type, g *guard) bool {
	versions, ok := other.(*semVerType)
	return ok && (len(t.ranges) == 0 || len(versions.ranges) > 0 && all(versions.ranges, func(inner *SemVerRange) bool {
		g.addSteps(len(t.ranges))
		return !all(t.ranges, func(outer *SemVerRange) bool { return !outer.Covers(inner) })
	}))
}

func (t *semVerType) parameters() []value.Value { return values(t.ranges) }

type semVerRangeType struct{ header }

func (*semVerRangeType) Accepts(v value.Value) bool         { return is[*SemVerRange](v) }
func (t *semVerRangeType) covers(other Type, _ *guard) bool { return other == t }

// Foreign is a Ruby object that a function returned, and that is no Puppet value.
type Foreign interface {
	value.Rich
	String() string
	RubyClass() string
}

// runtimeType stands for a Ruby class.
type runtimeType struct {
	header
	runtime, class string
}

func (t *runtimeType) Accepts(v value.Value) bool {
	object, ok := v.(Foreign)
	return ok && (t.class == "" || t.class == object.RubyClass())
}

func (t *runtimeType) covers(other Type, _ *guard) bool {
	r, ok := other.(*runtimeType)
	return ok && (t.runtime == "" || t.runtime == r.runtime && t.class == r.class)
}

func (t *runtimeType) parameters() []value.Value {
	if t.runtime == "" {
		return nil
	}
	return []value.Value{bare(t.runtime), value.String(t.class)}
}
