package modules

import (
	"path"
	"slices"
	"strings"

	"bunraku/compiler/inputs"
)

// Limits on one glob. A pattern may hold a node's facts, and links may form a loop.
const (
	maxAlternatives = 4096
	maxGlobDepth    = 32
)

// Glob returns the paths that an absolute pattern matches, in the order of
// Ruby's Dir.glob, with its *, ?, [set], {a,b} and **/. A pattern whose braces
// give too many choices matches nothing.
func Glob(r *inputs.Reader, pattern string) []string {
	g := glob{reader: r}
	if len(expandBraces(pattern, nil)) < maxAlternatives {
		g.walk("/", splitPattern(pattern), 0)
	}
	return g.matches
}

type glob struct {
	reader  *inputs.Reader
	matches []string
}

func (g *glob) walk(dir string, parts []string, depth int) {
	if len(parts) == 0 {
		if here := g.reader.File(dir); here.Covered() && here.Exists() {
			g.matches = append(g.matches, dir)
		}
		return
	}
	stars := 0
	for stars+1 < len(parts) && parts[stars] == "**" {
		stars++
	}
	recursive, part, rest := stars > 0, parts[stars], parts[stars+1:]
	choices := expandBraces(part, nil)
	switch {
	// Braces give their choices in turn, except that right after **/ they only pick names.
	case choices[0] != part && (!recursive || strings.Contains(part, "/")):
		for _, choice := range choices {
			g.walk(dir, slices.Concat(parts[:stars], splitPattern(choice), rest), depth)
		}
	case !recursive && !strings.ContainsAny(part, `*?[\`):
		g.walk(path.Join(dir, part), rest, depth)
	case depth <= maxGlobDepth && g.reader.File(dir).IsDir():
		names, _ := g.reader.File(dir).Names() // like Ruby, pass over a folder that cannot be listed
		for _, name := range names {
			if slices.ContainsFunc(choices, func(choice string) bool { return matchName(choice, name) }) {
				g.walk(path.Join(dir, name), rest, depth+1)
			}
			if recursive && name[0] != '.' {
				g.walk(path.Join(dir, name), parts, depth+1)
			}
		}
	}
}

// splitPattern cuts a pattern at the slashes that are outside braces.
func splitPattern(pattern string) (parts []string) {
	start, depth := 0, 0
	for at, c := range []byte(pattern) {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '/' && depth == 0:
			parts, start = append(parts, pattern[start:at]), at+1
		}
	}
	return slices.DeleteFunc(append(parts, pattern[start:]), func(part string) bool { return part == "" })
}

func matchName(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched && (name[0] != '.' || strings.HasPrefix(pattern, "."))
}

func expandBraces(pattern string, out []string) []string {
	var cuts []int // the opening brace and its commas
	depth := 0
	for at := 0; at < len(pattern); at++ {
		switch c := pattern[at]; {
		case c == '\\':
			at++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, at)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, at)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, at)
			for i := 0; i+1 < len(cuts) && len(out) < maxAlternatives; i++ {
				out = expandBraces(pattern[:cuts[0]]+pattern[cuts[i]+1:cuts[i+1]]+pattern[at+1:], out)
			}
			return out
		}
	}
	return append(out, pattern)
}
