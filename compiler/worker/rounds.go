package worker

import (
	"iter"
	"math"

	"bunraku/events/value"
	"bunraku/projections"
)

// MostRounds is how many compiles in a row may be caused by nothing but each
// other's results. Past it, only an agent that asks gets a compile.
const MostRounds = 24

// Unsettled reports whether the compile would go on a chain that has no end in sight.
func (v Verdict) Unsettled() bool { return v.Round > MostRounds }

// Due reports whether a compile should be made though no agent waits for it.
func (v Verdict) Due() bool { return v.Reason != "" && !v.Unsettled() }

// A compile's round is one more than the lowest among the changes that it has
// not seen. Any change from outside has round zero, so a busy site is never
// mistaken for a loop.

func exportsRound(state *projections.State, node *projections.Node) int {
	lowest := math.MaxInt
	for exporter := range unseenExporters(state, node) {
		if lowest = min(lowest, exporter.Round); lowest == 0 {
			break
		}
	}
	return nextRound(lowest)
}

func lastExportChange(state *projections.State, node *projections.Node) (latest projections.Stamp) {
	for exporter := range unseenExporters(state, node) {
		if exporter.Changed.Sequence > latest.Sequence {
			latest = exporter.Changed
		}
	}
	return latest
}

// unseenExporters yields the nodes whose changes may be what a node's collectors have not seen.
func unseenExporters(state *projections.State, node *projections.Node) iter.Seq[*projections.Exporter] {
	return func(yield func(*projections.Exporter) bool) {
		basis, found, wanted := node.Basis(), false, true
		offer := func(exporters iter.Seq2[string, *projections.Exporter]) {
			for _, exporter := range exporters {
				if wanted && exporter.Changed.Sequence > basis.Position && (exporter.Node != node.Name || exporter.Datacenter != "") {
					found, wanted = true, yield(exporter)
				}
				if !wanted {
					return
				}
			}
		}
		for _, collected := range basis.Collectors {
			offer(state.Exports.Candidates(collected.Selector).All())
		}
		if !found {
			// An export was withdrawn, so its node is no candidate any more.
			offer(state.Exports.All())
		}
	}
}

// rowsRound considers only the nodes that changed the query's rows, where those are
// known, so that unrelated check-ins do not restart a loop.
func (e *Engine) rowsRound(state *projections.State, node *projections.Node, query value.Value) int {
	position, lowest := node.Basis().Position, math.MaxInt
	certnames, ok := e.Fleet.FindChangedNodes(query, position)
	if !ok {
		certnames = listCertnames(state)
	}
	for _, certname := range certnames {
		if lowest = min(lowest, findLowestRound(state, certname, position)); lowest == 0 {
			break
		}
	}
	return nextRound(lowest)
}

// listCertnames returns the names of all local and remote nodes.
func listCertnames(state *projections.State) (certnames []string) {
	for certname := range state.Nodes.All() {
		certnames = append(certnames, certname)
	}
	for _, link := range state.Links.Peers.All() {
		for certname := range link.Nodes.All() {
			certnames = append(certnames, certname)
		}
	}
	return certnames
}

// findLowestRound returns the lowest round among the changes after position to
// what queries see of a node, or math.MaxInt if there are none.
func findLowestRound(state *projections.State, certname string, position uint64) int {
	lowest := math.MaxInt
	consider := func(sequence uint64, round int) {
		if sequence > position {
			lowest = min(lowest, round)
		}
	}
	for _, remote := range state.Links.Claims(certname) {
		if exporter := state.Exports.Of(remote.Datacenter, certname); exporter != nil && exporter.Changed == remote.Stamp {
			consider(remote.Stamp.Sequence, exporter.Round)
		} else {
			consider(remote.Stamp.Sequence, 0)
		}
	}
	node := state.Nodes.Get(certname)
	if node == nil {
		return lowest
	}
	consider(max(node.Submission.Stamp.Sequence, node.Withdrawn), 0)
	reportRound := 0
	if published := node.Catalog; published != nil {
		// Not Catalog.Changed: a compile that leaves the catalog as it was can change its exports and its time.
		consider(published.Stamp.Sequence, published.Round)
		if published.Stamp.Sequence > node.Submission.Stamp.Sequence {
			// The run of a pushed catalog continues its chain.
			reportRound = published.Round
		}
	}
	if report := state.Runs.Get(certname).Latest(); report != nil {
		consider(report.Stamp.Sequence, reportRound)
	}
	return lowest
}

func nextRound(lowest int) int {
	if lowest == math.MaxInt {
		return 1
	}
	return lowest + 1
}

// Restless names the nodes that have been changing each other's inputs for many rounds.
func Restless(state *projections.State) []string {
	var names []string
	for name, node := range state.Nodes.All() {
		if !node.Active() || node.Catalog == nil || node.Catalog.Round <= MostRounds/2 {
			continue
		}
		if exporter := state.Exports.Of("", name); len(node.Catalog.Basis.Queries) > 0 || exporter != nil && exporter.Round > MostRounds/2 {
			names = append(names, name)
		}
	}
	return names
}
