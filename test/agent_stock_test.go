package test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"bunraku/test/harness"
)

var roleModules = flag.String("role-modules", "", "a modulepath with apache, postgresql and what they and ruby_types.pp need, for BenchmarkRolesMatchStock")

// runOutcome is the part of a report, ours or a stock agent's, that both must agree on.
type runOutcome struct {
	Resources map[string]struct {
		Skipped bool
		Events  []struct{ Property, Status string }
	} `yaml:"resource_statuses"`
}

// eventsOf lists what a report in YAML or JSON says happened.
func eventsOf(t testing.TB, report string) (events []string) {
	t.Helper()
	var outcome runOutcome
	if err := yaml.Unmarshal([]byte(report), &outcome); err != nil {
		t.Fatal(err)
	}
	for ref, status := range outcome.Resources {
		if status.Skipped {
			events = append(events, ref+" skipped")
		}
		for _, event := range status.Events {
			events = append(events, ref+" "+event.Property+" "+event.Status)
		}
	}
	slices.Sort(events)
	return events
}

// incidental are the files that no two runs leave alike, and the agents' own.
var incidental = regexp.MustCompile(`^/(tmp|run|root|var/(tmp|log|cache|stock|lib/(apt|postgresql|ucf))|etc/(stock|ssl))(/|$)|/puppet(labs)?(/|$)|(-|-old|\.lock|machine-id)$`)

