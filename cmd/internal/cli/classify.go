package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/words"
	"bunraku/compiler/classify"
	"bunraku/events"
)

func classifyCommand() *cobra.Command {
	return commandGroup("classify", "Set and explain node groups", classifyApplyCommand(), classifyExplainCommand())
}

func classifyApplyCommand() *cobra.Command {
	command := &cobra.Command{Use: "apply FILE", Short: "Replace the node groups with those of a YAML file", Args: cobra.ExactArgs(1)}
	connect, asJSON, now := serverFlags(command), jsonFlag(command), nowFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		text, err := readInput(command, args[0])
		if err != nil {
			return err
		}
		groups, err := classify.Parse(args[0], string(text))
		if err != nil {
			return err
		}
		client, err := connect()
		if err != nil {
			return err
		}
		reply, err := control.SetGroups.Call(command.Context(), client, control.GroupsRequest{Groups: groups, Now: *now})
		switch {
		case err != nil:
		case *asJSON:
			err = printJSON(command.OutOrStdout(), reply)
		case reply.Changed:
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s applied\n", words.Count(reply.Groups, "group"))
		default:
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s, unchanged\n", words.Count(reply.Groups, "group"))
		}
		return err
	}
	return command
}

func classifyExplainCommand() *cobra.Command {
	command := &cobra.Command{Use: "explain NODE", Short: "Say which rule decided what for a node", Args: cobra.ExactArgs(1)}
	asJSON := jsonFlag(command)
	callOnRun(command, control.Explain,
		func(args []string) control.NodeRequest { return control.NodeRequest{Node: args[0]} },
		func(explanation control.Explanation) (err error) {
			if *asJSON {
				err = printJSON(command.OutOrStdout(), explanation)
			} else {
				_, err = fmt.Fprintf(command.OutOrStdout(), "%s, %s\n%s", explanation.Node, describeIdentity(explanation.Identity), explanation.Explain())
			}
			if explanation.Error != "" {
				return errors.New(explanation.Error)
			}
			return err
		})
	return command
}

func describeIdentity(source events.IdentitySource) string {
	switch source {
	case events.FromCertificate:
		return "with the identity of its certificate"
	case events.FromOperator:
		return "with the identity that an operator stated"
	}
	return "with no known identity, so no trusted extensions"
}
