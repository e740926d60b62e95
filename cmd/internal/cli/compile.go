package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/offline"
	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/functions"
	"bunraku/events/mask"
	"bunraku/events/value"
)

func compileCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compile --node NAME --facts FILE --environmentpath DIR",
		Short: "Compile a node's catalog from code on disk, without a server",
		Long: `Compile a node's catalog from code on disk, without a server, and print it as Puppet's JSON.

The facts file is what "puppet facts show", "facter --json" or "facter --yaml" prints.
There are no other nodes, so collectors find this node's own exports alone.

With --batch, each line of standard input is a request and each line of output its answer.`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	node := flags.String("node", "", "the node's certname")
	factsFile := flags.String("facts", "", "a JSON or YAML file of the node's facts")
	environment := flags.String("environment", "production", "the environment to compile in")
	extensions := flags.StringToString("extension", nil, "a certificate extension for $trusted, as in pp_role=web")
	batch := flags.Bool("batch", false, "answer JSON requests, one a line")
	jsonFlag(command)
	readSettings := settingsFlags(command)
	readOptions := compilerFlags(command)

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		settings, err := readSettings()
		if err != nil {
			return err
		}
		// The live heap is small here, so the default pace would collect garbage all the time.
		debug.SetGCPercent(400)
		options := readOptions()
		options.Ruby.Brief = !*batch
		site := offline.NewSite(options, settings)
		defer func() { err = errors.Join(err, site.Close()) }()
		if *batch {
			return site.Serve(command.Context(), command.InOrStdin(), command.OutOrStdout())
		}
		if *node == "" || *factsFile == "" {
			return errors.New("give --node and --facts, or --batch")
		}
		request := offline.Request{Certname: *node, Environment: *environment, Extensions: sortedHash(*extensions)}
		if request.Facts, err = offline.ReadFacts(*factsFile); err != nil {
			return err
		}
		result, err := site.Compile(command.Context(), request)
		if err := reportCompile(command.ErrOrStderr(), result, err); err != nil {
			return err
		}
		text, err := result.Catalog.AppendJSON(nil)
		if err != nil {
			return err
		}
		_, err = command.OutOrStdout().Write(append(text, '\n'))
		return err
	}
	return command
}

func sortedHash(texts map[string]string) *value.Hash {
	var builder value.HashBuilder
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		builder.Put(key, value.String(texts[key]))
	}
	return builder.Hash()
}

// reportCompile shows people a compile's notices, warnings and failure, with its secrets masked.
func reportCompile(out io.Writer, result *compiler.Result, failure error) error {
	if result == nil {
		return failure
	}
	secrets := mask.New(result.Secrets...)
	for _, notice := range result.Notices {
		if notice.Level == functions.Notice {
			fmt.Fprintln(out, secrets.Text("Notice: "+notice.Scope+": "+notice.Text))
		}
	}
	for _, warning := range result.Warnings {
		fmt.Fprint(out, secrets.Text(warning.Render()))
	}
	if failure != nil {
		fmt.Fprint(out, secrets.Text(diagnostic.From(failure, diagnostic.Place{}).Render()))
		return exitCode(1)
	}
	return nil
}
