package history

import (
	"fmt"
	"strings"

	"bunraku/compiler/worker"
)

// String spells the outcome for people.
func (v Verification) String() string {
	const shownMismatches = 20
	var out strings.Builder
	otherCompiler := 0
	for i, mismatch := range v.Mismatches {
		if mismatch.Compiler != "" {
			otherCompiler++
		}
		if i < shownMismatches {
			fmt.Fprintf(&out, "event %d, %s: %s\n", mismatch.Sequence, mismatch.Node, mismatch.Problem)
			for _, change := range mismatch.Changes {
				out.WriteString(change.String())
			}
		}
	}
	fmt.Fprintf(&out, "Replayed %d events: %d catalogs match, %d differ.\n", v.Events, v.Matched, len(v.Mismatches))
	if v.Trimmed > 0 {
		fmt.Fprintf(&out, "%d were compiled from events that retention has dropped.\n", v.Trimmed)
	}
	switch {
	case v.Damage != "":
		fmt.Fprintf(&out, "The store is damaged: %s\nRun `bunraku fsck`, and restore a backup.\n", v.Damage)
	case otherCompiler > 0:
		fmt.Fprintf(&out, "The log is whole. %d of those that differ came from another compiler version than this one, %s.\n", otherCompiler, worker.Version())
	case len(v.Mismatches) > 0:
		out.WriteString("The log is whole and the compiler is the same: their code reads something that is not on record, or Ruby has changed.\n")
	}
	return out.String()
}
