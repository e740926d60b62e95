package transaction_test

import (
	"encoding/json/v2"
	"os"
	"strings"
	"testing"

	"bunraku/agent/agenttest"
)

// step appends its title to $dir/order.
const step = `define step(Boolean $refreshonly = false) {
  exec { $title: command => "echo -n '${title} ' >> ${dir}/order", provider => shell, refreshonly => $refreshonly }
}
`

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct{ manifest, want string }{
		"of the manifest": {`step { ['c', 'a', 'b']: }`, "c a b"},
		"relationships":   {`step { 'a': require => Step[c] } step { 'b': } step { 'c': } step { 'd': before => Step[b] }`, "c a d b"},
		"containment": {`class inner { step { 'in': } } class outer { contain inner step { 'out': } }
			step { 'late': require => Class[outer] } include outer`, "in out late"},
		"an empty class orders": {`class empty {} include empty step { ['a', 'b']: } Step[b] -> Class[empty] -> Step[a]`, "b a"},
		"stages": {`class early { step { 'early': } } step { 'main': }
			stage { 'first': before => Stage[main] } class { 'early': stage => first }`, "early main"},
		"aliases": {`exec { 'x': command => "/bin/echo -n 'x ' >> ${dir}/order", require => Exec[other] }
			exec { 'y': command => "/bin/echo -n 'y ' >> ${dir}/order", alias => other }`, "y x"},
	} {
		t.Run(name, func(t *testing.T) {
			host := agenttest.New(t)
			run := host.Apply(step + c.manifest)
			if got := strings.TrimSpace(host.Read("order")); got != c.want || run.ExitCode() != 2 {
				t.Errorf("got %q, want %q\n%s", got, c.want, run.Log())
			}
		})
	}
}

func TestAutorequireYieldsToADeclaredRelationship(t *testing.T) {
	host := agenttest.New(t)
	host.Converge(`file { "${dir}/a/b": content => '' } file { 'folder': path => "${dir}/a/", ensure => directory }`,
		"File[$dir/a/b] ensure", "File[folder] ensure")
	host.Converge(`file { "${dir}/a": ensure => absent, force => true, require => File["${dir}/a/b"] } file { "${dir}/a/b": ensure => absent }`,
		"File[$dir/a/b] ensure", "File[$dir/a] ensure")
}

func TestRefresh(t *testing.T) {
	const manifest = step + `
		class config { file { ["${dir}/a", "${dir}/b"]: content => 'x' } }
		class daemon { step { 'restart': refreshonly => true } }
		include config, daemon
		step { ['chained', 'ordered']: refreshonly => true }
		Class[config] ~> Class[daemon] ~> Step[chained] -> Step[ordered]`
	host := agenttest.New(t)
	host.Noop = true
	run := host.Apply(manifest).Expect("File[$dir/a] ensure noop", "File[$dir/b] ensure noop").Says("Exec[chained]: Would have triggered")
	if host.Expect(); run.ExitCode() != 0 || !run.NoopPending {
		t.Errorf("exit code %d, pending %v", run.ExitCode(), run.NoopPending)
	}
	host.Noop = false
	host.Converge(manifest, "File[$dir/a] ensure", "File[$dir/b] ensure", "Exec[restart] refresh", "Exec[chained] refresh")
	if got := host.Read("order"); got != "restart chained " {
		t.Errorf("ran %q", got)
	}
}

func TestANoopResourceRefreshesNothing(t *testing.T) {
	agenttest.New(t).Apply(step + `file { "${dir}/a": content => '', noop => true } ~> step { 's': refreshonly => true }`).
		Expect("File[$dir/a] ensure noop")
}

func TestAFailureSkipsItsDependentsAndNoOthers(t *testing.T) {
	run := agenttest.New(t).Apply(step+`
		class broken { exec { '/bin/false': } step { 'sibling': } }
		include broken
		step { 'direct': subscribe => Class[broken] } -> step { 'indirect': }
		step { 'free': }`).
		Expect("Exec[/bin/false] returns failure", "Exec[sibling] returns", "Exec[direct] skipped", "Exec[indirect] skipped", "Exec[free] returns").
		Says("depends on Exec[/bin/false], which failed")
	if run.ExitCode() != 6 || run.Status != "failed" {
		t.Errorf("exit code %d, status %s", run.ExitCode(), run.Status)
	}
}

func TestAFailedRefreshSkipsDependents(t *testing.T) {
	run := agenttest.New(t).Apply(step+`notify { 'n': } ~> exec { '/bin/false': refreshonly => true } -> step { 'after': }`).
		Expect("Notify[n] message", "Exec[/bin/false] resource_error failure", "Exec[after] skipped")
	if run.Metric("resources", "failed_to_restart") != 1 {
		t.Errorf("metrics: %v", run.Metrics["resources"])
	}
}

