// Package store opens a data folder and all that is kept in it, alone, as a
// member of a cluster, or on a NATS that others run. It also checks, trims,
// backs up and restores it.
package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"bunraku/events/blob"
	"bunraku/events/bus"
	"bunraku/events/catalogs"
	"bunraku/events/document"
	"bunraku/events/journal"
	"bunraku/events/queue"
	"bunraku/events/snapshot"
	"bunraku/events/stream"
	"bunraku/events/vault"
)

// Options say where a store is.
type Options struct {
	// Data is the data folder. It is set up if it holds no store.
	Data string
	// KeyFile is where the key is, if not in the data folder.
	KeyFile string
	// BusListen is the address for nodes and workers. Without one, nothing listens.
	BusListen string
	// Join makes this server the given Member of a cluster. The folder remembers both.
	Join   *Invitation
	Member string
	// External keeps the streams on a NATS that others run, if it has a URL.
	External bus.External
	// Retention is how long history is kept. Zero is for ever. The store's owner applies it, with Retain.
	Retention time.Duration
	// Scratch is for a store whose loss does not matter. Its writes are not synced.
	Scratch bool
	Logger  zerolog.Logger
}

// Store is an open store.
type Store struct {
	Key       *vault.Key
	Bus       *bus.Bus
	Log       *journal.Log
	Blobs     *blob.Store
	Documents *document.Store
	Catalogs  *catalogs.Store
	Snapshots *snapshot.Store
	Queue     *queue.Queue

	// folder is nil for a worker.
	folder *folder
	mark   *journal.Mark
	broker stream.Broker
	// external is set for a server whose streams are on an external NATS.
	external *bus.External
	// serverCount is the number of NATS servers that run JetStream.
	serverCount int
	// life ends, with a cause, when the store fails or is closed.
	life    context.Context
	end     context.CancelCauseFunc
	tasks   sync.WaitGroup
	closers []func() error
}

// ErrClosed is the Err of a store that was closed in good order.
var ErrClosed = errors.New("the store is closed")

func newStore() *Store {
	s := &Store{mark: &journal.Mark{}, serverCount: 1}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Open locks a data folder and starts its bus. It refuses a damaged store.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := newStore()
	if err := s.open(ctx, options); err != nil {
		return nil, errors.Join(s.advise(err), s.Close())
	}
	return s, nil
}

// OpenExisting is Open for a command that runs without a server. It sets up no new store.
func OpenExisting(ctx context.Context, options Options) (*Store, error) {
	if _, err := readIdentity(options.Data); err != nil {
		return nil, err
	}
	return Open(ctx, options)
}

func (s *Store) open(ctx context.Context, options Options) error {
	if err := prepareMove(ctx, options); err != nil {
		return err
	}
	if err := s.start(ctx, options); err != nil {
		return err
	}
	if s.folder.Mode == Member || s.folder.Moving {
		if err := s.awaitStreams(ctx, options.Logger); err != nil {
			return err
		}
	}
	// A member outwaits the loss of its majority.
	err := stream.ErrUnavailable
	for first := true; errors.Is(err, stream.ErrUnavailable) && (first || s.folder.Mode == Member); first = false {
		err = s.openAndCheck(ctx)
	}
	return err
}

func (s *Store) openAndCheck(ctx context.Context) (err error) {
	if err := s.openStreams(ctx, 0); err != nil {
		return err
	}
	if s.folder.Moving {
		err = s.settle(ctx)
	} else {
		err = s.checkAtStart(ctx)
	}
	if err == nil {
		err = s.openQueue()
	}
	return err
}

func (s *Store) openQueue() (err error) {
	if s.Queue, err = queue.Open(s.broker, s.folder != nil); err == nil {
		s.tasks.Go(func() { s.Queue.RunHeartbeats(s.life) })
	}
	return err
}

