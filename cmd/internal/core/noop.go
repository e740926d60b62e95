package core

import (
	"cmp"
	"context"

	"bunraku/compiler/classify"
	"bunraku/compiler/worker"
	"bunraku/events/value"
)

// isNoop reports whether facts come from a noop run. Old agents send facts as strings.
func isNoop(facts *value.Hash) bool {
	noop, _ := facts.Lookup("clientnoop")
	return noop == value.Bool(true) || noop == value.String("true")
}

// getSpecifiedEnvironment returns the environment on the agent's command line or in its puppet.conf, if any.
func getSpecifiedEnvironment(facts *value.Hash) string {
	fact, _ := facts.Lookup("agent_specified_environment")
	name, _ := fact.(value.String)
	return string(name)
}

// checkNoopPreview reports whether a submission is a noop run that its agent directed
// away from the node's usual environment. If so, it logs that, and gives the ENC the
// stored facts back. plan is nil if the submission cannot be classified.
func (s *Service) checkNoopPreview(ctx context.Context, in *intake, plan *worker.Plan) (bool, error) {
	// A node's first run gives it its usual environment.
	if in.stored == nil || !isNoop(in.Facts) || plan != nil && plan.Deployment.Environment == in.stored.Environment() {
		return false, nil
	}
	stored, err := s.Engine.SubjectOf(ctx, in.stored, true)
	if err != nil {
		return false, err
	}
	isPreview := !in.stored.UsesEnvironment(in.subject.Environment)
	if plan != nil {
		isPreview, err = s.isAgentOverride(ctx, in, stored, plan.Deployment.Environment)
	}
	if err != nil || !isPreview {
		return false, err
	}
	s.config.Logger.Info().Str("node", in.Certname).Str("environment", in.subject.Environment).Str("usual_environment", in.stored.Environment()).
		Msg("a noop run outside the node's usual environment is a preview: nothing is stored")
	if s.config.External != nil {
		_, err := s.config.External.Classify(ctx, in.Certname, stored.Facts)
		s.report(ctx, "restoring the ENC's facts for "+in.Certname, err)
	}
	return true, nil
}

// isAgentOverride reports whether it is the agent, and not the classifier, that moves
// a node into environment. stored holds the inputs of the node's last stored run.
func (s *Service) isAgentOverride(ctx context.Context, in *intake, stored worker.Subject, environment string) (bool, error) {
	usual := in.stored.Environment()
	// The node groups or the deployed environments may have changed since that run.
	storedPlan, err := s.classifySubject(ctx, in.state, stored)
	if err != nil {
		return false, err
	} else if storedPlan != nil {
		usual = storedPlan.Deployment.Environment
	}
	specified := getSpecifiedEnvironment(in.Facts)
	// An agent that always runs noop returns to its configured environment once no group redirects it.
	isUnchangedAgent := isNoop(stored.Facts) && specified == getSpecifiedEnvironment(stored.Facts) &&
		environment == cmp.Or(specified, classify.DefaultEnvironment)
	if environment == usual || isUnchangedAgent {
		return false, nil
	}
	if environment == specified {
		return true, nil // Also where a rule or the ENC follows that fact.
	}
	usualRequest := in.subject
	usualRequest.Environment = usual
	usualPlan, err := s.classifySubject(ctx, in.state, usualRequest)
	return usualPlan == nil || usualPlan.Deployment.Environment != environment, err
}
