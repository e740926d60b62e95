package cli

import (
	"github.com/spf13/cobra"

	"bunraku/cmd/internal/puppetdb"
	"bunraku/cmd/internal/rollout"
	"bunraku/cmd/internal/server"
)

// oversightFlags adds the server's flags for rollouts, queries and links.
func oversightFlags(command *cobra.Command, config *server.Oversight) {
	flags := command.Flags()
	flags.IntVar(&config.Rollout.FirstWave, "first-wave", rollout.DefaultPolicy.FirstWave, "most subscribers that get a change before any has proven it")
	flags.DurationVar(&config.Rollout.Patience, "wave-timeout", rollout.DefaultPolicy.Patience, "how long a wave's nodes have to report before the rollout stops")
	flags.DurationVar(&config.QueryTimeout, "query-timeout", puppetdb.DefaultTimeout, "how long a query may run")
	flags.StringVar(&config.PuppetDBListen, "puppetdb-listen", "", "address of a second port for PuppetDB's API, such as :8081")
	flags.StringVar(&config.LinkListen, "link-listen", "", "address of the port for other datacenters (default the bus's port plus 3200)")
}
