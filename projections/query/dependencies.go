package query

import (
	"slices"
	"strings"
)

// ResourceChange is a change to one resource of a catalog, or to one export.
type ResourceChange struct {
	// Title is empty if it is not known.
	Type, Title      string
	IsAddedOrRemoved bool
}

// MayReadResource reports whether a change to a resource can change the plan's rows.
func (p *Plan) MayReadResource(change ResourceChange) bool {
	allows := func(column, text string) bool {
		pinned, isPinned := p.pin(column)
		return !isPinned || text == "" || pinned == text
	}
	switch p.entity.name {
	case "catalogs", "edges":
		return true
	case "resources":
		readsContent := p.used["parameters"] || p.used["resource"] || p.used["tags"] || p.used["tag"]
		if allows("type", change.Type) && allows("title", change.Title) && (readsContent || change.IsAddedOrRemoved) {
			return true
		}
	}
	return slices.ContainsFunc(p.subqueries, func(subquery *Plan) bool { return subquery.MayReadResource(change) })
}

// MayReadEnvironment reports whether a node's move to another environment can change the plan's rows.
func (p *Plan) MayReadEnvironment() bool {
	for column := range p.used {
		if strings.HasSuffix(column, "environment") {
			return true
		}
	}
	return p.entity.name == "environments" || slices.ContainsFunc(p.subqueries, (*Plan).MayReadEnvironment)
}
