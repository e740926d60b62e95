package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"bunraku/cmd/internal/core"
	"bunraku/events"
	"bunraku/events/catalog/diff"
	"bunraku/projections"
	"bunraku/projections/live"
)

// Proposal is a change that has not been made.
type Proposal struct {
	// Change is the event that would make it: Deployed or GroupsSet.
	Change events.Body
	// AllowCalls lets compiles make volatile calls that are not on record.
	AllowCalls bool
}

// Impact is what a proposal would do to the fleet.
type Impact struct {
	Nodes int `json:"nodes"`
	// Changed counts the nodes that have any of the differences.
	Changed     int          `json:"changed"`
	Differences []diff.Group `json:"differences"`
	// Failures are new. Unknown are compiles that met a volatile call which is not
	// on record, or that have a PuppetDB query whose rows may change.
	Failures []Problem `json:"failures"`
	Unknown  []Problem `json:"unknown"`
	// Fixed nodes fail now and would not. Unsettled ones have exports that keep changing.
	Fixed     []string `json:"fixed,omitempty"`
	Unsettled []string `json:"unsettled,omitempty"`
	// Querying counts the nodes whose PuppetDB queries were answered from today's catalogs.
	Querying int `json:"querying,omitzero"`
	// Plugins is set when agents would sync other plug-ins, whose facts no trial can know.
	Plugins bool `json:"plugins,omitzero"`
	// CustomFacts is set when some of those are facts, so that no node's outcome is known for sure.
	CustomFacts bool `json:"custom_facts,omitzero"`
}

// Problem is one message, and the nodes that get it.
type Problem struct {
	Message string   `json:"message"`
	Nodes   []string `json:"nodes"`
}

// effect is what a proposal does to one node.
type effect struct {
	changes        []*diff.Change
	failure        string
	unknown, fixed bool
}

// comparison collects the effects, as the proposal's trial compiles each node.
type comparison struct {
	today  *trial
	served servedFiles
	// movesNodes is set once a node is found to change its environment.
	movesNodes atomic.Bool

	mutex   sync.Mutex
	effects map[string]effect
	// changes holds each difference once, as most nodes have the same.
	changes map[string]*diff.Change
}

// tryProposal tries a proposal on every active node's stored inputs. Both sides of
// the comparison are settled first, so that what is merely out of date today
// is not put down to the proposal.
func tryProposal(ctx context.Context, service *core.Service, state *projections.State, proposal Proposal, progress Progress) (Impact, error) {
	h := Of(service)
	today := &trial{History: h, state: state.Suppose(&events.NodesAssigned{All: true}), allowCalls: proposal.AllowCalls, progress: progress}
	if err := today.settle(ctx); err != nil {
		return Impact{}, err
	}
	c := &comparison{today: today, effects: map[string]effect{}, changes: map[string]*diff.Change{}}
	proposed := &trial{
		History: h, state: today.state.Suppose(proposal.Change), allowCalls: proposal.AllowCalls,
		compiled: c.compare, progress: progress, done: today.done, total: today.total,
	}
	var err error
	if c.served, err = servedChanges(ctx, service, today.state, proposed.state); err != nil {
		return Impact{}, err
	}
	if err := proposed.settle(ctx); err != nil {
		return Impact{}, err
	}
	impact := Impact{Unsettled: proposed.unsettled, Plugins: c.served.plugins, CustomFacts: c.served.customFacts}
	var untouched []string
	for name, node := range state.Nodes.All() {
		if !node.Active() {
			continue
		}
		impact.Nodes++
		if basis := node.Basis(); basis != nil && len(basis.Queries) > 0 {
			impact.Querying++
		}
		if _, compiled := c.effects[name]; !compiled && len(c.served.sources[node.Environment()]) > 0 {
			untouched = append(untouched, name)
		}
	}
	// A catalog that stays the same may still point at a file that does not.
	err = each(ctx, untouched, func(ctx context.Context, certname string) error {
		same, err := today.outcomeOf(ctx, certname, nil)
		c.record(certname, effect{}, c.served.usedBy(same))
		return err
	})
	c.markQueryReaders(proposed)
	c.summarize(&impact)
	return impact, err
}

func (c *comparison) compare(ctx context.Context, certname string, after outcome) error {
	before, err := c.today.outcomeOf(ctx, certname, after.catalog)
	if err != nil {
		return err
	}
	if after.failure != "" {
		if after.unknown || after.failure != before.failure {
			c.record(certname, effect{failure: after.failure, unknown: after.unknown}, nil)
		} else {
			c.record(certname, effect{}, nil)
		}
		return nil
	}
	fixed := before.failure != "" && !before.unknown
	if before.failure != "" {
		// The node has been applying its last good catalog meanwhile.
		if before, err = c.today.stored(ctx, certname, after.catalog); err != nil {
			return err
		}
	}
	if before.catalog != nil && before.catalog.Environment != after.catalog.Environment {
		c.movesNodes.Store(true)
	}
	history, err := live.LoadMask(ctx, c.today.Store, c.today.state.TextMaskSources(certname))
	if err != nil {
		return err
	}
	secrets := before.secrets.With(after.secrets).With(history)
	c.record(certname, effect{fixed: fixed}, slices.Concat(
		diff.Catalogs(before.catalog, after.catalog, secrets), diff.Exports(before.exports, after.exports, secrets), c.served.usedBy(after)))
	return nil
}

func (c *comparison) record(certname string, result effect, changes []diff.Change) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, change := range changes {
		text := change.String()
		if c.changes[text] == nil {
			c.changes[text] = &change
		}
		result.changes = append(result.changes, c.changes[text])
	}
	c.effects[certname] = result
}

func (c *comparison) summarize(impact *Impact) {
	var groups diff.Groups
	var failures, unknown problems
	for _, certname := range slices.Sorted(maps.Keys(c.effects)) {
		result := c.effects[certname]
		switch {
		case result.unknown:
			unknown.add(certname, result.failure)
		case result.failure != "":
			failures.add(certname, result.failure)
		case result.fixed:
			impact.Fixed = append(impact.Fixed, certname)
		}
		for _, change := range result.changes {
			groups.Add(certname, []diff.Change{*change})
		}
		if len(result.changes) > 0 {
			impact.Changed++
		}
	}
	impact.Differences, impact.Failures, impact.Unknown = groups.List(), failures.list(), unknown.list()
}

// problems groups messages that differ only in the node's name.
type problems map[string]*Problem

func (p *problems) add(certname, message string) {
	if *p == nil {
		*p = problems{}
	}
	key := strings.ReplaceAll(message, certname, "")
	if (*p)[key] == nil {
		(*p)[key] = &Problem{Message: message}
	}
	(*p)[key].Nodes = append((*p)[key].Nodes, certname)
}

func (p problems) list() []Problem {
	var list []Problem
	for _, problem := range p {
		list = append(list, *problem)
	}
	slices.SortFunc(list, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(len(b.Nodes), len(a.Nodes)), cmp.Compare(a.Message, b.Message))
	})
	return list
}
