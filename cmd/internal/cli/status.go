package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/words"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show nodes, queue, peers, reuse and undeployed code", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	callOnRun(command, control.Status, noRequest, func(status control.StatusReply) error {
		if *asJSON {
			return printJSON(command.OutOrStdout(), status)
		}
		table := newTable(command)
		printStatus(table, status)
		return table.Flush()
	})
	return command
}

func printStatus(table io.Writer, status control.StatusReply) {
	section := func(title string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(table, "%s\t%s\n", title, oneLine(line))
			title = ""
		}
	}
	section("server", fmt.Sprintf("%s in datacenter %s, version %s", status.Server, status.Datacenter, status.Version))
	section("log", fmt.Sprintf("at event %d, projection lag %d", status.Sequence, status.Lag))
	section("queue", fmt.Sprintf("%d waiting, %s so far", status.Queue, words.Count(int(status.Compiles), "compile")))
	section("nodes", describeNodes(status.Nodes))
	section("groups", fmt.Sprint(status.Groups))
	section("code", describeEnvironments(status.Environments)...)
	section("error", words.Abridge(status.InputErrors)...)
	section("reuse", describeReuse(status.Reuse)...)
	section("failed", describeFailures(status.Failures)...)
	if len(status.Unsettled) > 0 {
		section("unsettled", "exports do not settle among "+strings.Join(status.Unsettled, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(status.Parts)) {
		section(name, status.Parts[name].Lines...)
	}
}

func describeNodes(nodes core.NodeCounts) string {
	line := fmt.Sprintf("%d active", nodes.Active)
	for _, kind := range []struct {
		nodes int
		label string
	}{
		{nodes.Subscribed, "subscribed"}, {nodes.OutOfDate, "out of date"}, {nodes.NeedSync, "yet to sync plug-ins"},
		{nodes.Held, "held by a rollout"}, {nodes.Failed, "failing"}, {nodes.Deactivated, "deactivated"}, {nodes.Expired, "expired"},
	} {
		if kind.nodes > 0 {
			line += fmt.Sprintf(", %d %s", kind.nodes, kind.label)
		}
	}
	return line
}

func describeEnvironments(environments []core.EnvironmentStatus) (lines []string) {
	for _, environment := range environments {
		line := environment.Name
		if !environment.Snapshot.IsZero() {
			line += fmt.Sprintf(" %s, deployed %s by %s", environment.Snapshot.Short(), environment.Deployed.Local().Format(time.DateTime), environment.By)
		}
		if environment.Undeployed != "" {
			line += "; not deployed: " + environment.Undeployed
		}
		lines = append(lines, line)
	}
	return lines
}

func describeReuse(reuse core.ReuseStatus) []string {
	lines := []string{fmt.Sprintf("%d of %s since the start needed no compile; %d checked", reuse.Reused, words.Count(int(reuse.CheckIns), "check-in"), reuse.Audited)}
	for _, off := range reuse.Off {
		lines = append(lines, fmt.Sprintf("off for %s: for %s, %s", off.Environment, off.Node, off.Difference))
	}
	var blockers []string
	for _, blocker := range reuse.Blockers {
		blockers = append(blockers, fmt.Sprintf("blocked on %s by the volatile call at %s", words.Count(blocker.Nodes, "node"), blocker.Place))
	}
	return append(lines, words.Abridge(blockers)...)
}

// describeFailures gives a line to each error, since many nodes often share one.
func describeFailures(failures []core.NodeFailure) []string {
	nodes, errors := map[string][]string{}, []string(nil)
	for _, failure := range failures {
		if nodes[failure.Error] == nil {
			errors = append(errors, failure.Error)
		}
		nodes[failure.Error] = append(nodes[failure.Error], failure.Node)
	}
	lines := make([]string, len(errors))
	for i, text := range errors {
		lines[i] = strings.Join(words.Abridge(nodes[text]), ", ") + ": " + text
	}
	return words.Abridge(lines)
}

func printFailures(out io.Writer, failures []core.NodeFailure) {
	for _, line := range describeFailures(failures) {
		fmt.Fprintln(out, oneLine(line))
	}
}
