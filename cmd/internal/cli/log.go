package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
)

func logCommand() *cobra.Command {
	command := &cobra.Command{Use: "log", Short: "Print the log's events, with secrets masked", Args: cobra.NoArgs}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	var request control.LogRequest
	flags := command.Flags()
	flags.StringVar(&request.Node, "node", "", "only events about this node")
	flags.StringVar(&request.Actor, "actor", "", "only events that this certificate caused")
	flags.StringSliceVar(&request.Types, "type", nil, "only these types, such as catalog.failed, or topics, such as catalog")
	flags.Var(&request.Since, "since", "begin at this event or time, or this long ago")
	flags.Var(&request.Until, "until", "end at this event or time, or this long ago")
	flags.IntVarP(&request.Last, "last", "n", 0, "only the last so many")
	flags.BoolVarP(&request.Follow, "follow", "f", false, "go on with each new event")
	command.MarkFlagsMutuallyExclusive("until", "follow")
	command.RunE = func(command *cobra.Command, _ []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		request.Whole = *asJSON
		for entry, err := range control.Log.Call(command.Context(), client, request) {
			switch {
			case request.Follow && command.Context().Err() != nil:
				return nil
			case err != nil:
			case *asJSON:
				_, err = command.OutOrStdout().Write(append(entry.Event, '\n'))
			default:
				_, err = fmt.Fprintf(command.OutOrStdout(), "%6d  %s  %-22s  %s  by %s  %s\n", entry.Sequence, entry.Time.Local().Format(time.DateTime),
					entry.Type, cmp.Or(entry.Node, "-"), oneLine(cmp.Or(entry.Actor, "-")), oneLine(entry.Summary))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return command
}
