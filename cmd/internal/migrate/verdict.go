package migrate

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
	"bunraku/projections"
)

// The server's side of a comparison. It does the comparing, since it alone knows what is secret.
var (
	listNodes   = operator.Endpoint[CompareOptions, []puppetapi.CatalogRequest]{Name: "migrate/list"}
	compareNode = operator.Endpoint[oldResult, verdict]{Name: "migrate/compare", MaxBody: largestBatch}
)

// oldResult is what the old server made of one node.
type oldResult struct {
	Node    string         `json:"node"`
	Catalog jsontext.Value `json:"catalog,omitzero"`
	Failure string         `json:"failure,omitzero"`
}

type verdict struct {
	Differences []diff.Change `json:"differences"`
	Expected    []diff.Change `json:"expected"`
	Failure     Failure       `json:"failure"`
}

// listNodes returns a request to the old server for each node. None carries
// facts: Puppet Server would reorder their hashes, which it does not do to those
// that it reads from PuppetDB, where ours came from.
func (r receiver) listNodes(ctx context.Context, _ web.Caller, options CompareOptions) (requests []puppetapi.CatalogRequest, err error) {
	state, err := r.service.View.Current(ctx)
	if err != nil {
		return nil, err
	}
	if len(options.Nodes) == 0 {
		options.Nodes = sample(state, options.Sample)
	}
	for _, name := range options.Nodes {
		node := state.Nodes.Get(name)
		if node == nil {
			return nil, fmt.Errorf("%w for %s", core.ErrUnknownNode, name)
		}
		requests = append(requests, puppetapi.CatalogRequest{Certname: name, Environment: cmp.Or(node.Submission.Environment, "production")})
	}
	return requests, nil
}

// sample lists the active nodes, but with a limit only so many of each kind.
func sample(state *projections.State, limit int) (names []string) {
	type kind struct {
		environment string
		classes     events.Blob
	}
	taken := map[kind]int{}
	for name, node := range state.Nodes.All() {
		if !node.Active() {
			continue
		}
		// A node without a good catalog is like no other.
		if limit > 0 && node.Catalog != nil && node.Failure == nil {
			like := kind{node.Environment(), node.Catalog.Classes}
			if taken[like]++; taken[like] > limit {
				continue
			}
		}
		names = append(names, name)
	}
	return names
}

func (r receiver) compareNode(ctx context.Context, caller web.Caller, old oldResult) (verdict, error) {
	found := verdict{Failure: Failure{Node: old.Node, Old: old.Failure}}
	plan, err := r.service.Plan(ctx, core.Submission{Certname: old.Node, Actor: caller.Certname})
	if failure, ok := errors.AsType[*core.CompileError](err); ok {
		found.Failure.New = failure.Message.Text
		return found, nil
	} else if err != nil {
		return found, err
	}
	ours, err := r.service.Engine.Compile(ctx, plan, worker.Options{Live: true, Provenance: true})
	secrets := ours.Mask()
	if err != nil {
		found.Failure.New = worker.ErrorMessage(err, ours.Secrets).Text
	}
	if found.Failure.Old = secrets.Text(old.Failure); err != nil || old.Failure != "" {
		return found, ctx.Err()
	}
	theirs, err := catalog.Parse(old.Catalog)
	if err != nil {
		return found, fmt.Errorf("the old server's catalog for %s: %w", old.Node, err)
	}
	found.Differences, found.Expected = judge(theirs, ours, secrets)
	return found, nil
}

// judge compares a catalog from Puppet's v4 endpoint, which holds its exports too, with a compile of ours.
func judge(theirs *catalog.Catalog, ours *compiler.Result, secrets mask.Mask) (differences, expected []diff.Change) {
	if theirs.Environment != ours.Catalog.Environment {
		differences = append(differences, diff.Change{Resource: "the node", Action: diff.Changed, Parameters: []diff.Parameter{
			{Name: "environment", Before: theirs.Environment, After: ours.Catalog.Environment},
		}})
	}
	foreign := func(ref string) bool { return ours.Provenance[ref].Exporter != "" }
	collected := func(resource *catalog.Resource) bool {
		return foreign(resource.Ref()) || slices.ContainsFunc(ours.Provenance[resource.Ref()].Classes, foreign)
	}
	own := func(resource *catalog.Resource) bool { return !resource.Exported && !collected(resource) }
	differences = append(differences, diff.Catalogs(part(theirs, own), part(ours.Catalog, own), secrets)...)

	// Puppet cannot show which of a node's exports it also collects, so they are compared as the node has them.
	exports := slices.Clone(ours.Exports)
	for _, resource := range ours.Catalog.Resources {
		if resource.Exported {
			exports = append(slices.DeleteFunc(exports, func(r *catalog.Resource) bool { return r.Ref() == resource.Ref() }), resource)
		}
	}
	exported := part(theirs, func(resource *catalog.Resource) bool { return resource.Exported }).Resources
	for _, change := range diff.Exports(exported, exports, secrets) {
		if change.Action != diff.Moved {
			differences = append(differences, change)
		}
	}

	for _, change := range diff.Catalogs(part(theirs, collected), part(ours.Catalog, collected), secrets) {
		if change.Action == diff.Moved || change.Action == diff.Changed && !slices.ContainsFunc(change.Parameters, matters) {
			expected = append(expected, change)
		} else {
			differences = append(differences, change)
		}
	}
	return differences, expected
}

// matters is false for what PuppetDB itself changes in an export, and that no provider acts on.
func matters(parameter diff.Parameter) bool {
	return !slices.Contains([]string{"(tags)", "tag", "alias"}, parameter.Name)
}

func part(whole *catalog.Catalog, keep func(*catalog.Resource) bool) *catalog.Catalog {
	return &catalog.Catalog{
		Resources: slices.DeleteFunc(slices.Clone(whole.Resources), func(resource *catalog.Resource) bool { return !keep(resource) }),
		Edges:     whole.Edges,
	}
}
