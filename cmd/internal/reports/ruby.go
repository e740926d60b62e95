package reports

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"bunraku/compiler/ruby/rubyproc"
	"bunraku/compiler/sandbox"
	"bunraku/events"
)

//go:embed processors.rb
var processorsScript string

// RubyOptions are what report processors in Ruby run with.
type RubyOptions struct {
	Interpreter string
	// Settings are Puppet's, such as confdir, which processors read.
	Settings map[string]string
	// Libraries returns the sum of the modules' Ruby code, and a function that
	// puts their lib folders on disk.
	Libraries func(ctx context.Context) (events.Hash, func() ([]string, error))
	// Sandbox confines the process, if not nil.
	Sandbox *sandbox.Sandbox
}

// rubyProcessors is one Ruby process, which starts again when modules' code or its ruleset changes, or it fails.
type rubyProcessors struct {
	names   []string
	options RubyOptions
	log     zerolog.Logger
	process *rubyproc.Process
	loaded  events.Hash
	ruleset *sandbox.Ruleset
}

func newRubyProcessors(names []string, options RubyOptions, log zerolog.Logger) (*rubyProcessors, error) {
	_, err := rubyproc.Find(options.Interpreter)
	return &rubyProcessors{names: names, options: options, log: log}, err
}

func (r *rubyProcessors) deliver(ctx context.Context, report []byte) error {
	if err := r.start(ctx); err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	process := r.process
	defer context.AfterFunc(ctx, func() { process.Close() })()
	var answer struct {
		Failures []string `json:"failures"`
		Logs     []string `json:"logs"`
	}
	err := process.Send(report)
	if err == nil {
		err = process.ReceiveJSON(time.Now().Add(deliveryTimeout), &answer)
	}
	if err != nil {
		r.close()
		return err
	}
	for _, line := range answer.Logs {
		r.log.Info().Msg(line)
	}
	if len(answer.Failures) > 0 {
		return errors.New(strings.Join(answer.Failures, "; "))
	}
	return nil
}

func (r *rubyProcessors) start(ctx context.Context) error {
	code, unpack := r.options.Libraries(ctx)
	ruleset, err := r.options.Sandbox.Ruleset()
	if err != nil || r.process != nil && code == r.loaded && ruleset == r.ruleset {
		return err
	}
	r.close()
	libraries, err := unpack()
	if err != nil {
		return err
	}
	r.process, err = rubyproc.Start(rubyproc.Config{
		Interpreter: r.options.Interpreter, Scripts: []rubyproc.Script{{Name: "bunraku/processors.rb", Source: processorsScript}},
		Ruleset: ruleset,
	})
	if err != nil {
		return err
	}
	r.loaded, r.ruleset = code, ruleset
	err = r.process.SendJSON(struct {
		Names     []string          `json:"names"`
		Libraries []string          `json:"libraries"`
		Settings  map[string]string `json:"settings"`
	}{r.names, libraries, r.options.Settings})
	if err != nil {
		r.close()
	}
	return err
}

func (r *rubyProcessors) close() {
	if r.process != nil {
		r.process.Close()
		r.process = nil
	}
}
