// Package words fits counts and texts to what people are shown.
package words

import "fmt"

// maxListed bounds a list that is printed for people. JSON has all of it.
const maxListed = 10

// Count gives a number with its noun, as in "3 nodes".
func Count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}

// Abridge returns the first maxListed items, followed by the count of the rest.
func Abridge(items []string) []string {
	if len(items) <= maxListed {
		return items
	}
	return append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
}

// Clip shortens text to a number of characters, and marks the cut.
func Clip(text string, widest int) string {
	if characters := []rune(text); len(characters) > widest {
		return string(characters[:widest-1]) + "…"
	}
	return text
}
