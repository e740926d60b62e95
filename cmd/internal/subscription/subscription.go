// Package subscription is the server's side of an agent that stays connected.
//
// On the bus such a node can only listen, and hears only that its catalog has
// changed. Everything else goes over HTTPS, where each request is authorized.
package subscription

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strconv"

	"bunraku/agent/client"
	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/web"
	"bunraku/events/bus"
)

// A deploy sends every subscriber here at once.
const (
	servedAtOnce = 64
	mostWaiting  = 1 << 14
)

var errRevoked = errors.New("the certificate has been revoked")

// Mount opens the bus to nodes for as long as their certificates hold, and adds
// the routes that subscribers call.
func Mount(mux *web.Mux, api *puppetapi.API, keys *ca.Keys, nodes *bus.Bus) {
	_, portText, _ := net.SplitHostPort(nodes.Address())
	port, err := strconv.Atoi(portText)
	if err != nil {
		// The bus has no port, so agents poll.
		return
	}
	nodes.AdmitNodes(bus.NodeGate{
		TLS: keys.ServerTLS(tls.RequireAndVerifyClientCert),
		Check: func(certificate *x509.Certificate) error {
			if keys.Revoked(certificate) {
				return errRevoked
			}
			return nil
		},
	})
	keys.OnRevoke(nodes.Recheck)
	mux.Handle(
		web.Route{Pattern: "GET /bunraku/v1/subscription/{name}", Allow: web.NamedNode, Handle: func(w http.ResponseWriter, r *web.Request) error {
			return web.ReplyJSON(w, r, client.Bus{Port: port})
		}},
		web.Route{Pattern: "GET /bunraku/v1/catalog/{name}", Allow: web.NamedNode, Rate: web.CheckInRate, Queue: web.NewQueue(servedAtOnce, mostWaiting), Handle: func(w http.ResponseWriter, r *web.Request) error {
			return puppetapi.WithStatus(sendLatest(api, w, r))
		}},
	)
}

// sendLatest answers with the node's published catalog, unless the node has it.
func sendLatest(api *puppetapi.API, w http.ResponseWriter, r *web.Request) error {
	have := client.Edition{Hash: r.URL.Query().Get("have"), CodeID: r.URL.Query().Get("code_id")}
	served, err := api.Core.Latest(r.Context(), r.PathValue("name"))
	switch {
	case errors.Is(err, core.ErrUnknownNode), errors.Is(err, core.ErrDeactivated), err == nil && (served.NeedsSync || served.Redirected):
		return web.Errorf(http.StatusConflict, "sync the plug-ins and submit facts first")
	case err != nil:
		return err
	case have == client.Edition{Hash: served.Hash.String(), CodeID: served.Deployment.Snapshot.ID.String()}:
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return api.WriteCatalog(w, r, served, "sha256")
}
