package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/modules"
	"bunraku/compiler/validate"
)

func validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check manifests, templates and Hiera files",
		Long: `Check manifests, EPP and ERB templates, hiera.yaml and Hiera data, and report every mistake.

A PATH is a file, or a folder to search. Nothing is compiled or run, and only ERB needs Ruby.
The exit code is 1 if there is an error; warnings alone leave it 0.`,
		Args: cobra.MinimumNArgs(1),
	}
	options := validate.Options{Settings: modules.DefaultSettings()}
	strict := command.Flags().String("strict", options.Settings.Strict, "what doubtful code gives: error, warning or off")
	command.Flags().StringVar(&options.Ruby, "ruby", "", "the Ruby that checks ERB (default: that of the installed Puppet)")
	asJSON := jsonFlag(command)

	command.RunE = func(command *cobra.Command, paths []string) error {
		if err := options.Settings.Set("strict", *strict); err != nil {
			return fmt.Errorf("--strict: %w", err)
		}
		// Each tree is dropped once checked, so the default pace would collect garbage all the time.
		debug.SetGCPercent(800)
		report, err := validate.Paths(paths, options)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(command.OutOrStdout(), report)
		} else {
			printProblems(command, report)
		}
		if err == nil && report.Problems.Err() != nil {
			return exitCode(1)
		}
		return err
	}
	return command
}

func printProblems(command *cobra.Command, report *validate.Report) {
	counts := map[diagnostic.Severity]int{}
	for _, problem := range report.Problems {
		counts[problem.Severity]++
		fmt.Fprintln(command.OutOrStdout(), problem.Render())
	}
	fmt.Fprintf(command.ErrOrStderr(), "Files checked: %d. Errors: %d. Warnings: %d.\n", report.Files, counts[diagnostic.Error], counts[diagnostic.Warning])
}
