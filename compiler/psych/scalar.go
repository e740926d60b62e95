package psych

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"bunraku/events/value"
)

// unsupported describes a scalar that Psych would make a Date or Time of, or fail on.
type unsupported string

func (unsupported) Kind() value.Kind { return value.KindRich }

var patterns = sync.OnceValue(func() (p struct{ time, base60, float, integer *regexp.Regexp }) {
	p.time = regexp.MustCompile(`^(?:-?\d{4}-\d\d?-\d\d?(?:[Tt]|\s+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:\s*(?:Z|[-+]\d\d?:?(?:\d\d)?))?` +
		`|\d{4}-(?:1[012]|0?\d)-(?:3[01]|[012]?\d))$`)
	p.base60 = regexp.MustCompile(`^[-+]?\d[\d_]*(?::[0-5]?\d){1,2}(?:\.[\d_]*)?$`)
	p.float = regexp.MustCompile(`^[-+]?(?:\d[\d_,]*)?\.\d*(?:[eE][-+]\d+)?$`)
	p.integer = regexp.MustCompile(`^[-+]?(?:0b[01_,]+|0x[\da-fA-F_,]+|0[0-7_,]*|[1-9](?:[_,]?\d)*)$`)
	return p
})

// plain gives an unquoted scalar its type.
func plain(text string) value.Value {
	if len(text) <= len("-.inf") {
		switch strings.ToLower(text) {
		case "", "~", "null":
			return value.Undef
		case "yes", "true", "on":
			return value.Bool(true)
		case "no", "false", "off":
			return value.Bool(false)
		case ".inf", "+.inf":
			return value.Float(math.Inf(1))
		case "-.inf":
			return value.Float(math.Inf(-1))
		case ".nan":
			return value.Float(math.NaN())
		case ":", ".", "+.", "-.":
			return value.String(text)
		}
	}
	switch {
	case strings.IndexByte("0123456789+-.:", text[0]) < 0 || strings.Contains(text, "\n"):
		return value.String(text)
	case text[0] == ':':
		return symbol(text[1:])
	}
	return numeric(text)
}

func symbol(name string) Symbol {
	if quote := name[0]; quote == '"' || quote == '\'' {
		if end := strings.LastIndexByte(name, quote); end > 0 {
			return Symbol(strings.TrimPrefix(name[1:end], ":"))
		}
	}
	return Symbol(name)
}

func numeric(text string) value.Value {
	digits := strings.Map(func(r rune) rune {
		if r == ',' || r == '_' {
			return -1
		}
		return r
	}, text)
	switch p := patterns(); {
	case p.integer.MatchString(text):
		return integer(digits)
	case p.float.MatchString(text):
		number, err := strconv.ParseFloat(digits, 64)
		if err != nil && !math.IsInf(number, 0) {
			return unsupported("a malformed number")
		}
		return value.Float(number)
	case p.time.MatchString(text):
		return unsupported("a date or time")
	case p.base60.MatchString(text):
		return base60(digits)
	}
	return value.String(text)
}

func integer(digits string) value.Value {
	number, ok := new(big.Int).SetString(digits, 0)
	switch {
	case !ok:
		return unsupported("a malformed number")
	case number.IsInt64():
		return value.Int(number.Int64())
	}
	return value.BigInt(number.String())
}

// base60 counts the first part as hours even when there are two, and applies a sign to it alone, as Psych does.
func base60(text string) value.Value {
	total, weight := 0.0, 3600.0
	for part := range strings.SplitSeq(text, ":") {
		number, _ := strconv.ParseFloat(part, 64) // the pattern has checked it
		total, weight = total+number*weight, weight/60
	}
	switch {
	case strings.Contains(text, "."):
		return value.Float(total)
	case math.Abs(total) >= 1<<53:
		return unsupported("a huge number in base 60")
	}
	return value.Int(total)
}

func asFloat(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Float:
		return v
	case value.Int:
		return value.Float(v)
	case value.String:
		if number, err := strconv.ParseFloat(string(v), 64); err == nil {
			return value.Float(number)
		}
	}
	return nil
}
