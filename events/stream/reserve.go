package stream

import "context"

type reserveKey struct{}

// WithReserve lets the writes made under the returned context use the disk
// space that is reserved for a server's start and for retention.
func WithReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}

// CheckWritable returns the reason to refuse a write made under ctx, if there is one.
func (b Broker) CheckWritable(ctx context.Context) error {
	err := b.Writable()
	if err != nil && b.ReserveWritable != nil && ctx.Value(reserveKey{}) != nil {
		return b.ReserveWritable()
	}
	return err
}
