package server

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"bunraku/cmd/internal/core"
)

// Each pass of retention drops all history, so whatever the server needs after
// a restart must have been reachable from its checkpoint.
func TestRetentionLeavesCurrentStateWhole(t *testing.T) {
	s, collected := &site{t: t, ctx: t.Context(), config: testConfig(t.TempDir())}, 0
	s.write("manifests/site.pp", collectAll)
	start := func() *Server {
		server, err := Start(s.ctx, s.config)
		s.must(err)
		t.Cleanup(func() { s.must(server.Close()) })
		s.Service = server.Core
		return server
	}
	server := start()
	s.checkIn(numbered("quiet", 0))
	for round := range 3 {
		s.deploy("manifests/more.pp", fmt.Sprintf("notify { 'round %d': }", round))
		s.checkIn(numbered("busy", round))
		s.must(s.View.Checkpoint(s.ctx))
		dropped, err := s.Store.Retain(s.ctx, time.Now().AddDate(0, 1, 0), time.Hour)
		if s.must(err); dropped.Events == 0 {
			t.Fatal("retention dropped no event")
		}
		collected += dropped.Blobs
		s.must(server.Close())
		server = start()
	}
	if collected == 0 {
		t.Error("retention collected no blob")
	}

	s.must(os.RemoveAll(s.config.Site.Settings.EnvironmentPath[0]))
	if !s.checkIn(numbered("busy", 2)).Reused {
		t.Error("the last catalog was not reused")
	}
	_, err := s.Rollback(s.ctx, "test", "production")
	s.must(err)
	compiled, err := s.checkIn(core.Submission{Certname: "quiet"}).Catalog(s.ctx)
	s.must(err)
	var titles []string
	for _, resource := range compiled.Resources {
		if resource.Type == "Notify" {
			titles = append(titles, resource.Title)
		}
	}
	if slices.Sort(titles); !slices.Equal(titles, []string{"busy", "quiet", "round 1"}) {
		t.Errorf("from its oldest facts and the code before the last, a node gets %q", titles)
	}
}
