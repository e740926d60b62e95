package control

import (
	"net/http"
	"net/http/pprof"

	"bunraku/cmd/internal/web"
)

// mountProfiles serves Go's CPU, heap and other profiles to operators.
func mountProfiles(mux *web.Mux) {
	mux.Handle(web.Route{Pattern: "GET /debug/pprof/{profile}", Handle: func(w http.ResponseWriter, r *web.Request) error {
		if name := r.PathValue("profile"); name == "profile" {
			pprof.Profile(w, r.Request)
		} else {
			pprof.Handler(name).ServeHTTP(w, r.Request)
		}
		return nil
	}})
}
