package harness

import (
	"flag"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"bunraku/events"
)

var previousBinary = flag.String("previous-bunraku", "", "the binary of the previous cluster version, instead of one linked from this tree")

// versionBuilds holds, by cluster version, a function that builds the binary once.
var versionBuilds sync.Map

// BinaryForVersion returns a binary whose highest cluster version is version.
func BinaryForVersion(t testing.TB, version int) string {
	t.Helper()
	if version == events.SupportedVersion() {
		return Binary(t)
	}
	if version == events.SupportedVersion()-1 && *previousBinary != "" {
		return *previousBinary
	}
	build, _ := versionBuilds.LoadOrStore(version, sync.OnceValues(func() (string, error) {
		binary := filepath.Join(binaryFolder, fmt.Sprint("bunraku-", version))
		return binary, buildTo(binary, fmt.Sprint("-ldflags=-s -X=bunraku/events.supportedVersion=", version))
	}))
	binary, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// IsPreviousRelease reports whether binary was given with -previous-bunraku, and so may lack this tree's fixes.
func IsPreviousRelease(binary string) bool { return binary != "" && binary == *previousBinary }
