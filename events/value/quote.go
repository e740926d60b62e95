package value

import (
	"encoding/json/jsontext"
	"errors"
)

// ErrNotUTF8 is returned for a string that JSON cannot carry unchanged.
var ErrNotUTF8 = errors.New("a string is not valid UTF-8")

// AppendJSONString appends quoted text. Most of a catalog is ASCII with few
// escapes, which this copies in runs; the library takes any other text.
func AppendJSONString(out []byte, text string) ([]byte, error) {
	quoted := append(out, '"')
	for rest := text; ; {
		run := plainRun(rest)
		quoted = append(quoted, rest[:run]...)
		switch {
		case run == len(rest):
			return append(quoted, '"'), nil
		case rest[run] == '\n':
			quoted = append(quoted, '\\', 'n')
		case rest[run] == '"' || rest[run] == '\\':
			quoted = append(quoted, '\\', rest[run])
		default:
			quoted, err := jsontext.AppendQuote(quoted[:len(out)], text)
			if err != nil {
				return quoted, ErrNotUTF8
			}
			return quoted, nil
		}
		rest = rest[run+1:]
	}
}

// plainRun counts the leading bytes that are printable ASCII and need no escape.
func plainRun(text string) (n int) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(text); n += 8 {
		b := text[n : n+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A subtraction sets the high bit of a byte that is below a space, or that the XOR made zero.
		if (word|(word-ones*' ')|((word^(ones*'"'))-ones)|((word^(ones*'\\'))-ones))&highBits != 0 {
			break
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] < 0x80 && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}
