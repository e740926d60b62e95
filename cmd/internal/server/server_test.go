package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/core"
	"bunraku/compiler"
	"bunraku/compiler/modules"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/store"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
)

const collectAll = `@@notify { $trusted['certname']: message => $facts['n'] } Notify <<| |>>`

func testConfig(folder string) Config {
	settings := modules.DefaultSettings()
	settings.EnvironmentPath, settings.BaseModulePath, settings.HieraConfig = []string{filepath.Join(folder, "code")}, nil, ""
	return Config{
		Store:  store.Options{Data: filepath.Join(folder, "data"), BusListen: "127.0.0.1:0", Scratch: true},
		Listen: "127.0.0.1:0", Certname: "localhost", Datacenter: "home", Logger: zerolog.Nop(),
		Site: core.Site{Settings: settings, ServerFacts: compiler.ServerFacts("localhost", "127.0.0.1")},
	}
}

// site is a server in this process, with one environment.
type site struct {
	*core.Service
	t      *testing.T
	ctx    context.Context
	config Config
}

func startSite(t *testing.T, manifest string, adjust ...func(*Config)) *site {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	s := &site{t: t, ctx: ctx, config: testConfig(t.TempDir())}
	for _, change := range adjust {
		change(&s.config)
	}
	s.write("manifests/site.pp", manifest)
	server, err := Start(context.Background(), s.config)
	s.must(err)
	t.Cleanup(func() {
		cancel()
		s.must(server.Close())
	})
	s.Service = server.Core
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(name, content string) {
	path := filepath.Join(s.config.Site.Settings.EnvironmentPath[0], "production", name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, []byte(content), 0o644))
}

func (s *site) deploy(name, content string) {
	s.t.Helper()
	s.write(name, content)
	_, err := s.Deploy(s.ctx, core.Change{Actor: "test"}, nil)
	s.must(err)
}

func numbered(certname string, n int) core.Submission {
	return core.Submission{Certname: certname, Environment: "production", Facts: value.HashOf(value.String("n"), value.Int(n))}
}

func (s *site) checkIn(submission core.Submission) *core.Served {
	s.t.Helper()
	served, err := s.CheckIn(s.ctx, submission)
	s.must(err)
	return served
}

func (s *site) await(met func(*projections.State) bool) *projections.State {
	s.t.Helper()
	state, err := s.View.Await(s.ctx, met)
	s.must(err)
	return state
}

func (s *site) subscribe(certname string) <-chan events.Notice {
	notices, stop, err := s.Store.Bus.Watch(certname)
	s.must(err)
	s.t.Cleanup(stop)
	return notices
}

func (s *site) awaitResync(notices <-chan events.Notice) {
	s.t.Helper()
	for {
		select {
		case notice := <-notices:
			if notice.Resync {
				return
			}
		case <-s.ctx.Done():
			s.t.Fatal("the subscriber was not told to run")
		}
	}
}

func TestABurstOfSubscribersCostsFarLessThanItsSquare(t *testing.T) {
	const count, builtIn = 100, 3
	s := startSite(t, collectAll)
	began := time.Now()
	for i := range count {
		name := fmt.Sprint("n", i)
		s.subscribe(name)
		s.checkIn(numbered(name, i))
	}
	// The pace allows 50 compiles for each second of the burst, however slow the machine.
	allowed := 4*count + int(50*time.Since(began).Seconds())
	state := s.await(func(state *projections.State) bool {
		for _, node := range state.Nodes.All() {
			if node.Catalog.Ref.Resources != builtIn+count {
				return false
			}
		}
		return true
	})
	if int(state.Compiles) > allowed {
		t.Errorf("%d nodes took %d compiles, over %d", count, state.Compiles, allowed)
	}
}

