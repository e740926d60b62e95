package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/agent"
)

func agentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "agent",
		Short: "Keep this host in line with its catalog",
		Long: `Keep this host in line with its catalog: subscribe, apply each change as it is
published, and run at every interval to correct drift.

It reads puppet.conf and csr_attributes.yaml from the confdir, and shares a stock
agent's certificate, run lock and cached catalog. Flags override puppet.conf.`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	run := addRunFlags(command)
	run.setting("server", "the server, as HOST[:PORT]; overrides server_list and SRV records")
	run.setting("ssldir", "the folder of the node's certificate and key")
	run.setting("runinterval", "the time between full runs (default 30m)")
	run.setting("waitforcert", "the time between tries at enrolling, or 0 to give up (default 2m, or 0 for a single run)")
	test := flags.BoolP("test", "t", false, "run once, with diffs and detailed exit codes, and without the cached catalog")
	once := flags.Bool("onetime", false, "run once")
	disable := flags.Bool("disable", false, "stop all runs until --enable; the argument is the reason")
	enable := flags.Bool("enable", false, "allow runs again")
	showFacts := flags.Bool("show-facts", false, "print this host's facts as JSON")
	command.MarkFlagsMutuallyExclusive("test", "disable", "enable", "show-facts")
	for _, name := range []string{"disable", "enable", "show-facts"} {
		commandLineOnly(command, name)
	}

	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && !*disable {
			return cobra.NoArgs(command, args)
		}
		implied := map[string]string{}
		if *once || *test {
			implied["waitforcert"] = "0"
		}
		if *test {
			implied["show_diff"], implied["usecacheonfailure"], *run.detailed = "true", "false", true
		}
		node, err := run.agent(agent.AgentSection, implied)
		switch ctx := command.Context(); {
		case err != nil:
			return err
		case *disable:
			return node.Disable(cmp.Or(strings.Join(args, ""), "no reason was given"))
		case *enable:
			return node.Enable()
		case *showFacts:
			facts, err := node.Facts(ctx)
			if err != nil {
				return err
			}
			return printJSON(command.OutOrStdout(), facts)
		}
		if err := node.Enroll(command.Context()); err != nil {
			return err
		}
		if *once || *test {
			return run.conclude(node.Run(command.Context()))
		}
		node.Serve(command.Context())
		return nil
	}
	return command
}
