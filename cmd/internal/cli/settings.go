package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/compiler"
	"bunraku/compiler/modules"
	"bunraku/compiler/ruby"
)

// settingsFlags adds the flags of Puppet's settings that change a compile. The
// function that it returns lays them over puppet.conf, if one is named.
func settingsFlags(command *cobra.Command) func() (modules.Settings, error) {
	flags, defaults := command.Flags(), modules.DefaultSettings()
	conf := flags.String("puppet-conf", "", "a Puppet server's puppet.conf to take settings from")
	flags.String("environmentpath", strings.Join(defaults.EnvironmentPath, ":"), "folders of environments, separated by colons")
	flags.String("basemodulepath", strings.Join(defaults.BaseModulePath, ":"), "folders of modules that every environment can use")
	flags.String("hiera-config", defaults.HieraConfig, "the hiera.yaml of the global layer")
	flags.String("vardir", defaults.Vardir, "the folder in which functions keep files between compiles")
	flags.String("strict", defaults.Strict, "what doubtful code gives: error, warning or off")
	flags.Bool("strict-variables", defaults.StrictVariables, "fail on an unknown variable")

	return func() (settings modules.Settings, err error) {
		if settings = defaults; *conf != "" {
			if settings, err = readPuppetConf(*conf); err != nil {
				return settings, err
			}
		}
		for _, name := range []string{"environmentpath", "basemodulepath", "hiera-config", "vardir", "strict", "strict-variables"} {
			if flag := flags.Lookup(name); flag.Changed {
				if err := settings.Set(strings.ReplaceAll(name, "-", "_"), flag.Value.String()); err != nil {
					return settings, fmt.Errorf("--%s: %w", name, err)
				}
			}
		}
		if settings.HieraConfig != "" {
			settings.HieraConfig, err = filepath.Abs(settings.HieraConfig)
		}
		return settings, err
	}
}

func readPuppetConf(path string) (modules.Settings, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return modules.Settings{}, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return modules.Settings{}, err
	}
	return modules.ReadSettings(path, string(text))
}

// compilerFlags adds the flags that say how Ruby is run.
func compilerFlags(command *cobra.Command) func() compiler.Options {
	var options ruby.Options
	if dir, err := os.UserCacheDir(); err == nil {
		options.CacheDir = filepath.Join(dir, "bunraku")
	}
	flags := command.Flags()
	flags.StringVar(&options.Interpreter, "ruby", "", "the Ruby that runs modules' Ruby (default: that of the installed Puppet)")
	flags.DurationVar(&options.Timeout, "ruby-timeout", ruby.DefaultTimeout, "how long one compile may spend in Ruby")
	flags.StringVar(&options.CacheDir, "ruby-cache", options.CacheDir, "a folder for what makes Ruby start sooner; empty for none")
	return func() compiler.Options { return compiler.Options{Ruby: options} }
}
