package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/upkeep"
	"bunraku/events/atomicfile"
	"bunraku/events/store"
)

const storeKeyFlag = "store-key"

// storeFlags adds --store-key to a command that has --data, and returns the
// function that reads both.
func storeFlags(command *cobra.Command) func() (store.Options, error) {
	key := command.Flags().String(storeKeyFlag, "", "key that encrypts the store and its backups (default DATA/store.key)")
	return func() (store.Options, error) {
		logger, err := newLogger(command)
		return store.Options{Data: command.Flag(dataFlag).Value.String(), KeyFile: *key, Logger: logger}, err
	}
}

// storeTask is something that a running server can do for a command, and that
// the command does itself on a data folder that no server has open.
type storeTask struct {
	served  func(*operator.Client) (store.Summary, error)
	offline func(*store.Store) (store.Summary, error)
	// replica, if set, does the task for a cluster member that is stopped, or is waiting for a quorum to start.
	replica func() (store.Summary, error)
}

func (task storeTask) run(command *cobra.Command, connect func() (*operator.Client, error), options store.Options) (summary store.Summary, err error) {
	isLocal := !command.Flags().Changed("server")
	hasReplica := isLocal && task.replica != nil && store.IsMember(options.Data)
	if isLocal && !hasReplica {
		opened, err := store.OpenExisting(command.Context(), options)
		if err == nil {
			summary, err = task.offline(opened)
			return summary, errors.Join(err, opened.Close())
		} else if !errors.Is(err, store.ErrInUse) {
			return summary, err
		}
	}
	client, err := connect()
	if err == nil {
		summary, err = task.served(client)
	}
	if hasReplica && errors.Is(err, operator.ErrNoServer) {
		return task.replica()
	}
	return summary, err
}

func printSummary(command *cobra.Command, asJSON bool, what string, summary store.Summary) error {
	if asJSON {
		return printJSON(command.OutOrStdout(), summary)
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), "%s: %s\n", what, summary)
	return err
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the whole store to an encrypted file, with or without a running server",
		Long: "Write the whole store to a file, with or without a running server.\n" +
			"The file is encrypted under the store's key, and does not hold it: keep a copy of the key elsewhere.",
		Args: cobra.ExactArgs(1),
	}
	connect, readOptions, asJSON := serverFlags(command), storeFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		options, err := readOptions()
		if err != nil {
			return err
		}
		var summary store.Summary
		ctx := command.Context()
		err = atomicfile.Stream(arguments[0], 0o600, func(out io.Writer) error {
			summary, err = storeTask{
				served:  func(client *operator.Client) (store.Summary, error) { return upkeep.Backup(ctx, client, out) },
				offline: func(opened *store.Store) (store.Summary, error) { return opened.Backup(ctx, out) },
				replica: func() (store.Summary, error) { return store.BackupReplica(ctx, options, out) },
			}.run(command, connect, options)
			return err
		})
		if err != nil {
			return err
		}
		if summary.WithoutQuorum {
			fmt.Fprintf(command.ErrOrStderr(), "This member is stopped or has no quorum, so the backup holds its own replica, up to event %d. "+
				"It lacks %d later events that this member knew of, and any that only the other two stored.\n", summary.End.Sequence, summary.OmittedEvents)
		}
		fmt.Fprintln(command.ErrOrStderr(), "The backup cannot be read without the store's key. Keep a copy of that elsewhere.")
		return printSummary(command, *asJSON, "backed up", summary)
	}
	return command
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE --data DIR [--store-key FILE]",
		Short: "Make a new data folder from a backup",
		Long: "Make a new data folder from a backup. It needs the key of the store that was backed up:\n" +
			"put that at DIR/store.key, or name it with --store-key, here and when you start the server.",
		Args: cobra.ExactArgs(1),
	}
	command.Flags().String(dataFlag, defaultDataDir, "folder to restore into, which must hold no store")
	readOptions, asJSON := storeFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		options, err := readOptions()
		if err != nil {
			return err
		}
		in, err := os.Open(arguments[0])
		if err != nil {
			return err
		}
		defer in.Close()
		summary, err := store.Restore(command.Context(), in, options)
		if err != nil {
			return fmt.Errorf("restoring %s: %w", arguments[0], err)
		}
		if options.KeyFile != "" {
			fmt.Fprintf(command.ErrOrStderr(), "The key was not copied: start the server with --%s %s\n", storeKeyFlag, options.KeyFile)
		}
		if err := restoreCRLs(command, options); err != nil {
			return err
		}
		return printSummary(command, *asJSON, "restored", summary)
	}
	return command
}

func fsckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fsck [BACKUP]",
		Short: "Check every event and blob of a store, or of a backup",
		Long:  "Check every event and blob of a store, or of a backup. A running server that is found damaged stops.",
		Args:  cobra.MaximumNArgs(1),
	}
	connect, readOptions, asJSON := serverFlags(command), storeFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		options, err := readOptions()
		if err != nil {
			return err
		}
		var summary store.Summary
		if ctx := command.Context(); len(arguments) == 1 {
			summary, err = store.CheckBackup(ctx, arguments[0], options)
		} else {
			summary, err = storeTask{
				served: func(client *operator.Client) (store.Summary, error) {
					return upkeep.Check.Call(ctx, client, struct{}{})
				},
				offline: func(opened *store.Store) (store.Summary, error) { return opened.Check(ctx) },
			}.run(command, connect, options)
		}
		if err != nil {
			return err
		}
		return printSummary(command, *asJSON, "no damage", summary)
	}
	return command
}
