package eval

import (
	"cmp"
	"context"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// LookupRequest is an operator's question to Hiera.
type LookupRequest struct {
	// Keys are tried in order, until one is found.
	Keys []string
	// Merge and Default are as for lookup(), and nil when not given.
	Merge, Default value.Value
	// Type is the type that the value must have, as text, or empty.
	Type string
	// Explain asks for the search for the keys, and ExplainOptions for that for lookup_options.
	Explain, ExplainOptions bool
}

// LookupResult is Hiera's answer.
type LookupResult struct {
	// Value is plain data, as in a catalog. It is bare when Sensitive is set.
	Value value.Value
	// Masked is Value as people are shown it.
	Masked           value.Value
	Found, Sensitive bool
	Explanation      string
	// Secrets is as in Result.
	Secrets []string
	// CompileFailure is set when the node's code failed. The answer then rests
	// on the variables that had been set by that point, as that compile's lookups did.
	CompileFailure error
	// UnsetVariable names a variable that the lookup read and that was not set, if there is one.
	UnsetVariable string
}

// Lookup runs the node's code, and then asks Hiera with the variables of the node and the top scope.
func (e *Environment) Lookup(ctx context.Context, reader *inputs.Reader, request LookupRequest) (result LookupResult, err error) {
	c := e.newCompile(ctx, reader)
	err = c.run(func() (*program, error) { return c.mainProgram(Request{}) }, func() error {
		result.CompileFailure = c.evaluateAll()
		if err := ctx.Err(); err != nil {
			return err
		}
		variables := &unsetTrackingScope{lookupScope: lookupScope{cmp.Or(c.nodeScope, c.top)}}
		v, explanation, found, err := variables.scope.lookupForOperator(request, variables)
		result.UnsetVariable = variables.firstUnset
		if result.Explanation, result.Found = explanation, found; err != nil || !found {
			return err
		}
		v = c.secrets.MarkSensitive(v)
		c.secrets.Propagate()
		if sensitive, ok := v.(*value.Sensitive); ok {
			v, result.Sensitive = sensitive.Secret, true
		}
		if result.Value, err = wireValue(v); err == nil {
			result.Masked, err = wireValue(c.secrets.Mask(v))
		}
		return err
	})
	result.Secrets, result.CompileFailure = c.secrets.Texts(), c.maskMessages(result.CompileFailure)
	return result, err
}