// start goes as far as a broker to talk to.
func (s *Store) start(ctx context.Context, options Options) (err error) {
	if s.folder, err = openFolder(options); err != nil {
		return err
	}
	s.Key = s.folder.key
	s.closers = append(s.closers, s.folder.lock.Close)

	mark, err := journal.OpenMark(s.folder.file(markFile))
	if err != nil {
		return err
	}
	s.mark, s.closers = mark, append(s.closers, mark.Close)

	s.Bus, err = bus.Start(ctx, bus.Options{
		Folder: s.folder.streams(), Key: s.Key, Listen: options.BusListen, Cluster: s.folder.Cluster,
		Unsynced: options.Scratch, Logger: options.Logger, Fatal: s.end, BeforeJoin: s.folder.markShared,
	})
	if err != nil {
		return err
	}
	s.closeLater(s.Bus)
	if s.folder.Mode == OnExternal {
		return s.useExternal(ctx, options)
	}
	if err := s.use(s.Bus); err != nil {
		return err
	}
	s.broker.Writable, s.broker.ReserveWritable = s.folder.writable, s.folder.checkReserveWritable
	if s.folder.Mode == Member {
		s.broker.Replicas, s.broker.OwnCopy, s.serverCount = clusterSize, true, clusterSize
	}
	return nil
}

func (s *Store) closeLater(opened *bus.Bus) {
	s.closers = append(s.closers, func() error { opened.Close(); return nil })
}

// use keeps the streams at the other end of a connection.
func (s *Store) use(holder *bus.Bus) (err error) {
	s.broker = stream.Broker{
		Conn: holder.Conn(), Replicas: 1, Alone: holder.Alone, Writable: func() error { return nil },
		WriteFailed: new(atomic.Bool),
		Damaged:     func(damage *stream.Damage) { s.end(s.advise(damage)) },
	}
	s.broker.JetStream, err = jetstream.New(holder.Conn())
	return err
}

func (s *Store) useExternal(ctx context.Context, options Options) error {
	servers, err := options.External.CheckServers(ctx, options.Logger)
	if err != nil {
		return err
	}
	external, err := options.External.Connect(options.Logger)
	if err != nil {
		return err
	}
	s.closeLater(external)
	s.recheckAfterReconnects(external.Conn(), options)
	if err := errors.Join(external.ClaimServer(ctx), s.use(external)); err != nil {
		return err
	}
	s.broker.Cipher, s.serverCount, s.external = s.Key, servers, &options.External
	if servers >= clusterSize {
		s.broker.Replicas = clusterSize
	}
	return nil
}

// openStreams opens the log and the blobs. A new log begins at first.
func (s *Store) openStreams(ctx context.Context, first uint64) (err error) {
	if s.Log, err = journal.Open(ctx, s.broker, journal.Options{Key: s.Key, Mark: s.mark, First: first}); err != nil {
		return err
	}
	if s.Blobs, err = blob.Open(ctx, s.broker); err != nil {
		return err
	}
	snapshot.RemoveAbandoned()
	s.Documents, s.Catalogs, s.Snapshots = document.New(s.Blobs), catalogs.New(s.Blobs), snapshot.New(s.Blobs, s.folder.private()...)
	s.closers = append(s.closers, s.Snapshots.Close)
	return nil
}

// Attach opens a store that servers keep, as a worker does, with no data folder.
// The options have either an invitation, or an external NATS and a key file.
func Attach(ctx context.Context, options Options) (*Store, error) {
	s := newStore()
	if err := s.attach(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) attach(ctx context.Context, options Options) (err error) {
	if options.Join != nil {
		s.Key = options.Join.Key
		s.Bus, err = bus.Join(options.Join.Members, s.Key, options.Logger)
	} else if s.Key, err = vault.ReadKey(options.KeyFile); err == nil {
		s.Bus, err = options.External.Connect(options.Logger)
	}
	if err != nil {
		return err
	}
	s.closeLater(s.Bus)
	if err := s.use(s.Bus); err != nil {
		return err
	}
	if options.Join == nil {
		s.broker.Cipher = s.Key
	}
	if err := s.awaitStreams(ctx, options.Logger); err != nil {
		return err
	}
	if err := s.openStreams(ctx, 0); err != nil {
		return err
	}
	return s.openQueue()
}

// Done is closed when the store has found damage, has failed or is closed. Its
// owner must then stop serving.
func (s *Store) Done() <-chan struct{} { return s.life.Done() }

// Err returns why Done is closed, or nil.
func (s *Store) Err() error { return context.Cause(s.life) }

// Close stops the bus and unlocks the folder. It may be called again.
func (s *Store) Close() error {
	s.end(ErrClosed)
	s.tasks.Wait()
	var failure error
	for _, release := range slices.Backward(s.closers) {
		failure = errors.Join(failure, release())
	}
	s.closers = nil
	return failure
}
