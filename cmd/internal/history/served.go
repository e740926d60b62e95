package history

import (
	"context"
	"slices"

	"bunraku/cmd/internal/core"
	"bunraku/events/catalog/diff"
	"bunraku/events/value"
	"bunraku/projections"
)

// servedFiles are the changes that reach agents beside their catalogs.
type servedFiles struct {
	// sources holds each environment's.
	sources map[string]core.ChangedFiles
	plugins bool
	// customFacts is set if a plug-in that changes is a fact.
	customFacts bool
}

func servedChanges(ctx context.Context, service *core.Service, before, after *projections.State) (served servedFiles, err error) {
	served.sources = map[string]core.ChangedFiles{}
	for name, proposed := range after.Code.Current.Environments.All() {
		current := before.Code.Current.Environments.Get(name)
		if current.Plugins != proposed.Plugins {
			difference, err := service.Engine.Difference(ctx, current.Snapshot, proposed.Snapshot)
			if err != nil {
				return served, err
			}
			served.plugins, served.customFacts = true, served.customFacts || slices.ContainsFunc(difference.Paths(), isCustomFact)
		}
		if served.sources[name], err = service.ChangedFiles(ctx, current.Snapshot, proposed.Snapshot); err != nil {
			break
		}
	}
	return served, err
}

// usedBy lists the resources whose source is a changed file, or a folder with one in it.
func (s servedFiles) usedBy(node outcome) (changes []diff.Change) {
	if node.catalog == nil || len(s.sources[node.catalog.Environment]) == 0 {
		return nil
	}
	for _, resource := range node.catalog.Resources {
		sources, several := value.Dig(resource.Parameters, "source").(value.Array)
		if !several {
			sources = value.Array{value.Dig(resource.Parameters, "source")}
		}
		for _, source := range sources {
			if url, _ := source.(value.String); s.sources[node.catalog.Environment].Covers(string(url)) {
				changes = append(changes, diff.Change{
					Resource: node.secrets.Text(resource.Ref()), Action: diff.Changed, File: resource.File, Line: resource.Line,
					Parameters: []diff.Parameter{{Name: "source", Patch: "what is served as " + node.secrets.Text(string(url)) + " changes\n"}},
				})
			}
		}
	}
	return changes
}
