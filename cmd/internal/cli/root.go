// Package cli is the command line: one file a command, which reads flags,
// calls the package that does the work, and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Main runs the command that the process was started with and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	err := NewRoot().ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return 1
	}
	return 0
}

// exitCode ends a command that has already said all it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// NewRoot returns the tree of all commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:               "bunraku",
		Short:             "A Puppet server, database and classifier in one binary",
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return fillFlags(command) },
	}
	root.PersistentFlags().String(configFlag, defaultConfigFile, "YAML file of flag values")
	root.PersistentFlags().String(logLevelFlag, "info", "least level to log: debug, info, warn or error")

	// Without a server.
	root.AddCommand(compileCommand(), validateCommand())

	// The server and its code.
	root.AddCommand(serverCommand(), statusCommand(), deployCommand(), rollbackCommand(), classifyCommand())
	root.AddCommand(factsCommand(), catalogCommand(), watchCommand(), nodeCommand(), logCommand())

	// Certificates and lookup.
	root.AddCommand(caCommand(), lookupCommand(), migrateCommand())

	// History.
	root.AddCommand(diffCommand(), whyCommand(), impactCommand(), replayCommand(), rolloutCommand())

	// Queries.
	root.AddCommand(queryCommand(), consoleCommand())

	// Other datacenters, and a tour.
	root.AddCommand(datacenterCommand(), demoCommand())

	// The store and its peers.
	root.AddCommand(backupCommand(), restoreCommand(), fsckCommand(), workerCommand())
	root.AddCommand(commandGroup("cluster", "Add members and workers", inviteCommand()))

	// The agent.
	root.AddCommand(agentCommand(), applyCommand())

	return root
}

// commandGroup makes a command that only holds others, and fails on a word that names none.
func commandGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	group.AddCommand(commands...)
	return group
}
