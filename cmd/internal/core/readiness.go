package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"bunraku/events/store"
)

const (
	// readinessTimeout bounds one check. A store that is slower counts as unavailable.
	readinessTimeout = 2 * time.Second
	// readinessMaxAge bounds the load that polling causes, however many callers poll.
	readinessMaxAge = 200 * time.Millisecond
)

// errStoreUnavailable is the public form of every cause other than a full disk.
var errStoreUnavailable = errors.New("the store is unavailable")

// readiness caches the result of the latest check.
type readiness struct {
	mutex     sync.Mutex
	checkedAt time.Time
	err       error
}

// CheckReady returns nil if this server can serve a catalog now. The error's text
// may be shown to anyone; the log has the full cause.
func (s *Service) CheckReady(ctx context.Context) error {
	cached := &s.readiness
	cached.mutex.Lock()
	defer cached.mutex.Unlock()
	if time.Since(cached.checkedAt) < readinessMaxAge {
		return cached.err
	}
	// Other callers share the result, so this one's disconnection must not decide it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readinessTimeout)
	defer cancel()
	cause := s.probe(ctx)
	previous := cached.err
	switch {
	case cause == nil:
		cached.err = nil
	case errors.Is(cause, store.ErrDiskFull):
		cached.err = store.ErrDiskFull
	default:
		cached.err = errStoreUnavailable
	}
	if cause == nil && previous != nil {
		s.config.Logger.Info().Msg("catalogs can be served again")
	} else if !errors.Is(cached.err, previous) {
		s.config.Logger.Error().Err(cause).Msg("catalogs cannot be served")
	}
	cached.checkedAt = time.Now()
	return cached.err
}

func (s *Service) probe(ctx context.Context) error {
	if err := s.Store.CheckHealth(ctx); err != nil {
		return err
	}
	if _, err := s.View.Current(ctx); err != nil {
		return fmt.Errorf("the projections are behind the log: %w", err)
	}
	return nil
}
