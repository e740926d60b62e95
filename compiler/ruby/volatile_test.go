package ruby_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

func TestWhatIsVolatile(t *testing.T) {
	s := newSite(t, shared, nil)
	for _, code := range []string{
		`Time.now`, `Time.new`, `require "date"; Date.today`, `Process.clock_gettime(Process::CLOCK_MONOTONIC)`,
		`rand(9)`, `Random.rand`, `Random.new.rand`, `[1, 2].shuffle`, `[1, 2].sample`, `require "securerandom"; SecureRandom.hex`,
		`OpenSSL::Random.random_bytes(1).size`, `OpenSSL::Cipher.new("aes-128-cbc").random_iv.size`,
		`ENV["HOME"]`, `ENV.fetch("NONE", 1)`, `Dir.pwd`, `Process.pid`, `Etc.getpwuid(0).name`,
		"`true`", `system("true")`, `IO.popen("true").read`, `require "open3"; Open3.capture2("true")[0]`,
		`Puppet::Util::Execution.execute("/bin/true")`, `Thread.new { 1 }.value`,
		`Socket.gethostname`, `Addrinfo.ip("127.0.0.1").ip_address`, `UDPSocket.new.close`,
		`require "resolv"; Resolv::Hosts.new("/dev/null").getaddresses("x")`,
		`File.read("/dev/null")`, `File.exist?("/none")`, `Dir["/none/*"]`, `File.mtime("/")`, `Pathname.new("/none").directory?`,
		`YAML.load_file("/dev/null")`, `open("/dev/null", "w").close`, `Facter.value(:kernel)`,
		`require "pty"; PTY.name`,
	} {
		for range 2 {
			if o := s.try(showRuby(code)); o.err != nil || len(o.Reads().Calls) != 1 || o.runs != 1 {
				t.Errorf("%s: %d volatile calls and %d runs, error %v", code, len(o.Reads().Calls), o.runs, o.err)
			}
		}
	}
}

func TestWhatIsNotVolatile(t *testing.T) {
	s := newSite(t, shared, nil)
	for _, code := range []string{
		`Time.utc(2020, 1, 2).year`, `Random.new(1).rand(9)`, `[1, 2].shuffle(random: Random.new(1))`, `File.join("a", "b")`,
		`require "ipaddr"; IPAddr.new("10.0.0.1/8").to_s`, `require "digest/sha2"; Digest::SHA256.hexdigest("")`,
		`require "shellwords"; "a b".shellescape`, `require "uri"; URI("http://a/b").host`,
		`YAML.safe_load({ "a" => 1 }.to_yaml)`, `Puppet.warning("w")`, `Puppet[:ssldir]`, `Puppet::Util::Package.versioncmp("1", "2")`,
		`puts "noise"`, `ENV["STDLIB_LOG_DEPRECATIONS"]`,
	} {
		if o := s.try(showRuby(code)); o.err != nil || len(o.Reads().Calls) != 0 {
			t.Errorf("%s: %d volatile calls, error %v", code, len(o.Reads().Calls), o.err)
		}
		if o := s.try(showRuby(code)); o.runs != 0 {
			t.Errorf("%s was not remembered", code)
		}
	}
}

func TestStateMakesACallVolatile(t *testing.T) {
	const counter = "modules/m/lib/puppet_x/counter.rb"
	for name, content := range map[string]files{
		"instance": function("f", "def f; @n = (@n || 0) + 1; end"),
		"class":    function("f", "@@n = 0\ndef f; @@n += 1; end"),
		"global":   function("f", "def f; $n = ($n || 0) + 1; end"),
		"constant": function("f", "SEEN = []\ndef f; (SEEN << 1).size; end"),
		"closure":  function("f", "n = 0\ndefine_method(:f) { n += 1 }"),
		"thread":   function("f", "def f; Thread.current[:n] = (Thread.current[:n] || 0) + 1; end"),
		"helper": function("f", "require 'puppet_x/counter'\ndef f; PuppetX::Counter.next; end").
			and(files{counter: "module PuppetX; module Counter; def self.next; @n = (@n || 0) + 1; end; end; end"}),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, shared, content)
			if o := s.expect(show("[m::f(), m::f(), m::f()]"), "{}", "[1, 2, 3]"); len(o.Reads().Calls) != 3 {
				t.Errorf("%d volatile calls", len(o.Reads().Calls))
			}
		})
	}
}

func TestReadersOfStateAreNotRemembered(t *testing.T) {
	s := newSite(t, shared, function("get", "def get; $kept; end").and(function("set", "def set(v) $kept = v end")))
	s.expect(show("[m::get(), m::set(1), m::get(), m::set(2), m::get()]"), "{}", "[, 1, 1, 2, 2]")
}

func TestWhatLoadingTookFromTheWorldIsState(t *testing.T) {
	s := newSite(t, shared, function("f", "STARTED = Time.now.to_i\ndef f; STARTED > 0; end"))
	for range 2 {
		if o := s.expect(show("m::f()"), "{}", "true"); len(o.Reads().Calls) != 1 {
			t.Errorf("%d volatile calls", len(o.Reads().Calls))
		}
	}
}

// tally is a file to which a template adds a mark each time that it runs.
type tally string

func newTally(t *testing.T) tally { return tally(filepath.Join(t.TempDir(), "tally")) }

