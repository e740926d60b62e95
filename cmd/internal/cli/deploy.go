package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
)

// nowFlag adds --now to a command whose change otherwise reaches subscribers in waves.
func nowFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("now", false, "move all subscribed agents at once, not in waves")
}

func deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy [ENVIRONMENT...]",
		Short: "Snapshot the environmentpath into the log",
		Long:  "Snapshot environments into the log, all at once. With none named, deploy all, and drop those that have left the disk.",
	}
	asJSON, now := jsonFlag(command), nowFlag(command)
	force := command.Flags().Bool("force", false, "deploy the disk as it is, even where an input is missing, empty or an older copy")
	callOnRun(command, control.Deploy,
		func(args []string) control.DeployRequest {
			return control.DeployRequest{Environments: args, Now: *now, Force: *force}
		},
		func(result core.DeployResult) error { return printDeploy(command, result, *asJSON) })
	return command
}

func rollbackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback ENVIRONMENT",
		Short: "Go back to an environment's snapshot before",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	callOnRun(command, control.Rollback,
		func(args []string) control.RollbackRequest { return control.RollbackRequest{Environment: args[0]} },
		func(result core.DeployResult) error { return printDeploy(command, result, *asJSON) })
	return command
}

func printDeploy(command *cobra.Command, result core.DeployResult, asJSON bool) error {
	printWarnings(command, result.Warnings)
	if result.Halted != "" {
		printWarnings(command, []string{"the rollout is still stopped (" + result.Halted + "), so subscribers wait for `bunraku rollout resume`"})
	}
	if asJSON {
		return printJSON(command.OutOrStdout(), result)
	}
	table := newTable(command)
	for _, environment := range result.Environments {
		fmt.Fprintf(table, "%s\t%s\t%s\n", environment.Name, environment.Snapshot.Short(), environment.Outcome)
	}
	return table.Flush()
}
