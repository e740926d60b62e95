package reports

import (
	"context"
	"crypto/tls"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/projections/live"
)

const (
	deliveryTimeout = time.Minute
	// sendersAtOnce is for HTTP. Ruby takes one report at a time.
	sendersAtOnce = 4
)

// Options say where reports go besides the log.
type Options struct {
	// Processors are names as in Puppet's reports setting.
	Processors []string
	// SpoolDirectory holds the reports that processors have yet to take.
	SpoolDirectory string
	// URL is where the processor http posts, with the server's certificate from TLS.
	URL  string
	TLS  func() *tls.Config
	Ruby RubyOptions
	Log  zerolog.Logger
}

// New returns a service. Run does its forwarding.
func New(from *store.Store, view *live.View, options Options) (*Service, error) {
	service := &Service{store: from, view: view, names: []string{"puppetdb"}}
	var inRuby []string
	for _, name := range options.Processors {
		switch name = strings.TrimSpace(name); {
		case name == "" || name == "none" || name == "store" || slices.Contains(service.names, name):
			continue // the log does the work of store and puppetdb
		case name == "http":
			poster, err := newPoster(options.URL, options.TLS)
			if err != nil {
				return nil, err
			}
			if err := service.addForwarder(&forwarder{name: name, to: poster, senders: sendersAtOnce}, "http", options); err != nil {
				return nil, err
			}
		default:
			inRuby = append(inRuby, name)
		}
		service.names = append(service.names, name)
	}
	if len(inRuby) > 0 {
		processors, err := newRubyProcessors(inRuby, options.Ruby, options.Log)
		if err != nil {
			return nil, err
		}
		if err := service.addForwarder(&forwarder{name: strings.Join(inRuby, ","), to: processors, senders: 1}, "ruby", options); err != nil {
			return nil, err
		}
	}
	return service, nil
}

// Processors lists what handles a report, for the reply to an agent.
func (s *Service) Processors() []string { return s.names }

// Run forwards reports until the context ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, f := range s.forwarders {
		defer f.to.close()
		for range f.senders {
			running.Go(func() { f.run(ctx) })
		}
	}
	running.Wait()
}

func (s *Service) addForwarder(f *forwarder, spoolName string, options Options) (err error) {
	f.log = options.Log.With().Str("processor", f.name).Logger()
	if f.spool, err = openSpool(s.store, filepath.Join(options.SpoolDirectory, spoolName)); err != nil {
		return fmt.Errorf("opening the spool of the report processor %s: %w", f.name, err)
	}
	s.forwarders = append(s.forwarders, f)
	return nil
}

// forward spools the report of an event for every processor. The log has it even if that fails.
func (s *Service) forward(sequence uint64, report *value.Hash) error {
	text, err := report.MarshalJSON()
	if err != nil {
		return err
	}
	for _, f := range s.forwarders {
		if err := f.spool.add(sequence, text); err != nil {
			f.recordFailure(sequence, err)
		}
	}
	return nil
}

// ProcessorStatus is the backlog of a report processor, or of all those in Ruby.
type ProcessorStatus struct {
	Name    string `json:"name"`
	Waiting int    `json:"waiting"`
	// Failed counts the reports that were given up since this server started.
	Failed int64 `json:"failed"`
}

// Status is the processors' section of the server's status.
func (s *Service) Status(context.Context) (statuses []ProcessorStatus, lines []string, _ error) {
	for _, f := range s.forwarders {
		waitingCount, _ := f.spool.count(0, 0)
		status := ProcessorStatus{Name: f.name, Waiting: waitingCount, Failed: f.failedCount.Load()}
		statuses = append(statuses, status)
		lines = append(lines, fmt.Sprintf("%s: %d waiting, %d failed since the start", status.Name, status.Waiting, status.Failed))
	}
	return statuses, lines, nil
}
