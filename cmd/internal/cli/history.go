package cli

import (
	"github.com/spf13/cobra"

	"bunraku/cmd/internal/history"
)

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff NODE",
		Short: "Show what changed between two of a node's catalogs",
		Long:  "Show what changed between two of a node's catalogs: by default its latest, and the different one before.",
		Args:  cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	var request history.DiffRequest
	command.Flags().Var(&request.From, "from", "start from the catalog that the node had at this event or time")
	command.Flags().Var(&request.To, "to", "end at the catalog that the node had at this event or time")
	callOnRun(command, history.DiffEndpoint,
		func(args []string) history.DiffRequest { request.Node = args[0]; return request },
		func(difference history.Difference) error { return printReport(command, difference, *asJSON) })
	return command
}

func whyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "why NODE 'Type[title]'",
		Short:   "Say why a node has a resource, and what last changed it",
		Example: "  bunraku why web1.example.com 'File[/etc/ntp.conf]'",
		Args:    cobra.ExactArgs(2),
	}
	asJSON := jsonFlag(command)
	callOnRun(command, history.WhyEndpoint,
		func(args []string) history.WhyRequest { return history.WhyRequest{Node: args[0], Resource: args[1]} },
		func(why history.Explanation) error { return printReport(command, why, *asJSON) })
	return command
}
