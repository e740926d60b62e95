package query

import (
	"context"
	"crypto/sha256"
	"slices"

	"bunraku/events/value"
)

// Standing is a query that is asked again and again, as compiles ask theirs.
// It looks only at the nodes that changed since it was last asked, and runs
// the whole query again only if their part of the answer did. It is not safe
// for concurrent use.
type Standing struct {
	plan       *Plan
	subqueries []*Standing
	// nodes are as last seen, and shares sums the rows that each of them gave.
	nodes  []*Node
	shares map[string][sha256.Size]byte
	// members holds the subqueries' rows.
	members map[*Plan]map[string]bool
	// changedNodes are those whose rows differed in the last call of MayHaveChanged.
	changedNodes []string
	// isComplete is false if that call could not tell which nodes those were.
	isComplete bool
}

// NewStanding returns a standing form of the plan.
func NewStanding(plan *Plan) *Standing {
	standing := &Standing{plan: plan}
	for _, subquery := range plan.subqueries {
		standing.subqueries = append(standing.subqueries, NewStanding(subquery))
	}
	return standing
}

// MayHaveChanged reports whether the answer can differ from what it was at the
// last call. The source must give the same *Node for a node that did not change.
func (s *Standing) MayHaveChanged(ctx context.Context, source Source) (changed bool, err error) {
	s.changedNodes, s.isComplete = nil, false
	if s.plan.entity.column("certname") == nil {
		return true, nil
	}
	previousNodes, previousShares := s.nodes, s.shares
	isComplete := previousShares != nil
	for _, subquery := range s.subqueries {
		moved, err := subquery.MayHaveChanged(ctx, source)
		if moved || err != nil {
			s.shares = nil
		}
		if err != nil {
			return true, err
		}
		s.changedNodes, isComplete = append(s.changedNodes, subquery.changedNodes...), isComplete && subquery.isComplete
	}
	if s.shares == nil {
		changed = true
		s.shares, s.members = map[string][sha256.Size]byte{}, map[*Plan]map[string]bool{}
	}
	current := source.Nodes()
	touched, gone := differentNodes(previousNodes, current)
	if changed {
		touched = current
	}
	shares, err := s.sharesOf(ctx, source, touched)
	if err != nil {
		s.shares = nil
		return true, err
	}
	for _, node := range slices.Concat(touched, gone) {
		if shares[node.Certname] != previousShares[node.Certname] {
			changed, s.changedNodes = true, append(s.changedNodes, node.Certname)
		}
		s.shares[node.Certname] = shares[node.Certname]
	}
	s.nodes, s.isComplete = current, isComplete
	return changed, nil
}

// ChangedNodes returns the certnames whose rows, in the query or a subquery, differed
// in the last call of MayHaveChanged. ok is false if they are not known.
func (s *Standing) ChangedNodes() (certnames []string, ok bool) { return s.changedNodes, s.isComplete }

// differentNodes compares two sorted lists.
func differentNodes(before, after []*Node) (touched, gone []*Node) {
	for _, node := range after {
		for len(before) > 0 && before[0] != node && before[0].Certname < node.Certname {
			gone, before = append(gone, before[0]), before[1:]
		}
		if len(before) == 0 || before[0] != node {
			touched = append(touched, node)
		}
		if len(before) > 0 && (before[0] == node || before[0].Certname == node.Certname) {
			before = before[1:]
		}
	}
	return touched, append(gone, before...)
}

// sharesOf sums, for each of the nodes, all that its rows give to the answer.
func (s *Standing) sharesOf(ctx context.Context, source Source, nodes []*Node) (map[string][sha256.Size]byte, error) {
	shares, cells := map[string][sha256.Size]byte{}, slices.Concat(s.plan.cells(), s.plan.groups)
	r := &run{ctx: ctx, plan: s.plan, source: source, candidates: nodes, subqueryRows: s.members}
	var summed []byte
	r.deliver = func() error {
		share := shares[r.node.Certname]
		summed = append(summed[:0], share[:]...)
		for _, cell := range cells {
			summed = value.AppendExact(summed, decode(cell.get(r)))
		}
		shares[r.node.Certname] = sha256.Sum256(summed)
		return nil
	}
	s.plan.entity.scan(r)
	return shares, r.err
}
