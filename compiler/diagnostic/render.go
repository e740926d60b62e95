package diagnostic

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxChain is how much of a chain is shown: endless recursion has a long one.
const maxChain = 12

// Render lays the diagnostic out for a terminal, with its source lines and carets.
func (d *Diagnostic) Render() string {
	var out strings.Builder
	renderPlace(&out, string(d.Severity), d.Message, d.Place)
	if d.Suggestion != "" {
		fmt.Fprintf(&out, "  did you mean %s?\n", printable(d.Suggestion))
	}
	for _, note := range d.Notes {
		renderPlace(&out, "note", note.Message, note.Place)
	}
	for _, link := range d.Chain[:min(len(d.Chain), maxChain)] {
		out.WriteString("  in " + printable(link.Message))
		if place := link.Place.String(); place != "" {
			out.WriteString(", from " + printable(place))
		}
		out.WriteByte('\n')
	}
	if hidden := len(d.Chain) - maxChain; hidden > 0 {
		fmt.Fprintf(&out, "  and %d more\n", hidden)
	}
	return out.String()
}

func renderPlace(out *strings.Builder, label, message string, place Place) {
	if where := place.String(); where != "" {
		out.WriteString(printable(where) + ": ")
	}
	fmt.Fprintf(out, "%s: %s\n", label, printable(message))
	if strings.TrimSpace(place.Text) == "" {
		return
	}
	number := strconv.Itoa(place.Line)
	fmt.Fprintf(out, "  %s | %s\n", number, printable(place.Text))
	if place.Column == 0 || place.Column > utf8.RuneCountInString(place.Text)+1 {
		return
	}
	// Tabs stay tabs, so that the caret lines up at any tab width.
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, string([]rune(place.Text)[:place.Column-1]))
	fmt.Fprintf(out, "  %s | %s^\n", strings.Repeat(" ", len(number)), indent)
}

// printable keeps a site's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return utf8.RuneError
		}
		return r
	}, text)
}
