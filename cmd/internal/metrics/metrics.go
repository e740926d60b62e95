// Package metrics serves a server's figures to Prometheus.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bunraku/cmd/internal/web"
	"bunraku/events"
)

// Metrics counts what happens, and reads the rest when it is scraped.
type Metrics struct {
	registry           *prometheus.Registry
	requests, compiles *prometheus.HistogramVec
}

// New returns metrics with nothing counted.
func New() *Metrics {
	timed := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 3, 11)}, labels)
	}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		requests: timed("bunraku_request_duration_seconds", "HTTPS requests, by route and status.", "route", "status"),
		compiles: timed("bunraku_compile_duration_seconds", "This process's compiles, by why they ran and how they ended.", "reason", "outcome"),
	}
	m.registry.MustRegister(m.requests, m.compiles, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Served counts a request. The route is its pattern, so that no caller can add labels.
func (m *Metrics) Served(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Compiled counts a compile.
func (m *Metrics) Compiled(reason events.Reason, took time.Duration, failure error) {
	outcome := "published"
	if failure != nil {
		outcome = "failed"
	}
	m.compiles.WithLabelValues(string(reason), outcome).Observe(took.Seconds())
}

// Mount serves the metrics, with the server's gauges, to callers with read access.
func (m *Metrics) Mount(mux *web.Mux, server Server) {
	m.registry.MustRegister(server)
	handler := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	mux.Handle(web.Route{Pattern: "GET /metrics", Allow: web.Granted(web.Read), Handle: func(w http.ResponseWriter, r *web.Request) error {
		handler.ServeHTTP(w, r.Request)
		return nil
	}})
}
