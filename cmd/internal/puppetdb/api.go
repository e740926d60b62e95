// Package puppetdb serves PuppetDB's query API, so that its dashboards,
// inventories and monitoring keep working.
package puppetdb

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"strings"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/web"
	"bunraku/projections/query"
)

// Version is the PuppetDB release whose API this is. Clients choose features by it.
const Version = "8.4.1"

// DefaultTimeout is how long a query may run.
const DefaultTimeout = 2 * time.Minute

const waitingQueries = 256

// API answers from a server's projections.
type API struct {
	Core *core.Service
	// Timeout is how long a query may run.
	Timeout time.Duration
}

// fleet returns the current state, with every acknowledged write in it.
func (a API) fleet(ctx context.Context) (query.Source, error) {
	state, err := a.Core.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	return a.Core.Engine.Fleet.At(ctx, state)
}

// Mount adds the API's routes. All need read access, and commands need an operator.
func (a API) Mount(mux *web.Mux) {
	readers, queue := web.Granted(web.Read), web.NewQueue(max(4, runtime.GOMAXPROCS(0)), waitingQueries)
	read := func(path string, handle web.Handler) {
		for _, method := range []string{"GET ", "POST "} {
			mux.Handle(web.Route{Pattern: method + path, Allow: readers, Queue: queue, Handle: blameQuery(handle)})
		}
	}
	for _, served := range endpoints() {
		handle := func(w http.ResponseWriter, r *web.Request) error { return a.query(served, w, r) }
		read(queryRoot+served.path, handle)
		if !strings.HasSuffix(served.path, "}") {
			read(queryRoot+served.path+"/{$}", handle)
		}
	}
	read("/pdb/meta/v1/version", func(w http.ResponseWriter, r *web.Request) error {
		return web.ReplyJSON(w, r, map[string]string{"version": Version})
	})
	read("/pdb/meta/v1/server-time", func(w http.ResponseWriter, r *web.Request) error {
		return web.ReplyJSON(w, r, map[string]string{"server_time": time.Now().UTC().Format("2006-01-02T15:04:05.000Z")})
	})
	read("/metrics/v1/mbeans/{bean}", a.readBean)
	read("/metrics/v2/read/{bean}", a.readJolokia)
	read("/metrics/v2/list", listJolokia)
	mux.Handle(web.Route{Pattern: "POST /pdb/cmd/v1", Handle: a.command})
	mux.Handle(web.Route{Pattern: "GET /status/v1/services/" + serviceName, Allow: web.Anyone, Handle: a.replyStatus})
}

func blameQuery(handle web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *web.Request) error {
		err := handle(w, r)
		if _, ok := errors.AsType[*query.Mistake](err); ok {
			return web.BadRequest(err)
		}
		return err
	}
}
