// Package wait sleeps for as long as a context lets it.
package wait

import (
	"context"
	"time"
)

// For sleeps, and returns the context's error if that has ended meanwhile.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}
