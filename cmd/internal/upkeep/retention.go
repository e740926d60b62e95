package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"bunraku/events/store"
	"bunraku/events/stream"
	"bunraku/events/wait"
	"bunraku/projections/live"
)

const (
	diskPollInterval = 2 * time.Second
	trimInterval     = time.Hour
	// Collection reads the whole store, so it is rare unless space is short.
	collectInterval = 24 * time.Hour
	// minReclaimInterval applies to a low or full disk, if the retention is shorter than trimInterval.
	minReclaimInterval = 5 * time.Second
)

// DiskMonitor watches the data directory's disk and applies retention.
type DiskMonitor struct {
	Store *store.Store
	// Retention is how long history is kept. Zero is for ever.
	Retention time.Duration
	Logger    zerolog.Logger

	lastState             store.DiskState
	lastTrim, lastCollect time.Time
}

// Run polls the disk until the context ends.
func (m *DiskMonitor) Run(ctx context.Context) {
	m.lastState = store.DiskOK
	for {
		if err := m.poll(ctx); err != nil && ctx.Err() == nil {
			m.Logger.Error().Err(err).Msg("retention failed, and will be tried again")
		}
		if wait.For(ctx, diskPollInterval) != nil {
			return
		}
	}
}

func (m *DiskMonitor) poll(ctx context.Context) error {
	space, err := m.Store.DiskSpace()
	if err != nil {
		return err
	}
	if space.State != m.lastState {
		m.lastState = space.State
		level := map[store.DiskState]zerolog.Level{store.DiskOK: zerolog.InfoLevel, store.DiskLow: zerolog.WarnLevel, store.DiskFull: zerolog.ErrorLevel}
		m.Logger.WithLevel(level[space.State]).Msg("disk: " + m.describe(space))
	}
	dropped, err := m.applyRetention(stream.WithReserve(ctx), space.State != store.DiskOK)
	if dropped != (store.Dropped{}) {
		m.Logger.Info().Uint64("events", dropped.Events).Int("blobs", dropped.Blobs).Msg("dropped old history")
	}
	return errors.Join(err, m.Store.RestoreReserve())
}

// applyRetention does what is due. The leader does so for a cluster, and so does any member that is short of space.
func (m *DiskMonitor) applyRetention(ctx context.Context, isShortOfSpace bool) (dropped store.Dropped, err error) {
	now, interval := time.Now(), trimInterval
	if isShortOfSpace {
		interval = min(max(m.Retention, minReclaimInterval), trimInterval)
	}
	if m.Retention == 0 || now.Sub(m.lastTrim) < interval || !isShortOfSpace && !m.Store.Bus.Leads() {
		return dropped, nil
	}
	defer func() { m.lastTrim = time.Now() }()
	if !isShortOfSpace && now.Sub(m.lastCollect) < collectInterval {
		dropped.Events, err = m.Store.Trim(ctx, now.Add(-m.Retention))
		return dropped, err
	}
	var checkpointErr error
	if isShortOfSpace {
		// If this checkpoint does not fit, the earlier ones still let retention make space for it.
		checkpointErr = live.CheckpointBefore(ctx, m.Store, now.Add(-m.Retention))
	}
	if dropped, err = m.Store.Retain(ctx, now, m.Retention); err == nil {
		m.lastCollect = now
	}
	return dropped, errors.Join(checkpointErr, err)
}
