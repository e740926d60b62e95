package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"bunraku/events/blob"
	"bunraku/events/journal"
	"bunraku/events/stream"
)

// prepareMove begins a move, if the options ask a single server for one.
func prepareMove(ctx context.Context, options Options) error {
	wanted, err := options.wanted()
	if err != nil {
		return err
	}
	// If there is no identity to read, opening the folder says why.
	switch current, _ := readIdentity(options.Data); {
	case current.Mode != Single || wanted.Mode == Single:
		return nil
	case wanted.Mode == OnExternal:
		if _, err := options.External.CheckServers(ctx, options.Logger); err != nil {
			return err
		}
	case options.Join.Key.Fingerprint() != current.Key || wanted.Cluster.Self != 0:
		return fmt.Errorf("%s holds a store, and only the one that made the invitation can bring its history, as %s: join with an empty data folder",
			options.Data, wanted.Cluster.Members[0])
	}
	return depart(ctx, options, wanted)
}

// depart readies a single server's folder for a move to a cluster or to an external
// NATS. NATS cannot move streams, so the history goes by way of a backup. Until
// that is loaded, every start takes up the move again.
func depart(ctx context.Context, options Options, to identity) error {
	// If another process has just moved this store, these options no longer open it.
	return withStreams(ctx, Options{Data: options.Data, KeyFile: options.KeyFile, Logger: options.Logger}, func(s *Store) error {
		summary, err := s.BackupTo(ctx, s.folder.file(movingFile))
		if err != nil {
			return err
		}
		options.Logger.Info().Stringer("history", summary).Msg("moving this server's history")
		s.folder.Mode, s.folder.Cluster, s.folder.Moving = to.Mode, to.Cluster, true
		return s.folder.save()
	})
}

// loadingStream exists, empty, while a move is loading the log and the blobs.
const loadingStream = "BUNRAKU_LOADING"

var errNotLoaded = errors.New("the first server has not finished loading its history")

// checkLoaded returns errNotLoaded unless the streams exist and no move is loading them.
func (s *Store) checkLoaded(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// Unlike a request for one stream, this is always answered by the leader of the cluster's metadata.
	lister := s.broker.JetStream.StreamNames(ctx)
	exists := map[string]bool{}
	for name := range lister.Name() {
		exists[name] = true
	}
	if lister.Err() == nil && (!exists[blob.StreamName] || exists[loadingStream]) {
		return errNotLoaded
	}
	return lister.Err()
}

// awaitStreams returns once the log is there to be opened.
func (s *Store) awaitStreams(ctx context.Context, log zerolog.Logger) error {
	for reported := time.Now(); ; {
		err := s.checkLoaded(ctx)
		if s.folder != nil && s.folder.Moving && (errors.Is(err, errNotLoaded) || err == nil && !s.folder.Loading) {
			err = s.arrive(ctx)
			if err != nil && !errors.Is(err, stream.ErrUnavailable) {
				return err
			}
		}
		if err == nil {
			return nil
		}
		if time.Since(reported) > 5*time.Second {
			reported = time.Now()
			log.Warn().Err(err).Msg("waiting for the store: a new cluster needs all of its members, and an old one two")
		}
		if err := stream.Pause(ctx); err != nil {
			return err
		}
	}
}

// arrive loads the history that depart saved, in place of any part that an earlier try left.
func (s *Store) arrive(ctx context.Context) error {
	if err := s.clearUnfinished(ctx); err != nil {
		return err
	}
	if _, err := stream.Open(ctx, s.broker, jetstream.StreamConfig{Name: loadingStream}); err != nil {
		return err
	}
	saved, err := os.Open(s.folder.file(movingFile))
	if err != nil {
		return err
	}
	defer saved.Close()
	// The copy is shorter than the folder's mark until it is whole.
	mark := s.mark
	s.mark = &journal.Mark{}
	_, err = s.load(ctx, saved)
	s.mark = mark
	if err != nil {
		return err
	}
	return s.deleteStream(ctx, loadingStream)
}

// clearUnfinished deletes only streams that this folder's own move made.
func (s *Store) clearUnfinished(ctx context.Context) error {
	for _, name := range []string{journal.StreamName, blob.StreamName} {
		if err := s.deleteStream(ctx, name); err != nil {
			return err
		}
	}
	s.folder.Loading = true
	return s.folder.save()
}

// deleteStream deletes a stream if it exists. It refuses unless this folder's move may have created it.
func (s *Store) deleteStream(ctx context.Context, name string) error {
	err := s.broker.Persist(ctx, func(ctx context.Context) error {
		if _, err := s.broker.JetStream.Stream(ctx, name); err != nil {
			return err
		} else if !s.folder.Loading {
			return fmt.Errorf("there is already a stream %s, so this server's history stays in %s", name, s.folder.file(movingFile))
		}
		return s.broker.JetStream.DeleteStream(ctx, name)
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// settle ends a move, once the new log is known to hold all that the old one did.
func (s *Store) settle(ctx context.Context) error {
	if _, _, err := s.inspect(ctx, unhurried(ctx, 1<<50)); err != nil {
		return fmt.Errorf("checking the moved log against this server's own, which is kept in %s: %w", s.folder.file(movingFile), err)
	}
	s.folder.Moving, s.folder.Loading = false, false
	if err := s.folder.save(); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.folder.file(streamsFolder)), os.Remove(s.folder.file(movingFile)))
}