// writtenTo describes every file that has been written on a host.
func writtenTo(t testing.TB, host *harness.Host) map[string]string {
	t.Helper()
	layer, files := host.Path("../upper"), map[string]string{}
	generated := regexp.MustCompile(`(?m)^# (HEADER:|\(- installed on) .*`)
	err := filepath.Walk(layer, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, layer)
		if err != nil || incidental.MatchString(name) {
			return err
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			text, err := os.ReadFile(path)
			if content = generated.ReplaceAllString(string(text), ""); err != nil {
				return err
			}
		}
		details := info.Sys().(*syscall.Stat_t)
		files[name] = fmt.Sprintf("%o %d:%d %s", details.Mode, details.Uid, details.Gid, content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "agent", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func shell(t testing.TB, host *harness.Host, script string) {
	t.Helper()
	if result := host.Try("sh", "-c", script); result.ExitCode != 0 {
		t.Fatalf("a script failed: %s", result.Stderr)
	}
}

// compareAgents applies a manifest with each agent, on a host of its own that
// setup has prepared, and requires the same of both. teardown stops what they started.
func compareAgents(t testing.TB, exitCode int, manifest, setup, teardown string, serverArgs ...string) {
	server := harness.StartServer(t, harness.Files{
		"production/manifests/site.pp":          manifest,
		"production/modules/m/files/tree/a b+c": "served\n",
		"production/modules/m/files/tree/in/d":  "deep\n",
	}, append(serverArgs, "--autosign", "true")...)

	stockHost := harness.NewHost(t)
	shell(t, stockHost, setup)
	stock := stockHost.Puppet(server, "stock", "agent", "--test", "--lastrunreport", "/var/stock/report.yaml")
	shell(t, stockHost, teardown)
	want := eventsOf(t, stockHost.Read("/var/stock/report.yaml"))
	if stock.ExitCode != exitCode {
		t.Fatalf("the stock agent exited with %d:\n%s%s", stock.ExitCode, stock.Stdout, stock.Stderr)
	}

	host, agent := harness.NewHost(t), server.NewAgent("ours", "")
	shell(t, host, setup)
	first := host.Try(agent.Command("--test", "--json").Args...)
	second := host.Try(agent.Command("--test", "--json").Args...)
	shell(t, host, teardown)
	if difference := cmp.Diff(want, eventsOf(t, first.Stdout)); difference != "" || first.ExitCode != stock.ExitCode {
		t.Errorf("exit codes %d and %d; events (-stock +ours):\n%s\n%s%s\n%s", stock.ExitCode, first.ExitCode, difference, stock.Stdout, stock.Stderr, first.Stderr)
	}
	files := writtenTo(t, host)
	if difference := cmp.Diff(writtenTo(t, stockHost), files); difference != "" {
		t.Errorf("files (-stock +ours):\n%s", difference)
	}
	for _, event := range eventsOf(t, second.Stdout) {
		if strings.HasSuffix(event, " success") {
			t.Errorf("the second run changed something: %s", event)
		}
	}
	t.Logf("both exit with %d, report the same %d events and leave the same %d files", stock.ExitCode, len(want), len(files))
}

func TestGoTypesMatchTheStockAgent(t *testing.T) {
	compareAgents(t, 6, testdata(t, "go_types.pp"), testdata(t, "setup.sh"), "true")
}

// BenchmarkRolesMatchStock installs real packages on throwaway hosts, so apt has
// to work, and starts their services on this network.
func BenchmarkRolesMatchStock(b *testing.B) {
	if *roleModules == "" {
		b.Fatal("name the modules with -role-modules")
	}
	for _, role := range []struct{ name, setup, teardown string }{
		{"ruby_types", "mkdir -p /srv/t/conf.d; touch /srv/t/conf.d/stray; apt-get install -qy --no-install-recommends cron", "true"},
		{"apache", "mkdir -m 1777 /run/lock", "service apache2 stop"},
		{"postgresql", "mkdir -m 1777 /run/lock", "service postgresql stop"},
	} {
		b.Run(role.name, func(b *testing.B) {
			for b.Loop() {
				compareAgents(b, 2, testdata(b, role.name+".pp"), role.setup, role.teardown, "--basemodulepath", *roleModules)
			}
		})
	}
}

func flatten(into map[string]any, path string, fact any) map[string]any {
	if nested, ok := fact.(map[string]any); ok {
		for name, inner := range nested {
			flatten(into, path+"."+name, inner)
		}
	} else {
		into[path] = fact
	}
	return into
}

func TestCoreFactsEqualFacters(t *testing.T) {
	host := harness.NewHost(t)
	read := func(args ...string) map[string]any {
		// Facter 4.3 gives up on some facts where it cannot read the environment of process 1.
		args = append([]string{"unshare", "--pid", "--fork", "--mount-proc"}, args...)
		return flatten(map[string]any{}, "", harness.Decode[map[string]any](t, host.Try(args...).Stdout))
	}
	theirs := read("facter", "--json", "--show-legacy")
	ours := read(harness.Binary(t), "agent", "--show-facts", "--legacy-facts", "--confdir", t.TempDir(), "--vardir", t.TempDir())
	// These move between two looks, or describe Ruby or a hypervisor in detail. Debian's Facter has no means to list mounts.
	moving := regexp.MustCompile(`^\.(load_averages|system_uptime|uptime|memoryfree|swapfree|memory\.\w+\.(available|used|capacity)|processors\.speed)`)
	apart := regexp.MustCompile(`^\.(ruby|augeas|facterversion|hypervisors\.\w+\.|mountpoints|partitions\..*\.mount$|puppetversion|client)`)
	// Facter 4.3 lacks these.
	newer := regexp.MustCompile(`\.(extensions|operational_state|physical|speed|duplex|parttype|product\.version)$`)
	compared := 0
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(theirs)), slices.Collect(maps.Keys(ours)))))) {
		switch want, got := theirs[name], ours[name]; {
		case apart.MatchString(name), want == nil && newer.MatchString(name):
		case moving.MatchString(name) && fmt.Sprintf("%T", want) == fmt.Sprintf("%T", got), cmp.Equal(want, got):
			compared++
		default:
			t.Errorf("%s is %v, and Facter's is %v", name, got, want)
		}
	}
	if t.Logf("%d facts agree", compared); compared < 80 {
		t.Errorf("only %d facts were compared", compared)
	}
}
