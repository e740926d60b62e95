package control

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"net/http"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/projections"
	"bunraku/projections/live"
)

// The endpoints that give catalogs whole, secrets included.
var (
	Catalog = operator.Endpoint[CatalogRequest, CatalogReply]{Name: "catalog", Grant: web.Catalogs}
	Watch   = operator.Stream[WatchRequest, Arrival]{Name: "watch", Grant: web.Catalogs}
)

// CatalogRequest asks for a node's current catalog, or the one that it had at a moment.
type CatalogRequest struct {
	Node string `json:"node"`
	At   Moment `json:"at,omitzero"`
}

// CatalogReply is a catalog in Puppet's JSON.
type CatalogReply struct {
	Catalog jsontext.Value `json:"catalog"`
	// NeedsSync says that it is out of date, and stays so until the node submits facts.
	NeedsSync bool `json:"needs_sync,omitzero"`
}

// WatchRequest subscribes to a node's catalogs.
type WatchRequest struct {
	Node string `json:"node"`
	// Whole asks for each catalog, and not only for word of it.
	Whole bool `json:"whole"`
}

// Arrival is a catalog that a watch has seen. The first has only Node: it says that the watch has begun.
type Arrival struct {
	Node        string         `json:"node"`
	Sequence    uint64         `json:"sequence"`
	Time        time.Time      `json:"time"`
	Hash        events.Hash    `json:"hash"`
	Environment string         `json:"environment"`
	Resources   int            `json:"resources"`
	Catalog     jsontext.Value `json:"catalog,omitzero"`
}

func (h handlers) catalog(ctx context.Context, caller web.Caller, in CatalogRequest) (reply CatalogReply, _ error) {
	if in.At != (Moment{}) {
		return h.pastCatalog(ctx, in)
	}
	if err := h.Reclassify(ctx, caller.Certname, in.Node); err != nil {
		return reply, classed(err)
	}
	served, err := h.Latest(ctx, in.Node)
	if err != nil {
		return reply, classed(err)
	}
	if reply.NeedsSync = served.NeedsSync; !served.NeedsSync {
		served.CodeID = served.Deployment.Snapshot.ID.String()
	}
	reply.Catalog, err = served.AppendJSON(ctx, nil)
	return reply, err
}

func (h handlers) pastCatalog(ctx context.Context, in CatalogRequest) (reply CatalogReply, _ error) {
	sequence, err := in.At.Resolve(ctx, h.Store.Log)
	if err != nil {
		return reply, err
	}
	state, err := live.At(ctx, h.Store, sequence)
	if err != nil {
		return reply, err
	}
	node := state.Nodes.Get(in.Node)
	if node == nil || node.Catalog == nil {
		return reply, web.Errorf(http.StatusNotFound, "%s had no catalog as of event %d", in.Node, sequence)
	}
	reply.Catalog, err = h.catalogJSON(ctx, node.Catalog)
	return reply, err
}

func (h handlers) catalogJSON(ctx context.Context, published *projections.Catalog) ([]byte, error) {
	ref := published.Ref
	ref.CodeID = published.Basis.Snapshot.ID.String()
	return h.Store.Catalogs.AppendJSON(ctx, nil, ref)
}

func (h handlers) watch(ctx context.Context, _ web.Caller, in WatchRequest, send func(Arrival) error) error {
	if err := identity.CheckName(in.Node); err != nil {
		return web.BadRequest(err)
	}
	ctx, stop := h.whileServing(ctx)
	defer stop()
	notices, unsubscribe, err := h.Store.Bus.Watch(in.Node)
	if err != nil {
		return err
	}
	defer unsubscribe()
	if err := send(Arrival{Node: in.Node}); err != nil {
		return err
	}
	// Like an agent, it subscribes and then catches up. The node may be yet to come, or failing.
	_, err = h.Latest(ctx, in.Node)
	if _, failed := errors.AsType[*core.CompileError](err); err != nil && !failed &&
		!errors.Is(err, core.ErrUnknownNode) && !errors.Is(err, core.ErrDeactivated) {
		return err
	}
	for seen := uint64(0); ; {
		state, err := h.View.Current(ctx)
		if err != nil {
			return err
		}
		if node := state.Nodes.Get(in.Node); node != nil && node.Catalog != nil && node.Catalog.Changed > seen {
			seen = node.Catalog.Changed
			if err := h.sendArrival(ctx, in, node.Catalog, send); err != nil {
				return err
			}
		}
		select {
		case <-notices:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (h handlers) sendArrival(ctx context.Context, in WatchRequest, published *projections.Catalog, send func(Arrival) error) (err error) {
	arrival := Arrival{
		Node: in.Node, Sequence: published.Stamp.Sequence, Time: published.Stamp.Time,
		Hash: published.Ref.Hash, Environment: published.Basis.Environment, Resources: published.Ref.Resources,
	}
	if in.Whole {
		if arrival.Catalog, err = h.catalogJSON(ctx, published); err != nil {
			return err
		}
	}
	return send(arrival)
}
