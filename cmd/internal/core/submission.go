package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/events/value"
	"bunraku/projections"
)

// Submission is what a request says of a node.
type Submission struct {
	Certname, Actor string
	// Identity is the node's own certificate's, or what an operator states, or
	// unknown. Its External is ignored.
	Identity events.Identity
	// Facts is nil to use the stored ones.
	Facts *value.Hash
	// Environment is the one asked for. With Insists, it beats the classifier's.
	Environment string
	Insists     bool

	// FromAgent says that the facts come from that environment's plug-ins, and
	// Plugins which version of them. Zero means the current one.
	FromAgent bool
	Plugins   events.Hash
	// Subscriber marks an agent that takes pushed catalogs, even if it is not
	// on the bus just now.
	Subscriber bool
	// Redirect asks for no compile if the node belongs in another environment.
	Redirect bool
}

// intake is a submission with all that the server adds to it.
type intake struct {
	Submission
	state   *projections.State
	stored  *projections.Node
	subject worker.Subject
}

// takeIn settles a node's identity and facts, and asks the external programs.
// Only facts that are to be stored are left for the ENC, which may upload them.
func (s *Service) takeIn(ctx context.Context, submission Submission, storing bool) (*intake, error) {
	if err := identity.CheckName(submission.Certname); err != nil {
		return nil, err
	}
	state, err := s.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	in := &intake{Submission: submission, state: state, stored: state.Nodes.Get(submission.Certname)}
	in.subject = worker.Subject{Certname: in.Certname, Facts: in.Facts, Environment: in.Environment, Insists: in.Insists}
	if in.subject.Identity, err = s.identify(in); err != nil {
		return nil, err
	}
	if in.Facts == nil && in.stored != nil {
		if in.subject.Facts, err = s.Engine.Facts(ctx, in.stored); err != nil {
			return nil, err
		}
	}
	if in.Environment == "" && in.stored != nil {
		in.subject.Environment = in.stored.Submission.Environment
	}
	if s.config.External != nil {
		err = in.consult(ctx, s.config.External, storing && in.Facts != nil)
	}
	return in, err
}

// consult runs the operator's programs. Their failure fails the compile, and not the submission.
func (in *intake) consult(ctx context.Context, external External, newFacts bool) (err error) {
	in.subject.Facts = external.Facts(in.subject.Facts)
	var uploaded *value.Hash
	if newFacts {
		uploaded = in.subject.Facts
	}
	if in.subject.Identity.External, err = external.Trusted(ctx, in.Certname); err == nil {
		in.subject.External, err = external.Classify(ctx, in.Certname, uploaded)
	}
	if err != nil {
		in.subject.ExternalFailure = worker.ErrorMessage(err, nil).Text
	}
	return ctx.Err()
}

// identify decides a node's identity. Once it has a certificate, that alone counts.
func (s *Service) identify(in *intake) (events.Identity, error) {
	given := events.Identity{Source: in.Identity.Source, Extensions: in.Identity.Extensions}
	if given.Source == events.FromCertificate {
		return given, nil
	}
	var known events.Identity
	if in.stored != nil {
		known = events.Identity{Source: in.stored.Submission.Identity.Source, Extensions: in.stored.Submission.Identity.Extensions}
	}
	binding := known.Source == events.FromCertificate && in.stored.Active()
	if s.config.Certified != nil {
		if extensions, certified := s.config.Certified(in.state, in.Certname); certified {
			known, binding = events.Identity{Source: events.FromCertificate, Extensions: extensions}, true
		}
	}
	if given.Source == events.FromOperator && !binding {
		return given, nil
	}
	for name, stated := range given.Extensions.All() {
		if actual, _ := known.Extensions.Get(name); binding && !value.Equal(actual, stated) {
			return known, fmt.Errorf("the extension %v of %s is refused: %w", name, in.Certname, ErrIdentityConflict)
		}
	}
	return known, nil
}

// needsFacts refuses a node that brings no facts and has none stored.
func (in *intake) needsFacts() error {
	if in.Facts == nil && in.stored == nil {
		return UnknownNode(in.Certname)
	}
	return nil
}

// admit takes in a submission that is to be stored, and classifies its node. The
// plan is nil for a node that cannot be classified: its compile will say why.
func (s *Service) admit(ctx context.Context, submission Submission) (*intake, *worker.Plan, error) {
	in, err := s.takeIn(ctx, submission, true)
	if err == nil {
		err = in.needsFacts()
	}
	if err != nil {
		return nil, nil, err
	}
	plan, err := s.classifySubject(ctx, in.state, in.subject)
	return in, plan, err
}

// classifySubject returns a nil plan, and no error, if the subject's inputs allow no classification.
func (s *Service) classifySubject(ctx context.Context, state *projections.State, subject worker.Subject) (*worker.Plan, error) {
	plan, err := s.Engine.Classify(ctx, state, subject)
	if _, unfit := errors.AsType[*worker.InputError](err); unfit {
		return nil, nil
	}
	return plan, err
}

// record appends the submission, and returns its sequence and a state that holds it.
func (s *Service) record(ctx context.Context, in *intake, plan *worker.Plan) (uint64, *projections.State, error) {
	text, err := in.subject.Facts.MarshalJSON()
	if err != nil {
		return 0, nil, fmt.Errorf("the facts of %s: %w", in.Certname, err)
	}
	submitted := &events.FactsSubmitted{
		Digest: events.Sum(text), Identity: in.subject.Identity, Plugins: in.plugins(plan),
		Environment: in.subject.Environment, Insists: in.Insists, ExternalFailure: in.subject.ExternalFailure,
		Subscriber: in.Subscriber || in.FromAgent && s.Store.Bus.HasSubscriber(in.Certname),
	}
	var previous events.Document
	if in.stored != nil {
		previous = in.stored.Submission.Facts
		// What an operator submits does not change which agent the node runs.
		submitted.Subscriber = submitted.Subscriber || !in.FromAgent && in.stored.Submission.Subscriber
	}
	if submitted.Facts, err = s.Store.Documents.Put(ctx, previous, text); err != nil {
		return 0, nil, err
	}
	if in.subject.External != nil {
		if submitted.External, err = s.Store.Blobs.PutJSON(ctx, in.subject.External); err != nil {
			return 0, nil, err
		}
	}
	s.Engine.Expect(submitted.Digest, in.subject.Facts)
	event, state, err := s.View.Append(ctx, events.Draft{Node: in.Certname, Actor: in.Actor, Body: submitted})
	return event.Sequence, state, err
}

// plugins returns the plug-ins that the facts are tied to, if any.
func (in *intake) plugins(plan *worker.Plan) events.Hash {
	synced := in.state.ReleaseOf(in.stored).Environments.Get(in.subject.Environment)
	switch {
	case in.Facts == nil:
		return in.stored.Submission.Plugins
	case !in.FromAgent || synced == nil:
		return events.Hash{}
	case plan != nil && plan.Deployment != synced && !in.Redirect:
		// As in Puppet, an agent that takes no redirect gets its catalog on the facts that it has.
		return events.Hash{}
	}
	return cmp.Or(in.Plugins, synced.Plugins)
}
