package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/lookup"
	"bunraku/cmd/internal/offline"
	"bunraku/compiler/psych"
	"bunraku/compiler/types"
	"bunraku/events/value"
)

// lookupFlags are those of `puppet lookup` that are not sent as they are.
type lookupFlags struct {
	merge, knockOut, fallback, facts, format string
	sortArrays, mergeHashArrays              bool
}

func lookupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lookup KEY... --node NODE",
		Short: "Look a key up in Hiera, exactly as a node's compile would",
	}
	var request lookup.Request
	var given lookupFlags
	flags := command.Flags()
	flags.StringVar(&request.Node, "node", "", "the node whose compile to follow")
	flags.StringVar(&request.Environment, "environment", "", "look in this environment rather than the node's own")
	flags.StringVar(&given.facts, "facts", "", "JSON or YAML file of facts to set over the node's own")
	flags.StringVar(&request.Type, "type", "", "a type that the value must have")
	flags.StringVar(&given.fallback, "default", "", "the value if no key is found")
	flags.StringVar(&given.merge, "merge", "", "first, unique, hash or deep (default as lookup_options say)")
	flags.StringVar(&given.knockOut, "knock-out-prefix", "", "with --merge deep: the prefix that removes a value")
	flags.BoolVar(&given.sortArrays, "sort-merged-arrays", false, "with --merge deep: sort arrays")
	flags.BoolVar(&given.mergeHashArrays, "merge-hash-arrays", false, "with --merge deep: merge hashes within arrays by position")
	flags.BoolVar(&request.Explain, "explain", false, "say how the environment was chosen and where Hiera looked")
	flags.BoolVar(&request.ExplainOptions, "explain-options", false, "say how lookup_options were found")
	flags.StringVar(&given.format, "render-as", "", "s, json or yaml (default yaml, and s when explaining)")
	flags.BoolVar(&request.Reveal, "reveal", false, "show Sensitive and encrypted values")
	flags.BoolP("compile", "c", true, "has no effect: the node's manifests always run")
	commandLineOnly(command, "environment")
	asJSON, connect := jsonFlag(command), serverFlags(command)

	command.RunE = func(command *cobra.Command, keys []string) (err error) {
		if request.Keys = keys; *asJSON {
			given.format = "json"
		}
		if err := given.complete(command, &request); err != nil {
			return err
		}
		client, err := connect()
		if err != nil {
			return err
		}
		answer, err := lookup.Lookup.Call(command.Context(), client, request)
		if err != nil {
			return err
		}
		return printLookup(command, request, answer, given.format)
	}
	return command
}

func (f lookupFlags) complete(command *cobra.Command, request *lookup.Request) (err error) {
	switch {
	case request.Node == "":
		return errors.New("name the node with --node")
	case len(request.Keys) == 0 && (request.Explain || !request.ExplainOptions):
		return errors.New("give a key to look up")
	case !slices.Contains([]string{"", "s", "json", "yaml"}, f.format):
		return fmt.Errorf("--render-as must be s, json or yaml, not %q", f.format)
	case !slices.Contains([]string{"", "first", "unique", "hash", "deep"}, f.merge):
		return fmt.Errorf("--merge must be first, unique, hash or deep, not %q", f.merge)
	case f.merge != "deep" && (f.knockOut != "" || f.sortArrays || f.mergeHashArrays):
		return errors.New("--knock-out-prefix, --sort-merged-arrays and --merge-hash-arrays need --merge deep")
	}
	if f.merge != "" {
		request.Merge.Value = f.strategy()
	}
	if command.Flags().Changed("default") {
		request.Default.Value = value.String(f.fallback)
	}
	if f.facts != "" {
		request.Facts, err = offline.ReadFacts(f.facts)
	}
	return err
}

func (f lookupFlags) strategy() *value.Hash {
	var strategy value.HashBuilder
	strategy.Put("strategy", value.String(f.merge))
	if f.merge == "deep" {
		strategy.Put("sort_merged_arrays", value.Bool(f.sortArrays))
		strategy.Put("merge_hash_arrays", value.Bool(f.mergeHashArrays))
	}
	if f.knockOut != "" {
		strategy.Put("knockout_prefix", value.String(f.knockOut))
	}
	return strategy.Hash()
}

func printLookup(command *cobra.Command, request lookup.Request, answer lookup.Answer, format string) error {
	if answer.Warning != "" {
		printWarnings(command, []string{answer.Warning})
	}
	if answer.Masked {
		fmt.Fprintln(command.ErrOrStderr(), "Secrets are masked; --reveal shows them.")
	}
	shown := answer.Value.Value
	if shown == nil {
		shown = value.Undef
	}
	switch explained := request.Explain || request.ExplainOptions; {
	case explained && (format == "" || format == "s"):
		shown, format = value.String(strings.TrimSpace(answer.Classification+"\n"+answer.Explanation)), "s"
	case explained:
		var fields value.HashBuilder
		fields.Put("found", value.Bool(answer.Found))
		fields.Put("value", shown)
		fields.Put("environment", value.String(answer.Environment))
		fields.Put("classification", value.String(answer.Classification))
		fields.Put("explanation", value.String(answer.Explanation))
		shown = fields.Hash()
	case !answer.Found:
		return fmt.Errorf("found no value for %s in the environment %s", strings.Join(request.Keys, " or "), answer.Environment)
	}
	text, err := render(shown, format)
	if err == nil {
		_, err = command.OutOrStdout().Write(text)
	}
	return err
}

func render(shown value.Value, format string) ([]byte, error) {
	switch format {
	case "s":
		return []byte(types.RubyText(shown) + "\n"), nil
	case "json":
		text, err := value.AppendJSON(nil, shown)
		return append(text, '\n'), err
	}
	return psych.Dump(shown)
}
