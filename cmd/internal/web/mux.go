// Package web is the HTTPS port: it learns who calls, decides whether they
// may, bounds what they send, and turns handlers' errors into replies.
package web

import (
	"cmp"
	"net/http"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"bunraku/cmd/internal/words"
	"bunraku/events/recent"
)

// DefaultMaxBody bounds a request's body where its route sets no limit.
const DefaultMaxBody = 1 << 20

// maxWarningBurst is how many refused requests are logged at once. After that, one a second is.
const maxWarningBurst = 1000

// Request is an HTTP request with its caller.
type Request struct {
	*http.Request
	Caller Caller
}

// Handler serves a request. It writes nothing if it returns an error early; an
// error after the first write cuts the connection, so no reply looks whole that is not.
type Handler func(w http.ResponseWriter, r *Request) error

// Route is one endpoint.
type Route struct {
	// Pattern is as for http.ServeMux.
	Pattern string
	// Allow says who may call, besides operators. Nil allows nobody else.
	Allow Rule
	// MaxBody is in bytes. Zero means DefaultMaxBody.
	MaxBody int64
	// Queue, if set, bounds how many requests are served and wait at once.
	Queue *Queue
	// Rate must be other than ReadRate if a node can make the route store anything.
	Rate RateClass
	// Fail writes an error in the API's own format. Nil means plain text.
	Fail   func(w http.ResponseWriter, failure *Error)
	Handle Handler
}

// Mux routes requests. A path without a route is closed to everyone.
type Mux struct {
	// Served, if set, is told of each request that had a route.
	Served func(route string, status int, took time.Duration)
	// Quota, if set, limits what each account stores.
	Quota StorageQuota

	routes   *http.ServeMux
	origins  *http.CrossOriginProtection
	grants   Grants
	log      zerolog.Logger
	limiters *recent.Cache[limiterKey, *limiter]
	// refusalWarnings keeps a flood of refused requests from flooding the log.
	refusalWarnings *rate.Limiter
}

// NewMux returns a Mux without routes.
func NewMux(log zerolog.Logger, grants Grants) *Mux {
	return &Mux{
		routes: http.NewServeMux(), origins: http.NewCrossOriginProtection(), grants: grants, log: log,
		limiters: newLimiterCache(), refusalWarnings: rate.NewLimiter(1, maxWarningBurst),
	}
}

// Handle adds routes.
func (m *Mux) Handle(routes ...Route) {
	for _, route := range routes {
		m.routes.HandleFunc(route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			m.serve(&route, &tracker{ResponseWriter: w}, &Request{Request: r, Caller: m.grants.caller(r.TLS)})
		})
	}
}

// ServeHTTP implements http.Handler.
func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if strings.Contains(r.URL.Path, "/.") || strings.Contains(r.URL.Path, "//") {
		if slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
			http.Error(w, `A path must not contain "..".`, http.StatusBadRequest)
			return
		}
		// Agents send such paths and would not follow a redirect to the clean one.
		r.URL.Path, r.URL.RawPath = path.Clean(r.URL.Path), ""
	}
	m.routes.ServeHTTP(w, r)
}

func (m *Mux) serve(route *Route, w *tracker, r *Request) {
	if started := time.Now(); m.Served != nil {
		defer func() { m.Served(route.Pattern, cmp.Or(w.status, http.StatusOK), time.Since(started)) }()
	}
	err := m.admit(route, w, r)
	if err == nil {
		m.log.Debug().Str("method", r.Method).Str("path", r.URL.Path).Str("caller", r.Caller.Certname).Msg("served")
		return
	}
	failure := explain(err, r.Caller)
	level := zerolog.DebugLevel
	switch {
	case r.Context().Err() != nil:
	case failure.Status == http.StatusForbidden || failure.Status == http.StatusServiceUnavailable || failure.Status == http.StatusTooManyRequests:
		if m.refusalWarnings.Allow() {
			level = zerolog.WarnLevel
		}
	case failure.Status >= http.StatusInternalServerError:
		level = zerolog.ErrorLevel
	}
	m.log.WithLevel(level).Err(err).Str("method", r.Method).Str("path", words.Clip(r.URL.Path, 1000)).
		Str("caller", r.Caller.Certname).Int("status", failure.Status).Msg("request failed")
	if w.started {
		panic(http.ErrAbortHandler)
	}
	failure.write(w, route.Fail)
}

// admit runs the handler if the caller may call it and there is room.
func (m *Mux) admit(route *Route, w *tracker, r *Request) (err error) {
	if !r.Caller.Has(Operate) && (route.Allow == nil || !route.Allow(r)) {
		return Errorf(http.StatusForbidden, "Forbidden: %s may not %s %.1000s", r.Caller, r.Method, r.URL.Path)
	}
	// A page elsewhere must not act through a browser that holds a certificate.
	if err := m.origins.Check(r.Request); err != nil {
		return &Error{Status: http.StatusForbidden, Cause: err}
	}
	limit := cmp.Or(route.MaxBody, DefaultMaxBody)
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	r.Body = http.MaxBytesReader(w.ResponseWriter, r.Body, limit)
	release, err := m.applyLimits(route, r)
	if err != nil {
		return err
	}
	defer release()
	if route.Queue != nil {
		leave, err := route.Queue.enter(r)
		if err != nil {
			return err
		}
		defer leave()
	}
	defer func() {
		if cause := recover(); cause != nil {
			m.log.Error().Interface("cause", cause).Bytes("stack", debug.Stack()).Msg("handler crashed")
			err = Errorf(http.StatusInternalServerError, "The server hit a bug; its log has the details.")
		}
	}()
	return route.Handle(w, r)
}

// tracker notes whether a reply has begun.
type tracker struct {
	http.ResponseWriter
	started bool
	status  int
}

func (t *tracker) WriteHeader(status int) {
	t.started, t.status = true, status
	t.ResponseWriter.WriteHeader(status)
}

func (t *tracker) Write(data []byte) (int, error) {
	t.started = true
	return t.ResponseWriter.Write(data)
}

// Unwrap lets http.ResponseController flush.
func (t *tracker) Unwrap() http.ResponseWriter { return t.ResponseWriter }
