// Package sandbox keeps the server's keys, credentials and memory from module
// code: Ruby, generate(), config_version, and file() with an absolute path.
//
// Processes are confined with Landlock, which can only grant access. To protect
// a path, a ruleset grants access to each other entry of each of its ancestor
// directories. An entry that is later added to such a directory needs a new
// ruleset, so callers ask for the current one before each use.
package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// TruncateVersion is the first version of Landlock that restricts truncate(2).
const TruncateVersion = 3

// Policy lists the protected files and directories, which need not exist. In
// the last element of a path, a trailing * matches any suffix.
type Policy struct {
	// Denied paths can be neither read nor written.
	Denied []string
	// ReadOnly paths can be read and executed.
	ReadOnly []string
	// Directories are those that module code may create. One that is missing from an
	// ancestor of a protected path is created for it, since it could not do that itself.
	Directories []string
}

// Sandbox enforces a policy. A nil Sandbox confines nothing. It is safe for concurrent use.
type Sandbox struct {
	getPolicy func() Policy

	mutex   sync.Mutex
	policy  Policy
	ruleset *Ruleset
}

// New returns a sandbox that calls getPolicy before each use.
func New(getPolicy func() Policy) *Sandbox { return &Sandbox{getPolicy: getPolicy} }

// Ruleset is a policy applied to the file system at one time. It is immutable to its users.
type Ruleset struct {
	// File is the Landlock ruleset. It is nil if the kernel has no Landlock.
	File *os.File
	// TempDir replaces TMPDIR if that is an ancestor of a protected path. Otherwise it is empty.
	TempDir string
	// Unlistable are the ancestors whose entries are unknown, and therefore not granted.
	Unlistable []string

	root      *pathNode
	ancestors []*directoryListing
}

// Ruleset returns the current ruleset: the same pointer until the policy
// changes or an ancestor of a protected path gains an entry. It is nil for a nil Sandbox.
func (s *Sandbox) Ruleset() (*Ruleset, error) {
	if s == nil {
		return nil, nil
	}
	policy := s.getPolicy()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	samePolicy := slices.Equal(policy.Denied, s.policy.Denied) && slices.Equal(policy.ReadOnly, s.policy.ReadOnly)
	if s.ruleset != nil && samePolicy && s.ruleset.isCurrent() {
		return s.ruleset, nil
	}
	ruleset, err := buildRuleset(policy)
	if err != nil {
		return nil, fmt.Errorf("building the Landlock ruleset for module code: %w", err)
	}
	s.policy, s.ruleset = policy, ruleset
	return ruleset, nil
}

func (r *Ruleset) isCurrent() bool {
	if r.TempDir != "" && !isPrivateDirectory(r.TempDir) {
		return false
	}
	return !slices.ContainsFunc(r.ancestors, (*directoryListing).hasNewEntry)
}

// Start starts command under the current ruleset.
func (s *Sandbox) Start(command *exec.Cmd) error {
	ruleset, err := s.Ruleset()
	if err != nil {
		return err
	}
	return ruleset.Start(command)
}

// Start starts command under the ruleset, without the BUNRAKU_* variables of
// this process. A nil Ruleset starts it unconfined. An empty one only removes
// the variables and privileges, for a program that confines its own forks.
func (r *Ruleset) Start(command *exec.Cmd) error {
	if r == nil {
		return command.Start()
	}
	command.Env = slices.DeleteFunc(command.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "BUNRAKU_") || strings.HasPrefix(variable, "NOTIFY_SOCKET=")
	})
	if r.TempDir != "" {
		command.Env = append(command.Env, "TMPDIR="+r.TempDir)
	}
	return startRestricted(command, r.File)
}

// Open opens a file for reading in this process, on behalf of module code. It
// fails with fs.ErrPermission for a denied path, with or without Landlock.
func (s *Sandbox) Open(name string) (*os.File, error) {
	ruleset, err := s.Ruleset()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil || ruleset == nil {
		return file, err
	}
	if err := ruleset.checkReadable(file); err != nil {
		file.Close()
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

// makeTempDir returns this user's directory under the system's temporary directory, or "" if it cannot be had.
func makeTempDir() string {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("bunraku-tmp-%d", os.Geteuid()))
	_ = os.Mkdir(dir, 0o700) // isPrivateDirectory checks the result
	if !isPrivateDirectory(dir) {
		return ""
	}
	return dir
}
