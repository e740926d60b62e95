package rubyproc

import (
	"errors"
	"fmt"
	"os/exec"
)

// ErrMissing means that this machine has no Ruby, or none with Puppet's library.
var ErrMissing = errors.New("no Ruby with Puppet's library was found: install the puppet-agent or openvox-agent package")

// packagedRuby is where Puppet's and OpenVox's own packages keep their Ruby.
// Distributions' packages use the system's.
const packagedRuby = "/opt/puppetlabs/puppet/bin/ruby"

// Find returns the path of the chosen interpreter, or with no choice, of the
// one that an installed Puppet would run on.
func Find(chosen string) (string, error) {
	if chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("the chosen Ruby cannot be run: %w", err)
		}
		return path, nil
	}
	for _, candidate := range []string{packagedRuby, "ruby"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", ErrMissing
}
