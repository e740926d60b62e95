package puppetapi

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/identity"
)

// request is a request to /puppet/v3, with the parameters of its query or its form.
type request struct {
	*web.Request
	parameters url.Values
}

type v3Handler func(w http.ResponseWriter, r request) error

func (handle v3Handler) serve(w http.ResponseWriter, r *web.Request) error {
	if name := r.PathValue("name"); name != "" {
		if err := identity.CheckName(name); err != nil {
			return web.BadRequest(err)
		}
	}
	query := r.URL.RawQuery
	if r.Method == http.MethodPost {
		form, err := r.ReadBody()
		if err != nil {
			return err
		}
		query = string(form) + "&" + query
	}
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return web.BadRequest(err)
	}
	detach(parameters)
	return handle(w, request{r, parameters})
}

// detach copies the short values, which end up in the keys of caches. As parts
// of the form's text, each would keep all of it alive, facts included.
func detach(parameters url.Values) {
	const short = 1024
	for _, values := range parameters {
		for i, text := range values {
			if len(text) <= short {
				values[i] = strings.Clone(text)
			}
		}
	}
}

var environmentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,255}$`) })

func checkEnvironment(name string) error {
	if !environmentName().MatchString(name) {
		return web.Errorf(http.StatusBadRequest, "expected an environment of letters, digits and underscores, got %.300q", name)
	}
	return nil
}

// The formats of replies.
const (
	plainJSON = "application/json"
	richJSON  = "application/vnd.puppet.rich+json"
	octets    = "application/octet-stream"
)

// begin checks what every request of an agent has: an environment, and a format that it accepts.
func (r request) begin(format string) (environment string, err error) {
	environment = r.parameters.Get("environment")
	if err := checkEnvironment(environment); err != nil {
		return "", err
	}
	switch accept := r.Header.Get("Accept"); {
	case accept == "":
		return "", web.Errorf(http.StatusBadRequest, "the request has no Accept header")
	case strings.Contains(accept, format), strings.Contains(accept, "*/*"):
	case format == plainJSON && strings.Contains(accept, richJSON):
	default:
		return "", web.Errorf(http.StatusNotAcceptable, "the reply would be %s, which the request does not accept", format)
	}
	return environment, nil
}

// identityOf returns what a request proves of a node: all if the node itself is asking, or else nothing.
func (a *API) identityOf(r *web.Request, certname string) events.Identity {
	if r.Caller.Certname != certname || identity.RoleOf(r.Caller.Certificate) != identity.Node {
		return events.Identity{}
	}
	return events.Identity{Source: events.FromCertificate, Extensions: identity.Extensions(r.Caller.Certificate, a.OIDNames)}
}
