package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/words"
	"bunraku/events/store"
)

func caImportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [CADIR]",
		Short: "Take over a Puppet CA, so that no agent needs a new certificate",
		Long: "Takes over the CA in a folder such as /etc/puppetlabs/puppetserver/ca, or one given as three files.\n" +
			"A running server switches at once; a stopped one as it starts.\n" +
			"With --crl-chain alone, it adds the revocations in a CRL of the current CA, such as an agent's crl.pem.",
		Args: cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	files := map[string]*string{
		ca.KeyFile:    flags.String("private-key", "", "the CA's key"),
		ca.BundleFile: flags.String("cert-bundle", "", "the CA's certificate, and those above it"),
		ca.ListsFile:  flags.String("crl-chain", "", "a revocation list of each of those CAs"),
	}
	replace := flags.Bool("replace", false, "go ahead although the present CA has signed nodes")
	asJSON, connect := jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		folder, err := readCA(arguments, files)
		if err != nil {
			return err
		}
		request := ca.ImportRequest{Folder: folder, Replace: *replace}
		var summary ca.ImportSummary
		client, err := connect()
		if crl := folder[ca.ListsFile]; len(folder) == 1 && crl != nil {
			if err != nil {
				return err
			}
			return importCRL(command, client, crl, *asJSON)
		}
		if err == nil {
			summary, err = ca.Import.Call(command.Context(), client, request)
		}
		outcome := "The server now uses it, and has written new credentials to its admin folder."
		if errors.Is(err, operator.ErrNoServer) && !flags.Changed("server") {
			summary, err = ca.Stage(command.Flag(dataFlag).Value.String(), request)
			outcome = "The server will take it over as it starts."
		}
		if err != nil {
			return err
		}
		if printWarnings(command, summary.Warnings); *asJSON {
			return printJSON(command.OutOrStdout(), summary)
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "%s has %s, %s and %s.\n%s\n", oneLine(summary.Authority),
			words.Count(summary.Certificates, "certificate"), words.Count(summary.Requests, "waiting request"), words.Count(summary.Revoked, "revocation"), outcome)
		return err
	}
	return command
}

func importCRL(command *cobra.Command, client *operator.Client, crl []byte, asJSON bool) error {
	addedCount, err := ca.ImportCRL.Call(command.Context(), client, crl)
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(command.OutOrStdout(), ca.ImportSummary{Revoked: addedCount})
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "Added %s.\n", words.Count(addedCount, "revocation"))
	return err
}

// restoreCRLs carries the revocations made since a backup into the restored data directory, if the old directory is on this host.
func restoreCRLs(command *cobra.Command, options store.Options) error {
	oldDataDirs := []string{defaultDataDir}
	if options.KeyFile != "" {
		oldDataDirs = append(oldDataDirs, filepath.Dir(options.KeyFile))
	}
	paths, err := ca.CopyCRLs(options.Data, oldDataDirs...)
	if err != nil {
		return err
	}
	if len(paths) > 0 {
		fmt.Fprintf(command.ErrOrStderr(), "The server will add this CA's revocations from %s when it starts.\n", strings.Join(paths, " and "))
	} else {
		printWarnings(command, []string{"certificates revoked since the backup are valid again. Once the server runs, pass the newest copy of the CRL, " +
			"such as ssl/crl.pem of the old data directory or of an agent, to `bunraku ca import --crl-chain`"})
	}
	return nil
}

func readCA(dirs []string, files map[string]*string) (folder ca.Folder, err error) {
	folder = ca.Folder{}
	if len(dirs) > 0 {
		if folder, err = ca.ReadFolder(dirs[0]); err != nil {
			return nil, err
		}
	}
	for name, path := range files {
		if *path != "" {
			if folder[name], err = os.ReadFile(*path); err != nil {
				return nil, err
			}
		}
	}
	if len(folder) == 0 {
		return nil, errors.New("give the CA's folder, or --private-key, --cert-bundle and --crl-chain")
	}
	return folder, nil
}

func caExportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export CADIR",
		Short: "Write the CA, key included, as a folder that Puppet Server can use",
		Args:  cobra.ExactArgs(1),
	}
	callOnRun(command, ca.Export, noRequest, func(folder ca.Folder) error { return folder.Write(command.Flags().Arg(0)) })
	return command
}
