package cli

import (
	"cmp"
	"runtime/debug"
)

// commit is set by the linker in a release build.
var commit string

// version names the commit that the binary was built from.
func version() string {
	stamped, changed := "unknown", ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			switch {
			case setting.Key == "vcs.revision":
				stamped = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				changed = "-dirty"
			}
		}
	}
	return "commit " + cmp.Or(commit, stamped+changed)
}
