package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"bunraku/events/bus"
	"bunraku/events/journal"
)

// recheckAfterReconnects stops the store if the external NATS comes back with settings that would be refused at a start.
func (s *Store) recheckAfterReconnects(conn *nats.Conn, options Options) {
	conn.SetReconnectHandler(func(*nats.Conn) {
		if _, err := options.External.CheckServers(s.life, options.Logger); errors.Is(err, bus.ErrMisconfigured) {
			s.end(err)
		}
	})
}

// probeExternalWrites finds the failures that an external NATS reveals only to a writer: a storage
// limit, and a write error on a standalone server. A replicated stream with one changes its leader.
func (s *Store) probeExternalWrites(ctx context.Context) error {
	if s.serverCount == 1 {
		if err := s.external.CheckStream(ctx, journal.StreamName); err != nil {
			return err
		}
	}
	return s.Blobs.ProbeWrite(ctx)
}
