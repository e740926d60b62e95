package types

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"bunraku/compiler/types/calendar"
	"bunraku/events/value"
)

const nanosPerSecond = int64(time.Second)

// duration counts nanoseconds beyond the 292 years of time.Duration. Its nanos are never negative.
type duration struct{ seconds, nanos int64 }

var errTimeRange = errors.New("the time is out of range")

func durationOf(nanoseconds *big.Int) (duration, error) {
	seconds, nanos := new(big.Int).DivMod(nanoseconds, big.NewInt(nanosPerSecond), new(big.Int))
	if seconds.BitLen() > 62 {
		return duration{}, errTimeRange
	}
	return duration{seconds.Int64(), nanos.Int64()}, nil
}

func (d duration) nanoseconds() *big.Int {
	total := big.NewInt(d.seconds)
	return total.Add(total.Mul(total, big.NewInt(nanosPerSecond)), big.NewInt(d.nanos))
}

func (d duration) compare(other duration) int {
	return cmp.Or(cmp.Compare(d.seconds, other.seconds), cmp.Compare(d.nanos, other.nanos))
}

// timed is a Timestamp or a Timespan.
type timed interface{ duration() duration }

// nanosecondsOf reads a time, or a number of seconds.
func nanosecondsOf(v value.Value) (*big.Int, error) {
	if t, ok := v.(timed); ok {
		return t.duration().nanoseconds(), nil
	}
	return scale(big.NewInt(nanosPerSecond), v)
}

func scale(n *big.Int, factor value.Value) (*big.Int, error) {
	if float, ok := factor.(value.Float); ok {
		whole, err := Truncate(FloatOf(fromBig(n)) * float64(float))
		if err != nil {
			return nil, errTimeRange
		}
		return bigOf(whole), nil
	}
	return n.Mul(n, bigOf(factor)), nil
}

// Timestamp is an instant.
type Timestamp struct{ sinceEpoch duration }

// TimestampOf converts a time.
func TimestampOf(t time.Time) Timestamp { return Timestamp{duration{t.Unix(), int64(t.Nanosecond())}} }

// Time gives the instant in UTC.
func (t Timestamp) Time() time.Time { return time.Unix(t.sinceEpoch.seconds, t.sinceEpoch.nanos).UTC() }

// Kind implements value.Value.
func (Timestamp) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich.
func (t Timestamp) Identity() string { return "at " + t.String() }

func (t Timestamp) String() string     { return t.Time().Format("2006-01-02T15:04:05.000000000 MST") }
func (t Timestamp) duration() duration { return t.sinceEpoch }

// Clock is a Loader that can also tell the time, in the server's zone. Without
// one, Timestamp() and the zone "current" are errors.
type Clock interface {
	Now() (time.Time, error)
}

func now(l Loader) (time.Time, error) {
	if clock, ok := l.(Clock); ok {
		return clock.Now()
	}
	return time.Time{}, errors.New("the current time cannot be read here")
}

func zoneOffset(zone string, l Loader) (int, error) {
	if strings.EqualFold(zone, "current") {
		t, err := now(l)
		_, offset := t.Zone()
		return offset, err
	}
	if offset, ok := calendar.Offset(zone); ok {
		return offset, nil
	}
	return 0, fmt.Errorf("%q is not a known time zone", zone)
}

// Format writes the instant with strftime's directives, in a zone if one is named.
func (t Timestamp) Format(layout, zone string, l Loader) (string, error) {
	local := t.Time()
	if zone != "" {
		offset, err := zoneOffset(zone, l)
		if err != nil {
			return "", err
		}
		local = local.In(time.FixedZone("", offset/60*60))
	}
	return calendar.Format(local, layout)
}

func parseTimestamp(text string, layouts []string, zone string, l Loader) (value.Value, error) {
	if layouts == nil {
		plain := []string{"%FT%T.%N", "%FT%T", "%F %T.%N", "%F %T", "%F"}
		layouts = append(mapped(plain, func(layout string) string { return layout + " %Z" }), plain...)
	}
	for _, layout := range layouts {
		t, written, ok := calendar.Parse(text, layout)
		if !ok || written != "" && zone != "" {
			continue
		}
		offset, err := zoneOffset(cmp.Or(zone, written, "UTC"), l)
		return TimestampOf(t.Add(-time.Duration(offset) * time.Second)), err
	}
	return nil, fmt.Errorf("%q is not a time in any of the formats %s", text, strings.Join(layouts, ", "))
}

// timeArithmetic returns neither result nor error for operands that the operator does not take.
func timeArithmetic(op Operator, a, b value.Value) (value.Value, error) {
	if is[timed](b) && (op == Add && !is[Timestamp](a) || op == Multiply) {
		a, b = b, a
	}
	switch {
	case !is[timed](a) && !isNumber(a), !is[timed](b) && !isNumber(b):
		return nil, nil
	case op == Add && !is[Timestamp](b), op == Subtract && (!is[Timestamp](b) || is[Timestamp](a)):
		return shiftTime(op, a, b)
	case !is[Timespan](a):
		return nil, nil
	case op == Divide && is[Timespan](b):
		return floatArithmetic(op, FloatOf(a), FloatOf(b))
	case op == Modulo && is[value.Int](b):
		return numberArithmetic(op, secondsLike(a, b), b)
	case !isNumber(b) || op != Multiply && op != Divide:
		return nil, nil
	}
	total := a.(Timespan).length.nanoseconds()
	if op == Multiply {
		return timespanOf(scale(total, b))
	} else if divisor, ok := b.(value.Float); ok {
		return timespanOf(scale(big.NewInt(1), value.Float(math.Floor(FloatOf(fromBig(total))/float64(divisor)))))
	}
	return timespanOf(integerArithmetic(op, total, bigOf(b)))
}

func shiftTime(op Operator, a, b value.Value) (value.Value, error) {
	x, errA := nanosecondsOf(a)
	y, errB := nanosecondsOf(b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	result, err := timespanOf(integerArithmetic(op, x, y))
	if is[Timestamp](a) && !is[Timestamp](b) {
		return Timestamp{result.length}, err
	}
	return result, err
}
