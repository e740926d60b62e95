package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/projections"
)

var noon = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

type story struct{ *projections.State }

func (s *story) add(node string, body events.Body) {
	s.State = s.Apply(events.Event{Sequence: s.Sequence + 1, Type: body.EventType(), Node: node, Time: noon, Body: body})
}

func (s *story) run(status string, nodes ...string) {
	for _, node := range nodes {
		s.add(node, &events.FactsSubmitted{Subscriber: true})
		s.add(node, &events.ReportSubmitted{Run: events.RunSummary{Hash: fmt.Sprint(s.Sequence), Status: status}})
	}
}

func (s *story) wave() []string {
	nodes := DefaultPolicy.choose(s.State, s.HeldNodes(), func(string) bool { return true })
	s.add("", &events.NodesAssigned{Nodes: nodes, Watch: true})
	return nodes
}

func (s *story) verdictAfter(wait time.Duration) string {
	switch verdict := DefaultPolicy.judge(s.State, noon.Add(wait), noon); {
	case verdict.halt != nil:
		return verdict.halt.Reason
	case verdict.proceed:
		return "proceed"
	}
	return "wait"
}

func heldFleet(size int, failing ...string) *story {
	s := &story{&projections.State{}}
	for number := range size {
		s.run("unchanged", fmt.Sprintf("n%03d", number))
	}
	s.run("failed", failing...)
	s.add("", &events.GroupsSet{Staged: true})
	return s
}

func TestWavesGrowAndTolerateAFewStragglers(t *testing.T) {
	s := heldFleet(200)
	var sizes []int
	for len(s.HeldNodes()) > 80 {
		nodes := s.wave()
		if sizes = append(sizes, len(nodes)); len(s.HeldNodes()) > 0 && s.verdictAfter(0) != "wait" {
			t.Fatal("a wave that has not run lets the next one go")
		}
		if s.run("changed", nodes[len(nodes)/10:]...); s.verdictAfter(0) != "proceed" {
			t.Fatalf("after a wave of %d: %s", len(nodes), s.verdictAfter(0))
		}
	}
	if !slices.Equal(sizes, []int{5, 20, 80, 95}) {
		t.Errorf("waves of %v", sizes)
	}
}

func TestASilentWaveStopsTheRollout(t *testing.T) {
	s := heldFleet(20)
	for _, node := range s.wave() {
		// This run began before the move, and proves nothing.
		s.add(node, &events.ReportSubmitted{Run: events.RunSummary{Hash: "late", Status: "changed"}})
	}
	if got := s.verdictAfter(time.Hour); got != "2 nodes sent no report within 15m0s of moving" {
		t.Errorf("got %q", got)
	}
}

func TestANodeThatFailedBeforeNeitherProvesNorStopsAChange(t *testing.T) {
	s := heldFleet(5, "n000")
	if nodes := s.wave(); !slices.Equal(nodes, []string{"n000", "n001"}) {
		t.Fatalf("the first wave is %v", nodes)
	}
	if s.run("failed", "n000"); s.verdictAfter(0) != "wait" {
		t.Errorf("got %q", s.verdictAfter(0))
	}
	if s.run("changed", "n001"); s.verdictAfter(0) != "proceed" {
		t.Errorf("got %q", s.verdictAfter(0))
	}
}

func TestAWaveChosenBeforeADeployDoesNotMoveNodesAfterIt(t *testing.T) {
	s := heldFleet(5)
	overtaken := &events.NodesAssigned{All: true, Rollout: s.Rollout.Began.Sequence}
	s.add("", &events.GroupsSet{Staged: true})
	if s.add("", overtaken); len(s.HeldNodes()) != 5 {
		t.Errorf("%d nodes are held", len(s.HeldNodes()))
	}
}
