package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
)

// StartServer starts a NATS server and waits until it is ready. It passes the
// server's fatal errors, then and later, to fatal.
func StartServer(ctx context.Context, settings *server.Options, log zerolog.Logger, fatal func(error)) (*server.Server, error) {
	started, err := server.NewServer(settings)
	if err != nil {
		return nil, err
	}
	starting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	started.SetLoggerV2(&logger{log: log, fatal: func(err error) { fail(err); fatal(err) }}, false, false, false)
	started.Start()
	for !started.ReadyForConnections(50 * time.Millisecond) {
		if starting.Err() != nil {
			started.Shutdown()
			started.WaitForShutdown()
			return nil, context.Cause(starting)
		}
	}
	return started, nil
}
