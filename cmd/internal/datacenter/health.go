package datacenter

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// healthSubject carries news of the links to every member, since only one carries each.
	healthSubject = "link.health"
	// A link is down when the peer has not been heard for this long.
	downAfter = 5 * heartbeat
)

// report is news of one direction of a link: how many changes are still to cross.
type report struct {
	Peer     string `json:"peer"`
	Incoming *int   `json:"incoming,omitzero"`
	Outgoing *int   `json:"outgoing,omitzero"`
	Problem  string `json:"problem,omitzero"`
}

// Health is how one link stands.
type Health struct {
	Peer      string `json:"peer"`
	Connected bool   `json:"connected"`
	// LagSeconds is how long ago this datacenter last had all that the peer
	// shares. Until it first has, that counts from this server's start.
	LagSeconds float64 `json:"lag_seconds"`
	// Nodes counts the peer's that are known here. Incoming and Outgoing count the changes still to cross.
	Nodes    int    `json:"nodes"`
	Incoming int    `json:"incoming"`
	Outgoing int    `json:"outgoing"`
	Problem  string `json:"problem,omitzero"`
	Terms    string `json:"terms"`
	// Withheld is set in the status alone.
	Withheld []WithheldExport `json:"withheld,omitempty"`

	heard, caughtUp, delivered time.Time
}

type healthBoard struct {
	conn    *nats.Conn
	started time.Time

	mutex sync.Mutex
	peers map[string]Health
}

func newHealthBoard(conn *nats.Conn) (*healthBoard, error) {
	board := &healthBoard{conn: conn, started: time.Now(), peers: map[string]Health{}}
	_, err := conn.Subscribe(healthSubject, func(message *nats.Msg) {
		var news report
		if json.Unmarshal(message.Data, &news) == nil {
			board.note(news, time.Now())
		}
	})
	return board, err
}

// publish may lose a report. Another follows within a heartbeat.
func (b *healthBoard) publish(news report) {
	if text, err := json.Marshal(news); err == nil {
		_ = b.conn.Publish(healthSubject, text)
	}
}

func (b *healthBoard) note(news report, now time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	health := b.peers[news.Peer]
	if news.Incoming != nil {
		if health.Incoming, health.heard = *news.Incoming, now; health.Incoming == 0 {
			health.caughtUp = now
		}
	}
	if news.Outgoing != nil {
		if health.Outgoing, health.Problem = *news.Outgoing, news.Problem; news.Problem == "" {
			health.delivered = now
		}
	}
	b.peers[news.Peer] = health
}

func (b *healthBoard) of(peer string, now time.Time) Health {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	health := b.peers[peer]
	health.Peer, health.Connected = peer, now.Sub(health.heard) < downAfter
	health.LagSeconds = min(now.Sub(health.caughtUp), now.Sub(b.started)).Round(time.Millisecond).Seconds()
	return health
}

// Health lists the links.
func (s *Service) Health() (links []Health) {
	for peer, known := range s.core.View.State().Links.Peers.All() {
		health := s.health.of(peer, time.Now())
		health.Nodes, health.Terms = known.Nodes.Len(), Describe(known.Terms)
		links = append(links, health)
	}
	return links
}

// Status is the links' section of the server's status.
func (s *Service) Status(context.Context) (links []Health, lines []string, _ error) {
	links = s.Health()
	state := s.core.View.State()
	for i, link := range links {
		line := fmt.Sprintf("%s: %s, lag %.1f s, %d of its nodes here", link.Peer, map[bool]string{true: "connected", false: "cut off"}[link.Connected], link.LagSeconds, link.Nodes)
		if link.Incoming+link.Outgoing > 0 {
			line += fmt.Sprintf(", %d changes to come and %d to send", link.Incoming, link.Outgoing)
		}
		if link.Problem != "" {
			line += "; " + link.Problem
		}
		lines = append(lines, line)
		if known := state.Links.Peers.Get(link.Peer); known != nil {
			links[i].Withheld = listWithheld(state, known.Terms)
		}
		if len(links[i].Withheld) > 0 {
			lines = append(lines, describeWithheld(link.Peer, links[i].Withheld))
		}
	}
	return links, lines, nil
}
