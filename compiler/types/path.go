package types

import (
	"fmt"
	"strconv"
	"strings"

	"bunraku/events/value"
)

// PathSyntax holds the characters that mean something in a dotted key.
const PathSyntax = `."'`

// SplitPath cuts a dotted key, such as users.0."first.name", into its parts. Digits without quotes are an integer.
func SplitPath(text string) (value.Array, error) {
	segments := make(value.Array, 0, 4)
	for rest, more := text, true; more; rest, more = strings.CutPrefix(rest, ".") {
		var segment value.Value
		if segment, rest = cutSegment(rest); segment == nil || rest != "" && rest[0] != '.' {
			return nil, fmt.Errorf("%q is not a valid key: its parts are separated by single dots, and any quotes enclose a whole part", text)
		}
		if len(segments) == value.MaxDepth {
			return nil, fmt.Errorf("the key %.40q... has more than the limit of %d parts", text, value.MaxDepth)
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

func cutSegment(text string) (segment value.Value, rest string) {
	if quoted := strings.TrimLeft(text, Whitespace); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, "'") {
		inner, rest, closed := strings.Cut(quoted[1:], quoted[:1])
		if !closed || inner == "" {
			return nil, ""
		}
		return value.String(inner), strings.TrimLeft(rest, Whitespace)
	}
	end := strings.IndexAny(text, PathSyntax)
	if end < 0 {
		end = len(text)
	}
	if end == 0 {
		return nil, ""
	}
	word := strings.TrimSpace(text[:end])
	if word != "" && word[len(word)-1] <= '9' {
		if number, err := strconv.ParseInt(word, 10, 64); err == nil {
			return value.Int(number), text[end:]
		}
	}
	return value.String(word), text[end:]
}
