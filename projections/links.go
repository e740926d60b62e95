package projections

import (
	"cmp"
	"time"

	"bunraku/events"
)

// Links is what is known of other datacenters.
type Links struct {
	Peers  Table[*Link]               `json:"peers"`
	Offers Table[*events.LinkOffered] `json:"offers"`
	// Last is the log's latest event of the topic link.
	Last uint64 `json:"last,omitzero"`
}

// Link is one peer, and what it shares.
type Link struct {
	events.LinkEstablished
	Stamp Stamp              `json:"stamp"`
	Nodes Table[*RemoteNode] `json:"nodes"`
	// Sum combines the versions of all the nodes, so that two sides can compare in one number.
	Sum uint64 `json:"sum,string"`
}

// RemoteNode is a peer's node.
type RemoteNode struct {
	*events.SharedNode
	Datacenter string `json:"datacenter"`
	Stamp      Stamp  `json:"stamp"`
}

// seen never lies in the future of the import, so no peer can hold a name for good.
func (r *RemoteNode) seen() time.Time {
	if r.Seen.After(r.Stamp.Time) {
		return r.Stamp.Time
	}
	return r.Seen
}

// Claims lists the peers' nodes of one name.
func (l *Links) Claims(certname string) (claims []*RemoteNode) {
	for _, link := range l.Peers.All() {
		if remote := link.Nodes.Get(certname); remote != nil {
			claims = append(claims, remote)
		}
	}
	return claims
}

// Elsewhere returns the peer's node of this name, if a peer saw it last. A
// node that moves is known in both places until the old one expires it.
func (s *State) Elsewhere(certname string) (home *RemoteNode) {
	seen, datacenter := time.Time{}, ""
	if local := s.Nodes.Get(certname); local.Active() {
		seen, datacenter = local.Submission.Stamp.Time, s.Datacenter
	}
	for _, claim := range s.Links.Claims(certname) {
		if cmp.Or(claim.seen().Compare(seen), cmp.Compare(claim.Datacenter, datacenter)) > 0 {
			home, seen, datacenter = claim, claim.seen(), claim.Datacenter
		}
	}
	return home
}

func (s *State) applyLink(event events.Event) {
	links := &s.Links
	switch body := event.Body.(type) {
	case *events.LinkOffered:
		links.Offers = links.Offers.With(body.Peer, body)
	case *events.LinkEstablished:
		link := Link{}
		if known := links.Peers.Get(body.Peer); known != nil {
			link = *known
		}
		link.LinkEstablished, link.Stamp = *body, stampOf(event)
		links.Peers, links.Offers = links.Peers.With(body.Peer, &link), links.Offers.Without(body.Peer)
	case *events.LinkRemoved:
		if link := links.Peers.Get(body.Peer); link != nil {
			all := &events.ExportsImported{Peer: body.Peer}
			for name := range link.Nodes.All() {
				all.Withdrawn = append(all.Withdrawn, name)
			}
			s.takeImports(all, stampOf(event))
		}
		links.Peers, links.Offers = links.Peers.Without(body.Peer), links.Offers.Without(body.Peer)
	case *events.ExportsImported:
		s.takeImports(body, stampOf(event))
	default:
		if event.Node != "" && links.Peers.Len() > 0 {
			s.followHome(event.Node, stampOf(event))
		}
		return
	}
	links.Last = event.Sequence
}

func (s *State) takeImports(imported *events.ExportsImported, stamp Stamp) {
	known := s.Links.Peers.Get(imported.Peer)
	if known == nil {
		return
	}
	link := *known
	replace := func(name string, shared *events.SharedNode) {
		if old := link.Nodes.Get(name); old != nil {
			link.Sum ^= old.Version
		}
		exporter := Exporter{Datacenter: link.Peer, Node: name, Changed: stamp}
		if link.Nodes = link.Nodes.Without(name); shared != nil {
			link.Nodes, link.Sum = link.Nodes.With(name, &RemoteNode{shared, link.Peer, stamp}), link.Sum^shared.Version
			exporter = exporter.withExports(shared.ExportSet())
			exporter.Round = max(shared.Round, 0)
		}
		s.Links.Peers = s.Links.Peers.With(link.Peer, new(link))
		if !s.Exports.Of(link.Peer, name).HoldsExportSet(exporter.ExportSet()) {
			s.Exports.set(exporter)
		}
		s.followHome(name, stamp)
	}
	for _, shared := range imported.Nodes {
		replace(shared.Name, shared)
	}
	for _, name := range imported.Withdrawn {
		replace(name, nil)
	}
}

// followHome keeps in force only the exports of the datacenter that has the node now.
func (s *State) followHome(certname string, stamp Stamp) {
	home := ""
	if remote := s.Elsewhere(certname); remote != nil {
		home = remote.Datacenter
	}
	follow := func(datacenter string) {
		if exporter := s.Exports.Of(datacenter, certname); exporter != nil && exporter.Moved != (datacenter != home) {
			changed := *exporter
			changed.Moved, changed.Changed = datacenter != home, stamp
			s.Exports.set(changed)
		}
	}
	follow("")
	for peer := range s.Links.Peers.All() {
		follow(peer)
	}
}
