// Package server wires the store, the projections, the workers and the APIs
// into one running server. It has no logic of its own.
package server

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/metrics"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/reports"
	"bunraku/cmd/internal/upkeep"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
	"bunraku/compiler/classify/external"
	"bunraku/compiler/ruby/rubyproc"
	"bunraku/compiler/sandbox"
	"bunraku/compiler/worker"
	"bunraku/events/store"
	"bunraku/events/stream"
	"bunraku/projections/live"
)

// Config is all that a server is told.
type Config struct {
	// Store has the data folder, the store's key and the bus's address.
	Store store.Options
	// Listen is the address of the HTTPS port.
	Listen     string
	Certname   string
	AltNames   []string
	Datacenter string
	Grants     web.Grants

	Puppet   Puppet
	Site     core.Site
	Compiler compiler.Options
	// PrivateFiles are kept from module code, as the store's and the CA's files are.
	PrivateFiles []string
	// Workers is how many compiles run at once. Zero means one for each core.
	Workers int
	// NodeTTL and AuditRate are as in core.Config.
	NodeTTL   time.Duration
	AuditRate float64
	Oversight Oversight

	Logger zerolog.Logger
}

// Server is a running server.
type Server struct {
	// Core serves callers in the same process.
	Core      *core.Service
	Authority *ca.Authority

	config  Config
	port    *web.Server
	api     *puppetapi.API
	reports *reports.Service
	sandbox *sandbox.Sandbox
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	// closers run in reverse order, once all that runs has stopped.
	closers []func() error
	done    chan struct{}
	err     error
}

// errStopped is the cause of a stop that was asked for.
var errStopped = errors.New("the server was stopped")

// Start returns once the server is ready. It runs until the context ends or Close is called.
func Start(ctx context.Context, config Config) (*Server, error) {
	serving, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	s := &Server{config: config, stop: stop, done: make(chan struct{})}
	detach := context.AfterFunc(ctx, func() { stop(errStopped) })
	if err := s.start(serving); err != nil {
		stop(err)
		detach()
		s.finish(serving)
		return nil, s.err
	}
	go func() {
		defer detach()
		s.finish(serving)
	}()
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	config := &s.config
	config.Store.Logger = config.Logger
	config.Puppet.External.Log = config.Logger
	programs, err := external.New(config.Puppet.External)
	if err != nil {
		return err
	}
	// The store comes first: it locks the data folder.
	stored, err := store.Open(ctx, config.Store)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, stored.Close)
	s.stopWith(ctx, stored.Done(), stored.Err)
	// A server must start on a full disk, since retention is how it gets space.
	withReserve := stream.WithReserve(ctx)
	stored.StartUpgrades(withReserve, config.Logger)

	keys, err := ca.Open(ca.Config{DataDir: config.Store.Data, Certname: config.Certname, AltNames: config.AltNames})
	if err != nil {
		return err
	}
	mux, counts := web.NewMux(config.Logger, config.Grants), metrics.New()
	mux.Served = counts.Served
	if s.port, err = web.Listen(config.Listen, keys, mux); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		_ = s.port.Close() // Serve has closed it, if it got that far.
		return nil
	})

	view, err := live.Open(ctx, stored)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { view.Close(); return nil })
	s.stopWith(ctx, view.Done(), view.Err)
	quota := upkeep.Quota{Store: stored, View: view}
	mux.Quota = quota.Measure

	policy := NewPolicy(stored, config.Store, config.PrivateFiles)
	policy.Directories = []string{config.Site.Settings.Vardir}
	// A capture runs in this process, whose own memory is under /proc.
	stored.Snapshots.Exclude(append([]string{"/proc"}, policy.Denied...)...)
	config.Compiler.Ruby.Policy = addLoggedPaths(policy, view)
	compiles := compiler.New(config.Compiler)
	s.sandbox = compiles.Sandbox()
	s.closers = append(s.closers, compiles.Close)
	config.Site.Ruby = sync.OnceValue(func() string { return rubyproc.Versions(config.Compiler.Ruby.Interpreter) })
	engine := worker.NewEngine(stored, compiles)
	config.Site.Settings.SSLDir = keys.ModuleSSLDir()
	s.Core = core.New(stored, view, engine, core.Config{
		Name: config.Certname, Site: config.Site, NodeTTL: config.NodeTTL, AuditRate: config.AuditRate, Waves: true, Logger: config.Logger,
		External: programs, Certified: config.Puppet.certified,
	})
	if err := s.Core.Begin(withReserve, config.Datacenter); err != nil {
		return err
	}
	if err := s.mountPuppet(withReserve, mux, keys); err != nil {
		return err
	}
	sections, err := s.oversee(ctx, mux, keys, compiles, counts)
	if err != nil {
		return err
	}
	sections = append(sections, sandboxSection(s.sandbox))
	warnIfUnconfined(config.Logger)
	upkeep.Mount(mux, stored)
	disk := &upkeep.DiskMonitor{Store: stored, Retention: config.Store.Retention, Logger: config.Logger}
	sections = append(sections, disk.Section(), quota.Section(), control.NewSection("reports", s.reports.Status))
	control.Mount(ctx, mux, s.Core, append(sections, s.certificateStatus(), upkeep.Section(stored))...)

	if err := operator.Publish(config.Store.Data, s.port.Addr()); err != nil {
		return err
	}
	compiling := &worker.Worker{Engine: engine, View: view, Name: config.Certname, Slots: config.Workers, Compiled: counts.Compiled, Logger: config.Logger}
	s.running.Go(func() { compiling.Run(ctx) })
	s.running.Go(func() { s.Core.Run(ctx) })
	s.running.Go(func() { disk.Run(ctx) })
	s.running.Go(func() { s.stop(s.port.Serve(ctx)) })
	config.Logger.Info().Stringer("listen", s.port.Addr()).Uint64("event", view.State().Sequence).Msg("ready")
	return nil
}

// stopWith stops the server when a part that it cannot do without ends.
func (s *Server) stopWith(ctx context.Context, ended <-chan struct{}, why func() error) {
	s.running.Go(func() {
		select {
		case <-ended:
			s.stop(why())
		case <-ctx.Done():
		}
	})
}

func (s *Server) finish(serving context.Context) {
	defer close(s.done)
	<-serving.Done()
	s.running.Wait()
	if cause := context.Cause(serving); !errors.Is(cause, errStopped) {
		s.err = cause
	}
	for _, closer := range slices.Backward(s.closers) {
		if err := closer(); !errors.Is(s.err, err) {
			s.err = errors.Join(s.err, err)
		}
	}
}

// Addr returns the address of the HTTPS port.
func (s *Server) Addr() net.Addr { return s.port.Addr() }

// Wait returns once the server has stopped, with the fault that stopped it, if any.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

// Close stops the server and waits for it.
func (s *Server) Close() error {
	s.stop(errStopped)
	return s.Wait()
}
