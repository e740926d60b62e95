package datacenter

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"bunraku/events"
	"bunraku/events/journal"
	"bunraku/projections"
)

const (
	// protocol is the version of what peers say to each other.
	protocol = 1
	// mostNodes is how many nodes one peer may share. Their inventory fits in a message.
	mostNodes = 100_000
)

// batch is what a sender says. With no change in it, it is a heartbeat.
type batch struct {
	Protocol int `json:"protocol"`
	// Base is the sum of what the sender takes the receiver to have. The changes apply to that alone.
	Base      uint64               `json:"base,string"`
	Nodes     []*events.SharedNode `json:"nodes,omitempty"`
	Withdrawn []string             `json:"withdrawn,omitempty"`
	// Behind counts the changes that are still to come.
	Behind int `json:"behind,omitzero"`
	// Farewell says that the sender has ended the link.
	Farewell bool `json:"farewell,omitzero"`
}

// receipt answers a batch. With nothing set, the batch is synced in the receiver's log.
type receipt struct {
	// Inventory comes when the base was wrong. It has the version of each node that the receiver has.
	Inventory map[string]uint64 `json:"inventory,omitzero"`
	Refusal   string            `json:"refusal,omitzero"`
}

// receive takes a request from a peer. The link, not the request, says which peer.
func (s *Service) receive(ctx context.Context, peer string, request []byte) []byte {
	answer, err := s.take(ctx, peer, request)
	if err != nil {
		answer = receipt{Refusal: err.Error()}
	}
	reply, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // text and numbers always encode
	return reply
}

func (s *Service) take(ctx context.Context, peer string, request []byte) (receipt, error) {
	var sent batch
	if err := json.Unmarshal(request, &sent); err != nil {
		return receipt{}, err
	}
	if sent.Protocol != protocol {
		return receipt{}, fmt.Errorf("the two sides speak versions %d and %d of the link protocol: upgrade the older", sent.Protocol, protocol)
	}
	for {
		state, err := s.core.View.Current(ctx)
		if err != nil {
			return receipt{}, err
		}
		answer, change, err := consider(state.Links.Peers.Get(peer), sent)
		if change != nil {
			_, _, err = s.core.View.AppendAfter(ctx, events.Draft{Actor: "datacenter " + peer, Body: change}, state.Links.Last)
		}
		if journal.IsConflict(err) {
			continue
		}
		if err == nil && answer.Inventory == nil {
			s.health.publish(report{Peer: peer, Incoming: &sent.Behind})
		}
		return answer, err
	}
}

// consider decides what a batch calls for: an event, an inventory, or nothing.
func consider(known *projections.Link, sent batch) (receipt, events.Body, error) {
	switch {
	case known == nil:
		return receipt{}, nil, errors.New("the link has been removed")
	case sent.Farewell:
		return receipt{}, &events.LinkRemoved{Peer: known.Peer}, nil
	case sent.Base != known.Sum:
		inventory := make(map[string]uint64, known.Nodes.Len())
		for name, remote := range known.Nodes.All() {
			inventory[name] = remote.Version
		}
		return receipt{Inventory: inventory}, nil, nil
	case len(sent.Nodes)+len(sent.Withdrawn) == 0:
		return receipt{}, nil, nil
	}
	held := known.Nodes.Len()
	for _, shared := range sent.Nodes {
		if err := checkShared(known.Terms, shared); err != nil {
			return receipt{}, nil, err
		}
		if known.Nodes.Get(shared.Name) == nil {
			held++
		}
	}
	if held > mostNodes {
		return receipt{}, nil, fmt.Errorf("a link takes at most %d nodes", mostNodes)
	}
	return receipt{}, &events.ExportsImported{Peer: known.Peer, Nodes: sent.Nodes, Withdrawn: sent.Withdrawn}, nil
}
