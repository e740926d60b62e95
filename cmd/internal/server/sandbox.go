package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/control"
	"bunraku/compiler/sandbox"
	"bunraku/events/store"
	"bunraku/projections/live"
)

// NewPolicy returns what a process that has a store open keeps from module code.
// privateFiles are those besides the store's and the CA's, such as an invitation.
func NewPolicy(stored *store.Store, options store.Options, privateFiles []string) sandbox.Policy {
	policy := sandbox.Policy{Denied: slices.Concat(options.PrivatePaths(), privateFiles), ReadOnly: []string{stored.Snapshots.UnpackPattern()}}
	if options.Data != "" {
		policy.Denied = append(policy.Denied, ca.PrivatePaths(options.Data)...)
		policy.ReadOnly = append(policy.ReadOnly, ca.PublicPaths(options.Data)...)
	}
	if executable, err := os.Executable(); err == nil {
		policy.ReadOnly = append(policy.ReadOnly, executable)
	}
	policy.Denied = slices.DeleteFunc(policy.Denied, func(path string) bool { return path == "" || path == os.DevNull })
	for i, path := range policy.Denied {
		if absolute, err := filepath.Abs(path); err == nil {
			policy.Denied[i] = absolute
		}
	}
	slices.Sort(policy.Denied)
	policy.Denied = slices.Compact(policy.Denied)
	return policy
}

// addLoggedPaths returns a source of policy, with the private paths that servers
// have logged and that exist on this host. A worker or a member may share a host
// with a server, and a server that has joined a cluster is no longer given its invitation.
func addLoggedPaths(policy sandbox.Policy, view *live.View) func() sandbox.Policy {
	return func() sandbox.Policy {
		extended := policy
		for _, path := range view.State().PrivatePaths {
			if slices.Contains(policy.Denied, path) {
				continue
			}
			if _, err := os.Lstat(path); err == nil {
				extended.Denied = append(slices.Clip(extended.Denied), path)
			}
		}
		return extended
	}
}

const unconfinedWarning = "module code is NOT confined: Ruby, generate and config_version can read the store's key, the CA's key and operators' credentials"

func warnIfUnconfined(logger zerolog.Logger) {
	if _, err := sandbox.LandlockVersion(); err != nil {
		logger.Warn().Err(err).Msg(unconfinedWarning)
	}
}

// sandboxStatus says whether module code is confined on this host.
type sandboxStatus struct {
	Confined        bool     `json:"confined"`
	LandlockVersion int      `json:"landlock_version"`
	Warnings        []string `json:"warnings"`
}

func getSandboxStatus(confinement *sandbox.Sandbox) (status sandboxStatus, err error) {
	version, unsupported := sandbox.LandlockVersion()
	if unsupported != nil {
		status.Warnings = []string{unconfinedWarning + ", because " + unsupported.Error()}
		return status, nil
	}
	status.Confined, status.LandlockVersion = true, version
	if version < sandbox.TruncateVersion {
		status.Warnings = append(status.Warnings, "module code can truncate the store's files: Landlock prevents that from Linux 6.2 on")
	}
	ruleset, err := confinement.Ruleset()
	if err == nil && len(ruleset.Unlistable) > 0 {
		status.Warnings = append(status.Warnings, "module code cannot use the files in "+strings.Join(ruleset.Unlistable, ", ")+
			": this user cannot list a directory that holds a protected path")
	}
	return status, err
}

// sandboxSection is the sandbox's part of `status`.
func sandboxSection(confinement *sandbox.Sandbox) control.Section {
	return control.NewSection("sandbox", func(context.Context) (sandboxStatus, []string, error) {
		status, err := getSandboxStatus(confinement)
		if !status.Confined {
			return status, status.Warnings, err
		}
		return status, append([]string{fmt.Sprintf("module code is confined by Landlock, version %d", status.LandlockVersion)}, status.Warnings...), err
	})
}
