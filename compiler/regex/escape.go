package regex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape reads what follows a backslash outside a class.
func (p *parser) escape() *node {
	if set, ok := p.namedSet(); ok {
		return &node{op: opSet, set: set}
	}
	if number, ok := p.groupNumber(); ok {
		return p.reference(opBackreference, number)
	}
	switch {
	case p.rest != "" && strings.IndexByte("AzZbBG", p.rest[0]) >= 0:
		return p.assertion(`\` + string(p.next()))
	case p.accept("k<"):
		return p.reference(opBackreference, p.until(">"))
	case p.accept("k'"):
		return p.reference(opBackreference, p.until("'"))
	case p.accept("g<"):
		return p.reference(opCall, p.until(">"))
	case p.accept("g'"):
		return p.reference(opCall, p.until("'"))
	case p.accept("K"):
		p.tree.needsBacktracking = true
		return &node{op: opKeep}
	case p.accept("X"):
		p.tree.needsBacktracking = true
		return &node{op: opGrapheme}
	case p.accept("R"):
		pair := &node{op: opSequence, parts: []*node{p.literal('\r'), p.literal('\n')}}
		single := &node{op: opSet, set: setOf('\n', '\r', 0x85, 0x85, 0x2028, 0x2029)}
		return p.special("(?>", &node{op: opChoice, parts: []*node{pair, single}})
	}
	return p.literal(p.escapedCharacter())
}

// groupNumber reads the digits of \1. Above 9 they are octal, unless that many groups came before.
func (p *parser) groupNumber() (string, bool) {
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789"))]
	number, err := strconv.Atoi(digits)
	if err != nil || digits[0] == '0' || number > max(9, len(p.captures)) {
		return "", false
	}
	p.rest = p.rest[len(digits):]
	return digits, true
}

// namedSet reads \d, \p{Greek} and the like, after the backslash.
func (p *parser) namedSet() (runeSet, bool) {
	if p.rest != "" && strings.IndexByte("dDhHsSwW", p.rest[0]) >= 0 {
		letter := p.next()
		name, set := shorthand(unicode.ToLower(letter))
		if p.charset == 'u' {
			set = posixClasses()[name]
		}
		return set.complementIf(unicode.IsUpper(letter)), true
	}
	negated := p.accept("P{")
	if !negated && !p.accept("p{") {
		return nil, false
	}
	negated = negated != p.accept("^")
	name := p.until("}")
	set, ok := property(name)
	if !ok {
		p.fail("the character property {%s} is unknown", name)
	}
	if p.fold {
		set = set.folded()
	}
	return set.complementIf(negated), true
}

func (p *parser) escapedCharacter() rune {
	if p.rest != "" && p.rest[0] >= '0' && p.rest[0] <= '7' {
		return p.encoded(p.number(8, 1, 3))
	}
	switch r := p.next(); r {
	case 'a', 'b', 'e', 'f', 'n', 'r', 't', 'v':
		return rune("\a\b\x1b\f\n\r\t\v"[strings.IndexRune("abefnrtv", r)])
	case 'x':
		return p.encoded(p.number(16, 1, 2))
	case 'u':
		return p.codePoint()
	case 'c', 'C', 'M':
		if r == 'M' || r == 'C' && !p.accept("-") {
			p.fail(`the escape \%c is not valid here`, r)
		}
		return p.next() & 0x1f
	default:
		return r
	}
}

// encoded completes a character whose UTF-8 bytes are each given as an escape.
func (p *parser) encoded(first rune) rune {
	bytes := []byte{byte(first)}
	for !utf8.FullRune(bytes) && p.accept(`\`) {
		if p.accept("x") {
			bytes = append(bytes, byte(p.number(16, 1, 2)))
		} else {
			bytes = append(bytes, byte(p.number(8, 1, 3)))
		}
	}
	if first > 0xff || !utf8.Valid(bytes) {
		p.fail("an escape gives bytes that are not UTF-8")
	}
	r, _ := utf8.DecodeRune(bytes)
	return r
}

func (p *parser) codePoint() (r rune) {
	if p.accept("{") {
		p.rest = strings.TrimLeft(p.rest, " \t")
		r = p.number(16, 1, 6)
		if p.rest = strings.TrimLeft(p.rest, " \t"); p.err == nil && !p.accept("}") {
			// Several code points may share the braces: read on as if each had its own.
			p.rest = `\u{` + p.rest
		}
	} else {
		r = p.number(16, 4, 4)
	}
	if !utf8.ValidRune(r) {
		p.fail("U+%X is not a character", r)
	}
	return r
}

func (p *parser) number(base, leastDigits, mostDigits int) (number rune) {
	count := 0
	for ; count < mostDigits && p.rest != ""; count++ {
		digit, err := strconv.ParseUint(p.rest[:1], base, 8)
		if err != nil {
			break
		}
		number, p.rest = number*rune(base)+rune(digit), p.rest[1:]
	}
	if count < leastDigits {
		p.fail("an escape lacks its digits")
	}
	return number
}

// class reads a bracketed set, after the [.
func (p *parser) class(outermost bool) runeSet {
	if p.depth++; p.depth > maxNesting {
		p.fail("classes nest deeper than %d levels", maxNesting)
	}
	negated := p.accept("^")
	set := p.classMembers(true, outermost)
	for p.accept("&&") {
		set = set.intersect(p.classMembers(false, outermost))
	}
	if !p.accept("]") {
		p.fail("a [ is never closed")
	}
	p.depth--
	return set.complementIf(negated)
}

func (p *parser) classMembers(opening, outermost bool) runeSet {
	// Shorthands are not folded: \W would gain k through the Kelvin sign.
	var members, named runeSet
	for ; p.rest != "" && !strings.HasPrefix(p.rest, "&&"); opening = false {
		if p.rest[0] == ']' && !opening {
			break
		}
		escaped, posix := p.rest[0] == '\\', strings.HasPrefix(p.rest, "[:")
		first, set, isSet := p.classMember()
		ranged := len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' && !strings.HasPrefix(p.rest[1:], "&&")
		switch {
		case isSet && ranged && (escaped || posix):
			p.fail("a range in a class cannot start with a set of characters")
		case isSet && escaped:
			named = append(named, set...)
		case isSet:
			members = append(members, set...)
		case ranged:
			members = append(members, p.rangeFrom(first)...)
		default:
			members = append(members, runeRange{first, first})
		}
	}
	if p.fold && outermost {
		members = union(members).folded()
	}
	return union(members, named)
}

func (p *parser) rangeFrom(first rune) runeSet {
	p.accept("-")
	last, _, isSet := p.classMember()
	if isSet || last < first {
		p.fail("a range in a class is empty")
		return nil
	}
	return runeSet{{first, last}}
}

func (p *parser) classMember() (r rune, set runeSet, isSet bool) {
	switch r := p.next(); r {
	case '\\':
		if set, ok := p.namedSet(); ok {
			return 0, set, true
		}
		return p.escapedCharacter(), nil, false
	case '[':
		inside, _, _ := strings.Cut(p.rest, "]")
		if len(inside) < 2 || inside[0] != ':' || inside[len(inside)-1] != ':' {
			return 0, p.class(false), true
		}
		name, negated := strings.CutPrefix(inside[1:len(inside)-1], "^")
		set, known := posixClasses()[name]
		if !known {
			return r, nil, false
		}
		if p.until("]"); p.charset == 'a' {
			set = set.intersect(asciiSet)
		}
		return 0, set.complementIf(negated), true
	default:
		return r, nil, false
	}
}
