package cli

import (
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/events/store"
)

func inviteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "invite [HOST:PORT...]",
		Short: "Print an invitation for members or workers",
		Long: "Print an invitation, on the host of a server. It holds the store's key: guard it like that.\n\n" +
			"To form a cluster, give the bus addresses of its three members, this server's first.\n" +
			"For workers of a single server, give its own. A member of a cluster needs none.",
	}
	command.Flags().String(dataFlag, defaultDataDir, "data folder of the server")
	readOptions := storeFlags(command)
	command.RunE = func(command *cobra.Command, members []string) error {
		options, err := readOptions()
		if err != nil {
			return err
		}
		invitation, err := store.Invite(options, members)
		if err != nil {
			return err
		}
		text, err := invitation.Encode()
		if err == nil {
			err = keepOutputPrivate(command)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(command.ErrOrStderr(), "This invitation holds the store's key. Let nobody else read it.")
		_, err = command.OutOrStdout().Write(text)
		return err
	}
	return command
}

// reachFlags adds the flags by which a server or a worker finds a store that is
// not its own alone, and returns the function that finishes reading them.
func reachFlags(command *cobra.Command, options *store.Options) func() error {
	flags, external := command.Flags(), &options.External
	invitation := flags.String("join", "", "invitation `file` from \"cluster invite\"")
	flags.StringVar(&external.URL, "nats", "", "URLs, with commas between, of an external NATS that holds the store")
	flags.StringVar(&external.Credentials, "nats-credentials", "", "credentials file for --nats")
	flags.StringVar(&external.CA, "nats-cacert", "", "CA to trust for --nats")
	flags.StringVar(&external.Certificate, "nats-cert", "", "client certificate for --nats")
	flags.StringVar(&external.Key, "nats-key", "", "that certificate's key")
	return func() (err error) {
		if *invitation != "" {
			options.Join, err = store.ReadInvitation(*invitation)
		}
		return err
	}
}

// keepingFlags adds a server's flags on where and how long its history is kept.
func keepingFlags(command *cobra.Command, options *store.Options) func(certname string) error {
	flags, readReach, retention := command.Flags(), reachFlags(command, options), control.Duration(0)
	flags.Var(&retention, "retention", "how long to keep history, such as 90d; 0 for ever")
	flags.StringVar(&options.Member, "member", "", "this server's address in the invitation (default the certname and the bus's port)")
	flags.StringVar(&options.External.SystemURL, "nats-system", "", "like --nats, with a user of the system account, to check that NATS syncs")
	flags.StringVar(&options.External.SystemCredentials, "nats-system-credentials", "", "credentials file of the system account")
	return func(certname string) error {
		options.Retention = time.Duration(retention)
		if err := readReach(); err != nil || options.Join == nil || options.Member != "" {
			return err
		}
		_, port, err := net.SplitHostPort(options.BusListen)
		if options.Member = options.BusListen; !slices.Contains(options.Join.Members, options.Member) {
			options.Member = net.JoinHostPort(certname, port)
		}
		return err
	}
}
