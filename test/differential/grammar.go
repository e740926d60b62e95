package main

import (
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// How many rules deep an expansion goes before it heads for an end.
const (
	expressionDepth = 4
	programDepth    = 9
)

var (
	//go:embed expressions.grammar
	expressionGrammar string
	//go:embed programs.grammar
	programGrammar string
	//go:embed recursion.grammar
	recursionGrammar string

	placeholder = regexp.MustCompile(`‹(\w+)›`)
)

// loadGrammar reads rules: a name, then its choices on indented lines, where
// " ¦ " also parts them. In a choice, ‹name› is another rule, ‹fresh› a number
// not used before, ¶ a line break, and ∅ nothing.
func loadGrammar() map[string][]string {
	rules, name := map[string][]string{}, ""
	for line := range strings.Lines(expressionGrammar + programGrammar + recursionGrammar) {
		switch text := strings.TrimSpace(line); {
		case text == "" || line[0] == '#':
		case line[0] == ' ':
			rules[name] = append(rules[name], strings.Split(strings.NewReplacer("¶", "\n", "∅", "").Replace(text), " ¦ ")...)
		default:
			name = text
		}
	}
	return rules
}

type generator struct {
	rules  map[string][]string
	random *rand.Rand
	fresh  *int
}

// expand picks a choice at random. Once depth is spent it takes the rule's first, which must lead to an end.
func (g generator) expand(rule string, depth int) string {
	if rule == "fresh" {
		*g.fresh++
		return strconv.Itoa(*g.fresh)
	}
	choices := g.rules[rule]
	if depth <= 0 && slices.ContainsFunc(choices, placeholder.MatchString) {
		choices = choices[:1]
	}
	return placeholder.ReplaceAllStringFunc(choices[g.random.IntN(len(choices))], func(match string) string {
		return g.expand(strings.Trim(match, "‹›"), depth-1)
	})
}
