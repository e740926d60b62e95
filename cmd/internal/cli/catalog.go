package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/words"
)

func catalogCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "catalog NODE",
		Short: "Print a node's catalog as Puppet JSON",
		Long:  "Print a node's catalog as its agent gets it, secrets included. One that is out of date is compiled first.",
		Args:  cobra.ExactArgs(1),
	}
	jsonFlag(command) // It prints nothing else.
	var request control.CatalogRequest
	command.Flags().Var(&request.At, "at", "print the catalog that the node had at this event or time")
	callOnRun(command, control.Catalog,
		func(args []string) control.CatalogRequest { request.Node = args[0]; return request },
		func(reply control.CatalogReply) error {
			if reply.NeedsSync {
				printWarnings(command, []string{"this catalog is out of date. " + request.Node + " gets a new one when it has synced its new plug-ins."})
			}
			_, err := command.OutOrStdout().Write(append(reply.Catalog, '\n'))
			return err
		})
	return command
}

func watchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch NODE",
		Short: "Follow a node's catalog subject",
		Long: "Print a line for a node's current catalog and for each new one; with --json, the catalog itself too. " +
			"A watch is a subscriber: the node is compiled as soon as it is out of date.",
		Args: cobra.ExactArgs(1),
	}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		for arrival, err := range control.Watch.Call(command.Context(), client, control.WatchRequest{Node: args[0], Whole: *asJSON}) {
			switch {
			case command.Context().Err() != nil:
				return nil
			case err != nil:
			case arrival.Sequence == 0:
				fmt.Fprintf(command.ErrOrStderr(), "watching %s\n", arrival.Node)
			case *asJSON:
				err = printJSON(command.OutOrStdout(), arrival)
			default:
				_, err = fmt.Fprintf(command.OutOrStdout(), "%d  %s  %s  catalog %s in %s, %s\n", arrival.Sequence,
					arrival.Time.Local().Format(time.DateTime), arrival.Node, arrival.Hash.Short(), arrival.Environment, words.Count(arrival.Resources, "resource"))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return command
}
