package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/server"
)

func workerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "worker --join FILE",
		Short: "Compile catalogs for a server or a cluster, and keep nothing",
		Args:  cobra.NoArgs,
	}
	var config server.WorkerConfig
	flags, readReach, readOptions := command.Flags(), reachFlags(command, &config.Store), compilerFlags(command)
	flags.StringVar(&config.Store.KeyFile, storeKeyFlag, "", "the store's key, with --nats")
	flags.StringVar(&config.Name, "name", "", "what the log calls this worker (default this host's name)")
	flags.IntVar(&config.Workers, "workers", 0, "compiles at once, besides one kept for waiting agents (default one for each core)")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if err := readReach(); err != nil {
			return err
		}
		if joins, external := config.Store.Join != nil, config.Store.External.URL != ""; joins == external || external && config.Store.KeyFile == "" {
			return errors.New("give either --join, or --nats and --store-key")
		}
		if config.Workers < 0 {
			return errors.New("--workers cannot be negative")
		}
		if config.Store.Logger, err = newLogger(command); err != nil {
			return err
		}
		host, err := os.Hostname()
		if err != nil {
			return err
		}
		config.Name, config.Compiler = cmp.Or(config.Name, host), readOptions()
		config.PrivateFiles = listPrivateFiles(command)
		return server.Work(command.Context(), config)
	}
	return command
}
