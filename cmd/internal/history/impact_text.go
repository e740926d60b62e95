package history

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/cmd/internal/words"
	"bunraku/compiler/worker"
)

const (
	shownNodes  = 3
	shownGroups = 100
)

// The bits of an impact's exit code, which follow Puppet's detailed ones.
const (
	exitChanges  = 2
	exitFailures = 4
)

// ExitCode has 2 set for differences, and 4 for nodes that would fail or whose outcome is not known.
func (i Impact) ExitCode() (code int) {
	if len(i.Differences) > 0 {
		code |= exitChanges
	}
	if len(i.Failures)+len(i.Unknown)+len(i.Unsettled) > 0 || i.CustomFacts {
		code |= exitFailures
	}
	return code
}

// section is one heading of a report, and the verbatim text under it.
type section struct{ heading, body string }

func nameNodes(nodes []string) string {
	named := strings.Join(nodes[:min(len(nodes), shownNodes)], ", ")
	if len(nodes) > shownNodes {
		named += ", …"
	}
	return fmt.Sprintf("%s (%s)", words.Count(len(nodes), "node"), named)
}

func nodesOf(problems []Problem) (nodes int) {
	for _, problem := range problems {
		nodes += len(problem.Nodes)
	}
	return nodes
}

func (i Impact) summary() string {
	summary := fmt.Sprintf("Of %s, %d would change and %d would newly fail.", words.Count(i.Nodes, "node"), i.Changed, nodesOf(i.Failures))
	if unknown := nodesOf(i.Unknown); unknown > 0 {
		summary += fmt.Sprintf(" The outcome of %d is not known", unknown)
		if slices.ContainsFunc(i.Unknown, func(p Problem) bool { return strings.Contains(p.Message, worker.ErrUnrecorded.Error()) }) {
			summary += ": --allow-calls lets their calls be made"
		}
		summary += "."
	}
	if i.CustomFacts {
		summary += " Custom facts change, and their new values are not known; this used today's."
	} else if i.Plugins {
		summary += " Plug-ins change too, and so may facts; this used today's."
	}
	if i.Querying > 0 {
		summary += fmt.Sprintf(" The PuppetDB queries of %s saw today's catalogs.", words.Count(i.Querying, "node"))
	}
	return summary
}

func (i Impact) sections() (sections []section) {
	for _, problem := range i.Failures {
		sections = append(sections, section{"Would fail on " + nameNodes(problem.Nodes), problem.Message + "\n"})
	}
	for _, problem := range i.Unknown {
		sections = append(sections, section{"Not known for " + nameNodes(problem.Nodes), problem.Message + "\n"})
	}
	if len(i.Unsettled) > 0 {
		sections = append(sections, section{heading: "Exports would never settle on " + nameNodes(i.Unsettled)})
	}
	if len(i.Fixed) > 0 {
		sections = append(sections, section{heading: "Would no longer fail on " + nameNodes(i.Fixed)})
	}
	for _, group := range i.Differences {
		// Differences that the same nodes have share a heading.
		heading := nameNodes(group.Nodes)
		if last := len(sections) - 1; last >= 0 && sections[last].heading == heading && len(sections[last].body) < 1<<16 {
			sections[last].body += group.Change.String()
		} else {
			sections = append(sections, section{heading, group.Change.String()})
		}
	}
	if hidden := len(sections) - shownGroups; hidden > 0 {
		sections = append(sections[:shownGroups], section{heading: fmt.Sprintf("And %d smaller groups, which --json lists", hidden)})
	}
	return sections
}

// String spells the impact for a terminal.
func (i Impact) String() string {
	var out strings.Builder
	for _, s := range i.sections() {
		out.WriteString(s.heading + "\n")
		for line := range strings.Lines(s.body) {
			out.WriteString("  " + line)
		}
		out.WriteByte('\n')
	}
	return out.String() + i.summary() + "\n"
}

// Markdown spells the impact for a comment on a pull request.
func (i Impact) Markdown() string {
	var out strings.Builder
	out.WriteString("## Impact\n\n" + i.summary() + "\n")
	// Only the heading's node names are not ours, and certnames may hold punctuation.
	escape := strings.NewReplacer(`\`, `\\`, "_", `\_`, "*", `\*`, "<", `\<`, "[", `\[`, "`", "\\`", "&", `\&`)
	for _, s := range i.sections() {
		fmt.Fprintf(&out, "\n### %s\n", escape.Replace(s.heading))
		if s.body == "" {
			continue
		}
		fence := "```"
		for strings.Contains(s.body, fence) {
			fence += "`"
		}
		fmt.Fprintf(&out, "\n%sdiff\n%s%s\n", fence, s.body, fence)
	}
	return out.String()
}
