package reports

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events/stream"
	"bunraku/events/wait"
)

const (
	// maxOutageDelay is the longest delay between attempts to reach a destination that is down.
	maxOutageDelay = 30 * time.Second
	// maxAttempts, with a delay that doubles from a second, span 18 hours.
	maxAttempts = 17
)

// The failures of a delivery that are tried again.
var (
	// errUnavailable has nothing to do with the report, which waits for as long as it lasts.
	errUnavailable = errors.New("the report processor is unavailable")
	// errTransient may be due to the report, so other reports go ahead of it.
	errTransient = errors.New("the report processor failed")
)

// destination takes a report as JSON.
type destination interface {
	deliver(ctx context.Context, report []byte) error
	close()
}

// forwarder delivers a spool's reports, so that a slow or dead destination holds up no agent.
type forwarder struct {
	name    string
	to      destination
	senders int
	spool   *spool
	log     zerolog.Logger
	// failedCount is how many reports were given up since the start.
	failedCount atomic.Int64
}

func (f *forwarder) run(ctx context.Context) {
	for {
		select {
		case report := <-f.spool.ready:
			f.process(ctx, report)
		case <-ctx.Done():
			return
		}
	}
}

func (f *forwarder) process(ctx context.Context, report *spooledReport) {
	err := f.deliverOnceAvailable(ctx, report)
	if err != nil && ctx.Err() != nil {
		return // The next start finds the report in the spool.
	}
	report.attemptCount++
	if errors.Is(err, errTransient) && report.attemptCount < maxAttempts {
		f.log.Warn().Err(err).Uint64("event", report.sequence).Msg("the report will be sent again")
		time.AfterFunc(time.Second<<(report.attemptCount-1), func() { f.spool.ready <- report })
		return
	}
	if err != nil {
		f.recordFailure(report.sequence, err)
	}
	if err := f.spool.remove(report); err != nil {
		f.log.Error().Err(err).Msg("the report stays in the spool, and will be sent again at the next start")
	}
}

func (f *forwarder) deliverOnceAvailable(ctx context.Context, report *spooledReport) error {
	for delay := time.Second; ; delay = min(2*delay, maxOutageDelay) {
		text, err := f.spool.read(ctx, report)
		if err == nil {
			err = f.to.deliver(ctx, text)
		}
		if ctx.Err() != nil || !errors.Is(err, errUnavailable) && !errors.Is(err, stream.ErrUnavailable) {
			return err
		}
		f.log.Warn().Err(err).Msg("reports wait in the spool")
		if err := wait.For(ctx, delay); err != nil {
			return err
		}
	}
}

func (f *forwarder) recordFailure(sequence uint64, err error) {
	f.failedCount.Add(1)
	f.log.Error().Err(err).Uint64("event", sequence).Msg("the report was not processed")
}
