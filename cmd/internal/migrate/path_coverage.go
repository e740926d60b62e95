package migrate

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
)

// coverage says how many of an endpoint's requests a rule matches.
type coverage int

const (
	matchesNone coverage = iota
	// matchesSome is also the result when the exact coverage cannot be determined.
	matchesSome
	matchesAll
)

// maxSearchStates bounds the subset construction, which can be exponential in the size of a pattern.
const maxSearchStates = 2000

// Placeholders that end an endpoint's path. Each stands for one or more printable ASCII characters, NAME without slashes.
const (
	namePlaceholder = "NAME"
	pathPlaceholder = "PATH"
)

// searchState is the state of an unanchored regular expression search after some input.
type searchState struct {
	// threads are the sorted instruction indexes that follow the last character.
	threads []uint32
	// previous is the last character, or -1 at the start.
	previous rune
	matched  bool
}

// computeCoverage says whether program finds a match in none, some or all of the paths that template stands for.
// It explores every state that the placeholder can lead to, since sample paths would miss a rule for one node.
func computeCoverage(program *syntax.Prog, template string) coverage {
	prefix, isName := strings.CutSuffix(template, namePlaceholder)
	prefix, isPath := strings.CutSuffix(prefix, pathPlaceholder)
	state := searchState{previous: -1}
	for _, character := range prefix {
		state = state.advance(program, character)
	}
	outcomes, visited := map[bool]bool{}, map[string]bool{}
	if !isName && !isPath {
		outcomes[state.advance(program, -1).matched] = true
	}
	for queue := []searchState{state}; (isName || isPath) && len(queue) > 0 && len(outcomes) < 2; queue = queue[1:] {
		for character := '!'; character <= '~'; character++ {
			if isName && (character == '/' || 'A' <= character && character <= 'Z') {
				continue
			}
			next := queue[0].advance(program, character)
			key := fmt.Sprint(next.threads, syntax.IsWordChar(character), next.matched)
			if visited[key] {
				continue
			}
			if len(visited) == maxSearchStates {
				return matchesSome
			}
			visited[key], outcomes[next.advance(program, -1).matched] = true, true
			queue = append(queue, next)
		}
	}
	switch {
	case !outcomes[true]:
		return matchesNone
	case outcomes[false]:
		return matchesSome
	}
	return matchesAll
}

// advance returns the state after character, which is -1 for the end of the input.
func (s searchState) advance(program *syntax.Prog, character rune) searchState {
	next, visited := searchState{previous: character, matched: s.matched}, make([]bool, len(program.Inst))
	pending := append(slices.Clone(s.threads), uint32(program.Start))
	for len(pending) > 0 && !next.matched {
		index := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[index] {
			continue
		}
		visited[index] = true
		switch instruction := &program.Inst[index]; instruction.Op {
		case syntax.InstMatch:
			next.matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if instruction.MatchEmptyWidth(s.previous, character) {
				pending = append(pending, instruction.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if instruction.MatchRune(character) {
				next.threads = append(next.threads, instruction.Out)
			}
		case syntax.InstFail:
		}
	}
	if next.matched {
		next.threads = nil
	}
	slices.Sort(next.threads)
	next.threads = slices.Compact(next.threads)
	return next
}
