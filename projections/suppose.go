package projections

import "bunraku/events"

// Suppose returns the state after an event that is in no log, for trying a change out.
func (s *State) Suppose(body events.Body) *State {
	return s.Apply(events.Event{Sequence: s.Sequence + 1, Type: body.EventType(), Body: body})
}

// SupposeExports returns the state in which a node exports other resources.
func (s *State) SupposeExports(certname string, exports events.ExportSet) *State {
	next := *s
	next.Exports.set(Exporter{Node: certname}.withExports(exports))
	next.followHome(certname, Stamp{})
	return &next
}
