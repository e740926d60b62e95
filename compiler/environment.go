package compiler

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"bunraku/compiler/eval"
	"bunraku/compiler/functions"
	"bunraku/compiler/inputs"
	"bunraku/compiler/modules"
	"bunraku/compiler/ruby"
	"bunraku/compiler/ruby/libraries"
	"bunraku/compiler/sandbox"
	"bunraku/compiler/subprocess"
	"bunraku/events/value"
)

// Environment compiles nodes against code that never changes. It is safe for concurrent use.
type Environment struct {
	name      string
	code      *inputs.Code
	modules   *modules.Environment
	evaluator *eval.Environment
	sandbox   *sandbox.Sandbox
}

// Modules returns the environment's modules and configuration.
func (e *Environment) Modules() *modules.Environment { return e.modules }

// RubyLibraries returns the installed libraries that any compile so far may depend on. It is zero if none used Ruby.
func (e *Environment) RubyLibraries() libraries.Dependencies {
	runtime, err := e.evaluator.Ruby()
	if err != nil {
		return libraries.Dependencies{}
	}
	return runtime.Libraries()
}

// Version returns what the environment's config_version command prints, or without one, the time in seconds.
func (e *Environment) Version(ctx context.Context, now time.Time) (value.Value, error) {
	if e.modules.ConfigVersion == "" {
		return value.Int(now.Unix()), nil
	}
	output, err := subprocess.Run(ctx, subprocess.Command{Args: []string{"/bin/sh", "-c", e.modules.ConfigVersion}, Timeout: time.Minute, Sandbox: e.sandbox})
	if err != nil {
		return nil, fmt.Errorf("config_version of the environment %s: %w", e.name, err)
	}
	return value.String(bytes.TrimSpace(bytes.ToValidUTF8(output, nil))), nil
}

// Request is what the caller decides about one compile.
type Request struct {
	// Version, UUID and CodeID are copied to the catalog.
	Version      value.Value
	UUID, CodeID string
	// Code, or else the file or folder at Manifest, stands in for the main manifest.
	Code, Manifest string
	// Provenance asks where each resource came from.
	Provenance bool
}

type (
	// Origin says how a resource came to be in a catalog.
	Origin = eval.Origin
	// Notice is a message from debug(), info() or notice().
	Notice = eval.Notice
	// LookupRequest is an operator's question to Hiera.
	LookupRequest = eval.LookupRequest
	// LookupResult is Hiera's answer.
	LookupResult = eval.LookupResult
)

// Result is what a compile gave, and what it read.
type Result struct {
	eval.Result
	reader *inputs.Reader
}

// Reads draws up the record of what the compile read.
func (r *Result) Reads() inputs.Reads { return r.reader.Reads() }

// Compile makes a node's catalog. The result is never nil: a compile that fails
// still has its reads, messages and secrets. The error is a *diagnostic.Diagnostic.
func (e *Environment) Compile(ctx context.Context, node inputs.Node, world inputs.World, request Request) (*Result, error) {
	reader := e.reader(node, world)
	result, err := e.evaluator.Compile(ctx, reader, eval.Request{Code: request.Code, Manifest: request.Manifest, Provenance: request.Provenance})
	if err == nil {
		result.Catalog.Version, result.Catalog.UUID, result.Catalog.CodeID = value.Data{Value: request.Version}, request.UUID, request.CodeID
	}
	return &Result{result, reader}, err
}

// Lookup asks Hiera as the node's compile would, with the variables that its
// manifests set. The result is never nil, as a failure may need its secrets masked.
func (e *Environment) Lookup(ctx context.Context, node inputs.Node, world inputs.World, request LookupRequest) (*LookupResult, error) {
	result, err := e.evaluator.Lookup(ctx, e.reader(node, world), request)
	return &result, err
}

// Call calls a function outside any compile, as an agent does for a Deferred
// value. The arguments and the result are in a catalog's wire form.
func (e *Environment) Call(ctx context.Context, node inputs.Node, function string, args value.Array) (value.Value, error) {
	return e.evaluator.Call(ctx, e.reader(node, inputs.Alone{}), function, args)
}

// Repeat makes a recorded volatile call again. An error means that only a compile can tell its outcome.
func (e *Environment) Repeat(ctx context.Context, read inputs.CallRead) (inputs.Outcome, error) {
	if read.Call.Kind == ruby.CallKind {
		runtime, err := e.evaluator.Ruby()
		if err != nil {
			return inputs.Outcome{}, err
		}
		return runtime.Repeat(ctx, read)
	}
	if outcome, ok := functions.Repeat(read.Call, e.sandbox); ok {
		return outcome, nil
	}
	if outcome, ok := eval.Repeat(read.Call, e.sandbox); ok {
		return outcome, nil
	}
	return inputs.Outcome{}, fmt.Errorf("the %s call at %s:%d cannot be made outside a compile", read.Call.Kind, read.Call.File, read.Call.Line)
}

func (e *Environment) reader(node inputs.Node, world inputs.World) *inputs.Reader {
	if runtime, err := e.evaluator.Ruby(); err == nil {
		runtime.InvalidateIfLibrariesChanged()
	}
	node.ServerFacts = node.ServerFacts.With(value.String("environment"), value.String(e.name))
	reader := newReader(node, e.code, world)
	reader.Sandbox = e.sandbox
	return reader
}
