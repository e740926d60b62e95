package projections

import (
	"slices"

	"bunraku/events"
)

const (
	// rollbackDepth is how many deployments back an environment can be rolled.
	rollbackDepth = 20
	// mostAliases is how many changes of data an agent's run can outlast.
	mostAliases = 256
)

// Code is what has been deployed.
type Code struct {
	// Current is the release of every node that is not held.
	Current Release `json:"current"`
	// Last is the last event of the topic code.
	Last uint64 `json:"last"`
	// Held are the earlier releases that nodes are held on, by Node.Held.
	Held Table[*Release] `json:"held"`
	// Earlier lists each environment's earlier deployments, oldest first.
	Earlier Table[[]*Deployment] `json:"earlier"`
	// Undone has each environment's last deployment that was rolled back, for runs under way.
	Undone Table[*Deployment] `json:"undone"`
	// Refuted lists, by snapshot, the code whose catalogs are not reused.
	Refuted Table[*Refutation] `json:"refuted"`
	// SupersededData lists the digests of each watched directory's earlier contents, oldest first.
	SupersededData Table[[]events.Hash] `json:"superseded_data,omitzero"`
}

// Release is the code and node groups in force at one time.
type Release struct {
	// Stamp is the event that made the release.
	Stamp        Stamp              `json:"stamp"`
	Environments Table[*Deployment] `json:"environments"`
	Groups       []events.Group     `json:"groups,omitempty"`
	GroupsSet    Stamp              `json:"groups_set,omitzero"`
}

// Deployment is an environment's code, and the event that deployed it.
type Deployment struct {
	events.Deployment
	Stamp Stamp `json:"stamp"`
	// Aliases are the earlier snapshots that differ from this only in watched data.
	Aliases []events.Hash `json:"aliases,omitempty"`
}

// Refutation is the proof that a snapshot's catalogs cannot be reused.
type Refutation struct {
	events.ReuseRefuted
	Node  string `json:"node"`
	Stamp Stamp  `json:"stamp"`
}

// ReleaseOf returns the code and groups assigned to a node, which may be nil.
func (s *State) ReleaseOf(node *Node) *Release {
	if node == nil {
		return &s.Code.Current
	}
	return s.Code.Release(node.Held)
}

// Previous returns the deployment that a rollback would return to, or nil.
func (c *Code) Previous(environment string) *Deployment {
	earlier := c.Earlier.Get(environment)
	if len(earlier) == 0 {
		return nil
	}
	return earlier[len(earlier)-1]
}

// Deployment finds a current, held or recent deployment by its snapshot's ID.
func (c *Code) Deployment(environment string, snapshot events.Hash) *Deployment {
	known := append([]*Deployment{c.Current.Environments.Get(environment), c.Undone.Get(environment)}, c.Earlier.Get(environment)...)
	for _, release := range c.Held.All() {
		known = append(known, release.Environments.Get(environment))
	}
	for _, deployment := range known {
		if deployment != nil && (deployment.Snapshot.ID == snapshot || slices.Contains(deployment.Aliases, snapshot)) {
			return deployment
		}
	}
	return nil
}

func (s *State) applyCode(event events.Event) {
	if event.Type.Topic() == "code" {
		s.Code.Last = event.Sequence
	}
	switch body := event.Body.(type) {
	case *events.Deployed:
		s.stage(body.Staged, body)
		for _, deployment := range body.Environments {
			s.Code.remember(deployment.Environment)
			s.Code.Current.install(deployment, event, nil)
		}
		for _, name := range body.Removed {
			s.Code.remember(name)
			s.Code.Current.Environments = s.Code.Current.Environments.Without(name)
		}
		s.Code.Current.Stamp = stampOf(event)
		s.Code.addSupersededData(body.SupersededData)
	case *events.DataChanged:
		s.Code.changeData(body, event)
		s.Code.addSupersededData(body.SupersededData)
	case *events.RolledBack:
		s.Code.rollBack(body.To, event)
	case *events.GroupsSet:
		s.stage(body.Staged, body)
		current := &s.Code.Current
		current.Groups, current.GroupsSet, current.Stamp = body.Groups, stampOf(event), stampOf(event)
	case *events.NodesAssigned:
		if s.concerns(body) {
			s.assign(body)
		}
	case *events.ReuseRefuted:
		s.Code.Refuted = s.Code.Refuted.With(body.Snapshot.String(), &Refutation{*body, event.Node, stampOf(event)})
	}
}

// install puts a deployment in force. sameCode, if any, differs from it only in watched data.
func (r *Release) install(deployment *events.Deployment, event events.Event, sameCode *Deployment) *Deployment {
	installed := &Deployment{Deployment: *deployment, Stamp: stampOf(event)}
	if sameCode != nil {
		aliases := slices.Concat(sameCode.Aliases, []events.Hash{sameCode.Snapshot.ID})
		installed.Aliases = aliases[max(0, len(aliases)-mostAliases):]
	}
	r.Stamp, r.Environments = installed.Stamp, r.Environments.With(deployment.Environment, installed)
	return installed
}

// Release returns the release that nodes are held on under a name, or nil. No name is the current one's.
func (c *Code) Release(held string) *Release {
	if held == "" {
		return &c.Current
	}
	return c.Held.Get(held)
}

func (c *Code) changeData(changed *events.DataChanged, event events.Event) {
	known := c.Release(changed.Held)
	if known == nil {
		return // Its last node has moved on meanwhile.
	}
	release := *known
	for _, deployment := range changed.Environments {
		before := release.Environments.Get(deployment.Environment)
		c.supersede(before, release.install(deployment, event, before))
	}
	if changed.Held == "" {
		c.Current = release
	} else {
		c.Held = c.Held.With(changed.Held, &release)
	}
}

// supersede gives new data to a deployment that is on record as an earlier one,
// so that a run under way still finds its snapshot after the last wave.
func (c *Code) supersede(before, after *Deployment) {
	name := after.Environment
	isBefore := func(known *Deployment) bool {
		return known != nil && before != nil && known.Stamp.Sequence == before.Stamp.Sequence
	}
	if at := slices.IndexFunc(c.Earlier.Get(name), isBefore); at >= 0 {
		c.Earlier = c.Earlier.With(name, slices.Replace(slices.Clone(c.Earlier.Get(name)), at, at+1, after))
	} else if isBefore(c.Undone.Get(name)) {
		c.Undone = c.Undone.With(name, after)
	}
}

func (c *Code) rollBack(to *events.Deployment, event events.Event) {
	name, previous := to.Environment, c.Previous(to.Environment)
	if earlier := c.Earlier.Get(name); previous != nil {
		c.Earlier = c.Earlier.With(name, earlier[:len(earlier)-1])
	}
	if undone := c.Current.Environments.Get(name); undone != nil {
		c.Undone = c.Undone.With(name, undone)
	}
	c.Current.install(to, event, previous)
}

// remember keeps an environment's current deployment for a rollback.
func (c *Code) remember(environment string) {
	if current := c.Current.Environments.Get(environment); current != nil {
		earlier := slices.Concat(c.Earlier.Get(environment), []*Deployment{current})
		c.Earlier = c.Earlier.With(environment, earlier[max(0, len(earlier)-rollbackDepth):])
	}
}
