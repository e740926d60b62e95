package datacenter

import (
	"fmt"
	"strings"

	"bunraku/cmd/internal/words"
	"bunraku/events"
	"bunraku/projections"
)

// WithheldExport is an export that a link would carry if it had not been computed from a secret.
type WithheldExport struct {
	Node string `json:"node"`
	// Resource is a reference, masked.
	Resource string `json:"resource"`
}

// listWithheld returns the local exports that terms withhold for their secrets alone.
func listWithheld(state *projections.State, terms events.Terms) (withheld []WithheldExport) {
	if terms.Sensitive {
		return nil
	}
	for _, exporter := range state.Exports.All() {
		node := state.Nodes.Get(exporter.Node)
		if exporter.Datacenter != "" || !node.Active() || !listed(terms.Environments, node.Environment()) {
			continue
		}
		for i, resource := range exporter.Resources {
			if masked := exporter.Masked(i); masked != nil && isSelected(terms, resource) {
				withheld = append(withheld, WithheldExport{exporter.Node, masked.Ref()})
			}
		}
	}
	return withheld
}

func describeWithheld(peer string, withheld []WithheldExport) string {
	var names []string
	for _, export := range withheld {
		names = append(names, export.Resource+" of "+export.Node)
	}
	return fmt.Sprintf("%s: %s withheld, computed from a secret (the link lacks --sensitive): %s", peer, words.Count(len(withheld), "export"), strings.Join(words.Abridge(names), ", "))
}
