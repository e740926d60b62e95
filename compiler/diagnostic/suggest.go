package diagnostic

import (
	"iter"
	"strings"
)

// maxSuggested bounds the work spent on one name.
const maxSuggested = 200

// Nearest returns the candidate that name is most likely a slip for, or "".
// The order of the candidates does not matter.
func Nearest(name string, candidates iter.Seq[string]) string {
	if len(name) > maxSuggested {
		return ""
	}
	best, least := "", min(max(len(name)/3, 1), 3)
	folded := strings.ToLower(name)
	for candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > least {
			continue
		}
		distance := editDistance(folded, strings.ToLower(candidate))
		if distance >= len(name) {
			continue
		}
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
