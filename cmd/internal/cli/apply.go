package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bunraku/agent"
)

func applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE.pp",
		Short: "Compile a manifest and apply it to this host, without a server",
		Args:  cobra.MaximumNArgs(1),
	}
	run := addRunFlags(command)
	run.setting("basemodulepath", "folders of modules, besides the environment's")
	run.setting("modulepath", "folders of modules, instead of the environment's")
	run.setting("environmentpath", "folders of environments")
	run.setting("hiera-config", "the global hiera.yaml")
	code := command.Flags().StringP("execute", "e", "", "apply this code instead of a file")
	commandLineOnly(command, "execute")

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		manifest := agent.Manifest{Code: *code}
		if (len(args) == 0) == (*code == "") {
			return errors.New("give either a manifest or --execute")
		}
		if len(args) == 1 {
			if _, err := os.Stat(args[0]); err != nil {
				return err
			}
			if manifest.Path, err = filepath.Abs(args[0]); err != nil {
				return err
			}
		}
		node, err := run.agent(agent.ApplySection, map[string]string{})
		if err != nil {
			return err
		}
		return run.conclude(node.Apply(command.Context(), manifest))
	}
	return command
}
