package system

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// Shrink gives back what an idle process does not need: free heap, and its
// hold on the pages of its code. Those stay cached until the kernel has a
// better use for them, and come back when they are next run.
func Shrink() {
	debug.FreeOSMemory()
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		// Code is never written to, so its file has all that is dropped.
		if _, err := fmt.Sscanf(line, "%x-%x r-xp", &start, &end); err == nil && strings.Contains(line, " /") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // It is only advice.
		}
	}
}
