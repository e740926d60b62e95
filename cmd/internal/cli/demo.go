package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the whole system on a built-in site, and show what happens",
		Long:  "Run a server on a built-in site in a temporary folder, and take a tour of it. It needs no Ruby, root or network, and changes nothing on this host.",
		Args:  cobra.NoArgs,
	}
	serve := command.Flags().Bool("serve", false, "keep the server up, with simulated agents, and print a link to its console")
	command.RunE = func(command *cobra.Command, _ []string) error {
		return demo.Run(command.Context(), demo.Options{Serve: *serve, Out: command.OutOrStdout(), Bunraku: runWithin})
	}
	return command
}

// runWithin runs another command in this process, free of the host's configuration.
func runWithin(ctx context.Context, out, messages io.Writer, args ...string) error {
	root := NewRoot()
	root.PersistentPreRunE = nil
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(messages)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok && code == exitChanges {
		return nil
	}
	return err
}

// exitChanges is the exit code that only says that something would change.
const exitChanges = 2
