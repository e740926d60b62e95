package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"bunraku/agent/plugins"
	"bunraku/agent/report"
	"bunraku/agent/source"
	"bunraku/agent/types"
	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Manifest is the code that Apply compiles: a file or folder, or else the text of a program.
type Manifest struct{ Path, Code string }

// Apply compiles a manifest for this host and applies it, without a server. It
// takes the run lock, but runs even while the agent is disabled, as Puppet's does.
func (a *Agent) Apply(ctx context.Context, manifest Manifest) (*report.Report, error) {
	code := &localCode{settings: a.Code, name: a.Environment, mustExist: a.EnvironmentSet}
	code.options.Ruby.Interpreter, code.options.Ruby.CacheDir = a.Ruby, filepath.Join(a.Paths.VarDir, "bunraku-ruby")
	defer code.close()
	environment, err := code.open()
	if err != nil {
		return nil, err
	}
	found, err := environment.Modules().Modules(modules.NewReader(environment.Modules().Code))
	if err != nil {
		return nil, err
	}
	unlock, err := lock(a.Paths.Lock)
	if err != nil {
		return nil, err
	}
	defer unlock()

	files, folders := source.Modules{Folders: map[string]string{}}, []string{}
	for _, module := range found {
		files.Folders[module.Name], folders = module.Dir, append(folders, module.Dir)
	}
	r := newRun(&a.Config)
	r.enter(a.Environment, plugins.InModules(folders))
	r.ruby.ModulePath = append([]string{}, environment.Modules().ModulePath...)
	r.finish(r.compileAndApply(ctx, manifest, code, files))
	return r.report, nil
}

func (r *run) compileAndApply(ctx context.Context, manifest Manifest, code *localCode, files source.Store) error {
	if err := r.gather(ctx); err != nil {
		return err
	}
	start := time.Now()
	version, err := code.environment.Version(ctx, start)
	if err != nil {
		return err
	}
	result, err := code.environment.Compile(ctx, r.node(), inputs.Alone{}, compiler.Request{
		Version: version, UUID: uuid.NewString(), Code: manifest.Code, Manifest: manifest.Path,
	})
	secrets := mask.New(result.Secrets...)
	for _, notice := range result.Notices {
		if notice.Level == functions.Notice {
			r.report.Log(report.Entry{Level: report.Notice, Source: notice.Scope, Message: secrets.Text(notice.Text)})
		}
	}
	for _, warning := range result.Warnings {
		r.report.Logf(report.Warning, "%s", secrets.Text(warning.Error()))
	}
	if err != nil {
		return errors.New(secrets.Text(diagnostic.From(err, diagnostic.Place{}).Render()))
	}
	r.report.Spent("config_retrieval", start)
	r.ruby.Catalog = result.Catalog.MarshalJSON
	return r.apply(ctx, result.Catalog, types.Host{Files: files}, code)
}

// node is this host as a local compile sees it. No certificate vouches for it.
func (r *run) node() inputs.Node {
	trusted := compiler.Trusted(r.Client.Certname, nil).With(value.String("authenticated"), value.String("local"))
	return inputs.Node{Certname: r.Client.Certname, Facts: r.facts, Trusted: trusted}
}

// localCode is an environment on this host's disk, opened when it is first needed.
type localCode struct {
	options  compiler.Options
	settings modules.Settings
	name     string
	// mustExist is false if an empty environment may stand in for a missing one.
	mustExist bool

	compiler    *compiler.Compiler
	environment *compiler.Environment
}

func (c *localCode) open() (_ *compiler.Environment, err error) {
	if c.environment != nil {
		return c.environment, nil
	}
	if c.compiler == nil {
		c.compiler = compiler.New(c.options)
	}
	settings := c.settings
	if !c.mustExist || settings.EnvironmentPath == nil {
		settings.EnvironmentPath = append(slices.Clone(settings.EnvironmentPath), nowhere)
	}
	c.environment, err = c.compiler.Open(inputs.NewCode(disk{}), settings, c.name)
	return c.environment, err
}

func (c *localCode) call(ctx context.Context, node inputs.Node, function string, arguments value.Array) (value.Value, error) {
	environment, err := c.open()
	if err != nil {
		return nil, err
	}
	return environment.Call(ctx, node, function, arguments)
}

func (c *localCode) close() {
	if c.compiler != nil {
		_ = c.compiler.Close() // Its work is done.
	}
}

// nowhere is an environmentpath that has every environment, each of them empty.
const nowhere = "/nonexistent/environments"

// disk is this host's files, and nowhere.
type disk struct{ inputs.Disk }

func (d disk) IsDir(path string) (bool, error) {
	if filepath.Dir(path) == nowhere {
		return true, nil
	}
	return d.Disk.IsDir(path)
}
