package eval

import "bunraku/events/value"

// unsetTrackingScope is a hiera.Scope that records the first variable that Hiera reads and that is not set.
type unsetTrackingScope struct {
	lookupScope
	firstUnset string
}

func (s *unsetTrackingScope) Variable(name string) (value.Value, bool) {
	v, found := s.lookupScope.Variable(name)
	if !found && s.firstUnset == "" {
		s.firstUnset = name
	}
	return v, found
}
