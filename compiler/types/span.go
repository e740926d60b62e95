package types

import (
	"fmt"
	"math"

	"bunraku/events/value"
)

// span is a range of integers or of sizes. A bound that was not given holds the widest value.
type span struct {
	min, max       int64
	hasMin, hasMax bool
}

var (
	everyInteger = span{min: math.MinInt64, max: math.MaxInt64}
	anySize      = span{max: math.MaxInt64}
)

func between(low, high int64) span { return span{low, high, true, true} }
func exactly(n int) span           { return between(int64(n), int64(n)) }
func atLeast(low int64) span       { return span{min: low, max: math.MaxInt64, hasMin: true} }

// spanOf reads one or two bounds, each an integer or default.
func spanOf(bounds []value.Value) (span, error) {
	s := everyInteger
	for i, bound := range bounds {
		number, ok := bound.(value.Int)
		switch {
		case bound == value.Default:
		case !ok:
			return s, fmt.Errorf("a bound must be an Integer or default, not %s", Label(bound))
		case i == 0:
			s.min, s.hasMin = int64(number), true
		default:
			s.max, s.hasMax = int64(number), true
		}
	}
	if s.min > s.max {
		return s, fmt.Errorf("the range from %d to %d is empty", s.min, s.max)
	}
	return s, nil
}

// sizeOf reads a size: its bounds, or one Integer type.
func sizeOf(bounds []value.Value) (s span, err error) {
	if t, ok := bounds[0].(*integerType); ok && len(bounds) == 1 {
		s = t.span
	} else if s, err = spanOf(bounds); err != nil {
		return s, err
	}
	return span{max(s.min, 0), max(s.max, 0), true, s.hasMax}, nil
}

func (s span) holds(n int) bool { return int64(n) >= s.min && int64(n) <= s.max }

func (s span) covers(other span) bool {
	return s.min <= other.min && s.max >= other.max && (other.hasMax || !s.hasMax)
}

func (s span) join(other span) span {
	return span{min(s.min, other.min), max(s.max, other.max), s.hasMin && other.hasMin, s.hasMax && other.hasMax}
}

func (s span) given() bool { return s.hasMin || s.hasMax }
func (s span) empty() bool { return s.hasMax && s.max == 0 }

func (s span) parameters() []value.Value {
	switch {
	case s.hasMin && s.hasMax:
		return []value.Value{value.Int(s.min), value.Int(s.max)}
	case s.hasMax:
		return []value.Value{value.Default, value.Int(s.max)}
	case s.hasMin:
		return []value.Value{value.Int(s.min)}
	}
	return nil
}

// describe words a size, as in "between 1 and 3".
func (s span) describe() string {
	switch {
	case s.min == s.max:
		return fmt.Sprint(s.min)
	case !s.hasMax:
		return fmt.Sprintf("at least %d", s.min)
	case s.min == 0:
		return fmt.Sprintf("at most %d", s.max)
	}
	return fmt.Sprintf("between %d and %d", s.min, s.max)
}
