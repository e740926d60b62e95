// Package rubyjson reads JSON as Ruby's parser does, which is how Puppet reads
// Hiera data, module metadata and heredocs. Beyond the standard, that parser
// allows comments, and a backslash before any character.
package rubyjson

import (
	"encoding/json/jsontext"
	"errors"
	"strings"

	"bunraku/compiler/diagnostic"
	"bunraku/events/value"
)

// Parse reads one document. Its error is a diagnostic that names the path and line.
func Parse(path, text string) (value.Value, error) {
	text, err := diagnostic.Decode(text)
	if err != nil {
		return nil, diagnostic.From(err, diagnostic.Place{File: path, Line: 1})
	}
	strict := standardize(text)
	v, err := value.ParseJSON(strict)
	if err == nil {
		return v, nil
	}
	offset := len(strict)
	if cause, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(cause.ByteOffset), cause.Err
	}
	place := diagnostic.NewSource(string(strict)).PlaceAt(path, offset)
	// The line may hold a secret, and errors reach logs and agents.
	place.Text = ""
	return nil, diagnostic.Errorf(place, "invalid JSON: %w", err)
}

// standardize drops comments and needless backslashes, and keeps line numbers.
func standardize(text string) []byte {
	out := make([]byte, 0, len(text))
	quoted := false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case quoted && c == '\\' && at+1 < len(text):
			if at++; strings.IndexByte(`"\/bfnrtu`, text[at]) >= 0 {
				out = append(out, c)
			}
			out = append(out, text[at])
		case !quoted && c == '/':
			comment := text[at : at+commentLength(text[at:])]
			if comment == "" {
				return append(out, text[at:]...)
			}
			out = append(append(out, ' '), strings.Repeat("\n", strings.Count(comment, "\n"))...)
			at += len(comment) - 1
		default:
			quoted = quoted != (c == '"')
			out = append(out, c)
		}
	}
	return out
}

func commentLength(text string) int {
	if strings.HasPrefix(text, "//") {
		return strings.IndexByte(text, '\n') + 1
	}
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		if length := strings.Index(body, "*/"); length >= 0 {
			return length + len("/**/")
		}
	}
	return 0
}
