package bus

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"
)

// logger passes the server's messages to zerolog, and its fatal ones to the owner.
type logger struct {
	log   zerolog.Logger
	fatal func(error)
}

// harmless opens the messages that are not for the operator: our clients all
// begin with the handshake, and none uses the addresses that NATS would advertise.
var harmless = []string{`Clients that are not using "TLS Handshake First"`, "Address %q can not be resolved properly"}

func (l *logger) write(level zerolog.Level, format string, arguments []any) {
	if slices.ContainsFunc(harmless, func(opening string) bool { return strings.HasPrefix(format, opening) }) {
		level = zerolog.DebugLevel
	}
	l.log.WithLevel(level).Str("part", "nats").Msgf(format, arguments...)
}

// storageFailures are parts of the messages after which JetStream takes no write until the server restarts.
var storageFailures = []string{"critical write error", "will be disabled"}

func (l *logger) Errorf(format string, v ...any) {
	l.write(zerolog.ErrorLevel, format, v)
	if slices.ContainsFunc(storageFailures, func(part string) bool { return strings.Contains(strings.ToLower(format), part) }) {
		l.fatal(fmt.Errorf("the store cannot write to its disk; free space or repair the disk, then start the server again: "+format, v...))
	}
}

func (l *logger) Noticef(format string, v ...any) { l.write(zerolog.DebugLevel, format, v) }
func (l *logger) Warnf(format string, v ...any)   { l.write(zerolog.WarnLevel, format, v) }
func (l *logger) Debugf(format string, v ...any)  { l.write(zerolog.TraceLevel, format, v) }
func (l *logger) Tracef(format string, v ...any)  { l.write(zerolog.TraceLevel, format, v) }
func (l *logger) Fatalf(format string, v ...any)  { l.fatal(fmt.Errorf(format, v...)) }
