package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bunraku/test/harness"
)

// example says what a command of the manual needs and gives, if that is more than to exit with 0.
type example struct {
	page, holding string
	// notRun is the reason not to run it. Its flags are still checked.
	notRun string
	before func(*reader, string)
	// variables are set for it, in the shell's notation.
	variables string
	exitCode  int
	prints    string
	// lasts marks a command that runs until it is stopped, and is up once it prints.
	lasts bool
}

// A command takes the first of these that fits. One that none fits must exit with 0.
var examples = []example{
	{page: "README.md", holding: "test/run", notRun: "it runs this test"},
	{page: "README.md", holding: "go build", notRun: "the harness has built it; test/acceptance/install does from a clone"},
	{page: "install.md", notRun: "it needs the module proxy; test/acceptance/install tries the package"},
	{page: "migration.md", notRun: "it needs Puppet Server; test/acceptance/migration runs it"},
	{page: "language.md", holding: "--oracle", notRun: "it needs Puppet 8 behind the batch interface"},
	{page: "language.md", holding: "test/run", notRun: "it is a longer run of tests in this suite"},
	{page: "compiler.md", holding: "facter ", notRun: "it is Facter's, and fails in some containers"},
	{page: "cluster.md", holding: "--nats ", notRun: "it needs an external NATS, with accounts"},

	{holding: "bunraku demo", prints: "That is the tour"},
	{page: "cluster.md", holding: "bunraku server", before: (*reader).startOtherMembers, variables: at("a"), lasts: true, prints: "ready"},
	{holding: "bunraku server", before: (*reader).stopServer, lasts: true, prints: "ready"},
	{holding: "bunraku worker", lasts: true, prints: "ready"},
	{holding: "--test", prints: "Applied catalog"},
	{holding: "bunraku agent", lasts: true, prints: "subscribed"},
	{holding: "--follow", lasts: true, prints: "facts.submitted"},
	{holding: "ca import", before: (*reader).layOutPuppetsCA, prints: "now uses it"},
	{holding: "# at fra", before: (*reader).startSecondDatacenter, variables: "BUNRAKU_DATA=/srv/fra"},
	{holding: "bunraku validate", before: (*reader).makeAMistake, exitCode: 1, prints: "init.pp:4:5: error: expected ',' or '}', found 'mode'"},
	{holding: "nightly.backup", before: func(r *reader, _ string) { r.must("bunraku backup nightly.backup") }},
	// The site is not a week old.
	{holding: "--from 7d", exitCode: 1, prints: "no catalog"},
}

// Each page is followed from top to bottom, on a host of its own that has a small site.
func TestTheManualsCommandsRun(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	used := map[int]bool{}
	for _, path := range append(pages, "../README.md") {
		page, commands := filepath.Base(path), shellCommands(t, path)
		steps := make([]example, len(commands))
		for i, command := range commands {
			at := slices.IndexFunc(examples, func(e example) bool {
				return (e.page == "" || e.page == page) && strings.Contains(command, e.holding)
			})
			if at >= 0 {
				steps[i], used[at] = examples[at], true
			}
		}
		if len(commands) > 0 {
			t.Run(page, func(t *testing.T) { follow(t, commands, steps) })
		}
	}
	for at, e := range examples {
		if !used[at] {
			t.Errorf("the manual no longer has %q %s", e.holding, e.page)
		}
	}
}

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	typedCommand = regexp.MustCompile(`(?m)^ *(\$ |(\./)?bunraku [a-z])`)
)

func shellCommands(t *testing.T, path string) (commands []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(contentOf(path), -1) {
		if block[1] == "sh" {
			for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", "")) {
				commands = append(commands, strings.Replace(strings.TrimSpace(line), "go run ./cmd/bunraku", "bunraku", 1))
			}
		} else if typedCommand.MatchString(block[2]) {
			t.Errorf("%s has commands in a block that is not marked sh:\n%s", path, block[2])
		}
	}
	return commands
}

func follow(t *testing.T, commands []string, steps []example) {
	t.Parallel()
	var r *reader
	for i, command := range commands {
		if steps[i].notRun == "" {
			if r == nil {
				r = newReader(t)
			}
			r.run(command, steps[i])
			continue
		}
		t.Logf("not run, since %s: %s", steps[i].notRun, command)
		if typed, _, _ := strings.Cut(command, ">"); strings.HasPrefix(typed, "bunraku ") {
			harness.Run(t, append(strings.Fields(typed)[1:], "--help")...)
		}
	}
}
