package store

import (
	"context"
	"errors"
)

// CheckHealth returns why the store cannot take a write or serve a read now, or nil.
// It retries until ctx ends, so the caller sets a short timeout.
func (s *Store) CheckHealth(ctx context.Context) error {
	if err := errors.Join(s.Err(), s.broker.Writable()); err != nil {
		return err
	}
	if err := s.probeStreams(ctx); err != nil {
		return err
	}
	if s.external != nil && s.broker.WriteFailed.Load() {
		if err := s.probeExternalWrites(ctx); err != nil {
			return err
		}
		s.broker.WriteFailed.Store(false)
	}
	return nil
}

func (s *Store) probeStreams(ctx context.Context) error {
	if err := s.Log.Probe(ctx); err != nil {
		return err
	}
	return s.Blobs.Probe(ctx)
}
