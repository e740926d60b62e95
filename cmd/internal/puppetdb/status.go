package puppetdb

import (
	"errors"
	"net/http"

	"bunraku/cmd/internal/web"
	"bunraku/events/store"
)

const serviceName = "puppetdb-status"

type service struct {
	Version string `json:"service_version"`
	web.ServiceState
	Status struct {
		ReadUp  bool `json:"read_db_up?"`
		WriteUp bool `json:"write_db_up?"`
		// QueueDepth is always zero: a write is in force once it is acknowledged.
		QueueDepth int `json:"queue_depth"`
	} `json:"status"`
}

func (a API) replyStatus(w http.ResponseWriter, r *web.Request) error {
	notReady := a.Core.CheckReady(r.Context())
	state := web.NewServiceState(notReady)
	status := service{Version: Version, ServiceState: state}
	status.Status.ReadUp, status.Status.WriteUp = notReady == nil || errors.Is(notReady, store.ErrDiskFull), notReady == nil
	switch r.URL.Path {
	case "/status/v1/simple":
		return state.ReplySimple(w)
	case "/status/v1/services":
		return web.ReplyStatus(w, state, map[string]service{serviceName: status})
	}
	return web.ReplyStatus(w, state, status)
}

// MountStatus adds the status paths that a port needs when it serves this API alone.
func (a API) MountStatus(mux *web.Mux) {
	for _, path := range []string{"/status/v1/simple", "/status/v1/services"} {
		mux.Handle(web.Route{Pattern: "GET " + path, Allow: web.Anyone, Handle: a.replyStatus})
	}
}
