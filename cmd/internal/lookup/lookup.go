// Package lookup answers a Hiera lookup as one node's compile would: through
// the same classification, identity, facts and manifests.
package lookup

import (
	"context"
	"net/http"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Lookup is the endpoint of `bunraku lookup`.
var Lookup = operator.Endpoint[Request, Answer]{Name: "lookup"}

// Request is one lookup.
type Request struct {
	Node string `json:"node"`
	// Keys are tried in order, until one is found.
	Keys []string `json:"keys"`
	// Merge, Default and Type are as in the lookup function.
	Merge   value.Data `json:"merge,omitzero"`
	Default value.Data `json:"default,omitzero"`
	Type    string     `json:"type,omitzero"`
	// Environment overrides the classifier's, and Facts are set over the node's own.
	Environment string      `json:"environment,omitzero"`
	Facts       *value.Hash `json:"facts,omitzero"`

	Explain        bool `json:"explain,omitzero"`
	ExplainOptions bool `json:"explain_options,omitzero"`
	// Reveal shows secrets, which are otherwise masked.
	Reveal bool `json:"reveal,omitzero"`
}

// Answer is what a lookup found.
type Answer struct {
	Found       bool       `json:"found"`
	Value       value.Data `json:"value,omitzero"`
	Masked      bool       `json:"masked,omitzero"`
	Environment string     `json:"environment"`
	// Classification says which rule chose the environment, and Explanation where Hiera looked.
	Classification string `json:"classification,omitzero"`
	Explanation    string `json:"explanation,omitzero"`
	// Warning is set if the node's code fails, so that only some of its variables were set.
	Warning string `json:"warning,omitzero"`
}

// Mount adds the endpoint to a server.
func Mount(mux *web.Mux, service *core.Service) {
	Lookup.Serve(mux, func(ctx context.Context, caller web.Caller, request Request) (Answer, error) {
		plan, err := planFor(ctx, service, caller, request)
		if err != nil {
			return Answer{}, err
		}
		result, err := plan.Environment.Lookup(ctx, plan.Node, service.Engine.World(ctx, plan, worker.Options{Live: true}), compiler.LookupRequest{
			Keys: request.Keys, Merge: request.Merge.Value, Default: request.Default.Value, Type: request.Type,
			Explain: request.Explain, ExplainOptions: request.ExplainOptions,
		})
		if err != nil {
			return Answer{}, web.Errorf(http.StatusUnprocessableEntity, "%s", worker.ErrorMessage(err, result.Secrets).Text)
		}
		if result.CompileFailure != nil && result.UnsetVariable != "" && !request.Explain && !request.ExplainOptions {
			return Answer{}, web.Errorf(http.StatusUnprocessableEntity,
				"the answer depends on $%s, which is not set when the node's code fails (set it with --facts, or see the search with --explain): %s",
				result.UnsetVariable, worker.ErrorMessage(result.CompileFailure, result.Secrets).Text)
		}
		return answerOf(plan, result, request), nil
	})
}

// planFor refuses to guess: without the node's identity or facts, a rule or a
// Hiera path could match that does not match in its compile.
func planFor(ctx context.Context, service *core.Service, caller web.Caller, request Request) (*worker.Plan, error) {
	if err := identity.CheckName(request.Node); err != nil {
		return nil, web.BadRequest(err)
	}
	state, err := service.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	submission := core.Submission{
		Certname: request.Node, Actor: caller.Certname, Facts: request.Facts,
		Environment: request.Environment, Insists: request.Environment != "",
	}
	switch node := state.Nodes.Get(request.Node); {
	case node == nil && request.Facts == nil:
		return nil, web.Errorf(http.StatusNotFound, "%s has submitted no facts; give some with --facts", request.Node)
	case node != nil && request.Facts != nil:
		stored, err := service.Engine.Facts(ctx, node)
		if err != nil {
			return nil, err
		}
		submission.Facts = stored.Merge(request.Facts)
	}
	plan, err := service.Plan(ctx, submission)
	if err == nil && plan.Identity.Source == events.UnknownIdentity {
		return nil, web.Errorf(http.StatusNotFound,
			"the identity of %s is unknown: it has no certificate, and its facts came without extensions, so $trusted would be a guess", request.Node)
	}
	return plan, err
}

func answerOf(plan *worker.Plan, result *compiler.LookupResult, request Request) Answer {
	answer := Answer{Found: result.Found, Environment: plan.Deployment.Environment, Explanation: result.Explanation}
	if result.CompileFailure != nil {
		answer.Warning = "the node's code fails, so the answer rests on the variables set until then: " +
			worker.ErrorMessage(result.CompileFailure, result.Secrets).Text
	}
	if request.Explain {
		answer.Classification = plan.Classified.Explain()
	}
	if result.Found {
		answer.Value.Value = result.Value
	}
	if request.Reveal {
		return answer
	}
	secrets := mask.New(result.Secrets...)
	answer.Explanation = secrets.Text(answer.Explanation)
	if result.Found {
		if answer.Value.Value = secrets.Value(result.Masked); result.Sensitive {
			answer.Value.Value = value.String(value.Redacted)
		}
		answer.Masked = !value.Equal(answer.Value.Value, result.Value)
	}
	return answer
}
