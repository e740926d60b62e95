package file

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"bunraku/agent/resource"
	"bunraku/events/value"
)

// mode is a set of permissions: octal, or changes to the current ones.
type mode struct {
	octal uint32
	// clauses are the parts of a symbolic mode, such as u+rw. An octal one has none.
	clauses []string
}

func readMode(p *resource.Parameters) *mode {
	if number, isNumber := p.Value("mode").(value.Int); isNumber {
		p.Fail("mode", "the number %d is not allowed; quote it, as in '%04o'", number, number)
	}
	text := p.Optional("mode")
	if text == nil {
		return nil
	}
	parsed, ok := parseMode(*text)
	if !ok {
		p.Fail("mode", "%q is not allowed; use octal, as in '0644', or symbols, as in 'u=rw,go=r'", *text)
	}
	return parsed
}

func parseMode(text string) (*mode, bool) {
	if bits, err := strconv.ParseUint(text, 8, 12); err == nil {
		return &mode{octal: uint32(bits)}, true
	}
	clauses := strings.Split(text, ",")
	for _, clause := range clauses {
		actions := strings.TrimLeft(clause, "ugoa")
		if actions == "" || !strings.ContainsAny(actions[:1], "-+=") || strings.Trim(actions, "-+=rwxXstugo") != "" {
			return nil, false
		}
	}
	return &mode{clauses: clauses}, true
}

// resolve returns the bits that a file with the current ones should have.
func (m *mode) resolve(current uint32, isDirectory bool) uint32 {
	if m.clauses == nil {
		if isDirectory {
			// Whoever may list a folder may enter it.
			return m.octal | m.octal&0o444>>2
		}
		return m.octal
	}
	searchable := isDirectory || current&0o111 != 0
	for _, clause := range m.clauses {
		actions := strings.TrimLeft(clause, "ugoa")
		classes := strings.TrimSuffix(clause, actions)
		if classes == "" || strings.Contains(classes, "a") {
			classes = "ugo"
		}
		before := current
		for _, class := range classes {
			current = applyActions(current, before, class, actions, searchable)
		}
	}
	return current
}

// shift is the position of a class's three bits.
func shift(class rune) int { return 3 * strings.IndexRune("ogu", class) }

func applyActions(bits, before uint32, class rune, actions string, searchable bool) uint32 {
	adding := true
	for _, symbol := range actions {
		var affected uint32
		switch symbol {
		case '=':
			bits &^= 7 << shift(class)
			adding = true
		case '+', '-':
			adding = symbol == '+'
		case 'r', 'w', 'x':
			affected = 1 << strings.IndexRune("xwr", symbol) << shift(class)
		case 'X':
			if searchable {
				affected = 1 << shift(class)
			}
		case 's':
			affected = 0o1000 << (shift(class) / 3)
		case 't':
			affected = 0o1000
		default:
			affected = before >> shift(symbol) & 7 << shift(class)
		}
		if adding {
			bits |= affected
		} else {
			bits &^= affected
		}
	}
	return bits
}

func octal(bits uint32) string { return fmt.Sprintf("%04o", bits) }

// fileMode turns Unix permission bits into Go's.
func fileMode(bits uint32) fs.FileMode {
	converted := fs.FileMode(bits & 0o777)
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if bits&(0o1000<<i) != 0 {
			converted |= special
		}
	}
	return converted
}
