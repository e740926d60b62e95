package journal

import "context"

// Probe is stream.Stream.Probe for the log.
func (l *Log) Probe(ctx context.Context) error { return l.stream.Probe(ctx) }
