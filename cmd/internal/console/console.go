// Package console is the web console. It only reads, loads nothing from
// outside, and is closed to anyone who has not signed in.
package console

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"strings"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/history"
	"bunraku/cmd/internal/web"
	"bunraku/projections"
	"bunraku/projections/query"
)

//go:embed assets pages
var files embed.FS

// Console shows one server's state.
type Console struct {
	Core *core.Service

	sessions sessions
}

// visit is one request for a page, which sees one state.
type visit struct {
	*web.Request
	history history.History
	state   *projections.State
	fleet   query.Source
	now     time.Time
}

// page is what the layout needs of any page.
type page[T any] struct {
	Title    string
	Sections []link
	// Live pages refresh themselves.
	Live    bool
	Content T
}

type link struct {
	Name, URL string
	Current   bool
}

// Key is the letter that goes to a section.
func (l link) Key() string { return strings.ToLower(l.Name[:1]) }

const (
	updating = true
	static   = false
)

// Mount adds the console's routes, and the operator endpoint that gives a link to sign in.
func (c *Console) Mount(mux *web.Mux) {
	const node = "/console/nodes/{node}"
	mux.Handle(
		route(c, "/console/{$}", "overview", updating, overview),
		route(c, "/console/nodes", "nodes", updating, listNodes),
		route(c, node, "node", updating, showNode),
		route(c, node+"/facts", "facts", static, listFacts),
		route(c, node+"/catalog", "catalog", static, listResources),
		route(c, node+"/reports", "reports", updating, listReports),
		route(c, node+"/reports/{report}", "report", static, showReport),
		route(c, node+"/timeline", "timeline", static, showTimeline),
		route(c, node+"/diff", "diff", static, showDiff),
		route(c, node+"/why", "why", static, showWhy),
		route(c, "/console/exports", "exports", static, showExports),
		route(c, "/console/deploys", "deploys", updating, listDeploys),
		route(c, "/console/certificates", "certificates", updating, listCertificates),
		route(c, "/console/query", "query", static, runQuery),
		web.Route{Pattern: "GET " + signInPath, Allow: web.Anyone, Handle: c.signIn},
		web.Route{Pattern: "GET /console/assets/{name}", Allow: web.Anyone, Handle: serveAsset},
		web.Route{Pattern: "GET /{$}", Allow: web.Anyone, Handle: func(w http.ResponseWriter, r *web.Request) error {
			http.Redirect(w, r.Request, "/console/", http.StatusFound)
			return nil
		}},
	)
	SignIn.Serve(mux, func(context.Context, web.Caller, struct{}) (Link, error) {
		return Link{Path: signInPath + "?token=" + c.sessions.invite(time.Now())}, nil
	})
}

func route[T any](c *Console, pattern, name string, isLive bool, build func(*visit) (T, error)) web.Route {
	return web.Route{Pattern: "GET " + pattern, Allow: web.Anyone, Handle: func(w http.ResponseWriter, r *web.Request) error {
		if !c.signedIn(r) {
			return showMessage(w, r, http.StatusUnauthorized, nil, "Sign in", "Run `bunraku console` on the server, and open the link that it prints.")
		}
		sections := sectionsAt(r.URL.Path)
		v, err := c.visit(r)
		var content T
		if err == nil {
			content, err = build(v)
		}
		if err != nil {
			status := http.StatusInternalServerError
			if failure, known := errors.AsType[*web.Error](err); known {
				status = failure.Status
			}
			return showMessage(w, r, status, sections, http.StatusText(status), err.Error())
		}
		title := strings.TrimSuffix(strings.ToUpper(name[:1])+name[1:]+" · "+r.PathValue("node"), " · ")
		return render(w, r, http.StatusOK, name, page[T]{title, sections, isLive, content})
	}}
}

func (c *Console) visit(r *web.Request) (*visit, error) {
	state, err := c.Core.View.Current(r.Context())
	if err != nil {
		return nil, err
	}
	fleet, err := c.Core.Engine.Fleet.At(r.Context(), state)
	return &visit{r, history.Of(c.Core), state, fleet, time.Now()}, err
}

func sectionsAt(path string) []link {
	sections := []link{{"Fleet", "/console/", path == "/console/"}}
	for _, name := range []string{"Nodes", "Exports", "Deploys", "Certificates", "Query"} {
		url := "/console/" + strings.ToLower(name)
		sections = append(sections, link{name, url, strings.HasPrefix(path, url)})
	}
	return sections
}

func serveAsset(w http.ResponseWriter, r *web.Request) error {
	w.Header().Set("Cache-Control", "max-age=300")
	http.ServeFileFS(w, r.Request, files, "assets/"+r.PathValue("name"))
	return nil
}
