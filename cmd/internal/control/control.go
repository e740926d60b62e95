// Package control is the operator's API to the pipeline: the endpoints that the
// commands call, and their handlers.
package control

import (
	"context"
	"errors"
	"net/http"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/web"
)

type handlers struct {
	*core.Service
	// serving ends when the server stops, and with it every stream that has no end of its own.
	serving  context.Context
	sections []Section
}

// Mount serves the endpoints until the context ends. The sections are added to the status.
func Mount(ctx context.Context, mux *web.Mux, service *core.Service, sections ...Section) {
	h := handlers{service, ctx, sections}
	Deploy.Serve(mux, h.deploy)
	Rollback.Serve(mux, h.rollback)
	SetGroups.Serve(mux, h.setGroups)
	Explain.Serve(mux, h.explain)
	Submit.Serve(mux, h.submit)
	Settle.Serve(mux, h.settle)
	Deactivate.Serve(mux, h.deactivate)
	Catalog.Serve(mux, h.catalog)
	Watch.Serve(mux, h.watch)
	Log.Serve(mux, h.log)
	Status.Serve(mux, h.status)
	mountProfiles(mux)
}

// NodeRequest names one node.
type NodeRequest struct {
	Node string `json:"node"`
}

var errStopping = errors.New("the server is stopping")

// whileServing returns a context that also ends when the server stops.
func (h handlers) whileServing(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(h.serving, func() { cancel(errStopping) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}

// classed gives the errors that are no fault of the server's their HTTP status.
func classed(err error) error {
	if failure, ok := errors.AsType[*core.CompileError](err); ok {
		if failure.Message.Detail != "" {
			return web.Errorf(http.StatusUnprocessableEntity, "compiling %s failed:\n%s", failure.Node, failure.Message.Detail)
		}
		return &web.Error{Status: http.StatusUnprocessableEntity, Cause: err}
	}
	switch {
	case errors.Is(err, core.ErrUnknownNode), errors.Is(err, core.ErrNoEnvironment), errors.Is(err, core.ErrDeactivated):
		return &web.Error{Status: http.StatusNotFound, Cause: err}
	case errors.Is(err, core.ErrIdentityConflict), errors.Is(err, core.ErrNoRollback):
		return &web.Error{Status: http.StatusConflict, Cause: err}
	case errors.Is(err, core.ErrBusy):
		return web.Busy(err)
	}
	return err
}
