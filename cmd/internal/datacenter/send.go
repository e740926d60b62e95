package datacenter

import (
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/link"
	"bunraku/events/value"
	"bunraku/projections"
)

const (
	// A batch ends once it passes batchBytes. One node's share may be larger, up to largestShare.
	batchBytes   = 256 << 10
	largestShare = link.MaxMessage - 2*batchBytes
	// A reply may take replyPatience, and longer by the time to send the request at slowestLink bytes a second.
	replyPatience = 4 * time.Second
	slowestLink   = 32 << 10
	mostPatience  = 2 * time.Minute
)

// sender keeps one peer up to date.
type sender struct {
	*Service
	peer    string
	terms   events.Terms
	channel *link.Channel

	shares map[string]*share
	// theirs holds the version of each node that the peer is taken to have. It is nil until the peer has said.
	theirs map[string]uint64
	// inventoryPatience is how much longer than replyPatience an inventory may take.
	inventoryPatience time.Duration
}

// nextPatience lengthens the wait for an inventory, which is a long reply to a
// short request, only while the peer is there and too slow. A request that a cut
// swallowed must not hold up the link once the cut has healed.
func nextPatience(last time.Duration, failure error) time.Duration {
	if errors.Is(failure, context.DeadlineExceeded) {
		return min(2*last+time.Second, mostPatience)
	}
	return 0
}

// share is what crosses of one node, which may be nothing, and what that was made from.
type share struct {
	*events.SharedNode
	size int
	from shareInputs
}

type shareInputs struct {
	exporter    *projections.Exporter
	environment string
	seen        time.Time
	facts       events.Hash
	// lastResult changes whenever the secrets to mask in the facts can.
	lastResult uint64
	classes    events.Blob
}

func (s *sender) run(ctx context.Context) {
	for ctx.Err() == nil {
		state, behind, err := s.exchange(ctx)
		if ctx.Err() != nil {
			return
		}
		status := report{Peer: s.peer, Outgoing: &behind}
		if err != nil {
			status.Problem = err.Error()
		}
		// A member that the peer is not connected to has nothing to say.
		if !errors.Is(err, link.ErrDown) {
			s.health.publish(status)
		}
		switch {
		case errors.Is(err, link.ErrDown):
			time.Sleep(heartbeat / 10)
		case err != nil:
			s.await(ctx, func(*projections.State) bool { return false })
		case behind == 0:
			s.await(ctx, func(now *projections.State) bool { return !now.Exports.Same(state.Exports) })
		}
	}
}

// exchange sends one batch, and returns how many changes are left.
func (s *sender) exchange(ctx context.Context) (state *projections.State, behind int, err error) {
	if s.theirs == nil {
		answer, err := send(ctx, s.channel, batch{}, replyPatience+s.inventoryPatience)
		if s.inventoryPatience = nextPatience(s.inventoryPatience, err); err != nil {
			return nil, 0, err
		}
		s.theirs = map[string]uint64{}
		maps.Copy(s.theirs, answer.Inventory)
	}
	// Taken after the inventory, this is no older than what any member has sent.
	if state, err = s.core.View.Current(ctx); err != nil {
		return nil, 0, err
	}
	tooLarge, err := s.refresh(ctx, state)
	if err != nil {
		return nil, 0, err
	}
	next := s.nextBatch()
	answer, err := send(ctx, s.channel, next, replyPatience)
	switch {
	case err != nil:
		s.theirs = nil
		return nil, next.Behind + len(next.Nodes) + len(next.Withdrawn), err
	case answer.Inventory != nil:
		s.theirs = answer.Inventory
		return state, max(1, next.Behind), nil
	}
	for _, shared := range next.Nodes {
		s.theirs[shared.Name] = shared.Version
	}
	for _, name := range next.Withdrawn {
		delete(s.theirs, name)
	}
	if next.Behind == 0 && tooLarge != "" {
		err = fmt.Errorf("the exports of %s are over %d bytes, and do not cross", tooLarge, largestShare)
	}
	return state, next.Behind, err
}

func send(ctx context.Context, channel *link.Channel, sent batch, patience time.Duration) (answer receipt, _ error) {
	sent.Protocol = protocol
	request, err := json.Marshal(sent)
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience+time.Duration(len(request)/slowestLink)*time.Second)
	defer cancel()
	reply, err := channel.Request(ctx, request)
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	if answer.Refusal != "" {
		err = fmt.Errorf("the peer refuses: %.500s", answer.Refusal)
	}
	return answer, err
}

