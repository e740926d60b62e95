// Package offline compiles from code on this machine's disk, with no server and
// no other nodes: one node, or a batch of them.
package offline

import (
	"context"
	"time"

	"github.com/google/uuid"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/events/value"
)

// Site is the code on disk. Each file is read once, when first needed. A Site
// is not safe for concurrent use.
type Site struct {
	compiler     *compiler.Compiler
	settings     modules.Settings
	code         *inputs.Code
	environments map[string]*environment
}

type environment struct {
	*compiler.Environment
	version value.Value
}

// NewSite returns a site, which must be closed.
func NewSite(options compiler.Options, settings modules.Settings) *Site {
	return &Site{compiler.New(options), settings, inputs.NewCode(inputs.Disk{}), map[string]*environment{}}
}

// Close ends the site's Ruby processes.
func (s *Site) Close() error { return s.compiler.Close() }

// Request is one node to compile.
type Request struct {
	Certname    string      `json:"certname"`
	Environment string      `json:"environment"`
	Facts       *value.Hash `json:"facts"`
	Extensions  *value.Hash `json:"extensions"`
	// Code stands in for the environment's main manifest.
	Code string `json:"code"`
	// Classes and Parameters are what a classifier would give.
	Classes    value.Data  `json:"classes"`
	Parameters *value.Hash `json:"parameters"`
}

// Compile compiles one node. The result is nil if the compile could not begin.
func (s *Site) Compile(ctx context.Context, request Request) (*compiler.Result, error) {
	environment, err := s.open(ctx, request.Environment)
	if err != nil {
		return nil, err
	}
	node := inputs.Node{
		Certname:    request.Certname,
		Facts:       request.Facts,
		Trusted:     compiler.Trusted(request.Certname, request.Extensions),
		ServerFacts: compiler.ServerFacts("localhost", "127.0.0.1"),
		Parameters:  request.Parameters,
	}
	if request.Classes.Value != nil {
		if node.Classes, node.ClassesUnordered, err = compiler.ParseClasses(request.Classes.Value); err != nil {
			return nil, err
		}
	}
	return environment.Compile(ctx, node, inputs.Alone{}, compiler.Request{Version: environment.version, UUID: uuid.NewString(), Code: request.Code})
}

func (s *Site) open(ctx context.Context, name string) (*environment, error) {
	if known := s.environments[name]; known != nil {
		return known, nil
	}
	opened, err := s.compiler.Open(s.code, s.settings, name)
	if err != nil {
		return nil, err
	}
	version, err := opened.Version(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	s.environments[name] = &environment{opened, version}
	return s.environments[name], nil
}
