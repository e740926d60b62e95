package puppetapi

import (
	"net/http"
	"slices"

	"bunraku/cmd/internal/web"
)

// services are the names by which agents, tools and load balancers ask after a server.
var services = []string{"ca", "master", "puppetdb-status", "server", "status-service"}

type service struct {
	Version       string `json:"service_version"`
	StatusVersion int    `json:"service_status_version"`
	DetailLevel   string `json:"detail_level"`
	web.ServiceState
	Status struct{} `json:"status"`
}

func checkService(r *web.Request) error {
	if name := r.PathValue("service"); name != "" && !slices.Contains(services, name) {
		return notFound("there is no service %s", name)
	}
	return nil
}

func (a *API) simpleStatus(w http.ResponseWriter, r *web.Request) error {
	if err := checkService(r); err != nil {
		return err
	}
	return web.NewServiceState(a.Core.CheckReady(r.Context())).ReplySimple(w)
}

func (a *API) serviceStatus(w http.ResponseWriter, r *web.Request) error {
	if err := checkService(r); err != nil {
		return err
	}
	state := web.NewServiceState(a.Core.CheckReady(r.Context()))
	status := service{Version: serverVersion, StatusVersion: 1, DetailLevel: "info", ServiceState: state}
	if r.PathValue("service") != "" {
		return web.ReplyStatus(w, state, status)
	}
	all := map[string]service{}
	for _, name := range services {
		all[name] = status
	}
	return web.ReplyStatus(w, state, all)
}
