// Package core is what a server does, apart from how it is asked: it takes
// facts, serves catalogs, deploys code and keeps subscribers up to date.
//
// It holds no state of its own. It appends events, reads the projections, and
// leaves compiles to whichever worker takes them, so any member can serve any node.
package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/recent"
	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
)

const changedFilesCacheBytes = 64 << 20

// Errors that callers tell apart.
var (
	ErrUnknownNode      = worker.ErrUnknownNode
	ErrDeactivated      = errors.New("the node is out of service")
	ErrNoEnvironment    = errors.New("no such environment")
	ErrIdentityConflict = errors.New("the node's certificate says otherwise")
	ErrNoRollback       = errors.New("there is no earlier deploy")
	ErrBusy             = errors.New("no worker has compiled the catalog in time")
)

// UnknownNode returns the ErrUnknownNode of one node.
func UnknownNode(certname string) error { return fmt.Errorf("%w for %s", ErrUnknownNode, certname) }

// CompileError is a node's failure to classify or compile.
type CompileError struct {
	Node    string
	Message events.Message
}

func (e *CompileError) Error() string { return "compiling " + e.Node + ": " + e.Message.Text }

// External is the operator's programs that take part in a check-in.
type External interface {
	// Facts drops the blocked facts.
	Facts(facts *value.Hash) *value.Hash
	// Trusted returns $trusted['external'], or nil.
	Trusted(ctx context.Context, certname string) (*value.Hash, error)
	// Classify returns the ENC's answer, or nil if there is no ENC. Facts are nil unless they are new.
	Classify(ctx context.Context, certname string, facts *value.Hash) (*events.Classification, error)
}

// Config is what a service needs besides the store.
type Config struct {
	// Name is this server's certname, and the actor of what it does unasked.
	Name string
	Site Site
	// Waves holds subscribers back from a change until a rollout assigns them to it.
	Waves bool
	// NodeTTL is how long a node may be silent before it expires. Zero means for ever.
	NodeTTL time.Duration
	// AuditRate is the share of reused catalogs that are compiled again to check them.
	AuditRate float64
	// External may be nil.
	External External
	// Certified returns the extensions of a node's certificate, if it has one. It may be nil.
	Certified func(state *projections.State, certname string) (extensions *value.Hash, ok bool)
	Logger    zerolog.Logger
}

// Service is one member's side of the pipeline. It is safe for concurrent use.
type Service struct {
	Store  *store.Store
	View   *live.View
	Engine *worker.Engine
	config Config

	// deploying keeps this member's changes to code in order.
	deploying    sync.Mutex
	audits       chan audit
	dataCopies   *dataCopies
	changedFiles *recent.Cache[[2]events.Hash, ChangedFiles]

	readiness readiness

	checkIns, reuses, audited atomic.Uint64
}

// New returns a service. It serves at once; Run does its unasked work.
func New(from *store.Store, view *live.View, engine *worker.Engine, config Config) *Service {
	changedFiles := recent.NewCache(changedFilesCacheBytes, recent.SizeOfEntry[[2]events.Hash, ChangedFiles])
	return &Service{
		Store: from, View: view, Engine: engine, config: config, audits: make(chan audit, 1),
		dataCopies: loadDataCopies(from.LocalPath(baselinesFile)), changedFiles: changedFiles,
	}
}

// Run does the background work until the context ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, task := range []func(context.Context){s.requeueAfterLosses, s.keepSubscribersCurrent, s.auditReuse, s.watchData, s.keepHouse} {
		running.Go(func() { task(ctx) })
	}
	running.Wait()
}

// report logs the failure of background work, unless the server is stopping.
func (s *Service) report(ctx context.Context, task string, err error) {
	if err != nil && ctx.Err() == nil {
		s.config.Logger.Error().Err(err).Msg(task + " failed")
	}
}
