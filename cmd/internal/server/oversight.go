package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/console"
	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/datacenter"
	"bunraku/cmd/internal/history"
	"bunraku/cmd/internal/metrics"
	"bunraku/cmd/internal/puppetdb"
	"bunraku/cmd/internal/rollout"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
)

// linkPortOffset leads from NATS's usual client port to its usual leaf port.
const linkPortOffset = 3200

// Oversight configures what watches and steers the fleet.
type Oversight struct {
	Rollout      rollout.Policy
	QueryTimeout time.Duration
	// PuppetDBListen, if set, is a second port that serves PuppetDB's API alone.
	PuppetDBListen string
	// LinkListen is the port for other datacenters, if not the one that derives from the bus's.
	LinkListen string
}

// oversee starts history, queries, the console, rollouts, links and metrics.
// It returns their sections of the status.
func (s *Server) oversee(ctx context.Context, mux *web.Mux, keys *ca.Keys, compiles *compiler.Compiler, counts *metrics.Metrics) ([]control.Section, error) {
	config := s.config
	history.Mount(mux, s.Core)
	(&console.Console{Core: s.Core}).Mount(mux)
	if err := s.serveQueries(ctx, mux, keys); err != nil {
		return nil, err
	}

	waves := &rollout.Controller{Service: s.Core, Policy: cmp.Or(config.Oversight.Rollout, rollout.DefaultPolicy), Actor: config.Certname, Logger: config.Logger}
	waves.Mount(mux)
	s.running.Go(func() { waves.Run(ctx) })

	linking, err := config.links()
	if err != nil {
		return nil, err
	}
	links, err := datacenter.New(s.Core, linking)
	if err != nil {
		return nil, err
	}
	links.Mount(ctx, mux)
	s.running.Go(func() { links.Run(ctx) })

	counts.Mount(mux, metrics.Server{Core: s.Core, Links: links.Health, Ruby: compiles.RubyStats, Expiries: keys.Expiries})
	return []control.Section{
		control.NewSection("rollout", waves.Status), control.NewSection("links", links.Status), control.NewSection("duplicates", links.ReportDuplicates),
	}, nil
}

func (s *Server) serveQueries(ctx context.Context, mux *web.Mux, keys *ca.Keys) error {
	config := s.config
	api := puppetdb.API{Core: s.Core, Timeout: cmp.Or(config.Oversight.QueryTimeout, puppetdb.DefaultTimeout)}
	api.Mount(mux)
	if config.Oversight.PuppetDBListen == "" {
		return nil
	}
	alone := web.NewMux(config.Logger, config.Grants)
	alone.Served = mux.Served
	api.Mount(alone)
	api.MountStatus(alone)
	port, err := web.Listen(config.Oversight.PuppetDBListen, keys, alone)
	if err == nil {
		s.running.Go(func() { s.stop(port.Serve(ctx)) })
	}
	return err
}

func (c Config) links() (datacenter.Config, error) {
	address := cmp.Or(c.Oversight.LinkListen, c.Store.BusListen)
	host, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.Atoi(portText)
	if err = cmp.Or(err, portErr); err != nil {
		return datacenter.Config{}, fmt.Errorf("the address %q: %w", address, err)
	}
	if c.Oversight.LinkListen == "" {
		port += linkPortOffset
	}
	reachedAs := host
	if host == "" || net.ParseIP(host).IsUnspecified() {
		reachedAs = c.Certname
	}
	return datacenter.Config{
		Listen: net.JoinHostPort(host, strconv.Itoa(port)), Advertised: net.JoinHostPort(reachedAs, strconv.Itoa(port)), Logger: c.Logger,
	}, nil
}
