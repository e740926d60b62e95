package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/console"
)

func consoleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "console",
		Short: "Print a one-time link to the web console",
		Long:  fmt.Sprintf("Print a link that signs one browser in to the web console. It works once, within %.0f minutes.", console.LinkLife.Minutes()),
		Args:  cobra.NoArgs,
	}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		link, err := console.SignIn.Call(command.Context(), client, struct{}{})
		if err != nil {
			return err
		}
		url := "https://" + client.Address() + link.Path
		if *asJSON {
			return printJSON(command.OutOrStdout(), map[string]string{"url": url})
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), url)
		return err
	}
	return command
}
