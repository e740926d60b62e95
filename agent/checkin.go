package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"time"

	"bunraku/agent/client"
	"bunraku/agent/plugins"
	"bunraku/agent/report"
	"bunraku/agent/system"
	"bunraku/agent/types"
)

const (
	// maxCheckIns bounds how often one run starts over in another environment, or with newer plug-ins.
	maxCheckIns = 5
	// reportLimit bounds sending the report of a run that was interrupted.
	reportLimit        = 10 * time.Second
	defaultEnvironment = "production"
)

// serverRun is a run whose catalog comes from a server.
type serverRun struct {
	*run
	agent   *Agent
	session *client.Session
}

// noCatalog is a failure after which the cached catalog may stand in. A failed
// plug-in sync is none: it leaves open which code the node is meant to have.
type noCatalog struct{ error }

// checkIn syncs, gathers facts and asks for a catalog, until the server agrees
// that the facts came from the right plug-ins.
func (r *serverRun) checkIn(ctx context.Context) (*client.Catalog, error) {
	environment, err := r.session.Environment(ctx, r.Environment)
	if client.Unreachable(err) {
		return nil, noCatalog{err}
	} else if err != nil || environment == "" {
		// The request for the catalog meets the same trouble, or is redirected.
		environment = r.Environment
	}
	r.report.ServerUsed = r.session.Address
	for range maxCheckIns {
		compiled, err := r.checkInTo(ctx, environment)
		switch {
		case errors.Is(err, client.ErrOutOfStep):
		case errors.Is(err, client.ErrNoEnvironment) && environment != defaultEnvironment:
			r.report.Logf(report.Notice, "the server has no environment %s; asking for %s", environment, defaultEnvironment)
			environment = defaultEnvironment
		case err != nil:
			return nil, err
		case compiled.Environment != environment:
			r.report.Logf(report.Notice, "the server assigns the environment %s instead of %s", compiled.Environment, environment)
			environment = compiled.Environment
		default:
			r.accept(compiled)
			return compiled, nil
		}
	}
	return nil, fmt.Errorf("the server changed the node's environment or plug-ins %d times in one run", maxCheckIns)
}

func (r *serverRun) checkInTo(ctx context.Context, environment string) (*client.Catalog, error) {
	files := r.session.Files(environment)
	if err := r.sync(ctx, files); err != nil {
		return nil, fmt.Errorf("syncing plug-ins: %w", err)
	}
	r.state.PluginEnvironment, r.facts = environment, nil
	r.enterCurrent(environment)
	if err := r.gather(ctx); err != nil {
		return nil, err
	}
	defer r.report.Spent("config_retrieval", time.Now())
	compiled, err := r.session.Catalog(ctx, client.CatalogRequest{
		Environment: environment, Configured: r.Environment, Facts: r.facts,
		TransactionUUID: r.report.TransactionUUID, Plugins: files.Plugins, Subscriber: r.agent.subscriber,
	})
	if err != nil && !errors.Is(err, client.ErrOutOfStep) {
		err = noCatalog{fmt.Errorf("getting the catalog: %w", err)}
	}
	return compiled, err
}

func (r *serverRun) sync(ctx context.Context, files *client.Files) error {
	defer r.report.Spent("plugin_sync", time.Now())
	wanted, err := plugins.List(ctx, files)
	if err != nil || r.Paths.Plugins.Holds(ctx, wanted) {
		return err
	}
	r.report.Logf(report.Info, "syncing plug-ins")
	return r.Paths.Plugins.Sync(ctx, files, wanted)
}

// enterCurrent takes up the synced plug-ins, and points Ruby at the run's server.
func (r *serverRun) enterCurrent(environment string) {
	set := r.Paths.Plugins.Current()
	r.enter(environment, set)
	host, port, _ := net.SplitHostPort(r.session.Address)
	maps.Copy(r.ruby.Settings, map[string]string{
		"server": host, "serverport": port, "server_list": "", "use_srv_records": "false",
		"libdir": set.Libraries[0], "pluginfactdest": set.FactFolders[0],
	})
}

// accept remembers a catalog from the server, and caches it unless the run is noop.
func (r *serverRun) accept(compiled *client.Catalog) {
	r.report.ServerUsed = r.session.Address
	r.agent.last = &checkIn{edition: compiled.Edition(), environment: compiled.Environment, facts: r.facts, external: r.external}
	if r.Noop {
		return
	}
	if err := errors.Join(system.WriteFile(r.Paths.CachedCatalog, compiled.JSON, 0o600), writeClasses(r.Paths.Classes, compiled.Classes)); err != nil {
		r.report.Logf(report.Warning, "caching the catalog: %v", err)
	}
}

// fallBack returns the cached catalog, if the plug-ins are those of its environment.
func (r *serverRun) fallBack(ctx context.Context, cause error) (*client.Catalog, error) {
	text, err := os.ReadFile(r.Paths.CachedCatalog)
	var cached *client.Catalog
	if err == nil {
		cached, err = client.ParseCatalog(text)
	}
	if err == nil && cached.Environment != r.state.PluginEnvironment {
		err = fmt.Errorf("the plug-ins of its environment, %s, are not here", cached.Environment)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; and there is no usable cached catalog: %w", cause, err)
	}
	r.report.Logf(report.Err, "%v", cause)
	r.report.Logf(report.Notice, "applying the cached catalog")
	r.report.CachedCatalog = "on_failure"
	if r.facts == nil {
		r.enterCurrent(cached.Environment)
		err = r.gather(ctx)
	}
	return cached, err
}

func (r *serverRun) applyCatalog(ctx context.Context, compiled *client.Catalog) error {
	r.ruby.Catalog = func() ([]byte, error) { return compiled.JSON, nil }
	files := r.session.FilesOf(compiled)
	// Deferred functions that are built in get a compiler that has no modules.
	code := &localCode{settings: r.Code, name: compiled.Environment}
	code.settings.EnvironmentPath, code.settings.BaseModulePath = nil, nil
	defer code.close()
	return r.apply(ctx, compiled.Catalog, types.Host{Files: files, Upload: files.Upload}, code)
}

// conclude finishes the run and tells of it: on disk, and to the server.
func (r *serverRun) conclude(ctx context.Context, failure error) {
	r.finish(failure)
	if err := writeSummary(r.Paths.Summary, r.Environment, r.report); err != nil {
		r.Log.Warn().Err(err).Msg("could not save the summary of the run")
	}
	if !r.Report || r.report.ServerUsed == "" {
		return
	}
	if !r.ReportUnchanged {
		r.report.DropUnchanged()
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), reportLimit)
		defer cancel()
	}
	if err := r.session.Report(ctx, r.report); err != nil {
		r.Log.Error().Err(err).Msg("could not send the report")
	}
}
