//go:build !linux

package system

import "runtime/debug"

// Shrink gives back the free heap of an idle process.
func Shrink() { debug.FreeOSMemory() }
