package journal

// Prefix returns a view, for reading only, whose head is the event at sequence.
// No other process may be writing to the log.
func (l *Log) Prefix(sequence uint64) *Log {
	return &Log{stream: l.stream, sealKey: l.sealKey, mark: &Mark{content: markContent{Acknowledged: sequence}}}
}
