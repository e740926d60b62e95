package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"bunraku/agent"
	"bunraku/agent/facts"
	"bunraku/agent/report"
)

// runFlags are what `agent` and `apply` share.
type runFlags struct {
	command *cobra.Command
	// settings has the name in puppet.conf of each flag that overrides one.
	settings                     map[string]string
	detailed, asJSON, cloudFacts *bool
	ruby                         *string
}

func addRunFlags(command *cobra.Command) *runFlags {
	flags := command.Flags()
	r := &runFlags{
		command: command, settings: map[string]string{"legacy-facts": "include_legacy_facts"},
		detailed:   flags.Bool("detailed-exitcodes", false, "exit with 2 after changes, 4 after failures, 6 after both"),
		asJSON:     flags.Bool("json", false, "print the report of a single run"),
		cloudFacts: flags.Bool("cloud-facts", false, "let Facter ask a cloud metadata service (default: if the firmware names such a cloud)"),
		ruby:       flags.String("ruby", "", "the Ruby that runs modules' code (default: the one that Puppet is installed with)"),
	}
	r.setting("certname", "the node's name (default: its fully qualified host name)")
	r.setting("confdir", "the folder of puppet.conf")
	r.setting("vardir", "the folder of plug-ins, state and the cached catalog")
	r.setting("environment", "the environment to use (default production)")
	r.setting("tags", "apply only resources with one of these tags, separated by commas")
	r.setting("skip-tags", "skip resources with one of these tags")
	for name, usage := range map[string]string{
		"noop":            "report what would change, and change nothing",
		"show-diff":       "log how the content of files changes",
		"ignoreschedules": "apply resources whatever their schedules say",
	} {
		flags.Bool(name, false, usage)
		r.settings[name] = strings.ReplaceAll(name, "-", "_")
	}
	flags.Bool("legacy-facts", false, "add the flat facts of old Facter versions, such as osfamily")
	return r
}

// setting adds a flag that overrides the setting of the same name.
func (r *runFlags) setting(name, usage string) {
	r.command.Flags().String(name, "", usage)
	r.settings[name] = strings.ReplaceAll(name, "-", "_")
}

// agent reads puppet.conf under the given settings, and those under the flags.
func (r *runFlags) agent(section string, given map[string]string) (*agent.Agent, error) {
	for name, setting := range r.settings {
		if flag := r.command.Flag(name); flag.Changed {
			given[setting] = flag.Value.String()
		}
	}
	log, err := newLogger(r.command)
	if err != nil {
		return nil, err
	}
	config, err := agent.ReadConfig(r.command.Context(), given, section, log)
	config.Ruby, config.CloudFacts = *r.ruby, *r.cloudFacts
	if !r.command.Flag("cloud-facts").Changed {
		config.CloudFacts = facts.Local.InCloud()
	}
	return agent.New(config), err
}

// conclude turns a single run into the command's output and exit code.
func (r *runFlags) conclude(finished *report.Report, err error) error {
	if err == nil && *r.asJSON {
		err = printJSON(r.command.OutOrStdout(), finished)
	}
	switch {
	case err != nil:
		return err
	case *r.detailed && finished.ExitCode() != 0:
		return exitCode(finished.ExitCode())
	case finished.Status == report.Failed:
		return exitCode(1)
	}
	return nil
}
