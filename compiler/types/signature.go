package types

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"bunraku/events/value"
)

// Signature is one list of parameter types that a built-in function or a constructor takes.
type Signature struct {
	spellings []string
	once      sync.Once
	parsed    *tupleType
}

// Takes makes a signature from types written as in Puppet. A trailing ? marks
// an optional parameter, and * one that repeats. They are parsed on first use.
func Takes(parameters ...string) *Signature { return &Signature{spellings: parameters} }

func (s *Signature) tuple() *tupleType {
	s.once.Do(func() {
		size := between(0, int64(len(s.spellings)))
		items := mapped(s.spellings, func(spelling string) Type {
			switch spelling[len(spelling)-1] {
			case '*':
				size = atLeast(size.min)
			case '?':
			default:
				size.min++
			}
			return must(Parse(strings.TrimRight(spelling, "?*"), nil))
		})
		s.parsed = tupleOf(items, size)
	})
	return s.parsed
}

// Accepts reports whether the arguments fit.
func (s *Signature) Accepts(args []value.Value) bool {
	g := acquireGuard()
	defer g.release()
	return s.tuple().acceptsAll(args, g)
}

// ArgumentMismatch says why the arguments fit none of the signatures, in words that follow a function's name.
func ArgumentMismatch(args []value.Value, signatures ...*Signature) string {
	// The signatures that took the most arguments before refusing one are likely those meant.
	furthest, wanted, counts := -1, []Type(nil), signatures[0].tuple().size
	for _, s := range signatures {
		t := s.tuple()
		if counts = counts.join(t.size); !t.size.holds(len(args)) {
			continue
		}
		position := 0
		for position < len(args)-1 && t.at(position).Accepts(args[position]) {
			position++
		}
		if position > furthest {
			furthest, wanted = position, nil
		}
		if position == furthest {
			wanted = append(wanted, t.at(position))
		}
	}
	switch {
	case furthest >= 0 && len(args) > 0:
		return fmt.Sprintf("argument %d %s", furthest+1, Mismatch(variantOf(wanted...), args[furthest]))
	case counts.holds(len(args)):
		return fmt.Sprintf("cannot take %d arguments", len(args))
	}
	noun := "arguments"
	if slices.Contains([]span{exactly(1), atLeast(1), between(0, 1)}, counts) {
		noun = "argument"
	}
	return fmt.Sprintf("expects %s %s, got %d", counts.describe(), noun, len(args))
}

func signatureOf(parameters *tupleType) *Signature {
	s := &Signature{}
	s.once.Do(func() { s.parsed = parameters })
	return s
}
