package stream

import (
	"context"
	"sync/atomic"

	"bunraku/events"
)

// Meter counts the blob bytes written for an account until an event records them.
// The methods of a nil Meter do nothing.
type Meter struct {
	account   string
	blobBytes atomic.Int64
}

type meterKey struct{}

// WithAccount charges the writes made under the returned context to an account.
func WithAccount(ctx context.Context, account string) context.Context {
	return context.WithValue(ctx, meterKey{}, &Meter{account: account})
}

// MeterFrom returns the context's meter, or nil.
func MeterFrom(ctx context.Context) *Meter {
	meter, _ := ctx.Value(meterKey{}).(*Meter)
	return meter
}

// Add changes the count of blob bytes that no event has recorded.
func (m *Meter) Add(blobBytes int64) {
	if m != nil {
		m.blobBytes.Add(blobBytes)
	}
}

// Charge returns what the next event must record.
func (m *Meter) Charge() events.Charge {
	if m == nil {
		return events.Charge{}
	}
	return events.Charge{Account: m.account, BlobBytes: m.blobBytes.Load()}
}
