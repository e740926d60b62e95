package cli

import (
	"bytes"
	"encoding/json/v2"
	"fmt"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/datacenter"
)

func datacenterCommand() *cobra.Command {
	return commandGroup("datacenter", "Share exports with other datacenters", datacenterInvite(), datacenterJoin(), datacenterUnlink())
}

func datacenterInvite() *cobra.Command {
	command := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print an invitation for another datacenter to link to this one",
		Long: "Print an invitation for the datacenter NAME. It works once, for a day: keep it secret until then. " +
			"The limits hold both ways. To change them, invite and join again.",
		Args: cobra.ExactArgs(1),
	}
	var request datacenter.InviteRequest
	flags, terms := command.Flags(), &request.Terms
	flags.StringSliceVar(&request.Addresses, "address", nil, "HOST:PORT by which NAME reaches this datacenter's link port; in a cluster, one for each member")
	flags.StringSliceVar(&terms.Types, "type", nil, "share only exports of these types")
	flags.StringSliceVar(&terms.Tags, "tag", nil, "share only exports with one of these tags")
	flags.StringSliceVar(&terms.Environments, "environment", nil, "share only of nodes in these environments")
	flags.BoolVar(&terms.Sensitive, "sensitive", false, "share exports that hold secrets too")
	flags.StringSliceVar(&terms.Facts, "facts", nil, "share these top-level facts, for queries; trusted is one")
	flags.BoolVar(&terms.Classes, "classes", false, "share each node's list of classes, for queries")
	commandLineOnly(command, "environment")
	jsonFlag(command) // It prints nothing else.
	callOnRun(command, datacenter.Invite,
		func(args []string) datacenter.InviteRequest { request.Peer = args[0]; return request },
		func(invitation datacenter.Invitation) error {
			if err := keepOutputPrivate(command); err != nil {
				printWarnings(command, []string{err.Error()})
			}
			return printJSON(command.OutOrStdout(), invitation)
		})
	return command
}

func datacenterJoin() *cobra.Command {
	command := &cobra.Command{Use: "join FILE", Short: "Link to the datacenter that wrote an invitation", Args: cobra.ExactArgs(1)}
	connect := serverFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		text, err := readInput(command, args[0])
		if err != nil {
			return err
		}
		var invitation datacenter.Invitation
		if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &invitation); err != nil {
			return fmt.Errorf("%s is not what `datacenter invite` printed: %w", args[0], err)
		}
		client, err := connect()
		if err != nil {
			return err
		}
		if _, err = datacenter.Join.Call(command.Context(), client, invitation); err == nil {
			command.PrintErrf("Linked to %s, sharing %s.\n", invitation.From, datacenter.Describe(invitation.Terms))
		}
		return err
	}
	return command
}

func datacenterUnlink() *cobra.Command {
	command := &cobra.Command{Use: "unlink NAME", Short: "End a link, and withdraw that datacenter's exports", Args: cobra.ExactArgs(1)}
	callOnRun(command, datacenter.Unlink,
		func(args []string) datacenter.UnlinkRequest { return datacenter.UnlinkRequest{Peer: args[0]} },
		func(reply datacenter.UnlinkReply) error {
			if !reply.Told {
				command.PrintErrln("The other datacenter could not be told. Unlink there too, or it keeps the exports that it has.")
			}
			return nil
		})
	return command
}
