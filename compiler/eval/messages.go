package eval

import (
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
)

// maxMessages bounds the warnings, and the notices, that one compile keeps.
const maxMessages = 1000

// Notice is a message from debug(), info() or notice().
type Notice struct {
	Level functions.Level
	// Scope names the resource whose code logged it.
	Scope string
	Text  string
}

// messages is what a compile has to say besides its catalog.
type messages struct {
	warnings []*diagnostic.Diagnostic
	warned   map[diagnostic.Note]bool
	notices  []Notice
	// muted is set while a function is called only to see what depends on a secret.
	muted bool
}

// warn keeps a warning, once.
func (m *messages) warn(warning *diagnostic.Diagnostic) {
	key := diagnostic.Note{Message: warning.Message, Place: warning.Place}
	if m.warned[key] || len(m.warnings) >= maxMessages {
		return
	}
	if m.warned == nil {
		m.warned = map[diagnostic.Note]bool{}
	}
	m.warned[key] = true
	m.warnings = append(m.warnings, warning)
}

// strictly treats a problem as the strict setting says: as an error, a warning or nothing.
func (c *compile) strictly(problem *diagnostic.Diagnostic) error {
	severity, matters := c.settings.Severity()
	if matters && severity == diagnostic.Error {
		return problem
	} else if matters {
		problem.Severity = severity
		c.warn(problem)
	}
	return nil
}

// Log implements functions.Context.
func (s *scope) Log(level functions.Level, message string) {
	c := s.compile
	if c.muted {
		return
	}
	if level >= functions.Warning {
		warningCount := len(c.warnings)
		c.warn(diagnostic.Warningf(c.at.place(), "%s", message))
		c.memory.addRecord((len(c.warnings) - warningCount) * len(message))
	} else if len(c.notices) < maxMessages {
		c.memory.addRecord(len(message))
		c.notices = append(c.notices, Notice{level, s.resource.String(), message})
	}
}

// warnAbout passes on what the parser had to say about a manifest that is in use.
func (m *messages) warnAbout(used *manifest) {
	for _, warning := range used.Warnings {
		m.warn(warning)
	}
}
