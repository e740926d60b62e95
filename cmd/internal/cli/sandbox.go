package cli

import "github.com/spf13/cobra"

// listPrivateFiles returns the files that hold secrets, and that only the command line knows the paths of.
func listPrivateFiles(command *cobra.Command) (paths []string) {
	for _, name := range []string{configFlag, "join"} {
		if flag := command.Flag(name); flag != nil {
			paths = append(paths, flag.Value.String())
		}
	}
	return paths
}
