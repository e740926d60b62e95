package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"bunraku/cmd/internal/migrate"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/words"
)

func migrateCommand() *cobra.Command {
	return commandGroup("migrate", "Move a site from Puppet Server and PuppetDB", migrateCheckCommand(), migrateImportCommand(), migrateCompareCommand())
}

// oldSite is how the migrate commands reach the old servers: by flags, or else as the puppet.conf on this host says.
type oldSite struct {
	conf        string
	credentials operator.Credentials
}

func oldSiteFlags(command *cobra.Command, withCredentials bool) *oldSite {
	old, flags := &oldSite{}, command.Flags()
	flags.StringVar(&old.conf, "puppet-conf", "", "Puppet Server's puppet.conf (default in its usual place)")
	if withCredentials {
		flags.StringVar(&old.credentials.Cert, "old-cert", "", "certificate to show the old servers (default Puppet Server's own)")
		flags.StringVar(&old.credentials.Key, "old-key", "", "that certificate's key")
		flags.StringVar(&old.credentials.CA, "old-cacert", "", "the old servers' CA")
	}
	return old
}

// connect returns a client for an address, or for the one that locate finds in the site's configuration.
func (o *oldSite) connect(address string, locate func(*migrate.Site) (string, error)) (*operator.Client, error) {
	credentials := o.credentials
	if address == "" || !strings.HasPrefix(address, "http://") && (credentials.Cert == "" || credentials.Key == "" || credentials.CA == "") {
		site, err := migrate.FindSite(o.conf)
		if err == nil && address == "" {
			address, err = locate(site)
		}
		if err != nil {
			return nil, err
		}
		own := site.Credentials()
		credentials = operator.Credentials{Cert: cmp.Or(credentials.Cert, own.Cert), Key: cmp.Or(credentials.Key, own.Key), CA: cmp.Or(credentials.CA, own.CA)}
	}
	if plain, ok := strings.CutPrefix(address, "http://"); ok {
		return operator.Plain(strings.TrimSuffix(plain, "/")), nil
	}
	return operator.Remote(address, credentials)
}

func migrateCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Say what carries over from the Puppet Server on this host",
		Long:  "Prints the matching configuration file, with what carries over and what does not as its comments. It changes nothing.",
		Args:  cobra.NoArgs,
	}
	old, asJSON := oldSiteFlags(command, false), jsonFlag(command)
	puppetDBConfDir := command.Flags().String("puppetdb-conf", "", "PuppetDB's conf.d directory, or a copy of it (default beside Puppet's confdir)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		site, err := migrate.FindSite(old.conf)
		if err != nil {
			return err
		}
		site.PuppetDBConfDir = *puppetDBConfDir
		assessment := migrate.Check(site)
		for _, finding := range assessment.Findings {
			if finding.Verdict == migrate.NeedsAction {
				printWarnings(command, []string{finding.Subject + ": " + finding.Note})
			}
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), assessment)
		}
		return printAssessment(command.OutOrStdout(), assessment)
	}
	return command
}

func printAssessment(out io.Writer, assessment migrate.Assessment) error {
	var last migrate.Verdict
	for _, finding := range assessment.Findings {
		if finding.Verdict != last {
			last = finding.Verdict
			fmt.Fprintf(out, "# %s\n", strings.ToUpper(string(last)))
		}
		fmt.Fprintf(out, "#   %s\n", oneLine(strings.TrimSuffix(finding.Subject+": "+finding.Note, ": ")))
	}
	if assessment.CADir != "" {
		fmt.Fprintf(out, "#\n# Take over the CA with:\n#   bunraku ca import %s\n", oneLine(assessment.CADir))
	}
	fmt.Fprintf(out, "#\n# `bunraku migrate compare` needs this among the rules of Puppet Server's auth.conf:\n#   %s\n", assessment.CompareRule)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(map[string]any{"server": assessment.Server}); err != nil {
		return err
	}
	return encoder.Close()
}

func migrateImportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import",
		Short: "Load nodes, facts, identities and exports from a running PuppetDB",
		Long:  "Loads PuppetDB's active nodes, and waits until all are compiled. It can be run again: nodes that check in here are left alone.",
		Args:  cobra.NoArgs,
	}
	address := command.Flags().String("puppetdb", "", "PuppetDB's URL (default as in puppetdb.conf)")
	old, asJSON, connect := oldSiteFlags(command, true), jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		from, err := old.connect(*address, (*migrate.Site).PuppetDB)
		if err != nil {
			return err
		}
		to, err := connect()
		if err != nil {
			return err
		}
		bar := newProgress(command, "importing")
		summary, err := migrate.Import(command.Context(), from, to, bar.set)
		if bar.close(); err != nil {
			return err
		}
		printWarnings(command, summary.Warnings)
		settled, err := awaitCatalogs(command, to)
		if err != nil {
			return err
		}
		printFailures(command.ErrOrStderr(), settled.Failures)
		if *asJSON {
			return printJSON(command.OutOrStdout(), summary)
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "Imported %s and %s. Left alone, having moved already: %d. Deactivated, as in PuppetDB: %d.\n",
			words.Count(summary.Nodes, "node"), words.Count(summary.Exports, "export"), summary.Moved, summary.Deactivated)
		return err
	}
	return command
}

func migrateCompareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare [NODE...]",
		Short: "Compile nodes on the old server and on this one, and group the differences",
		Long:  "Compiles each node on both servers, and stores nothing on either. Run it soon after an import, while both hold the same facts.\nIt exits with 2 if a catalog differs or a compile fails.",
	}
	var options migrate.CompareOptions
	address := command.Flags().String("old-server", "", "HOST[:PORT] of Puppet Server (default its certname)")
	command.Flags().IntVar(&options.Sample, "sample", 0, "compare only so many of the nodes that have the same environment and classes")
	command.Flags().IntVar(&options.Parallel, "parallel", 2, "compiles at once on the old server")
	old, asJSON, connect := oldSiteFlags(command, true), jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, nodes []string) error {
		theirs, err := old.connect(*address, func(site *migrate.Site) (string, error) { return site.Certname(), nil })
		if err != nil {
			return err
		}
		ours, err := connect()
		if err != nil {
			return err
		}
		options.Nodes = nodes
		bar := newProgress(command, "comparing")
		comparison, err := migrate.Compare(command.Context(), theirs, ours, options, bar.set)
		if bar.close(); err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(command.OutOrStdout(), comparison)
		} else {
			printComparison(command.OutOrStdout(), comparison)
		}
		if err == nil && !comparison.Agrees() {
			return exitCode(2)
		}
		return err
	}
	return command
}

func printComparison(out io.Writer, comparison *migrate.Comparison) {
	for _, group := range comparison.Differences {
		fmt.Fprintf(out, "%s, such as %s:\n%s\n", words.Count(len(group.Nodes), "node"), group.Nodes[0], group.Change)
	}
	for _, failure := range comparison.Failures {
		fmt.Fprintf(out, "%s does not compile\n  old: %s\n  new: %s\n\n", failure.Node,
			oneLine(cmp.Or(failure.Old, "compiles")), oneLine(cmp.Or(failure.New, "compiles")))
	}
	if expected := len(comparison.Expected); expected > 0 {
		fmt.Fprintf(out, "As expected, %s differ only in order, tags or aliases; --json lists them.\n", words.Count(expected, "collected resource"))
	}
	fmt.Fprintf(out, "%d of %s would not change.\n", comparison.Identical, words.Count(comparison.Nodes, "node"))
}
