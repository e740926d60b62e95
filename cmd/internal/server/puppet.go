package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/lookup"
	"bunraku/cmd/internal/migrate"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/reports"
	"bunraku/cmd/internal/subscription"
	"bunraku/cmd/internal/web"
	"bunraku/compiler/classify/external"
	"bunraku/events"
	"bunraku/events/identity"
	"bunraku/events/value"
	"bunraku/projections"
)

// Puppet is how a server meets agents and a site's own programs. The zero value
// signs nothing by itself and runs no program.
type Puppet struct {
	Signing  ca.Policy
	External external.Config
	Mounts   fileserver.Mounts
	// OIDNames and QueuedRequests are as in puppetapi.Options.
	OIDNames       map[string]string
	QueuedRequests int
	// ReportProcessors and ReportURL are as in reports.Options.
	ReportProcessors []string
	ReportURL        string
}

// certified gives the core the identity in a node's certificate.
func (p *Puppet) certified(state *projections.State, certname string) (*value.Hash, bool) {
	certificate := ca.Certificate(state, certname)
	if certificate == nil {
		return nil, false
	}
	return identity.Extensions(certificate, p.OIDNames), true
}

// mountPuppet adds the CA and Puppet's API.
func (s *Server) mountPuppet(ctx context.Context, mux *web.Mux, keys *ca.Keys) (err error) {
	config := &s.config
	config.Puppet.Signing.Grants = config.Grants
	s.Authority, err = ca.NewAuthority(ctx, ca.Options{
		Keys: keys, Policy: config.Puppet.Signing, Store: s.Core.Store, View: s.Core.View, Log: config.Logger, Withdraw: s.withdraw,
	})
	if err != nil {
		return err
	}
	s.reports, err = reports.New(s.Core.Store, s.Core.View, reports.Options{
		SpoolDirectory: filepath.Join(config.Store.Data, "spool"),
		Processors:     config.Puppet.ReportProcessors, URL: config.Puppet.ReportURL, TLS: keys.ClientTLS, Log: config.Logger,
		Ruby: reports.RubyOptions{Interpreter: config.Compiler.Ruby.Interpreter, Settings: s.reportSettings(keys), Libraries: s.libraries, Sandbox: s.sandbox},
	})
	if err != nil {
		return err
	}
	s.api = puppetapi.New(puppetapi.Options{
		Core: s.Core, Reports: s.reports, Certname: config.Certname, Log: config.Logger,
		Mounts: config.Puppet.Mounts, OIDNames: config.Puppet.OIDNames, QueuedRequests: config.Puppet.QueuedRequests,
	})
	s.Authority.Mount(mux)
	s.api.Mount(mux)
	subscription.Mount(mux, s.api, keys, s.Core.Store.Bus)
	lookup.Mount(mux, s.Core)
	migrate.Mount(mux, s.Core)
	s.running.Go(func() { s.Authority.Run(ctx) })
	s.running.Go(func() { s.reports.Run(ctx) })
	return nil
}

// certificateStatus is the CA's part of `status`.
func (s *Server) certificateStatus() control.Section {
	type summary struct {
		Waiting  int      `json:"waiting"`
		Warnings []string `json:"warnings"`
	}
	return control.NewSection("ca", func(context.Context) (summary, []string, error) {
		found := summary{s.Core.View.State().Certificates.Waiting, s.Authority.Warnings(time.Now())}
		return found, append([]string{fmt.Sprintf("requests waiting: %d", found.Waiting)}, found.Warnings...), nil
	})
}

func (s *Server) withdraw(ctx context.Context, actor, certname string) error {
	if err := s.Core.Deactivate(ctx, actor, certname); !errors.Is(err, core.ErrUnknownNode) {
		return err
	}
	return nil
}

// reportSettings are those of Puppet's that report processors read.
func (s *Server) reportSettings(keys *ca.Keys) map[string]string {
	site := &s.config.Site.Settings
	settings := map[string]string{"confdir": site.Confdir, "vardir": site.Vardir, "ssldir": keys.ModuleSSLDir(), "certname": s.config.Certname}
	if s.config.Puppet.ReportURL != "" {
		settings["reporturl"] = s.config.Puppet.ReportURL
	}
	return settings
}

// libraries finds report processors in production, whichever environment a
// report is from: code that is only being tried must not see every node's reports.
func (s *Server) libraries(ctx context.Context) (events.Hash, func() ([]string, error)) {
	production := s.Core.View.State().Code.Current.Environments.Get("production")
	if production == nil {
		return events.Hash{}, func() ([]string, error) { return nil, nil }
	}
	return production.Plugins, func() ([]string, error) { return puppetapi.Libraries(ctx, s.Core, production) }
}
