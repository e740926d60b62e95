// Package agenttest applies manifests within a temporary folder, for the tests
// of the transaction and of the resource types.
package agenttest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"

	"bunraku/agent"
	"bunraku/agent/report"
	"bunraku/agent/system"
)

// Host is a temporary folder to manage. Manifests and results call it $dir.
type Host struct {
	agent.Config
	Dir string

	t *testing.T
	// own holds what is not to be managed: the agent's state, modules and stand-ins.
	own string
}

// New returns a host on which any resource that needs Ruby fails.
func New(t *testing.T) *Host {
	t.Helper()
	h := &Host{t: t, Dir: t.TempDir(), own: t.TempDir()}
	// Commands that run as other users have to get in.
	h.check(os.Chmod(filepath.Dir(h.Dir), 0o755))
	var err error
	h.Config, err = agent.ReadConfig(t.Context(), map[string]string{
		"confdir": h.own + "/conf", "vardir": h.own + "/var", "modulepath": h.own + "/modules", "certname": "node.example.com", "server": "localhost",
	}, agent.ApplySection, zerolog.Nop())
	h.check(err)
	h.Paths.ExternalFacts, h.Ruby = []string{h.own + "/facts.d"}, "/bin/false"
	return h
}

// WithRuby lets the host use the installed Puppet.
func (h *Host) WithRuby() *Host {
	h.Ruby = ""
	return h
}

func (h *Host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Host) put(path, content string, mode fs.FileMode) {
	h.t.Helper()
	h.check(system.WriteFile(path, []byte(strings.ReplaceAll(content, "$dir", h.Dir)), mode))
}

// Path returns the full path of a name in the folder.
func (h *Host) Path(name string) string { return filepath.Join(h.Dir, name) }

// Write makes files from names and contents in turn.
func (h *Host) Write(namesAndContents ...string) {
	h.t.Helper()
	for pair := range slices.Chunk(namesAndContents, 2) {
		h.put(h.Path(pair[0]), pair[1], 0o644)
	}
}

// Read returns a file's content, or "" if there is no such file.
func (h *Host) Read(name string) string {
	content, _ := os.ReadFile(h.Path(name))
	return strings.ReplaceAll(string(content), h.Dir, "$dir")
}

// Module adds a file to the modulepath.
func (h *Host) Module(name, content string) {
	h.put(filepath.Join(h.own, "modules", name), content, 0o644)
}

// Facts overrides facts with a JSON object.
func (h *Host) Facts(object string) { h.put(h.own+"/facts.d/facts.json", object, 0o644) }

// StandIn puts a shell script ahead of any real command of that name.
func (h *Host) StandIn(command, script string) {
	h.put(filepath.Join(h.own, "bin", command), "#!/bin/sh\n"+script+"\n", 0o755)
	if path := os.Getenv("PATH"); !strings.HasPrefix(path, h.own) {
		h.t.Setenv("PATH", h.own+"/bin:"+path)
	}
}

// Expect checks everything in the folder. Each line is a name and a mode, then
// a file's content, or else a name and a link's target.
func (h *Host) Expect(want ...string) {
	h.t.Helper()
	var got []string
	h.check(filepath.Walk(h.Dir, func(path string, info fs.FileInfo, err error) error {
		name, isInside := strings.CutPrefix(path, h.Dir+"/")
		if err != nil || !isInside {
			return err
		}
		mode := system.Stat(info).Mode & 0o7777
		if target, err := os.Readlink(path); err == nil {
			got = append(got, name+" -> "+strings.ReplaceAll(target, h.Dir, "$dir"))
		} else if info.IsDir() {
			got = append(got, fmt.Sprintf("%s/ %o", name, mode))
		} else {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %o %s", name, mode, h.Read(name))))
		}
		return nil
	}))
	h.same("files", want, got)
}

func (h *Host) same(what string, want, got []string) {
	h.t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); difference != "" {
		h.t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

// Run is a finished run.
type Run struct {
	*report.Report
	host *Host
}

// Apply compiles and applies a manifest.
func (h *Host) Apply(manifest string) Run {
	h.t.Helper()
	finished, err := agent.New(h.Config).Apply(h.t.Context(), agent.Manifest{Code: "$dir = '" + h.Dir + "'; " + manifest})
	h.check(err)
	return Run{finished, h}
}

// Converge checks the events of a manifest's first run, and that a second has none.
func (h *Host) Converge(manifest string, events ...string) {
	h.t.Helper()
	h.Apply(manifest).Expect(events...)
	h.Apply(manifest).Expect()
}

// Log returns the run's log, a line for each entry.
func (r Run) Log() string {
	var log strings.Builder
	for _, entry := range r.Logs {
		fmt.Fprintf(&log, "%s: %s: %s\n", entry.Level, entry.Source, entry.Message)
	}
	return strings.ReplaceAll(log.String(), r.host.Dir, "$dir")
}

// Expect checks all that happened in a run that reached its end. A line is a
// resource, then a property or the name of an event or "skipped", then the
// result unless that is success.
func (r Run) Expect(want ...string) Run {
	r.host.t.Helper()
	var got []string
	for ref, status := range r.Resources {
		ref = strings.ReplaceAll(ref, r.host.Dir, "$dir")
		for _, event := range status.Events {
			what := event.Property
			if what == "" {
				what = event.Name
			}
			got = append(got, strings.TrimSuffix(ref+" "+what+" "+string(event.Result), " success"))
		}
		if status.Skipped && status.Type != "Schedule" && status.Type != "Filebucket" {
			got = append(got, ref+" skipped")
		}
	}
	if !r.Completed {
		got = append(got, "(the run did not complete)")
	}
	if r.host.same("events", want, got); r.host.t.Failed() {
		r.host.t.Fatalf("the log:\n%s", r.Log())
	}
	return r
}

// Says checks that the log has each of the texts.
func (r Run) Says(texts ...string) Run {
	r.host.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Log(), text) {
			r.host.t.Errorf("the log lacks %q:\n%s", text, r.Log())
		}
	}
	return r
}

// Refused checks that the run ended before any change, with each of the texts in its log.
func (r Run) Refused(texts ...string) {
	r.host.t.Helper()
	if r.ExitCode() != 1 || r.Metric("changes", "total") != 0 {
		r.host.t.Errorf("exit code %d after %v changes; want 1 after none", r.ExitCode(), r.Metric("changes", "total"))
	}
	r.Says(texts...)
}
