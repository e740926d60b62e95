package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
)

func nodeCommand() *cobra.Command {
	return commandGroup("node", "Manage nodes", nodeDeactivateCommand())
}

func nodeDeactivateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deactivate NODE...",
		Short: "Withdraw a node's exports until it submits facts again",
		Args:  cobra.MinimumNArgs(1),
	}
	connect := serverFlags(command)
	command.RunE = func(command *cobra.Command, nodes []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		for _, node := range nodes {
			if _, err := control.Deactivate.Call(command.Context(), client, control.NodeRequest{Node: node}); err != nil {
				return err
			}
			fmt.Fprintf(command.ErrOrStderr(), "%s is deactivated\n", node)
		}
		return nil
	}
	return command
}
