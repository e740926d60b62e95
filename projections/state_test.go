package projections

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// story folds events one by one, a minute apart.
type story struct {
	*State
	now time.Time
}

func newStory() *story {
	s := &story{State: &State{}, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.add("", &events.ServerStarted{Datacenter: "home"})
	return s
}

func (s *story) add(node string, body events.Body) events.Event {
	s.now = s.now.Add(time.Minute)
	event := events.Event{Sequence: s.Sequence + 1, Time: s.now, Type: body.EventType(), Node: node, Body: body}
	s.State = s.Apply(event)
	return event
}

func (s *story) export(node string, resources ...*catalog.Resource) {
	s.add(node, &events.FactsSubmitted{})
	s.add(node, publication(s.Sequence, resources...))
}

func publication(position uint64, resources ...*catalog.Resource) *events.CatalogPublished {
	return &events.CatalogPublished{
		Catalog: events.CatalogRef{Hash: events.Sum(fmt.Append(nil, position))},
		Basis:   events.Basis{Position: position}, Exports: &events.ExportSet{Resources: resources},
	}
}

func hostEntry(title string, tags ...string) *catalog.Resource {
	return &catalog.Resource{Type: "Host", Title: title, Tags: tags, Exported: true, Parameters: value.HashOf(value.String("ip"), value.String(title))}
}

func tagged(tag string) catalog.Selector {
	return catalog.Selector{Type: "Host", Where: &catalog.Condition{Operator: catalog.Equal, Attribute: "tag", Value: value.Data{Value: value.String(tag)}}}
}

func collected(state *State, selector catalog.Selector, collector string) string {
	var titles []string
	for _, export := range state.Select(selector).For(collector) {
		titles = append(titles, export.Resource.Title)
	}
	return strings.Join(titles, " ")
}

func deployment(version string) *events.Deployment {
	return &events.Deployment{Environment: "production", Version: version, Settings: []byte("{}")}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestExportsComeByDatacenterExporterAndDeclaration(t *testing.T) {
	s := newStory()
	s.export("b", hostEntry("b2", "hcdv.conf-a-b"), hostEntry("b1", "hcdv.conf-a-b"), hostEntry("other", "x"))
	s.export("a", hostEntry("a1", "hcdv.conf-a-b"))
	s.Exports.set(Exporter{Datacenter: "west", Node: "aa", Resources: []*catalog.Resource{hostEntry("west", "hcdv.conf-a-b")}})
	s.Exports.set(Exporter{Datacenter: "east", Node: "z", Resources: []*catalog.Resource{hostEntry("east", "hcdv.conf-a-b")}})

	expect(t, "a stranger collects", collected(s.State, tagged("hcdV.conf-a-b"), "c"), "east a1 b2 b1 west")
	expect(t, "an exporter collects", collected(s.State, tagged("hcdV.conf-a-b"), "a"), "east b2 b1 west")
	expect(t, "without a query", collected(s.State, catalog.Selector{Type: "Host"}, "a"), "east b2 b1 other west")
}

func TestOwnExportsLeaveACollectorsDigestAlone(t *testing.T) {
	s := newStory()
	s.export("a", hostEntry("a1", "x"))
	s.export("b", hostEntry("b1", "x"))
	before := s.Select(tagged("x"))
	s.export("a", hostEntry("a2", "x"))
	expect(t, "the exporter's digest holds", s.Select(tagged("x")).DigestFor("a") == before.DigestFor("a"), true)
	expect(t, "another's digest holds", s.Select(tagged("x")).DigestFor("b") == before.DigestFor("b"), false)
}

func TestAnEarlierStateNeverChanges(t *testing.T) {
	s := newStory()
	s.export("a", hostEntry("a1", "x"))
	earlier := s.State
	s.add("a", &events.NodeDeactivated{})
	expect(t, "now", collected(s.State, tagged("x"), "b"), "")
	expect(t, "earlier", collected(earlier, tagged("x"), "b"), "a1")
	expect(t, "active earlier", earlier.Nodes.Get("a").Active(), true)
}

func TestAnOlderResultNeverReplacesANewer(t *testing.T) {
	s := newStory()
	older := s.add("a", &events.FactsSubmitted{}).Sequence
	s.export("a", hostEntry("new", "x"))
	newer := s.Nodes.Get("a").Catalog
	s.add("a", publication(older, hostEntry("old", "x")))
	s.add("a", &events.CompileFailed{Basis: events.Basis{Position: older}})
	expect(t, "catalog", s.Nodes.Get("a").Catalog, newer)
	expect(t, "failure", s.Nodes.Get("a").Failure, nil)
	expect(t, "exports", collected(s.State, tagged("x"), "b"), "new")
}

func TestAFailureLeavesCatalogAndExports(t *testing.T) {
	s := newStory()
	s.export("a", hostEntry("a1", "x"))
	good := s.Nodes.Get("a").Catalog
	s.add("a", &events.CompileFailed{Basis: events.Basis{Position: s.Sequence}})
	expect(t, "catalog", s.Nodes.Get("a").Catalog, good)
	expect(t, "failed", s.Nodes.Get("a").Failure != nil, true)
	expect(t, "exports", collected(s.State, tagged("x"), "b"), "a1")
}

func TestACompileUnderWayCannotUndoADeactivation(t *testing.T) {
	s := newStory()
	s.export("a", hostEntry("a1", "x"))
	began := s.Sequence
	s.add("a", &events.NodeDeactivated{})
	s.add("a", &events.FactsSubmitted{})
	s.add("a", publication(began, hostEntry("a1", "x")))
	expect(t, "exports", collected(s.State, tagged("x"), "b"), "")
	expect(t, "reason to compile", s.Nodes.Get("a").Refusal.Reason, events.Reactivated)
}

func TestAnOutageIsNotSilence(t *testing.T) {
	s := newStory()
	first := s.add("a", &events.FactsSubmitted{})
	s.now = s.now.Add(time.Hour)
	s.add("b", &events.FactsSubmitted{})
	s.now = s.now.Add(30 * 24 * time.Hour)
	s.add("", &events.ServerStarted{})
	expect(t, "silence", s.Silence(s.Nodes.Get("a"), s.now.Add(time.Hour)), 2*time.Hour+time.Minute)

	s.add("a", &events.FactsSubmitted{})
	s.add("a", &events.NodeExpired{Submission: first.Sequence})
	expect(t, "active after an expiry that a check-in overtook", s.Nodes.Get("a").Active(), true)
}

func TestRollbacksWalkBackOverDeploysAndNotData(t *testing.T) {
	s := newStory()
	for _, version := range []string{"1", "2", "3"} {
		s.add("", &events.Deployed{Environments: []*events.Deployment{deployment(version)}})
	}
	s.add("", &events.DataChanged{Environments: []*events.Deployment{deployment("3 with new data")}})
	for _, version := range []string{"2", "1"} {
		s.add("", &events.RolledBack{To: &s.Code.Previous("production").Deployment})
		expect(t, "version", s.Code.Current.Environments.Get("production").Version, version)
	}
	expect(t, "before the first", s.Code.Previous("production"), nil)
}

func TestARunUnderWayStillFindsItsSnapshot(t *testing.T) {
	s := newStory()
	snapshot := func(id byte) []*events.Deployment {
		return []*events.Deployment{{Environment: "production", Snapshot: events.SnapshotRef{ID: events.Hash{id}}}}
	}
	s.add("", &events.Deployed{Environments: snapshot(1)})
	s.add("", &events.Deployed{Environments: snapshot(2)})
	s.add("", &events.DataChanged{Environments: snapshot(3)})
	s.add("", &events.RolledBack{To: snapshot(4)[0]})
	for asked, found := range map[byte]byte{1: 4, 2: 3, 3: 3, 4: 4} {
		expect(t, "snapshot", s.Code.Deployment("production", events.Hash{asked}).Snapshot.ID[0], found)
	}
}

func TestAHeldReleaseTakesNewDataAndOutlastsItsLastWave(t *testing.T) {
	s := newStory()
	snapshot := func(id byte) []*events.Deployment {
		return []*events.Deployment{{Environment: "production", Snapshot: events.SnapshotRef{ID: events.Hash{id}}}}
	}
	s.add("", &events.Deployed{Environments: snapshot(1)})
	s.add("late", &events.FactsSubmitted{Subscriber: true})
	s.add("", &events.Deployed{Environments: snapshot(2), Staged: true})
	held := s.Nodes.Get("late").Held
	s.add("", &events.DataChanged{Environments: snapshot(3), Held: held})
	expect(t, "held snapshot", s.ReleaseOf(s.Nodes.Get("late")).Environments.Get("production").Snapshot.ID[0], 3)
	s.add("", &events.NodesAssigned{All: true})
	s.add("", &events.DataChanged{Environments: snapshot(4), Held: held})
	expect(t, "current snapshot", s.Code.Current.Environments.Get("production").Snapshot.ID[0], 2)
	for _, asked := range []byte{1, 3} {
		expect(t, "snapshot of a run under way", s.Code.Deployment("production", events.Hash{asked}).Snapshot.ID[0], 3)
	}
}

func TestOnlyAChangeThatCanBeTheFixEndsAHalt(t *testing.T) {
	production, other := []*events.Deployment{deployment("fix")}, []*events.Deployment{{Environment: "feature"}}
	for _, c := range []struct {
		name    string
		failing []string
		change  events.Body
		halted  bool
		held    int
	}{
		{"a fix", []string{"first"}, &events.Deployed{Environments: production, Staged: true}, false, 2},
		{"a fix at once", []string{"first"}, &events.Deployed{Environments: production}, false, 0},
		{"a rollback", []string{"first"}, &events.RolledBack{To: deployment("good")}, false, 1},
		{"new groups", []string{"first"}, &events.GroupsSet{Staged: true}, false, 2},
		{"another environment", []string{"first"}, &events.Deployed{Environments: other, Staged: true}, true, 2},
		{"another environment at once", []string{"first"}, &events.Deployed{Environments: other}, true, 1},
		{"a deploy during a pause", nil, &events.Deployed{Environments: production, Staged: true}, true, 2},
		{"a deploy at once during a pause", nil, &events.Deployed{Environments: production}, false, 0},
	} {
		s := newStory()
		s.add("", &events.Deployed{Environments: []*events.Deployment{deployment("good")}})
		s.add("first", &events.FactsSubmitted{Subscriber: true, Environment: "production"})
		s.add("second", &events.FactsSubmitted{Subscriber: true, Environment: "production"})
		began := s.add("", &events.Deployed{Environments: []*events.Deployment{deployment("bad")}, Staged: true})
		s.add("", &events.NodesAssigned{Nodes: []string{"first"}, Watch: true})
		s.add("", &events.RolloutHalted{Rollout: began.Sequence, Nodes: c.failing})
		s.add("", c.change)
		expect(t, "halted after "+c.name, s.Rollout.Halt != nil, c.halted)
		expect(t, "held after "+c.name, len(s.HeldNodes()), c.held)
	}
}

func TestAStagedDeployHoldsSubscribersUntilAssigned(t *testing.T) {
	s := newStory()
	versionOf := func(node string) string { return s.ReleaseOf(s.Nodes.Get(node)).Environments.Get("production").Version }
	s.add("", &events.Deployed{Environments: []*events.Deployment{deployment("1")}})
	s.add("stock", &events.FactsSubmitted{})
	s.add("early", &events.FactsSubmitted{Subscriber: true})
	s.add("late", &events.FactsSubmitted{Subscriber: true})
	s.add("", &events.Deployed{Environments: []*events.Deployment{deployment("2")}, Staged: true})
	s.add("late", &events.FactsSubmitted{Subscriber: true})
	s.add("", &events.NodesAssigned{Nodes: []string{"early"}})
	expect(t, "after one wave", versionOf("stock")+versionOf("early")+versionOf("late"), "221")

	s.add("", &events.Deployed{Environments: []*events.Deployment{deployment("3")}, Staged: true})
	expect(t, "after another deploy", versionOf("stock")+versionOf("early")+versionOf("late"), "321")
	s.add("", &events.NodesAssigned{All: true})
	expect(t, "at the end", versionOf("early")+versionOf("late"), "33")
	expect(t, "releases kept", s.Code.Held.Len(), 0)
}

func randomEvent(random *rand.Rand, state *State) (node string, body events.Body) {
	node, tag := fmt.Sprint("n", random.IntN(40)), fmt.Sprint("t", random.IntN(3))
	switch random.IntN(12) {
	case 0:
		return "", &events.Deployed{Environments: []*events.Deployment{deployment(node)}, Staged: random.IntN(2) == 0}
	case 1:
		return "", &events.GroupsSet{Groups: []events.Group{{Name: node, Parameters: value.HashOf(value.String("x"), value.Float(1))}}}
	case 2:
		return "", &events.NodesAssigned{Nodes: []string{node}}
	case 3:
		return node, &events.NodeDeactivated{}
	case 4:
		return node, &events.CompileFailed{Basis: events.Basis{Position: state.Sequence}}
	case 5:
		return node, publication(state.Sequence)
	case 6, 7, 8:
		return node, publication(state.Sequence, hostEntry(node+tag, tag), hostEntry(node, "all"))
	}
	return node, &events.FactsSubmitted{Subscriber: random.IntN(2) == 0}
}

func TestCheckpointPlusTailEqualsFullReplay(t *testing.T) {
	encode := func(state *State) string {
		text, _, err := events.Encode(state)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for seed := range uint64(10) {
		random, whole, resumed := rand.New(rand.NewPCG(seed, 0)), newStory(), newStory().State
		for range 600 {
			resumed = resumed.Apply(whole.add(randomEvent(random, whole.State)))
			if random.IntN(100) == 0 {
				saved := encode(resumed)
				resumed = &State{}
				if err := json.Unmarshal([]byte(saved), resumed); err != nil {
					t.Fatal(err)
				}
			}
		}
		expect(t, fmt.Sprint("states are equal for seed ", seed), encode(resumed) == encode(whole.State), true)
		for _, tag := range []string{"t0", "t1", "all"} {
			expect(t, "digest", resumed.Select(tagged(tag)).DigestFor("n0"), whole.Select(tagged(tag)).DigestFor("n0"))
			expect(t, "the index against a scan", collected(resumed, tagged(tag), ""), scan(whole.State, tagged(tag)))
		}
	}
}

func scan(state *State, selector catalog.Selector) string {
	var titles []string
	for _, exporter := range state.Exports.All() {
		for _, resource := range exporter.Resources {
			if selector.Matches(resource) {
				titles = append(titles, resource.Title)
			}
		}
	}
	return strings.Join(titles, " ")
}

// Retention keeps only the blobs that it can find.
func TestACheckpointNamesTheBlobsInItsTables(t *testing.T) {
	s, base := newStory(), events.Blob(events.Sum([]byte("facts")))
	s.add("a", &events.FactsSubmitted{Facts: events.Document{Base: base}})
	if _, blobs, err := events.Encode(s.State); err != nil || !slices.Contains(blobs, base) {
		t.Errorf("got %v, %v; want the facts' blob", blobs, err)
	}
}
