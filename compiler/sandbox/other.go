//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
)

// ForkSyscalls is empty, since only Linux has Landlock.
var ForkSyscalls map[string]int

var errNotLinux = errors.New("only Linux has Landlock")

// LandlockVersion returns an error that says why there is no Landlock.
func LandlockVersion() (int, error) { return 0, errNotLinux }

func buildRuleset(Policy) (*Ruleset, error) { return nil, errNotLinux }

func startRestricted(*exec.Cmd, *os.File) error { return errNotLinux }

func (*Ruleset) checkReadable(*os.File) error { return errNotLinux }
