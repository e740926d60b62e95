package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"bunraku/events/bus"
	"bunraku/events/journal"
	"bunraku/events/stream"
)

// cluster returns the cluster that the options ask to join, or nil.
func (o Options) cluster() (*bus.Cluster, error) {
	if o.Join == nil {
		return nil, nil
	}
	members := o.Join.Members
	if len(members) != clusterSize {
		return nil, errors.New("this invitation is for workers only: a cluster's names all of its members")
	}
	self := slices.Index(members, o.Member)
	if self < 0 {
		return nil, fmt.Errorf("the invitation names %v, and not %s: say which this is with --member", members, o.Member)
	}
	return &bus.Cluster{Members: members, Self: self}, nil
}

// Peer is one member of a cluster, as the leader of the log sees it.
type Peer struct {
	Address string `json:"address"`
	Leader  bool   `json:"leader"`
	// Current is set if it is in touch and has the whole log.
	Current bool `json:"current"`
	// Behind is how many writes it lacks.
	Behind uint64 `json:"behind"`
}

// Peers lists the members of the cluster, or nothing if there is none.
func (s *Store) Peers(ctx context.Context) ([]Peer, error) {
	if s.folder == nil || s.folder.Cluster == nil {
		return nil, nil
	}
	log, err := s.broker.JetStream.Stream(ctx, journal.StreamName)
	if err != nil {
		return nil, err
	}
	group := cmp.Or(log.CachedInfo().Cluster, &jetstream.ClusterInfo{})
	var peers []Peer
	for i, address := range s.folder.Cluster.Members {
		leads := group.Leader == bus.MemberName(i)
		peer := Peer{Address: address, Leader: leads, Current: leads}
		for _, replica := range group.Replicas {
			if replica.Name == bus.MemberName(i) {
				peer.Current, peer.Behind = stream.InTouch(replica) && replica.Current, replica.Lag
			}
		}
		peers = append(peers, peer)
	}
	return peers, nil
}
