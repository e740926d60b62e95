package worker

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/events"
	"bunraku/events/mask"
)

// longestMessage keeps a fail() of a whole data structure from filling an event.
const longestMessage = 16 << 10

// ErrorMessage turns a compile's error into what may be logged and shown.
func ErrorMessage(err error, secrets []string) events.Message {
	return messageOf(diagnostic.From(err, diagnostic.Place{}), mask.New(secrets...))
}

// Messages does the same for a compile's notices and warnings.
func Messages(result *compiler.Result) (messages []events.Message) {
	hidden := sync.OnceValue(func() mask.Mask { return mask.New(result.Secrets...) })
	for _, notice := range result.Notices {
		if notice.Level == functions.Notice {
			messages = append(messages, messageOf(&diagnostic.Diagnostic{Severity: "notice", Message: notice.Scope + ": " + notice.Text}, hidden()))
		}
	}
	for _, warning := range result.Warnings {
		messages = append(messages, messageOf(warning, hidden()))
	}
	return messages
}

func messageOf(d *diagnostic.Diagnostic, hidden mask.Mask) events.Message {
	clean := func(text string) string {
		if text = hidden.Text(text); len(text) > longestMessage {
			text = text[:longestMessage] + "…"
		}
		return strings.ToValidUTF8(text, string(utf8.RuneError))
	}
	message := events.Message{Level: string(d.Severity), Text: clean(d.Error()), File: clean(d.File), Line: d.Line}
	if d.Severity == diagnostic.Error && d.Text != "" {
		message.Detail = clean(d.Render())
	}
	return message
}

// logMessages logs each message once: every node of a role repeats the same ones.
func (a *attempt) logMessages(messages []events.Message) {
	for _, message := range messages {
		level := zerolog.InfoLevel
		if message.Level == string(diagnostic.Warning) {
			level = zerolog.WarnLevel
		}
		if _, logged := a.logged.AddIfAbsent(events.Sum([]byte(message.Text)), struct{}{}); logged {
			level = zerolog.DebugLevel
		}
		a.Logger.WithLevel(level).Str("node", a.node.Name).Msg(message.Text)
	}
}
