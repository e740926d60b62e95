// Package storetest opens real stores for tests, within the test's own process.
package storetest

import (
	"testing"

	"github.com/rs/zerolog"

	"bunraku/events/store"
)

// New returns an empty store that listens nowhere and is closed with the test.
func New(t testing.TB) *store.Store {
	t.Helper()
	return Open(t, t.TempDir())
}

// Open is New in a given folder. To restart, close the store and open the folder again.
func Open(t testing.TB, data string) *store.Store {
	t.Helper()
	return With(t, store.Options{Data: data, Scratch: true, Logger: zerolog.Nop()})
}

// With is New with options.
func With(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	opened, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
	return opened
}
