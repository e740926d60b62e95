package projections

import "bunraku/events"

func (s *State) applyMigration(event events.Event) {
	body, ok := event.Body.(*events.ExportsMigrated)
	if node := s.Nodes.Get(event.Node); ok && (node == nil || node.Active() && node.Catalog == nil) {
		s.Exports.set(Exporter{Node: event.Node, Resources: body.Resources, Changed: stampOf(event)})
	}
}
