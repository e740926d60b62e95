package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"bunraku/agent/facts"
	"bunraku/agent/plugins"
	"bunraku/agent/report"
	"bunraku/agent/ruby"
	"bunraku/agent/source"
	"bunraku/agent/system"
	"bunraku/agent/transaction"
	"bunraku/agent/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// run is what applying a catalog takes, whether a server sent it or not.
type run struct {
	*Config
	report  *report.Report
	state   state
	plugins plugins.Set
	ruby    *ruby.Session
	// facts are all of them; external are those that Ruby has to be told.
	facts, external *value.Hash
}

func newRun(config *Config) *run {
	r := &run{Config: config, report: report.New(config.Client.Certname, uuid.NewString(), config.Noop, config.Log), ruby: &ruby.Session{}}
	r.report.Environment = config.Environment
	var err error
	if r.state, err = readState(config.Paths.History); err != nil {
		r.report.Logf(report.Warning, "starting without the history of earlier runs: %v", err)
	}
	return r
}

// enter gives the run an environment's plug-ins, and a Ruby that knows no others.
func (r *run) enter(environment string, set plugins.Set) {
	r.ruby.Close()
	r.plugins, r.report.Environment = set, environment
	r.ruby = &ruby.Session{
		Log:         r.report.Log,
		Interpreter: r.Ruby, Environment: environment, Libraries: set.Libraries, CloudFacts: r.CloudFacts, ExternalFacts: r.external,
		Settings: map[string]string{
			"confdir": r.Paths.ConfDir, "vardir": r.Paths.VarDir, "ssldir": r.Paths.SSLDir, "certname": r.Client.Certname,
			"noop": strconv.FormatBool(r.Noop), "show_diff": strconv.FormatBool(r.ShowDiff),
		},
	}
}

// gather collects the facts: core ones, then Ruby's, then external ones, each over those before.
func (r *run) gather(ctx context.Context) (err error) {
	defer r.report.Spent("fact_generation", time.Now())
	conf, err := facts.Local.ReadFacterConf()
	if err != nil {
		return err
	}
	externalDirs := r.Paths.ExternalFacts
	if conf.ExternalDirs != nil {
		externalDirs = conf.ExternalDirs
	}
	all := facts.Local.Core(ctx).With(value.String("puppetversion"), value.String(report.PuppetVersion))
	warn := func(err error) { r.report.Logf(report.Warning, "external facts: %v", err) }
	if r.external, err = facts.External(ctx, conf, slices.Concat(externalDirs, r.plugins.FactFolders), warn); err != nil {
		return err
	}
	r.ruby.ExternalFacts = r.external
	var custom *value.Hash
	hasRubyFacts := conf.HasCustomDirs || r.plugins.HasFacts()
	if wanted := facts.FromFacter(all, r.CloudFacts); wanted != nil || hasRubyFacts {
		custom, err = r.ruby.CustomFacts(ctx, append(wanted, "ruby", "augeas", "facterversion"))
		switch {
		case errors.Is(err, ruby.ErrMissing) && !hasRubyFacts:
			r.report.Logf(report.Info, "without Facter, these facts are left out: %s", strings.Join(wanted, ", "))
		case err != nil:
			return fmt.Errorf("gathering the facts that are written in Ruby: %w", err)
		}
	}
	all = conf.RemoveBlocked(all.Merge(custom))
	if r.LegacyFacts && !conf.BlocksLegacy {
		all = conf.RemoveBlocked(facts.Legacy(all)).Merge(all)
	}
	if r.EnvironmentSet {
		all = all.With(value.String("agent_specified_environment"), value.String(r.Environment))
	}
	r.facts = all.Merge(r.external).Merge(value.HashOf(
		value.String("clientcert"), value.String(r.Client.Certname),
		value.String("clientversion"), value.String(report.PuppetVersion),
		value.String("clientnoop"), value.Bool(r.Noop),
	))
	return nil
}

// apply runs the transaction, between the commands that puppet.conf puts around it.
func (r *run) apply(ctx context.Context, compiled *catalog.Catalog, host types.Host, code *localCode) error {
	r.report.ConfigurationVersion, r.report.CatalogUUID, r.report.CodeID = compiled.Version, compiled.UUID, compiled.CodeID
	host.Facts, host.ShowDiff, host.BucketFolder = r.facts, r.ShowDiff, r.Paths.Bucket
	host.Contested = r.plugins.Contested("package", "service", "user", "group")
	r.ruby.Facts = r.facts
	web := &source.Web{Client: sync.OnceValue(r.Client.WebClient), Checksums: r.state.WebChecksums}
	defer web.Close()
	host.Web = web
	if err := runHook(ctx, "prerun_command", r.Before); err != nil {
		return err
	}
	start := time.Now()
	err := transaction.Apply(ctx, compiled, transaction.Options{
		Noop: r.Noop, Tags: r.Tags, SkipTags: r.SkipTags, IgnoreSchedules: r.IgnoreSchedules,
		Types: types.Table(host), Foreign: r.ruby, History: r.state.Resources,
		Call: func(ctx context.Context, function string, arguments value.Array) (value.Value, error) {
			// A template, or a lookup's backend, may call any function.
			if r.plugins.Defines(function) || slices.Contains([]string{"epp", "inline_epp", "lookup"}, function) && r.plugins.HasFunctions() {
				return r.ruby.Call(ctx, function, arguments)
			}
			if variable, isVariable := strings.CutPrefix(function, "$"); isVariable {
				function, arguments = "dig", append(value.Array{r.variable(variable)}, arguments...)
			}
			return code.call(ctx, r.node(), function, arguments)
		},
	}, r.report)
	r.report.Spent("catalog_application", start)
	if err == nil {
		r.report.Logf(report.Notice, "Applied catalog in %.2f seconds", time.Since(start).Seconds())
	}
	return errors.Join(err, runHook(context.WithoutCancel(ctx), "postrun_command", r.After))
}

// variable returns what Deferred('$name') names: $facts, or one fact.
func (r *run) variable(name string) value.Value {
	if name = strings.TrimPrefix(name, "::"); name == "facts" {
		return r.facts
	}
	return value.Dig(r.facts, name)
}

func runHook(ctx context.Context, setting, line string) error {
	if line == "" {
		return nil
	}
	if _, err := (system.Command{Argv: system.Shell(line), KeepLocale: true}).Check(ctx); err != nil {
		return fmt.Errorf("%s: %w", setting, err)
	}
	return nil
}

// finish closes the report, with the failure that ended the run if there was one.
func (r *run) finish(failure error) {
	r.ruby.Close()
	if failure != nil {
		r.report.Completed = false
		r.report.Logf(report.Err, "%v", failure)
	}
	if err := r.state.write(r.Paths.History); err != nil {
		r.report.Logf(report.Warning, "saving the history of the run: %v", err)
	}
	r.report.Finish()
}
