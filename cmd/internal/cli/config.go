package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"
)

const (
	configFlag        = "config"
	defaultConfigFile = "/etc/bunraku/bunraku.yaml"
	typedOnly         = "command line only"
)

// commandLineOnly keeps the environment and the config file from setting a flag
// whose name means something else to another command: the server's certname must
// never become the one that `ca clean` cleans.
func commandLineOnly(command *cobra.Command, name string) {
	command.Flags().Lookup(name).Annotations = map[string][]string{typedOnly: {}}
}

func fillable(flag *pflag.Flag) bool {
	return flag != nil && !flag.Changed && flag.Annotations[typedOnly] == nil
}

// fillFlags sets each flag that the command line left out: from BUNRAKU_*, else
// from the command's own section of the config file, else from its top level.
func fillFlags(command *cobra.Command) error {
	flags := command.Flags()
	var failure error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "BUNRAKU_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if text, set := os.LookupEnv(variable); set && fillable(flag) {
			if err := flags.Set(flag.Name, text); err != nil {
				failure = errors.Join(failure, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	if failure != nil {
		return failure
	}

	file := flags.Lookup(configFlag)
	text, err := os.ReadFile(file.Value.String())
	if errors.Is(err, fs.ErrNotExist) && !file.Changed {
		return nil
	} else if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("%s: %w", file.Value, err)
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil
	}
	if err := applySection(document.Content[0], command.Root(), command); err != nil {
		return fmt.Errorf("%s:%w", file.Value, err)
	}
	return nil
}

// applySection checks the section of the config file that belongs to owner, and
// sets the running command's flags from it if owner is that command or above it.
func applySection(section *yaml.Node, owner, running *cobra.Command) error {
	if section.Kind != yaml.MappingNode {
		return fmt.Errorf("%d: expected flag names and their values", section.Line)
	}
	var settings [][]*yaml.Node
	for pair := range slices.Chunk(section.Content, 2) {
		name, content := pair[0], pair[1]
		child := slices.IndexFunc(owner.Commands(), func(c *cobra.Command) bool { return c.Name() == name.Value })
		switch {
		case child >= 0 && content.Kind == yaml.MappingNode:
			if err := applySection(content, owner.Commands()[child], running); err != nil {
				return err
			}
		case child >= 0 && content.ShortTag() == "!!null":
		case hasFlag(owner, flagName(name)):
			settings = append(settings, pair)
		default:
			return fmt.Errorf("%d: %q is not a flag of %q", name.Line, name.Value, owner.CommandPath())
		}
	}
	if !strings.HasPrefix(running.CommandPath()+" ", owner.CommandPath()+" ") {
		return nil
	}
	for _, pair := range settings {
		if err := applySetting(running.Flags(), flagName(pair[0]), pair[1]); err != nil {
			return fmt.Errorf("%d: %w", pair[0].Line, err)
		}
	}
	return nil
}

// flagName accepts Puppet's spelling of a setting, with underscores, too.
func flagName(key *yaml.Node) string { return strings.ReplaceAll(key.Value, "_", "-") }

func hasFlag(command *cobra.Command, name string) bool {
	return command.Flag(name) != nil ||
		slices.ContainsFunc(command.Commands(), func(child *cobra.Command) bool { return hasFlag(child, name) })
}

func applySetting(flags *pflag.FlagSet, name string, content *yaml.Node) error {
	if !fillable(flags.Lookup(name)) {
		return nil
	}
	items := []*yaml.Node{content}
	if content.Kind == yaml.SequenceNode {
		items = content.Content
	}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s takes a value or a list of values", name)
		}
		if err := flags.Set(name, item.Value); err != nil {
			return err
		}
	}
	return nil
}
