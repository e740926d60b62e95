// Package eval runs Puppet code and builds a catalog from it.
//
// A syntax tree is translated into closures once, on first use, with variables
// resolved to slots. Those closures, and all that names resolve to, belong to an
// Environment and are shared by its compiles. Whatever changes during a compile
// is in one compile value.
package eval

import (
	"context"
	"fmt"
	"runtime/debug"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/compiler/hiera"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/ruby"
	"bunraku/compiler/syntax"
	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// Environment evaluates one environment's code. It is safe for concurrent use.
type Environment struct {
	name          string
	modules       *modules.Environment
	settings      modules.Settings
	settingsClass settingsClass

	// site runs the environment's main manifest, and bare runs none.
	site, bare cell[*program]
	allModules cell[[]*modules.Module]
	plugins    table[map[string][]pluginOwner] // by folder

	hiera *hiera.Data
	ruby  rubyShared
}

// Options is what an Environment is made from.
type Options struct {
	Name     string
	Modules  *modules.Environment
	Settings modules.Settings
	Ruby     *ruby.Pool
}

// NewEnvironment reads nothing: code is loaded as compiles need it.
func NewEnvironment(options Options) *Environment {
	e := &Environment{
		name:          options.Name,
		modules:       options.Modules,
		settings:      options.Settings,
		settingsClass: newSettingsClass(options),
		hiera:         hiera.New(options.Modules),
	}
	e.startRuby(options.Ruby)
	return e
}

// Request is what varies between compiles, besides the node.
type Request struct {
	// Code, or else the file or folder at Manifest, stands in for the main manifest.
	Code, Manifest string
	// Provenance asks where each resource came from.
	Provenance bool
}

// Result is what a compile gave. One that failed has neither catalog nor exports.
type Result struct {
	Catalog *catalog.Catalog
	// Exports are the node's exported resources, in the order declared.
	Exports  []*catalog.Resource
	Warnings []*diagnostic.Diagnostic
	Notices  []Notice
	// Secrets is the text to mask wherever people are shown anything of the node: what was
	// in a Sensitive or came from eyaml, and the parts of the catalog computed from that.
	// Warnings, Notices and the compile's error are masked already.
	Secrets []string
	// Redactions say which parts of Catalog and Exports were computed from a secret.
	Redactions mask.Redactions
	// Provenance is keyed by reference, as in File[/etc/motd].
	Provenance map[string]Origin
}

// Compile makes the catalog of the reader's node. An error is a *diagnostic.Diagnostic.
func (e *Environment) Compile(ctx context.Context, reader *inputs.Reader, request Request) (Result, error) {
	var result Result
	c := e.newCompile(ctx, reader)
	if request.Provenance {
		c.provenance = newProvenance()
	}
	err := c.run(func() (*program, error) { return c.mainProgram(request) }, func() (err error) {
		if err := c.evaluateAll(); err != nil {
			return err
		}
		if err := c.finish(); err != nil {
			return err
		}
		c.secrets.Propagate()
		result.Provenance = c.provenance.origins(c.resources)
		result.Catalog, result.Exports, err = c.output()
		return err
	})
	result.Warnings, result.Notices = c.warnings, c.notices
	result.Secrets, result.Redactions = c.secrets.Texts(), c.finishRedactions()
	return result, err
}

// Call calls a function outside any catalog, as an agent does for a Deferred
// value. The arguments and the result are plain data, with rich values as in a catalog.
func (e *Environment) Call(ctx context.Context, reader *inputs.Reader, name string, args value.Array) (result value.Value, err error) {
	c := e.newCompile(ctx, reader)
	err = c.run(c.bareProgram, func() error {
		rich, err := types.FromData(args, c)
		if err != nil {
			return err
		}
		v, err := functions.Resolve(c.top, types.NewDeferred(name, asArray(c.secrets.MarkSensitive(rich))))
		if err == nil {
			result, err = wireValue(v)
		}
		return c.uncaught(err)
	})
	return result, err
}

func (e *Environment) newCompile(ctx context.Context, reader *inputs.Reader) *compile {
	c := &compile{ctx: ctx, environment: e, settings: &e.settings, reader: reader}
	c.secrets.IsPinned = c.isBinary
	return c
}

// run loads a program, sets up the top scope and does some work. A fault of
// ours costs this compile alone, and not the server.
func (c *compile) run(load func() (*program, error), work func() error) (err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *types.Abort:
			err = c.at.locate(fault.Err)
		default:
			err = c.at.errorf("internal error in the compiler: %v\n%s", fault, debug.Stack())
		}
		if err != nil {
			err = diagnostic.From(err, diagnostic.Place{})
		}
		err = c.maskMessages(err)
	}()
	defer c.closeRuby()
	if err := c.ctx.Err(); err != nil {
		return fmt.Errorf("the compile was stopped: %w", err)
	}
	p, err := load()
	if err != nil {
		return err
	}
	if found := c.environment.modules; found != nil {
		found.Touch(c.reader)
	}
	if err := c.start(p); err != nil {
		return err
	}
	err = work()
	c.secrets.Propagate()
	return err
}

func (c *compile) mainProgram(request Request) (*program, error) {
	e := c.environment
	fromManifests := func(manifests []*manifest, err error) (*program, error) {
		if err != nil {
			return nil, err
		}
		return newProgram(manifests)
	}
	switch {
	case request.Code != "":
		m, err := parseText("", request.Code, syntax.Parse, c.settings)
		return fromManifests([]*manifest{m}, err)
	case request.Manifest != "":
		return fromManifests(e.modules.ManifestsAt(c.reader, request.Manifest))
	}
	return e.site.get(c, func() (*program, error) { return fromManifests(e.modules.Main(c.reader)) })
}

func (c *compile) bareProgram() (*program, error) {
	return c.environment.bare.get(c, func() (*program, error) { return newProgram(nil) })
}

// parseText makes a manifest of code that is in no file.
func parseText(label, text string, parse func(string) (*syntax.Program, diagnostic.List), settings *modules.Settings) (*manifest, error) {
	program, problems := parse(text)
	problems = append(problems, settings.CheckKeys(program)...).InFile(label)
	return &manifest{Path: label, Program: program, Warnings: problems}, problems.Err()
}
