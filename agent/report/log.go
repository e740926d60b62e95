package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"
)

// Level is one of Puppet's log levels.
type Level string

// The levels, from least to most severe.
const (
	Debug   Level = "debug"
	Info    Level = "info"
	Notice  Level = "notice"
	Warning Level = "warning"
	Err     Level = "err"
	Alert   Level = "alert"
	Emerg   Level = "emerg"
	Crit    Level = "crit"
)

// Agent is the source of the entries that are about no one resource.
const Agent = "Puppet"

// Entry is one line of a run's log.
type Entry struct {
	Level   Level     `json:"level"`
	Message string    `json:"message"`
	Source  string    `json:"source"`
	Tags    []string  `json:"tags"`
	Time    time.Time `json:"time"`
	File    string    `json:"file,omitzero"`
	Line    int       `json:"line,omitzero"`
}

// Log shows an entry and, from notices up, keeps it for the server.
func (r *Report) Log(entry Entry) {
	// Commands print any bytes, and the report is JSON.
	entry.Message = strings.ToValidUTF8(entry.Message, "\uFFFD")
	line := r.logger.WithLevel(entry.Level.zerolog())
	if entry.Source != Agent {
		line = line.Str("source", entry.Source)
	}
	line.Msg(entry.Message)
	if entry.Level != Debug && entry.Level != Info {
		entry.Time = time.Now()
		entry.Tags = append([]string{string(entry.Level)}, entry.Tags...)
		r.Logs = append(r.Logs, entry)
	}
}

// Logf logs something about the run as a whole.
func (r *Report) Logf(level Level, format string, arguments ...any) {
	r.Log(Entry{Level: level, Source: Agent, Message: fmt.Sprintf(format, arguments...)})
}

func (l Level) zerolog() zerolog.Level {
	switch l {
	case Debug, Info:
		return zerolog.DebugLevel
	case Notice:
		return zerolog.InfoLevel
	case Warning:
		return zerolog.WarnLevel
	default:
		return zerolog.ErrorLevel
	}
}