func TestACatalogThatCannotBeAppliedChangesNothing(t *testing.T) {
	for manifest, want := range map[string]string{
		`notify { 'a': } -> notify { 'b': } -> notify { 'c': } -> Notify[a]`: "dependency cycle: Notify[a] => Notify[b] => Notify[c] => Notify[a]",
		`class k { notify { 'a': require => Class[k] } } include k`:          "Notify[a] => Class[K]",
		`service { 's': ensure => runing, provider => base }`:                `"runing" is not allowed; use one of: running, stopped, true, false`,
		`file { "${dir}/b": mode => '0888' } file { 'relative': }`:           `"relative" is not an absolute path`,
		`file { 'other': path => "${dir}//first" }`:                          "is already managed by File[$dir/first]",
		`notify { 'a': schedule => weekends }`:                               `there is no schedule named "weekends"`,
	} {
		host := agenttest.New(t)
		host.Apply(`file { "${dir}/first": content => '' } ` + manifest).Refused(want)
		host.Expect()
	}
}

func TestTags(t *testing.T) {
	const manifest = `class web { notify { 'a': } notify { 'b': tag => slow } } include web notify { 'c': }`
	host := agenttest.New(t)
	host.Tags, host.SkipTags = []string{"Web"}, []string{"slow"}
	host.Apply(manifest).Expect("Notify[a] message", "Notify[b] skipped", "Notify[c] skipped")
}

func TestSchedules(t *testing.T) {
	const manifest = `notify { 'a': schedule => daily } notify { 'b': schedule => never }`
	host := agenttest.New(t)
	host.Apply(manifest).Expect("Notify[a] message", "Notify[b] skipped")
	host.Apply(manifest).Expect("Notify[a] skipped", "Notify[b] skipped")
	host.IgnoreSchedules = true
	host.Apply(manifest).Expect("Notify[a] message", "Notify[b] message")
}

func TestDeferredIsEvaluatedAtItsTurn(t *testing.T) {
	host := agenttest.New(t)
	host.Converge(`
		file { "${dir}/a": content => 'one' }
		-> file { "${dir}/b": content => Deferred('upcase', [Deferred('file', ["${dir}/a"])]) }
		file { "${dir}/c": content => Deferred('$facts', ['clientcert']) }
		file { "${dir}/d": content => Binary('dHdv') }`,
		"File[$dir/a] ensure", "File[$dir/b] ensure", "File[$dir/c] ensure", "File[$dir/d] ensure")
	host.Expect("a 644 one", "b 644 ONE", "c 644 node.example.com", "d 644 two")
	host.Apply(`file { "${dir}/a": content => Deferred('fail', ['no vault']) } -> notify { 'n': }`).
		Expect("File[$dir/a] resource_error failure", "Notify[n] skipped").Says("no vault")
}

func TestSecretsStayOutOfTheReport(t *testing.T) {
	host := agenttest.New(t)
	host.ShowDiff = true
	host.Write("old", "before")
	run := host.Apply(`
		file { ["${dir}/new", "${dir}/old"]: content => Sensitive('hunter2') }
		file { "${dir}/late": content => Deferred('sprintf', ['%s', Deferred('unwrap', [Sensitive('hunter2')])]) }
		file { "${dir}/refused": content => Sensitive('hunter2'), validate_cmd => '/bin/cat % && false' }
		exec { 'e': command => Sensitive('/bin/echo hunter2 && false'), logoutput => true }
		service { 's': ensure => running, provider => base, status => '/bin/false', start => Sensitive('/bin/false hunter2') }
		notify { 'n': message => Sensitive('hunter2') }
		notify { 'nested': message => { 'k' => Sensitive('hunter2') } }`)
	text, err := json.Marshal(run.Report)
	history, _ := os.ReadFile(host.Paths.History)
	const sum = "f52fbd32b2b3"
	if err != nil || strings.Contains(string(text)+string(history), "hunter2") || strings.Contains(string(text), sum) {
		t.Errorf("%v\n%s", err, text)
	}
	host.Expect("new 644 hunter2", "old 644 hunter2", "late 644 hunter2")
}

func TestOutputThatIsNotTextStillGivesAReport(t *testing.T) {
	run := agenttest.New(t).Apply(`exec { 'e': command => 'printf "\377"; exit 127', provider => shell } exec { 'f': command => '/bin/true', unless => 'printf "\377"; exit 127', provider => shell }`)
	if _, err := json.Marshal(run.Report); err != nil || run.Metric("resources", "failed") != 2 {
		t.Errorf("%v\n%s", err, run.Log())
	}
}

func TestDriftIsCorrectiveAndANewValueIsNot(t *testing.T) {
	host := agenttest.New(t)
	for _, c := range []struct {
		content    string
		corrective bool
	}{{"one", false}, {"one", true}, {"two", false}} {
		host.Write("a", "drift")
		if run := host.Apply(`file { "${dir}/a": content => ` + c.content + ` }`); run.Corrective != c.corrective {
			t.Errorf("%+v: %s", c, run.Log())
		}
	}
}

func TestReportFormat(t *testing.T) {
	run := agenttest.New(t).Apply(`class web::site { notify { 'n': } } include web::site`)
	text, err := json.Marshal(run.Report, json.Deterministic(true))
	for _, want := range []string{
		`"report_format":12`, `"status":"changed"`, `"transaction_completed":true`, `["total","Total",8]`, `["out_of_sync","Out of sync",1]`,
		`"containment_path":["Stage[main]","Web::Site","Notify[n]"]`, `"source":"/Stage[main]/Web::Site/Notify[n]/message"`,
		`"previous_value":"absent","desired_value":"n"`,
	} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s (%v)", want, text, err)
		}
	}
}
