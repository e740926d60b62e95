package console

import (
	"cmp"
	"slices"

	"bunraku/projections"
)

type deploysPage struct {
	listing[deployRow]
	Rollout *projections.RolloutStatus
}

type deployRow struct {
	*projections.Deployment
	Current bool
	// Nodes counts the active nodes that are assigned to it.
	Nodes int
}

func listDeploys(v *visit) (deploysPage, error) {
	type deploy struct {
		environment string
		sequence    uint64
	}
	assigned := map[deploy]int{}
	for _, node := range v.state.Nodes.All() {
		if deployment := v.state.ReleaseOf(node).Environments.Get(node.Environment()); deployment != nil && node.Active() {
			assigned[deploy{deployment.Environment, deployment.Stamp.Sequence}]++
		}
	}
	var rows []deployRow
	add := func(deployment *projections.Deployment, current bool) {
		rows = append(rows, deployRow{deployment, current, assigned[deploy{deployment.Environment, deployment.Stamp.Sequence}]})
	}
	for _, deployment := range v.state.Code.Current.Environments.All() {
		add(deployment, true)
	}
	for _, earlier := range v.state.Code.Earlier.All() {
		for _, deployment := range earlier {
			add(deployment, false)
		}
	}
	slices.SortStableFunc(rows, func(a, b deployRow) int { return cmp.Compare(b.Stamp.Sequence, a.Stamp.Sequence) })
	return deploysPage{paginate(v, rows), v.state.RolloutStatus()}, nil
}