func (s *sender) nextBatch() (next batch) {
	var changed []string
	for name, version := range s.theirs {
		if next.Base ^= version; s.shares[name] == nil || s.shares[name].SharedNode == nil {
			changed = append(changed, name)
		}
	}
	for name, held := range s.shares {
		if held.SharedNode != nil && held.size <= largestShare && s.theirs[name] != held.Version {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	size := 0
	for ; len(changed) > 0 && size < batchBytes; changed = changed[1:] {
		if held := s.shares[changed[0]]; held != nil && held.SharedNode != nil {
			next.Nodes, size = append(next.Nodes, held.SharedNode), size+held.size
		} else {
			next.Withdrawn, size = append(next.Withdrawn, changed[0]), size+len(changed[0])
		}
	}
	next.Behind = len(changed)
	return next
}

// refresh works out what should cross now. It names a node whose share cannot, if there is one.
func (s *sender) refresh(ctx context.Context, state *projections.State) (tooLarge string, err error) {
	shares := make(map[string]*share, len(s.shares))
	for name, node := range state.Nodes.All() {
		if !node.Active() || !listed(s.terms.Environments, node.Environment()) {
			continue
		}
		held, from := s.shares[name], s.inputsOf(state, node)
		if held == nil || held.from != from {
			if held, err = s.shareOf(ctx, state, node, from); err != nil {
				return "", err
			}
		}
		if shares[name] = held; held.size > largestShare {
			tooLarge = name
		}
	}
	s.shares = shares
	return tooLarge, nil
}

func (s *sender) inputsOf(state *projections.State, node *projections.Node) shareInputs {
	from := shareInputs{exporter: state.Exports.Of("", node.Name), environment: node.Environment(), seen: node.Arrived}
	// Each check-in is news only while another datacenter has the node too.
	if state.Links.Claims(node.Name) != nil {
		from.seen = node.Submission.Stamp.Time
	}
	if len(s.terms.Facts) > 0 {
		from.facts, from.lastResult = node.Submission.Digest, node.LastResult
	}
	if s.terms.Classes && node.Catalog != nil {
		from.classes = node.Catalog.Classes
	}
	return from
}

func (s *sender) shareOf(ctx context.Context, state *projections.State, node *projections.Node, from shareInputs) (*share, error) {
	shared := &events.SharedNode{Name: node.Name, Environment: from.environment, Seen: from.seen}
	if from.exporter != nil {
		for i, resource := range from.exporter.Resources {
			if isSelected(s.terms, resource) && (s.terms.Sensitive || from.exporter.Masked(i) == nil) {
				shared.Resources = append(shared.Resources, resource)
			}
		}
		if s.terms.Sensitive {
			exports := worker.SelectExports(shared.Resources, from.exporter.ExportSet(), from.exporter.Redactions.IsZero())
			shared.Secrets, shared.Redactions = exports.Secrets, exports.Redactions
		}
	}
	if !from.classes.IsZero() {
		if err := s.core.Store.Blobs.GetJSON(ctx, from.classes, &shared.Classes); err != nil {
			return nil, err
		}
	}
	if len(s.terms.Facts) > 0 {
		var err error
		if shared.Facts, err = s.grantedFacts(ctx, state, node); err != nil {
			return nil, err
		}
	}
	if len(shared.Resources)+len(shared.Classes)+shared.Facts.Len() == 0 {
		return &share{from: from}, nil
	}
	text, err := json.Marshal(shared)
	sum := events.Sum(text)
	shared.Version = binary.BigEndian.Uint64(sum[:]) | 1 // never zero, which is a node that the peer lacks
	if from.exporter != nil {
		shared.Round = from.exporter.Round
	}
	return &share{shared, len(text), from}, err
}

// grantedFacts are masked whatever the terms say: the peer could not tell the node's secrets in them.
func (s *sender) grantedFacts(ctx context.Context, state *projections.State, node *projections.Node) (*value.Hash, error) {
	facts, err := s.core.Engine.MaskedFacts(ctx, state, node)
	facts = facts.With(value.String("trusted"), worker.Trusted(node.Name, node.Submission.Identity))
	var granted value.HashBuilder
	for _, name := range s.terms.Facts {
		if fact, found := facts.Lookup(name); found {
			granted.Put(name, fact)
		}
	}
	return granted.Hash(), err
}
