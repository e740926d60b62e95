package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/history"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/server"
	"bunraku/compiler"
	"bunraku/compiler/sandbox"
	"bunraku/compiler/worker"
	"bunraku/events/store"
)

func replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay --verify [BACKUP]",
		Short: "Compile history again from the log alone, and compare",
		Long: "Rebuild the projections from the start of the log, compile each catalog again from what its compile saw, and compare. " +
			"It reads no code folder and makes no outside call. It needs no server: it can open a backup, or the data folder itself.",
		Args: cobra.MaximumNArgs(1),
	}
	connect, asJSON, readOptions := serverFlags(command), jsonFlag(command), compilerFlags(command)
	var request history.VerifyRequest
	flags := command.Flags()
	flags.Bool("verify", true, "compare each catalog with the one on record")
	flags.StringVar(&request.Node, "node", "", "compile only this node's catalogs")
	flags.Var(&request.Since, "since", "compile only catalogs from this event or time on")
	flags.Var(&request.Until, "until", "compile only catalogs up to this event or time")
	readStore := storeFlags(command)
	command.RunE = func(command *cobra.Command, backups []string) error {
		where, err := readStore()
		if err != nil {
			return err
		}
		var outcome history.Verification
		switch stored, openErr := openOffline(command, where, backups); {
		case openErr == nil:
			options, policy := readOptions(), server.NewPolicy(stored, where, listPrivateFiles(command))
			options.Ruby.Policy = func() sandbox.Policy { return policy }
			outcome, err = verifyOffline(command, stored, options, request)
		case !errors.Is(openErr, store.ErrInUse):
			err = openErr
		default:
			var client *operator.Client
			if client, err = connect(); err == nil {
				outcome, err = follow(command, "replaying", history.VerifyEndpoint.Call(command.Context(), client, request))
			}
		}
		if err == nil {
			err = printReport(command, outcome, *asJSON)
		}
		if err == nil && !outcome.Passed() {
			return exitCode(1)
		}
		return err
	}
	return command
}

// openOffline opens a backup, or else the data folder. It fails with store.ErrInUse where a server has to be asked.
func openOffline(command *cobra.Command, where store.Options, backups []string) (*store.Store, error) {
	switch {
	case len(backups) > 0:
		return store.OpenBackup(command.Context(), backups[0], where)
	case command.Flags().Changed("server"):
		return nil, store.ErrInUse
	}
	return store.OpenExisting(command.Context(), where)
}

func verifyOffline(command *cobra.Command, stored *store.Store, options compiler.Options, request history.VerifyRequest) (_ history.Verification, err error) {
	compiles, bar := compiler.New(options), newProgress(command, "replaying")
	defer func() {
		bar.close()
		err = errors.Join(err, compiles.Close(), stored.Close())
	}()
	return history.History{Store: stored, Engine: worker.NewEngine(stored, compiles)}.Verify(command.Context(), request, bar.set)
}