// mark is Ruby code whose value is the number of marks.
func (f tally) mark() string {
	return fmt.Sprintf(`(File.write(%q, "x", mode: "a"); File.size(%[1]q))`, string(f))
}

func (f tally) expect(t *testing.T, want int) {
	t.Helper()
	if marks, _ := os.ReadFile(string(f)); len(marks) != want {
		t.Errorf("the call was made %d times, want %d", len(marks), want)
	}
}

func TestReplayHasNoSideEffect(t *testing.T) {
	marks := newTally(t)
	s := newSite(t, shared, nil)
	code := showRuby(`begin; n = ` + marks.mark() + `; scope.call_function("create_resources", ["notify", { "n#{n}" => {} }]); "#{n} #{scope["a"]}"; ensure; ` + marks.mark() + `; end`)
	first := s.expect(code, `{"a": "x"}`, "1 x")

	replayed := s.compileIn(&record{calls: first.Reads().Calls}, code, `{"a": "x"}`)
	if replayed.message != "1 x" || len(replayed.Catalog.Resources) != len(first.Catalog.Resources) {
		t.Errorf("the replay gave %q, %v", replayed.message, replayed.err)
	}
	// A record of other inputs must not be taken for this call's.
	for _, world := range []*record{{calls: first.Reads().Calls}, {}} {
		if o := s.compileIn(world, code, `{"a": "y"}`); !errors.Is(o.err, errUnrecorded) {
			t.Errorf("the preview gave %q, %v", o.message, o.err)
		}
	}
	marks.expect(t, 2)
}

func (s *site) repeat(read inputs.CallRead) (_ inputs.CallRead, same bool) {
	s.t.Helper()
	outcome, err := s.environment.Repeat(s.t.Context(), read)
	if err != nil {
		s.t.Fatal(err)
	}
	return inputs.CallRead{Call: read.Call, Outcome: outcome}, value.Equal(outcome.Result.Value, read.Outcome.Result.Value)
}

func TestRepeatNeedsNoCompile(t *testing.T) {
	outside := t.TempDir()
	writeFiles(t, outside, files{"address": "10.0.0.1"})
	s := newSite(t, shared, files{"modules/m/templates/t.erb": `<%= @facts['role'] %> <%= File.read('` + outside + `/address') %> <%= scope['role'] %>`})
	code, facts := show("template('m/t.erb')"), `{"role": "db"}`
	read := s.expect(code, facts, "db 10.0.0.1 db").Reads().Calls[0]

	// As after a restart, the check-in meets an environment that has compiled nothing.
	s = openSite(t, shared, inputs.Disk{}, s.dir)
	if _, same := s.repeat(read); !same {
		t.Error("the call gave another outcome, though nothing changed")
	}
	writeFiles(t, outside, files{"address": "10.0.0.2"})
	read, same := s.repeat(read)
	writeFiles(t, outside, files{"address": "read twice"})
	if o := s.compileIn(&record{calls: []inputs.CallRead{read}}, code, facts); same || o.message != "db 10.0.0.2 db" {
		t.Errorf("after a change: same %v, then %q, %v", same, o.message, o.err)
	}
}

func TestARepeatThatNeedsTheCompileIsFinishedByIt(t *testing.T) {
	marks := newTally(t)
	s := newSite(t, shared, nil)
	code, facts := showRuby(`scope["a"] + scope["v#{`+marks.mark()+`}"]`), `{"a": "is ", "v1": "one", "v2": "two"}`
	read := s.expect(code, facts, "is one").Reads().Calls[0]
	if _, err := s.environment.Repeat(t.Context(), read); err == nil {
		t.Fatal("the call was repeated without the variable that it needs")
	}
	second := s.expect(code, facts, "is two")
	marks.expect(t, 2)
	if o := s.compileIn(&record{calls: second.Reads().Calls}, code, facts); o.message != "is two" {
		t.Errorf("its replay gave %q, %v", o.message, o.err)
	}
}

func TestARecordOfOtherCodeIsNotUsed(t *testing.T) {
	s := newSite(t, shared, function("f", "def f; Time.now.year > 0; end"))
	calls := s.expect(show("m::f()"), "{}", "true").Reads().Calls
	writeFiles(t, s.dir, function("f", "def f; Time.now.year < 0; end"))
	s = openSite(t, shared, inputs.Disk{}, s.dir)
	if o := s.compileIn(&record{calls: calls}, show("m::f()"), "{}"); !errors.Is(o.err, errUnrecorded) {
		t.Errorf("got %q, %v", o.message, o.err)
	}
	if _, err := s.environment.Repeat(t.Context(), calls[0]); err == nil {
		t.Error("the call was repeated on other code")
	}
}

func TestRubyCannotRescueARefusal(t *testing.T) {
	s := newSite(t, shared, nil)
	code := showRuby(`scope.call_function("inline_template", ["<" + "%= Time.now %" + ">"]) rescue "guess"`)
	if o := s.compileIn(&record{}, code, "{}"); !errors.Is(o.err, errUnrecorded) {
		t.Errorf("got %q, %v", o.message, o.err)
	}
}

func TestAVolatileRubyBlockNeedsACompile(t *testing.T) {
	s := newSite(t, shared, nil)
	calls := s.expect(showRuby(`scope.call_function("map", [[1]]) { |x| Time.now.year > x }`), "{}", "[true]").Reads().Calls
	if len(calls) != 1 || !calls[0].Call.Unrepeatable {
		t.Errorf("recorded %+v", calls)
	}
}
