package projections

// Len counts the exports that match, the collector's own included.
func (s Selection) Len() int { return len(s.found) }
