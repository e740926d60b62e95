package worker

import (
	"context"
	"errors"
	"fmt"

	"bunraku/compiler"
	"bunraku/compiler/classify"
	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/value"
	"bunraku/projections"
)

// ErrUnknownNode says that a node has never submitted facts.
var ErrUnknownNode = errors.New("no facts are known")

// InputError says that a node's inputs allow no compile, as when its groups
// disagree. Unlike other errors of planning, it is the same on every try.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }

func (e *InputError) Unwrap() error { return e.Err }

// Subject is what one node brings to a compile, whether stored or not.
type Subject struct {
	Certname string
	Identity events.Identity
	Facts    *value.Hash
	// The rest is as in events.FactsSubmitted.
	Environment     string
	Insists         bool
	External        *events.Classification
	ExternalFailure string
}

// Plan is a compile with all its inputs settled. To try other code, replace Environment.
type Plan struct {
	State       *projections.State
	Identity    events.Identity
	Node        inputs.Node
	Classified  *classify.Result
	Deployment  *projections.Deployment
	Environment *compiler.Environment
}

// Plan prepares the compile of a node from what a state holds of it.
func (e *Engine) Plan(ctx context.Context, state *projections.State, certname string) (*Plan, error) {
	node := state.Nodes.Get(certname)
	if node == nil {
		return nil, fmt.Errorf("%w for %s", ErrUnknownNode, certname)
	}
	subject, err := e.SubjectOf(ctx, node, true)
	if err != nil {
		return nil, err
	}
	return e.PlanFor(ctx, state, subject)
}

// PlanFor prepares a compile from inputs that need not be in the state.
func (e *Engine) PlanFor(ctx context.Context, state *projections.State, subject Subject) (*Plan, error) {
	plan, err := e.Classify(ctx, state, subject)
	if err != nil {
		return plan, err
	}
	plan.Environment, err = e.Environment(ctx, plan.Deployment)
	return plan, err
}

// SubjectOf returns what a state holds of a node. Its facts cost the most to load.
func (e *Engine) SubjectOf(ctx context.Context, node *projections.Node, withFacts bool) (subject Subject, err error) {
	submitted := &node.Submission
	subject = Subject{
		Certname: node.Name, Identity: submitted.Identity,
		Environment: submitted.Environment, Insists: submitted.Insists, ExternalFailure: submitted.ExternalFailure,
	}
	if submitted.External != (events.Blob{}) {
		subject.External, err = loadJSON(ctx, e.store, e.externals, submitted.External)
	}
	if withFacts && err == nil {
		subject.Facts, err = e.Facts(ctx, node)
	}
	return subject, err
}

// Classify is PlanFor without loading the code. With an InputError, the plan
// still explains as much as was decided.
func (e *Engine) Classify(ctx context.Context, state *projections.State, subject Subject) (*Plan, error) {
	release := state.ReleaseOf(state.Nodes.Get(subject.Certname))
	classifier, err := e.classifier(ctx, release.Groups)
	plan := &Plan{State: state, Identity: subject.Identity, Classified: &classify.Result{}}
	if subject.ExternalFailure != "" {
		err = errors.New(subject.ExternalFailure)
	}
	if err != nil {
		return plan, &InputError{err}
	}
	trusted := Trusted(subject.Certname, subject.Identity)
	plan.Classified, err = classifier.Node(classify.Subject{
		Trusted: trusted, Facts: subject.Facts, External: subject.External,
		Requested: subject.Environment, Insists: subject.Insists,
		Deployed: func(name string) bool { return release.Environments.Get(name) != nil },
	})
	if err != nil {
		return plan, &InputError{err}
	}
	plan.Deployment = release.Environments.Get(plan.Classified.Environment)
	plan.Node = inputs.Node{
		Certname: subject.Certname, Facts: subject.Facts, Trusted: trusted, ServerFacts: plan.Deployment.ServerFacts,
		Classes: plan.Classified.ClassList(), ClassesUnordered: !plan.Classified.Ordered, Parameters: plan.Classified.Parameters,
	}
	return plan, nil
}

// setup sums the inputs that a compile is taken to read whole.
func (p *Plan) setup() events.Hash {
	classification := projections.ClassificationDigest(p.Classified.Classification)
	return events.Sum(value.AppendExact(nil, value.Array{
		p.Node.Trusted, p.Node.ServerFacts, value.Binary(classification[:]),
		value.Binary(p.Deployment.Settings), value.String(p.Deployment.Ruby),
	}))
}

// needsSync reports whether a node's facts came from other plug-ins than the plan's.
func (p *Plan) needsSync(node *projections.Node) bool {
	submitted := &node.Submission
	return submitted.Plugins != (events.Hash{}) &&
		(submitted.Plugins != p.Deployment.Plugins || submitted.Environment != p.Deployment.Environment)
}
