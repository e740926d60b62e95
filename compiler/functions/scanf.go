package functions

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"bunraku/compiler/regex"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// scanDirective matches a conversion, with the space before it, or a word that must be matched as it is.
const scanDirective = `(\s*)%(?:%|(\*?)(\d*)(\[\[:\w+:\]\]|\[[^\]]*\]|[diuXxofFeEgGscaA]))|[^%\s]+`

// scanf converts what it can, and stops at the first directive that does not match.
func scanf(_ Context, args []value.Value, block Block) (value.Value, error) {
	directives, err := regex.MustCompile(scanDirective).FindAll(text(args[1]))
	if err != nil {
		return nil, err
	}
	rest, results := text(args[0]), value.Array{}
	for _, directive := range directives {
		converted, after, err := scanOne(&directive, rest)
		if err != nil {
			return nil, err
		} else if converted == nil {
			break
		}
		if skip, _ := directive.Group(2); converted != value.Undef && skip == "" {
			results = append(results, converted)
		}
		if rest = after; rest == "" {
			break
		}
	}
	return yield(block, results, nil)
}

// scanOne gives nil if the directive does not match, and undef if it converts nothing.
func scanOne(directive *regex.Match, input string) (converted value.Value, rest string, err error) {
	whole, _ := directive.Group(0)
	space, _ := directive.Group(1)
	digits, _ := directive.Group(3)
	conversion, converts := directive.Group(4)
	if !strings.HasPrefix(conversion, "[") && (conversion != "c" || space != "") {
		input = strings.TrimLeft(input, types.Whitespace[1:])
	}
	if !converts {
		if after, found := strings.CutPrefix(input, strings.Replace(whole[len(space):], "%%", "%", 1)); found {
			return value.Undef, after, nil
		}
		return nil, "", nil
	}
	field := input
	if width, _ := strconv.Atoi(digits); digits != "" || conversion == "c" {
		runes := []rune(input[:min(len(input), utf8.UTFMax*min(cmp.Or(width, 1), len(input)))])
		field = string(runes[:min(cmp.Or(width, 1), len(runes))])
	}
	re, err := regex.Compile(`\A(?m:` + scanPattern(conversion) + `)`)
	if err != nil {
		return nil, "", err
	}
	found, err := re.Find(field)
	if found == nil {
		return nil, "", err
	}
	token, _ := found.Group(0)
	converted, err = scanValue(conversion, token)
	return converted, input[len(token):], err
}

func scanPattern(conversion string) string {
	switch conversion {
	case "d", "u":
		return `[-+]?\d+`
	case "i":
		return `[-+]?(?:0[0-7]+|0[xX]\h+|[1-9]\d*)`
	case "x", "X":
		return `[-+]?(?:0[xX])?\h+`
	case "o":
		return `[-+]?[0-7]+`
	case "s":
		return `\S+`
	case "c":
		return `.+`
	}
	if conversion[0] == '[' {
		return conversion + "+"
	}
	return `[-+]?(?:0[xX](?:\.\h+|\h+(?:\.\h*)?)[pP][-+]?\d+|\d+(?![\d.])|\d*\.\d*(?:[eE][-+]?\d+)?)`
}

func scanValue(conversion, token string) (value.Value, error) {
	base, isInteger := map[string]int{"d": 10, "u": 10, "i": 0, "x": 16, "X": 16, "o": 8}[conversion]
	switch {
	case isInteger:
		if base == 16 {
			token = strings.Replace(strings.ToLower(token), "0x", "", 1)
		}
		number, _ := new(big.Int).SetString(token, base)
		if !number.IsInt64() {
			return nil, fmt.Errorf("scanf() read %s, which is beyond the range of an Integer", token)
		}
		return value.Int(number.Int64()), nil
	case strings.ContainsAny(conversion[:1], "sc["):
		return value.String(token), nil
	}
	// A point without digits reads as zero, as in Ruby.
	number, _ := strconv.ParseFloat(token, 64)
	return value.Float(number), nil
}
