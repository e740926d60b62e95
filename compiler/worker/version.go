package worker

import (
	"debug/elf"
	"runtime/debug"
	"strings"
	"sync"

	"bunraku/events"
)

// Version names this build of the compiler. A catalog of another is not reused.
// Builds of one commit share a version, whatever their architecture.
var Version = sync.OnceValue(func() string {
	version := "(devel)"
	if build, known := debug.ReadBuildInfo(); known && build.Main.Version != "" {
		version = build.Main.Version
	}
	if version == "(devel)" || strings.HasSuffix(version, "+dirty") {
		return version + " " + events.Sum(buildID()).Short()
	}
	return version
})

// buildID returns the note in which the linker sums its inputs, if it can be read.
func buildID() []byte {
	executable, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer executable.Close()
	section := executable.Section(".note.go.buildid")
	if section == nil {
		return nil
	}
	note, _ := section.Data()
	return note
}
