package core

import (
	"context"

	"bunraku/compiler/worker"
	"bunraku/events/queue"
)

// CheckIn stores a node's facts and returns its catalog: the last one if nothing
// that it read has changed, or else a new one. An agent's noop run outside its
// usual environment is a preview, which stores nothing.
func (s *Service) CheckIn(ctx context.Context, submission Submission) (*Served, error) {
	in, plan, err := s.admit(ctx, submission)
	if err != nil {
		return nil, err
	}
	if in.Redirect && plan != nil && plan.Deployment.Environment != in.Environment {
		// The facts came from the wrong plug-ins, and nothing is stored.
		return &Served{Environment: plan.Deployment.Environment, Deployment: plan.Deployment, Redirected: true}, nil
	}
	if in.FromAgent {
		if isPreview, err := s.checkNoopPreview(ctx, in, plan); err != nil {
			return nil, err
		} else if isPreview {
			return s.preview(ctx, in)
		}
	}
	asked, state, err := s.record(ctx, in, plan)
	if err != nil {
		return nil, err
	}
	served, err := s.serve(ctx, state, in.Certname, asked, true)
	if err != nil {
		return nil, err
	}
	s.checkIns.Add(1)
	switch {
	case served.Reused:
		s.reuses.Add(1)
		s.offerAudit(served.state, in.Certname)
	case served.NeedsSync && in.Plugins.IsZero():
		// The code has moved on from the facts, and this caller cannot be told to
		// sync. It gets what Puppet would give it, which no other node will see.
		return s.preview(ctx, in)
	}
	return served, nil
}

// Submit stores a node's facts. If they call for a compile, it is queued.
func (s *Service) Submit(ctx context.Context, submission Submission) error {
	in, plan, err := s.admit(ctx, submission)
	if err != nil {
		return err
	}
	return s.recordAndEnqueue(ctx, in, plan)
}

// UploadFacts is Submit for an agent that sends facts without asking for a catalog, and
// names agentEnvironment. The facts of a preview run (resubmit_facts) are not stored.
func (s *Service) UploadFacts(ctx context.Context, submission Submission, agentEnvironment string) error {
	in, plan, err := s.admit(ctx, submission)
	if err != nil {
		return err
	}
	// An upload may name the agent's default environment, which says nothing of where its runs go.
	if in.stored == nil {
		in.subject.Environment = agentEnvironment
	} else if isNoop(in.Facts) {
		run := *in
		run.subject.Environment = agentEnvironment
		runPlan, err := s.classifySubject(ctx, run.state, run.subject)
		if err != nil {
			return err
		}
		if isPreview, err := s.checkNoopPreview(ctx, &run, runPlan); err != nil || isPreview {
			return err
		}
	}
	return s.recordAndEnqueue(ctx, in, plan)
}

func (s *Service) recordAndEnqueue(ctx context.Context, in *intake, plan *worker.Plan) error {
	_, state, err := s.record(ctx, in, plan)
	if err != nil {
		return err
	}
	// The facts are safe now. A caller that has gone must not leave them unqueued.
	ctx = context.WithoutCancel(ctx)
	verdict, _, err := s.vet(ctx, state, state.Nodes.Get(in.Certname), true)
	if err == nil && verdict.Due() {
		err = s.enqueue(ctx, in.Certname, queue.Background)
	}
	return err
}

// Latest returns a node's catalog, which it compiles first if it is out of date.
// It is no check-in: it stores no facts and repeats no volatile call.
func (s *Service) Latest(ctx context.Context, certname string) (*Served, error) {
	state, err := s.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	return s.serve(ctx, state, certname, state.Sequence, false)
}

// Reclassify asks the external programs about a node again, on its stored facts,
// and logs their answers if they have changed.
func (s *Service) Reclassify(ctx context.Context, actor, certname string) error {
	state, err := s.View.Current(ctx)
	if err != nil {
		return err
	}
	node, err := activeNode(state, certname)
	if err != nil {
		return err
	}
	in, err := s.takeIn(ctx, Submission{Certname: certname, Actor: actor, Insists: node.Submission.Insists}, false)
	if err != nil {
		return err
	}
	stored, err := s.Engine.SubjectOf(ctx, node, false)
	if stored.Facts = in.subject.Facts; err != nil || sameJSON(stored, in.subject) {
		return err
	}
	_, _, err = s.record(ctx, in, nil)
	return err
}
