// Package harness runs the real bunraku binary for end-to-end tests.
package harness

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is generous because a loaded machine is no fault.
const Patience = 3 * time.Minute

var (
	givenBinary  = flag.String("bunraku", "", "a binary to test, instead of one built from this tree")
	binaryFolder string
)

var buildBinary = sync.OnceValues(func() (string, error) {
	if *givenBinary != "" {
		return *givenBinary, nil
	}
	if binaryFolder == "" {
		return "", errors.New("the package's TestMain must call harness.Main")
	}
	binary := filepath.Join(binaryFolder, "bunraku")
	return binary, buildTo(binary)
})

func buildTo(binary string, flags ...string) error {
	build := exec.Command("go", slices.Concat([]string{"build", "-trimpath", "-o", binary}, flags, []string{"bunraku/cmd/bunraku"})...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building bunraku: %w\n%s", err, output)
	}
	return nil
}

// Main runs a package's tests and then removes the binary that they shared.
func Main(m *testing.M) {
	if configFile := os.Getenv(natsConfigVariable); configFile != "" {
		runNATS(configFile)
		return
	}
	var err error
	if binaryFolder, err = os.MkdirTemp("", "bunraku-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryFolder)
	m.Run()
}

// Binary returns the path of the binary, built on first need.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Command prepares a run of the binary that ends with the test at the latest.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return commandFor(t, "", args...)
}

// commandFor is Command for another binary, unless binary is empty.
func commandFor(t testing.TB, binary string, args ...string) *exec.Cmd {
	t.Helper()
	if binary == "" {
		binary = Binary(t)
	}
	// Not t.Context: cleanups may still need the process.
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	// An empty config file keeps the host's own out of the test, and no test may ask a metadata service.
	command.Env = append(os.Environ(), "BUNRAKU_CONFIG="+os.DevNull, "BUNRAKU_CLOUD_FACTS=false")
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.WaitDelay = time.Second
	return command
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Finish runs any command to its end, whatever its exit code.
func Finish(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// Try runs the binary, whatever its exit code.
func Try(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Run runs the binary, requires success, and returns its standard output.
func Run(t testing.TB, args ...string) string {
	t.Helper()
	result := Try(t, args...)
	if result.ExitCode != 0 {
		t.Fatalf("bunraku %s: exit code %d\n%s%s", strings.Join(args, " "), result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
