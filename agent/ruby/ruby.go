// Package ruby runs what modules bring in Ruby on the agent: types, providers,
// facts and deferred functions, unchanged, on the installed Puppet library.
//
// One process serves one run, and is started only if the run needs it. It
// loads module code from the folders that it is given and from no others.
package ruby

import (
	"context"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"bunraku/agent/report"
	"bunraku/agent/transaction"
	"bunraku/compiler/ruby/rubyproc"
	"bunraku/events/value"
)

var (
	//go:embed session.rb
	sessionScript string
	//go:embed applier.rb
	applierScript string
	//go:embed main.rb
	mainScript string
)

// ErrMissing says that this host has no Ruby with Puppet's library.
var ErrMissing = rubyproc.ErrMissing

// Config describes a run to Ruby.
type Config struct {
	// Interpreter is empty for the one that Puppet is installed with.
	Interpreter string `json:"-"`
	// Settings are Puppet's, and override those of puppet.conf.
	Settings    map[string]string `json:"settings"`
	Environment string            `json:"environment"`
	// Libraries are the lib folders that hold plug-ins.
	Libraries []string `json:"libraries"`
	// ModulePath is set only without a server, where modules are local.
	ModulePath []string `json:"module_path,omitzero"`
	// CloudFacts lets Facter ask metadata services, as far as its own configuration does.
	CloudFacts bool `json:"cloud_facts"`
	// ExternalFacts have been gathered already, so Facter does not run their programs again.
	ExternalFacts *value.Hash `json:"external_facts"`
}

// Session is the Ruby side of one run. It implements transaction.Foreign.
type Session struct {
	Config
	// Log gets what Ruby logs.
	Log func(report.Entry)
	// Facts is the $facts of deferred functions. Catalog is the JSON that Load builds.
	Facts   *value.Hash
	Catalog func() ([]byte, error)

	process *rubyproc.Process
	// broken is why there is no process to talk to any more.
	broken error
}

// Close ends the process, if there is one.
func (s *Session) Close() {
	if s.process != nil {
		s.process.Close()
	}
}

func (s *Session) start() error {
	process, err := rubyproc.Start(rubyproc.Config{Interpreter: s.Interpreter, Scripts: []rubyproc.Script{
		{Name: "bunraku/agent/session.rb", Source: sessionScript},
		{Name: "bunraku/agent/applier.rb", Source: applierScript},
		{Name: "bunraku/agent/main.rb", Source: mainScript},
	}})
	if err != nil {
		return err
	}
	s.process = process
	return process.SendJSON(s.Config)
}

type reply struct {
	Result jsontext.Value `json:"result"`
	Error  *string        `json:"error"`
	Logs   []report.Entry `json:"logs"`
}

// ask makes one request. Providers take as long as they take, so only ctx limits it.
func ask[Result any](ctx context.Context, s *Session, operation string, arguments ...any) (result Result, err error) {
	if s.process == nil && s.broken == nil {
		s.broken = s.start()
	}
	var answer reply
	if s.broken == nil {
		defer context.AfterFunc(ctx, s.process.Close)()
		if s.broken = s.process.SendJSON(append([]any{operation}, arguments...)); s.broken == nil {
			s.broken = s.process.ReceiveJSON(time.Time{}, &answer)
		}
	}
	if s.broken != nil {
		return result, errors.Join(s.broken, context.Cause(ctx))
	}
	for _, entry := range answer.Logs {
		s.Log(entry)
	}
	if answer.Error != nil {
		return result, errors.New(*answer.Error)
	}
	return result, json.Unmarshal(answer.Result, &result)
}

// CustomFacts returns the facts that plug-ins define, and the named ones of Facter's own.
func (s *Session) CustomFacts(ctx context.Context, builtIn []string) (*value.Hash, error) {
	return ask[*value.Hash](ctx, s, "facts", builtIn)
}

// Call runs a function on values in their wire form.
func (s *Session) Call(ctx context.Context, function string, arguments value.Array) (value.Value, error) {
	result, err := ask[value.Data](ctx, s, "call", function, value.Data{Value: arguments}, s.Facts)
	if result.Value == nil {
		result.Value = value.Undef
	}
	return result.Value, err
}

// Load implements transaction.Foreign.
func (s *Session) Load(ctx context.Context, refs []string) (transaction.Adoption, error) {
	text, err := s.Catalog()
	if err != nil {
		return transaction.Adoption{}, err
	}
	adoption, err := ask[transaction.Adoption](ctx, s, "load", jsontext.Value(text), refs, s.Facts)
	if errors.Is(err, rubyproc.ErrMissing) {
		err = fmt.Errorf("%w: %w", transaction.ErrUnavailable, err)
	}
	return adoption, err
}

// Resolve implements transaction.Foreign.
func (s *Session) Resolve(ctx context.Context, ref string) (string, error) {
	return ask[string](ctx, s, "resolve", ref)
}

// Prepare implements transaction.Foreign.
func (s *Session) Prepare(ctx context.Context, ref string) (transaction.Adoption, error) {
	adoption, err := ask[*transaction.Adoption](ctx, s, "prepare", ref)
	if err != nil {
		return transaction.Adoption{}, err
	} else if adoption == nil {
		return transaction.Adoption{}, transaction.ErrUnsuitable
	}
	return *adoption, nil
}

// Evaluate implements transaction.Foreign.
func (s *Session) Evaluate(ctx context.Context, ref string) (transaction.Evaluation, error) {
	return ask[transaction.Evaluation](ctx, s, "evaluate", ref)
}

// Refresh implements transaction.Foreign.
func (s *Session) Refresh(ctx context.Context, ref string) error {
	_, err := ask[bool](ctx, s, "refresh", ref)
	return err
}

// Finish implements transaction.Foreign.
func (s *Session) Finish(ctx context.Context) error {
	_, err := ask[bool](ctx, s, "finish")
	return err
}
