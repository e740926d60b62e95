// Package test tries the real binary, end to end.
package test

import (
	"testing"

	"bunraku/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