func TestAWaitingAgentPassesTheQueue(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	s := startSite(t, fmt.Sprintf(`if $facts['n'] > 0 { generate('/bin/sh', '-c', 'until [ -e %s ]; do sleep 0.05; done') }`, gate),
		func(config *Config) { config.Workers = 1 })
	for i := range 5 {
		s.must(s.Submit(s.ctx, numbered(fmt.Sprint("slow", i), 1)))
	}
	s.checkIn(numbered("waiting", 0))
	if compiles := s.View.State().Compiles; compiles != 1 {
		t.Errorf("%d compiles have ended", compiles)
	}
	// While they wait, one node's requests become one.
	for n := range 20 {
		s.must(s.Submit(s.ctx, numbered("slow4", 2+n)))
	}
	s.must(os.WriteFile(gate, nil, 0o644))
	state, _, err := s.Settle(s.ctx, func(core.Progress) error { return nil })
	if s.must(err); state.Compiles != 6 {
		t.Errorf("6 nodes took %d compiles", state.Compiles)
	}
}

func TestRaceWorkersNeverPublishAnOlderResult(t *testing.T) {
	s := startSite(t, collectAll)
	view, err := live.Open(s.ctx, s.Store)
	s.must(err)
	defer view.Close()
	compiles := compiler.New(compiler.Options{})
	defer compiles.Close()
	ctx, stop := context.WithCancel(s.ctx)
	var working, asking sync.WaitGroup
	defer working.Wait()
	defer stop()
	extra := &worker.Worker{Engine: worker.NewEngine(s.Store, compiles), View: view, Name: "extra", Logger: zerolog.Nop()}
	working.Go(func() { extra.Run(ctx) })

	for lane := range 4 {
		asking.Go(func() {
			for n := range 25 {
				if _, err := s.CheckIn(s.ctx, numbered(fmt.Sprint("n", lane%2), 100*lane+n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	asking.Wait()
	last := map[string]uint64{}
	_, err = s.Store.Log.Replay(s.ctx, events.Position{}, 0, func(event events.Event) error {
		if published, ok := event.Body.(*events.CatalogPublished); ok {
			if published.Basis.Position < last[event.Node] {
				t.Errorf("event %d did not see the result before it, %d", event.Sequence, last[event.Node])
			}
			last[event.Node] = event.Sequence
		}
		return nil
	})
	s.must(err)
}

func TestAWrongReuseIsFoundAndTurnsReuseOff(t *testing.T) {
	s := startSite(t, `notify { $trusted['certname']: }`, func(config *Config) { config.AuditRate = 1 })
	right := s.checkIn(numbered("a", 0)).Hash
	s.checkIn(numbered("b", 0))

	// This stands for a compile that read something and did not record it.
	state := s.View.State()
	wrong := &events.CatalogPublished{Catalog: state.Nodes.Get("b").Catalog.Ref, Basis: state.Nodes.Get("a").Catalog.Basis}
	wrong.Basis.Position = state.Sequence
	_, _, err := s.View.Append(s.ctx, events.Draft{Node: "a", Body: wrong})
	s.must(err)
	if served := s.checkIn(numbered("a", 1)); !served.Reused || served.Hash == right {
		t.Fatal("the wrong catalog was not reused")
	}
	s.await(func(state *projections.State) bool { return state.Code.Refuted.Len() > 0 })

	status, err := s.Status(s.ctx)
	if s.must(err); len(status.Reuse.Off) != 1 || status.Reuse.Off[0].Node != "a" {
		t.Errorf("the status reports %+v", status.Reuse)
	}
	for n := range 2 {
		if served := s.checkIn(numbered("a", n)); served.Reused || served.Hash != right {
			t.Error("a catalog of that code was reused again")
		}
	}
	s.deploy("README", "other code")
	s.checkIn(numbered("a", 0))
	if !s.checkIn(numbered("a", 1)).Reused {
		t.Error("reuse stayed off for other code")
	}
}

func TestAnotherCompilersCatalogIsNotReused(t *testing.T) {
	s := startSite(t, "")
	s.checkIn(numbered("a", 0))
	state := s.View.State()
	old := &events.CatalogPublished{Catalog: state.Nodes.Get("a").Catalog.Ref, Basis: state.Nodes.Get("a").Catalog.Basis}
	old.Basis.Position, old.Basis.Compiler = state.Sequence, "an earlier release"
	_, _, err := s.View.Append(s.ctx, events.Draft{Node: "a", Body: old})
	s.must(err)
	if s.checkIn(numbered("a", 0)).Reused || !s.checkIn(numbered("a", 0)).Reused {
		t.Error("want one compile, then reuse")
	}
}

func TestNewCodeWaitsForFactsFromItsPlugins(t *testing.T) {
	s := startSite(t, "")
	notices, agent := s.subscribe("agent"), numbered("agent", 0)
	agent.FromAgent = true
	first := s.checkIn(agent)
	s.checkIn(numbered("stated", 0))

	s.write("modules/m/lib/facter/new.rb", "")
	s.deploy("manifests/site.pp", "notify { 'new': }")
	s.awaitResync(notices)
	latest, err := s.Latest(s.ctx, "agent")
	if s.must(err); !latest.NeedsSync || latest.Hash != first.Hash {
		t.Errorf("before the sync it has %+v", latest)
	}
	if latest, err = s.Latest(s.ctx, "stated"); err != nil || latest.NeedsSync {
		t.Errorf("facts that an operator stated got %+v, %v", latest, err)
	}
	if agent.Plugins = first.Deployment.Plugins; !s.checkIn(agent).NeedsSync {
		t.Error("facts from the old plug-ins were compiled")
	}
	agent.Plugins = latest.Deployment.Plugins
	if served := s.checkIn(agent); served.NeedsSync || served.Hash == first.Hash {
		t.Errorf("after the sync it has %+v", served)
	}
}

func TestAChangedSourceFileReachesASubscriberWithoutACompile(t *testing.T) {
	s := startSite(t, "file { '/etc/motd': source => 'puppet:///modules/m/motd' }")
	s.deploy("modules/m/files/motd", "one")
	notices := s.subscribe("a")
	first := s.checkIn(numbered("a", 0))
	s.deploy("modules/m/files/motd", "two")
	s.awaitResync(notices)
	if served := s.checkIn(numbered("a", 0)); !served.Reused || served.Deployment.Snapshot.ID == first.Deployment.Snapshot.ID {
		t.Errorf("got %+v, want the same catalog with the new snapshot", served)
	}
}

func TestOnlyACertificateChangesACertifiedIdentity(t *testing.T) {
	s := startSite(t, `notify { "role ${trusted['extensions']['pp_role']}": }`)
	with := func(source events.IdentitySource, role string) core.Submission {
		submission := numbered("a", 0)
		submission.Identity = events.Identity{Source: source, Extensions: value.HashOf(value.String("pp_role"), value.String(role))}
		return submission
	}
	expectRole := func(submission core.Submission, role string) {
		t.Helper()
		if text, err := s.checkIn(submission).AppendJSON(s.ctx, nil); err != nil || !strings.Contains(string(text), "role "+role) {
			t.Errorf("got %s, %v; want the role %s", text, err, role)
		}
	}
	expectRole(with(events.FromOperator, "stated"), "stated")
	expectRole(with(events.FromCertificate, "web"), "web")
	expectRole(numbered("a", 0), "web")
	expectRole(with(events.FromOperator, "web"), "web")
	if err := s.Submit(s.ctx, with(events.FromOperator, "db")); !errors.Is(err, core.ErrIdentityConflict) {
		t.Errorf("a conflicting identity gave %v", err)
	}
}

func TestARedirectAndAPreviewStoreNothing(t *testing.T) {
	s := startSite(t, collectAll)
	s.checkIn(numbered("a", 0))
	before := s.View.State().Sequence
	elsewhere := numbered("a", 1)
	elsewhere.Environment, elsewhere.Redirect = "nowhere", true
	if served := s.checkIn(elsewhere); !served.Redirected || served.Environment != "production" {
		t.Errorf("got %+v", served)
	}
	previewed, err := s.Preview(s.ctx, numbered("b", 1))
	if s.must(err); len(previewed.Exports) != 1 || s.View.State().Sequence != before {
		t.Errorf("got %+v, and the log grew by %d", previewed, s.View.State().Sequence-before)
	}
}

func TestACatalogThatCannotBeStoredIsAFailedCompile(t *testing.T) {
	s := startSite(t, "notify { 'x': message => file('m/binary') }")
	s.deploy("modules/m/files/binary", "\xff\xfe")
	_, err := s.CheckIn(s.ctx, numbered("a", 0))
	if _, failed := errors.AsType[*core.CompileError](err); !failed {
		t.Errorf("got %v", err)
	}
}

func TestAComparisonWithTheClockIsReusedWhileItsVerdictHolds(t *testing.T) {
	const lately = `class lately {
		$threshold = (Integer(Timestamp().strftime('%s')) - 86400)
		if $facts['n'] { if $facts['n'] + 0 < $threshold { notify { 'due': } } else { notify { 'done': } } }
		if Integer(Timestamp().strftime('%s')) + 1000 <= $facts['n'] - 1000 { notify { 'ahead': } }
	}
	include lately
	`
	s, now := startSite(t, lately), int(time.Now().Unix())
	step := func(submission core.Submission, reused bool, want string) {
		t.Helper()
		served := s.checkIn(submission)
		compiled, err := served.Catalog(s.ctx)
		s.must(err)
		if got := compiled.Resources[len(compiled.Resources)-1].Title; got != want || served.Reused != reused {
			t.Errorf("got %s, reused %v; want %s, reused %v", got, served.Reused, want, reused)
		}
	}
	step(numbered("a", 1000), false, "due")
	step(numbered("a", 2000), true, "due")
	step(numbered("a", now), false, "done")
	step(numbered("a", now+1500), true, "done")
	step(numbered("a", now+9000), false, "ahead")
	text := numbered("a", 0)
	text.Facts = value.HashOf(value.String("n"), value.String("1000"))
	if _, err := s.CheckIn(s.ctx, text); err == nil {
		t.Error("a fact that is no longer an integer was passed over")
	}

	// Time alone turns a verdict.
	soon := int(time.Now().Unix()) - 86400 + 1
	s.checkIn(numbered("b", soon))
	time.Sleep(time.Until(time.Unix(int64(soon)+86400+1, 0)))
	if catalog, err := s.checkIn(numbered("b", soon)).AppendJSON(s.ctx, nil); err != nil || !strings.Contains(string(catalog), `"due"`) {
		t.Errorf("got %s, %v", catalog, err)
	}

	// Any other use of the variable or the fact is a read.
	s.deploy("manifests/site.pp", lately+`notify { "${$lately::threshold > 0 and defined('$lately::threshold')} ${facts['n']}": }`)
	step(numbered("a", 1000), false, "true 1000")
	step(numbered("a", 2000), false, "true 2000")
	calls, err := s.Engine.Calls(s.ctx, s.View.State().Nodes.Get("a").Catalog.Basis.Calls)
	if s.must(err); calls[len(calls)-1].Call.Kind != "clock" {
		t.Errorf("the clock is not on record in %v", calls)
	}
	s.deploy("manifests/site.pp", "$t = Integer(Timestamp().strftime('%s'))\n$t = 1")
	if _, err := s.CheckIn(s.ctx, numbered("a", 0)); err == nil {
		t.Error("the variable was assigned twice")
	}
}

func TestAFileDatesFromTheDeployThatChangedIt(t *testing.T) {
	s := startSite(t, "")
	dateOf := func(name string) time.Time {
		deployment := s.View.State().Code.Current.Environments.Get("production")
		dates, err := s.FileTimes(s.ctx, deployment)
		s.must(err)
		real, err := filepath.EvalSymlinks(filepath.Join(s.config.Site.Settings.EnvironmentPath[0], "production/modules/app/files", name))
		s.must(err)
		return dates(real)
	}
	s.write("modules/app/files/kept", "same")
	s.deploy("modules/app/files/edited", "one")
	kept, one := dateOf("kept"), dateOf("edited")
	s.deploy("modules/app/files/edited", "two")
	two := dateOf("edited")
	_, err := s.Rollback(s.ctx, "test", "production")
	s.must(err)
	if !two.After(one) || !dateOf("edited").After(two) || !dateOf("kept").Equal(kept) {
		t.Errorf("an edited file dates from %v, %v and %v, and another from %v and %v", one, two, dateOf("edited"), kept, dateOf("kept"))
	}
}
