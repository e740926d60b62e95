package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"bunraku/events/value"
	"bunraku/projections/query/pql"
)

// Mistake is a fault of the query, and not of the server.
type Mistake struct{ Message string }

func (m *Mistake) Error() string { return m.Message }

func mistakef(format string, args ...any) error { return &Mistake{fmt.Sprintf(format, args...)} }

// Parse gives the AST of a query that is PQL text, JSON text or an AST already.
func Parse(query value.Value) (ast value.Value, err error) {
	written, ok := query.(value.String)
	switch {
	case !ok:
		return query, nil
	case strings.HasPrefix(strings.TrimSpace(string(written)), "["):
		ast, err = value.ParseJSON([]byte(written))
	default:
		ast, err = pql.Parse(string(written))
	}
	if err != nil {
		return nil, &Mistake{err.Error()}
	}
	return ast, nil
}

// Prepare is Parse, then Compile.
func Prepare(query value.Value, options Options) (*Plan, error) {
	ast, err := Parse(query)
	if err != nil {
		return nil, err
	}
	return Compile(ast, options)
}

// WithTimeout returns a context under which a runaway query ends as a Mistake.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, mistakef("the query was stopped after %s: narrow it", timeout))
}

// Clause builds one clause of an AST.
func Clause(operator string, operands ...value.Value) value.Array {
	return append(value.Array{value.String(operator)}, operands...)
}

// Equals builds the clause field = text.
func Equals(field, text string) value.Array {
	return Clause("=", value.String(field), value.String(text))
}
