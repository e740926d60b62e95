// Package agent takes a catalog to a host: from a server, once or whenever it
// changes, or from a local manifest.
package agent

import (
	"context"
	"errors"

	"bunraku/agent/client"
	"bunraku/agent/plugins"
	"bunraku/agent/report"
	"bunraku/events/value"
	"bunraku/events/wait"
)

// Agent is one node's agent. Its methods are not for concurrent use.
type Agent struct {
	Config
	subscriber bool
	// last is the last catalog that a server sent, and the facts behind it. It is nil before the first.
	last *checkIn
}

type checkIn struct {
	edition         client.Edition
	environment     string
	facts, external *value.Hash
}

// New returns an agent.
func New(config Config) *Agent { return &Agent{Config: config} }

// Enroll gets the node's certificate, if it has none. It waits for that if so configured.
func (a *Agent) Enroll(ctx context.Context) error {
	for {
		err := client.Enroll(ctx, a.Client)
		if err == nil || a.WaitForCertificate == 0 {
			return err
		}
		a.Log.Warn().Err(err).Msg("waiting for a certificate")
		if err := wait.For(ctx, a.WaitForCertificate); err != nil {
			return err
		}
	}
}

// Run makes one full run: plug-ins, facts, catalog, changes and report. How it
// went is in the report. An error, such as ErrDisabled or ErrLocked, means that
// it did not start.
func (a *Agent) Run(ctx context.Context) (*report.Report, error) {
	unlock, err := a.begin()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := client.Maintain(ctx, a.Client); err != nil {
		a.Log.Warn().Err(err).Msg("could not refresh the credentials")
	}
	session, err := client.Connect(ctx, a.Client)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	r := &serverRun{run: newRun(&a.Config), agent: a, session: session}
	compiled, err := r.checkIn(ctx)
	if failure, ok := errors.AsType[noCatalog](err); ok && a.UseCache && ctx.Err() == nil {
		compiled, err = r.fallBack(ctx, failure)
	}
	if err == nil {
		err = r.applyCatalog(ctx, compiled)
	}
	r.conclude(ctx, err)
	return r.report, nil
}

// catchUp applies the node's published catalog, if it is not the last one
// applied. It gathers no facts and causes no compile. The report is nil if there
// was nothing to do; the error may be client.ErrOutOfStep.
func (a *Agent) catchUp(ctx context.Context) (*report.Report, error) {
	if a.last == nil {
		return nil, client.ErrOutOfStep
	}
	unlock, err := a.begin()
	if err != nil {
		return nil, err
	}
	defer unlock()
	session, err := client.Connect(ctx, a.Client)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	compiled, err := session.Latest(ctx, a.last.edition)
	if compiled == nil {
		return nil, err
	}

	r := &serverRun{run: newRun(&a.Config), agent: a, session: session}
	r.facts, r.external = a.last.facts, a.last.external
	// A run in another process may have synced since, so the plug-ins are checked too.
	files := session.FilesOf(compiled)
	wanted, err := plugins.List(ctx, files)
	if err != nil {
		return nil, err
	}
	if compiled.Environment != a.last.environment || !a.Paths.Plugins.Holds(ctx, wanted) {
		return nil, client.ErrOutOfStep
	}
	r.enterCurrent(compiled.Environment)
	r.accept(compiled)
	r.conclude(ctx, r.applyCatalog(ctx, compiled))
	return r.report, nil
}

// Facts gathers the facts that a run would, with the plug-ins of the last sync.
func (a *Agent) Facts(ctx context.Context) (*value.Hash, error) {
	r := newRun(&a.Config)
	r.enter(a.Environment, a.Paths.Plugins.Current())
	defer r.ruby.Close()
	err := r.gather(ctx)
	return r.facts, err
}
