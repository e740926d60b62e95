package core

import (
	"context"
	"errors"

	"bunraku/compiler"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/catalogs"
	"bunraku/events/store"
	"bunraku/projections"
)

// Served is the answer to a request for a catalog.
type Served struct {
	Environment string
	// Deployment is the code that the catalog stands for, and that its files come from.
	Deployment *projections.Deployment
	// Redirected is set, and there is no catalog, when the node must ask again in Environment.
	Redirected bool
	// NeedsSync is set when the node must sync plug-ins and submit facts again.
	// The catalog, if it has one, is then its last, and is out of date.
	NeedsSync bool
	// Reused is set when no compile was needed.
	Reused  bool
	Hash    events.Hash
	Exports []*catalog.Resource
	// CodeID, if the caller sets it, goes into the catalog.
	CodeID string

	// The catalog is either published, or fresh from a preview.
	store     *store.Store
	state     *projections.State
	published *projections.Catalog
	fresh     *compiler.Result
}

// errNoCatalog guards against reading a redirect as a catalog.
var errNoCatalog = errors.New("the node has no catalog until it syncs plug-ins and submits facts again")

func (s *Service) served(state *projections.State, node *projections.Node, reused bool) (*Served, error) {
	if node.Failure != nil {
		return nil, &CompileError{node.Name, node.Failure.Error}
	}
	basis := &node.Catalog.Basis
	served := &Served{
		Environment: basis.Environment, Reused: reused, Hash: node.Catalog.Ref.Hash,
		Deployment: state.ReleaseOf(node).Environments.Get(basis.Environment),
		store:      s.Store, state: state, published: node.Catalog,
	}
	// Only a check shows that the catalog holds for later code than it was compiled from.
	if compiled := state.Code.Deployment(basis.Environment, basis.Snapshot.ID); !reused && compiled != nil {
		served.Deployment = compiled
	}
	if served.Deployment == nil {
		return nil, ErrNoEnvironment
	}
	if exporter := state.Exports.Of("", node.Name); exporter != nil {
		served.Exports = exporter.Resources
	}
	return served, nil
}

func (s *Service) servedOutOfSync(ctx context.Context, state *projections.State, node *projections.Node) (*Served, error) {
	plan, err := s.Engine.Plan(ctx, state, node.Name)
	if err != nil {
		return nil, blameNode(node.Name, err)
	}
	served := &Served{Environment: plan.Deployment.Environment, Deployment: plan.Deployment, NeedsSync: true, store: s.Store}
	if node.Catalog != nil {
		served.Hash, served.published = node.Catalog.Ref.Hash, node.Catalog
	}
	return served, nil
}

func servedFrom(plan *worker.Plan, result *compiler.Result) (*Served, error) {
	hash, err := catalogs.Hash(result.Catalog)
	if err != nil {
		return nil, &CompileError{plan.Node.Certname, worker.ErrorMessage(err, result.Secrets)}
	}
	return &Served{Environment: plan.Deployment.Environment, Deployment: plan.Deployment, Hash: hash, Exports: result.Exports, fresh: result}, nil
}

// Ref returns the stored catalog's reference as it is served, or zero for a preview.
func (s *Served) Ref() events.CatalogRef {
	if s.published == nil {
		return events.CatalogRef{}
	}
	ref := s.published.Ref
	ref.CodeID = s.CodeID
	if !s.NeedsSync {
		ref.Version.Value = worker.VersionOf(s.Deployment, ref.Version.Value)
	}
	return ref
}

// AppendJSON appends the catalog in Puppet's JSON.
func (s *Served) AppendJSON(ctx context.Context, out []byte) ([]byte, error) {
	if s.published != nil {
		return s.store.Catalogs.AppendJSON(ctx, out, s.Ref())
	}
	compiled, err := s.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return compiled.AppendJSON(out)
}

// Catalog returns the catalog, which costs more than AppendJSON.
func (s *Served) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	switch {
	case s.published != nil:
		return s.store.Catalogs.Get(ctx, s.Ref())
	case s.fresh == nil:
		return nil, errNoCatalog
	}
	stamped := *s.fresh.Catalog
	stamped.CodeID = s.CodeID
	return &stamped, nil
}

// Messages returns the warnings of the catalog's compile.
func (s *Served) Messages(ctx context.Context) (messages []events.Message, err error) {
	if s.fresh != nil {
		return worker.Messages(s.fresh), nil
	}
	if s.published != nil && !s.published.Messages.IsZero() {
		err = s.store.Blobs.GetJSON(ctx, s.published.Messages, &messages)
	}
	return messages, err
}
