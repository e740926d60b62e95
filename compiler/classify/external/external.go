// Package external asks a site's own programs about a node: its external node
// classifier and its trusted_external_command. It also drops blocked facts.
package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"bunraku/compiler/subprocess"
)

// DefaultTimeout bounds one run of a program.
const DefaultTimeout = 30 * time.Second

// programsPerCore bounds how many programs run at once. They mostly wait for a network.
const programsPerCore = 8

// Config names a site's programs. All of it is optional.
type Config struct {
	// Nodes is the classifier's command line, to which the certname is added.
	Nodes string
	// TrustedCommand is a program, or a folder of them.
	TrustedCommand string
	// YAMLDir and JSONDir are where each node's facts are written for the
	// classifier, as facts/CERTNAME.yaml and facts/CERTNAME.json.
	YAMLDir, JSONDir string
	Timeout          time.Duration
	// BlockedFacts are names, dotted paths, or /patterns/ of names.
	BlockedFacts []string
	Log          zerolog.Logger
}

// Sources runs a site's programs. It is safe for concurrent use.
type Sources struct {
	config     Config
	classifier []string
	blocklist  blocklist
	running    chan struct{}
}

// New checks the configuration, so that a mistake stops the server rather than each compile.
func New(config Config) (*Sources, error) {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	sources := &Sources{
		config:     config,
		classifier: strings.Fields(config.Nodes),
		running:    make(chan struct{}, programsPerCore*runtime.GOMAXPROCS(0)),
	}
	if _, err := exec.LookPath(config.Nodes); err == nil {
		sources.classifier = []string{config.Nodes} // a path that may hold spaces
	} else if len(sources.classifier) > 0 {
		if _, err := exec.LookPath(sources.classifier[0]); err != nil {
			return nil, fmt.Errorf("the external node classifier: %w", err)
		}
	}
	if _, err := sources.trustedPrograms(); err != nil {
		return nil, fmt.Errorf("the trusted external command: %w", err)
	}
	var err error
	sources.blocklist, err = parseBlocklist(config.BlockedFacts)
	return sources, err
}

func (s *Sources) run(ctx context.Context, args ...string) ([]byte, error) {
	select {
	case s.running <- struct{}{}:
		defer func() { <-s.running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	output, err := subprocess.Run(ctx, subprocess.Command{Args: args, Timeout: s.config.Timeout})
	// The node is told of the failure, and a program's complaints can quote its credentials.
	if failure, ok := errors.AsType[*subprocess.Failure](err); ok && failure.Said != "" {
		s.config.Log.Error().Err(err).Msg("an external program failed")
		return nil, fmt.Errorf("%w; the server's log has what it said", failure.Cause)
	}
	return output, err
}
