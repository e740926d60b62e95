// Package diagnostic is the one form of error and warning about a site's code,
// for the terminal and for the API.
package diagnostic

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Severity tells errors from warnings.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Place is a position in a file. Any part may be unknown, and is then zero.
type Place struct {
	File string `json:"file,omitzero"`
	Line int    `json:"line,omitzero"`
	// Column counts characters, from 1.
	Column int `json:"column,omitzero"`
	// Text is the source line.
	Text string `json:"text,omitzero"`
}

// String gives file:line:column, as far as they are known.
func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.File == "":
		return "line " + strconv.Itoa(p.Line)
	case p.Column == 0:
		return p.File + ":" + strconv.Itoa(p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Note is a remark about another place.
type Note struct {
	Message string `json:"message"`
	Place
}

// Diagnostic is an error or a warning. A *Diagnostic is a Go error.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Place
	// Suggestion is the name that was probably meant.
	Suggestion string `json:"suggestion,omitzero"`
	// Notes point at related places, such as the first of two declarations.
	Notes []Note `json:"notes,omitempty"`
	// Chain is what led here, innermost first: each message names a class,
	// define, function or template, and its place is where that was entered from.
	Chain []Note `json:"chain,omitempty"`
	// Cause is the Go error behind the message, if any.
	Cause error `json:"-"`
}

// Errorf makes an error. As with fmt.Errorf, %w keeps a cause.
func Errorf(place Place, format string, args ...any) *Diagnostic {
	err := fmt.Errorf(format, args...)
	return &Diagnostic{Severity: Error, Message: err.Error(), Place: place, Cause: errors.Unwrap(err)}
}

// Warningf makes a warning.
func Warningf(place Place, format string, args ...any) *Diagnostic {
	return &Diagnostic{Severity: Warning, Message: fmt.Sprintf(format, args...), Place: place}
}

// From returns a copy of the diagnostic in err, or else makes one of err at
// place. The copy is the caller's to add to: the original may be cached.
func From(err error, place Place) *Diagnostic {
	original, ok := errors.AsType[*Diagnostic](err)
	if !ok {
		return &Diagnostic{Severity: Error, Message: err.Error(), Place: place, Cause: err}
	}
	copied := *original
	copied.Notes, copied.Chain = slices.Clip(copied.Notes), slices.Clip(copied.Chain)
	if copied.File == "" && copied.Line == 0 {
		copied.Place = place
	}
	return &copied
}

// WithNote adds a note and returns d.
func (d *Diagnostic) WithNote(place Place, format string, args ...any) *Diagnostic {
	d.Notes = append(d.Notes, Note{Message: fmt.Sprintf(format, args...), Place: place})
	return d
}

// WithSuggestion sets the suggestion, which may be empty, and returns d.
func (d *Diagnostic) WithSuggestion(name string) *Diagnostic {
	d.Suggestion = name
	return d
}

// Error gives the diagnostic on one line, without source text.
func (d *Diagnostic) Error() string {
	var out strings.Builder
	if place := d.String(); place != "" {
		out.WriteString(place + ": ")
	}
	out.WriteString(d.Message)
	if d.Suggestion != "" {
		fmt.Fprintf(&out, " (did you mean %s?)", d.Suggestion)
	}
	for _, note := range d.Notes {
		out.WriteString("; " + note.String())
	}
	return out.String()
}

// Unwrap returns the cause.
func (d *Diagnostic) Unwrap() error { return d.Cause }

// String gives the note and its place.
func (n Note) String() string {
	if place := n.Place.String(); place != "" {
		return n.Message + " at " + place
	}
	return n.Message
}

// List is the diagnostics of one file or one run.
type List []*Diagnostic

// Err returns the first error, or nil if there are only warnings.
func (l List) Err() error {
	for _, d := range l {
		if d.Severity == Error {
			return d
		}
	}
	return nil
}

// InFile returns copies that name the file, for diagnostics made from text alone.
func (l List) InFile(path string) List {
	var named List
	for _, d := range l {
		copied := *d
		copied.File = path
		copied.Notes = slices.Clone(d.Notes)
		for i := range copied.Notes {
			copied.Notes[i].File = path
		}
		named = append(named, &copied)
	}
	return named
}
