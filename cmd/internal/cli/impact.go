package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/history"
	"bunraku/compiler/classify"
)

func impactCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "impact DIR|GROUPS.yaml",
		Short: "Try undeployed code, or node groups, on every node",
		Long: "Try an environment's folder, or a file of node groups, on every node's real inputs, and change nothing.\n\n" +
			"The exit code is 0 for no difference, 2 for differences, 4 for nodes that would newly fail or whose outcome is not known, " +
			"6 for both, and 1 if the trial itself failed.",
		Args: cobra.ExactArgs(1),
	}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	var request history.ImpactRequest
	flags := command.Flags()
	flags.StringVar(&request.Environment, "environment", "production", "the environment that DIR would replace")
	flags.BoolVar(&request.AllowCalls, "allow-calls", false, "make the volatile calls, such as generate, whose results are not on record")
	markdown := flags.Bool("markdown", false, "print Markdown")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := readProposal(args[0], &request); err != nil {
			return err
		}
		client, err := connect()
		if err != nil {
			return err
		}
		impact, err := follow(command, "compiling", history.ImpactEndpoint.Call(command.Context(), client, request))
		switch {
		case err != nil:
		case *markdown:
			_, err = fmt.Fprint(command.OutOrStdout(), impact.Markdown())
		default:
			err = printReport(command, impact, *asJSON)
		}
		if err == nil && impact.ExitCode() != 0 {
			return exitCode(impact.ExitCode())
		}
		return err
	}
	return command
}

func readProposal(path string, into *history.ImpactRequest) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		into.Code, err = history.Pack(path)
		return err
	}
	text, err := os.ReadFile(path)
	if err == nil {
		into.Groups, err = classify.Parse(path, string(text))
	}
	return err
}
