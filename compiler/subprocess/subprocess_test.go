package subprocess

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func shell(t *testing.T, script string, timeout time.Duration) ([]byte, error) {
	return Run(t.Context(), Command{Args: []string{"sh", "-c", script}, Stdin: []byte("in"), Timeout: timeout})
}

func TestOutputIsReturnedWithoutErrors(t *testing.T) {
	if output, err := shell(t, "cat; echo noise >&2", time.Minute); err != nil || string(output) != "in" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestOnlyAnExitStatusIsAnExitError(t *testing.T) {
	_, err := shell(t, "echo why >&2; exit 3", time.Minute)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || !strings.HasSuffix(err.Error(), "why") {
		t.Errorf("got %v", err)
	}
	_, err = shell(t, "sleep 600 & wait", 50*time.Millisecond)
	if _, exited := errors.AsType[*exec.ExitError](err); exited || err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("got %v", err)
	}
}
