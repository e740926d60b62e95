package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/datacenter"
	"bunraku/compiler/ruby"
	"bunraku/events/store"
	"bunraku/projections"
)

const scrapePatience = 5 * time.Second

// Server is where the gauges are read from.
type Server struct {
	Core  *core.Service
	Links func() []datacenter.Health
	Ruby  func() ruby.Stats
	// Expiries gives when the CA's and this server's certificates end, by what they are for.
	Expiries func() map[string]time.Time
}

// Describe implements prometheus.Collector. It names nothing ahead, since links come and go.
func (Server) Describe(chan<- *prometheus.Desc) {}

type sink chan<- prometheus.Metric

// put sends one sample. Its labels come as names and values in turn.
func (out sink) put(kind prometheus.ValueType, name, help string, sample float64, labels ...string) {
	named := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		named[labels[i]] = labels[i+1]
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("bunraku_"+name, help, nil, named), kind, sample)
}

func (out sink) gauge(name, help string, sample float64, labels ...string) {
	out.put(prometheus.GaugeValue, name, help, sample, labels...)
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Collect implements prometheus.Collector. What the store cannot tell just now is left out.
func (s Server) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	out, state := sink(samples), s.Core.View.State()
	checkIns, reused := s.Core.Counts()
	out.put(prometheus.CounterValue, "check_ins_total", "Check-ins that this server answered.", float64(checkIns))
	out.put(prometheus.CounterValue, "check_ins_reused_total", "Check-ins that needed no compile.", float64(reused))
	if depth, err := s.Core.Store.Queue.Depth(ctx); err == nil {
		out.gauge("queue_depth", "Compile requests that wait.", float64(depth))
	}
	if head, err := s.Core.Store.Log.Head(ctx); err == nil {
		out.gauge("log_sequence", "The log's last event.", float64(head))
		out.gauge("projection_lag_events", "Events that this server has yet to fold.", float64(head-min(head, s.Core.View.State().Sequence)))
	}
	out.gauge("ruby_processes", "Ruby processes that are running.", float64(s.Ruby().Processes))
	for _, link := range s.Links() {
		out.gauge("link_up", "Whether a datacenter link is connected.", one(link.Connected), "peer", link.Peer)
		out.gauge("link_lag_seconds", "How long ago this datacenter had all that a peer shares.", link.LagSeconds, "peer", link.Peer)
	}
	s.collectDisk(out)
	s.collectNodes(out, state)
	s.collectCertificates(out, state)
}

func (s Server) collectDisk(out sink) {
	space, err := s.Core.Store.DiskSpace()
	if err != nil || space.TotalBytes == 0 {
		return
	}
	out.gauge("disk_available_bytes", "Bytes that can be written to the data directory before writes are refused.", float64(space.AvailableBytes))
	out.gauge("disk_size_bytes", "Size of the data directory's file system.", float64(space.TotalBytes))
	for _, state := range []store.DiskState{store.DiskOK, store.DiskLow, store.DiskFull} {
		out.gauge("disk_state", "Whether the data directory's disk is in this state.", one(space.State == state), "state", string(state))
	}
}

func (s Server) collectNodes(out sink, state *projections.State) {
	counts := s.Core.CountNodes(state)
	for status, nodes := range map[string]int{
		"active": counts.Active, "subscribed": counts.Subscribed, "failing": counts.Failed, "held": counts.Held,
		"deactivated": counts.Deactivated, "expired": counts.Expired,
	} {
		out.gauge("nodes", "Nodes by status. The subscribed, failing and held are among the active.", float64(nodes), "status", status)
	}
	out.gauge("rollout_halted", "Whether a rollout has stopped.", one(state.Rollout.Halt != nil))
}

func (s Server) collectCertificates(out sink, state *projections.State) {
	expiries := s.Expiries()
	for name, holder := range state.Certificates.Holders.All() {
		if state.Certificates.StateOf(holder) == projections.Signed && state.Nodes.Get(name).Active() {
			if ends := holder.Serials[len(holder.Serials)-1].Expires; expiries["node"].IsZero() || ends.Before(expiries["node"]) {
				expiries["node"] = ends
			}
		}
	}
	for kind, ends := range expiries {
		out.gauge("certificate_expiry_timestamp_seconds", "When a certificate ends; for nodes, the first of the active ones'.", float64(ends.Unix()), "certificate", kind)
	}
	out.gauge("certificate_requests", "Requests that wait to be signed.", float64(state.Certificates.Waiting))
}
