package ruby_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bunraku/compiler/inputs"
	"bunraku/events/value"
)

// paths lists what a footprint covers. A star stands for a hash's keys.
func paths(f value.Footprint, prefix string) (list []string) {
	if f.Keys {
		list = append(list, prefix+"*")
	}
	for _, entry := range f.Entries {
		if below := paths(entry.Below, prefix+entry.Key+"."); below != nil {
			list = append(list, below...)
		} else {
			list = append(list, prefix+entry.Key)
		}
	}
	return list
}

func TestFactsAreTrackedToTheLeaf(t *testing.T) {
	const facts = `{"uptime": %d, "os": {"family": "Debian", "load": %[1]d}, "mounts": {"/": {"type": "ext4", "free": %[1]d}, "/x": {"type": "xfs", "free": %[1]d}}}`
	s := newSite(t, shared, function("family", "dispatch(:family) { param 'Hash', :facts }\ndef family(facts) facts['os']['family'] end"))
	for _, test := range []struct {
		code, want string
		read       []string
	}{
		{showRuby(`@facts["os"]["family"]`), "Debian", []string{"os.family"}},
		{showRuby(`@os.dig("family") + @os.fetch("no", "!")`), "Debian!", []string{"os.family", "os.no"}},
		{showRuby(`scope["::os"].key?("arch")`), "false", []string{"os.arch"}},
		{showRuby(`scope.to_hash["os"]["family"]`), "Debian", []string{"os.family"}},
		{showRuby(`@mounts.select { |name, _| name == "/x" }.map { |_, m| m["type"] }`), `["xfs"]`, []string{"mounts.*", "mounts./", "mounts./x.type"}},
		{showRuby(`[Hash === @os, @os.is_a?(Hash), @os.keys, [@os].flatten.size]`), `[true, true, ["family", "load"], 1]`, []string{"os.*"}},
		{show("m::family($facts)"), "Debian", []string{"os.family"}},
		{showRuby(`scope.call_function("dig", [@facts, "os"])["family"]`), "Debian", []string{"os.family"}},
	} {
		first := s.expect(test.code, fmt.Sprintf(facts, 1), test.want)
		second := s.expect(test.code, fmt.Sprintf(facts, 2), test.want)
		if first.runs == 0 || second.runs != 0 {
			t.Errorf("%s: Ruby ran %d times and then %d, want it remembered", test.code, first.runs, second.runs)
		}
		for _, o := range []outcome{first, second} {
			read := slices.DeleteFunc(paths(o.Reads().Facts, ""), func(path string) bool { return !strings.ContainsAny(path, ".") && path != "uptime" })
			if diff := cmp.Diff(test.read, read); diff != "" {
				t.Errorf("%s: facts read (-want +got):\n%s", test.code, diff)
			}
		}
	}
}

func TestFactsAreWholeHashesToAnyCode(t *testing.T) {
	s := newSite(t, shared, nil)
	const facts = `{"os": {"a": 1, "b": {"c": [2]}}}`
	for code, want := range map[string]string{
		`require "json"; JSON.generate(@os)`:             `{"a":1,"b":{"c":[2]}}`,
		`@os.to_yaml`:                                    "---\na: 1\nb:\n  c:\n  - 2\n",
		`{ "z" => 0 }.merge(@os).keys`:                   `["z", "a", "b"]`,
		`{ "a" => 1, "b" => { "c" => [2] } } == @os`:     "true",
		`Marshal.load(Marshal.dump(@os))["b"]["c"]`:      "[2]",
		`@os.dup.tap { |h| h.delete("a") }.size`:         "1",
		`case @os["b"] when Hash then "hash" end`:        "hash",
		`(@os["x"] = 1) rescue $!.class`:                 "FrozenError",
		`@os.map { |k, v| "#{k}:#{v.class}" }.join(" ")`: "a:Integer b:Hash",
		`[@os["b"], { "c" => [2] }].uniq.size`:           "1",
	} {
		s.expect(showRuby(code), facts, want)
	}
}

func TestRememberedCallsFollowWhatTheyRead(t *testing.T) {
	s := newSite(t, shared, nil)
	for _, read := range []string{
		`scope[@which]`,
		`instance_variable_get("@#{@which}")`,
		`eval("@" + @which)`,
		`ERB.new("<" + "%= @#{@which} %" + ">").result(binding)`,
		`scope.to_hash[@which]`,
		`@facts[@which]`,
		`scope.call_function("getvar", [@which])`,
	} {
		code := showRuby(read)
		s.expect(code, `{"which": "a", "a": 1, "b": 2}`, "1")
		s.expect(code, `{"which": "b", "a": 1, "b": 2}`, "2")
		s.expect(code, `{"which": "b", "a": 1, "b": 3}`, "3")
		if o := s.expect(code, `{"which": "b", "a": 1, "b": 2}`, "2"); o.runs != 0 {
			t.Errorf("%s was not remembered", read)
		}
	}
}

func TestEffectsHappenOnceWhenRubyTakesOver(t *testing.T) {
	s := newSite(t, shared, function("f", `def f
		call_function('create_resources', 'notify', { 'made' => {} })
		yield(closure_scope['a'])
	end
	dispatch(:f) { block_param }`))
	code := show("m::f() |$a| { notify { 'in block': } \"${a}${b}\" }")
	for _, test := range []struct {
		facts, want string
		runs        int64
	}{{`{"a": 1, "b": 1}`, "11", 1}, {`{"a": 2, "b": 1}`, "21", 1}, {`{"a": 2, "b": 2}`, "22", 1}, {`{"a": 1, "b": 1}`, "11", 0}} {
		if o := s.expect(code, test.facts, test.want); o.runs != test.runs || len(o.Catalog.Resources) != 6 {
			t.Errorf("%s: %d runs and %d resources", test.facts, o.runs, len(o.Catalog.Resources))
		}
	}
}

func TestLoadingIsNoPartOfACall(t *testing.T) {
	s := newSite(t, shared, files{"modules/m/types/word.pp": "type M::Word = Variant[String, Type[Notify]]"}.
		and(function("f", "dispatch(:f) { param 'M::Word', :word }\ndef f(word) call_function('upcase', word) + closure_scope['a'] end")))
	for _, a := range []string{"1", "2", "3"} {
		if o := s.expect(show("m::f(w)"), `{"a": "`+a+`"}`, "W"+a); len(o.Reads().Calls) > 0 {
			t.Error("the call is volatile")
		}
		if a == "2" {
			s.expectFailure(showRuby("exit!"), "ended")
		}
	}
}

func TestUnseenStateEndsRemembering(t *testing.T) {
	// No guard looks for state in an instance variable of Ruby's own.
	s := newSite(t, shared, function("f", `def f
		Comparable.instance_variable_get(:@first) || Comparable.instance_variable_set(:@first, closure_scope['kernel'])
		call_function('upcase', 'w') + closure_scope['a']
	end`))
	s.expect(show("m::f()"), `{"kernel": "x", "a": "1"}`, "W1")
	if o := s.expect(show("m::f()"), `{"kernel": "x", "a": "2"}`, "W2"); len(o.Reads().Calls) != 1 {
		t.Error("the call is not volatile")
	}
}

func TestBackendsAreRememberedAcrossNodes(t *testing.T) {
	s := newSite(t, shared, files{
		"hiera.yaml":  "version: 5\nhierarchy: [{name: a, lookup_key: 'm::find', path: a.yaml, options: {host: '%{facts.host}'}}]",
		"data/a.yaml": "{web: {a: 1, b: '%{facts.host}'}, db: {a: 2, b: none}}",
	}.and(function("find", `dispatch(:find) { param 'String', :key; param 'Struct[{path => String, host => String}]', :options; param 'Puppet::LookupContext', :context }
	def find(key, options, context)
		unless context.cache_has_key(:data)
			options['role'] ||= options['host'].delete('0-9')
			context.cache(:data, context.cached_file_data(options['path']) { |text| YAML.safe_load(text) }[options['role']])
		end
		context.interpolate(context.cached_value(:data).fetch(key) { context.not_found })
	end`)))
	code := show("[lookup(a), lookup(c, undef, undef, 0), lookup(d, undef, undef, 0)]")
	s.expect(code, `{"host": "web1"}`, "[1, 0, 0]")
	if o := s.expect(code, `{"host": "web2"}`, "[1, 0, 0]"); o.runs != 1 || len(o.Reads().Calls) > 0 {
		t.Errorf("another node took %d runs and %d volatile calls, want only the run that fills the cache", o.runs, len(o.Reads().Calls))
	}
	s.expect(code, `{"host": "db1"}`, "[2, 0, 0]")
	s.expect(show("lookup(b)"), `{"host": "web1"}`, "web1")
	s.expect(show("lookup(b)"), `{"host": "web2"}`, "web2")
}

func TestChangesInPlaceStayInTheirCompile(t *testing.T) {
	s := newSite(t, shared, files{"manifests/site.pp": `
		$list = [1, { 'k' => 'text' }]
		$before = String($list)
		if $facts['change'] { inline_template('<% @list[1]["k"].upcase!; @list << 2; scope["settings::strict"] << "!" %>') }
		` + show(`"${before} ${list} ${settings::strict}"`)})
	for range 2 {
		s.expect("", `{"change": true}`, "[1, {'k' => 'text'}] [1, {k => TEXT}, 2] error!")
		s.expect("", `{}`, "[1, {'k' => 'text'}] [1, {k => text}] error")
	}
}

func TestFilesOfTheCodeAreReads(t *testing.T) {
	s := newUnpackedSite(t, files{
		"modules/m/files/a.txt":        "A",
		"modules/m/lib/puppet_x/m.rb":  "module PuppetX; module M; def self.dir; Puppet::Module.find('m').path; end; end; end",
		"modules/m/templates/self.erb": "<%= __FILE__ %>",
	}.and(function("f", `require 'puppet_x/m'
	def f(path)
		dir = PuppetX::M.dir
		[File.read(path), File.exist?("#{dir}/files/b.txt"), Dir.glob("#{dir}/files/*.txt"), File.open("#{dir}/files/a.txt", &:read)]
	end`)))
	const m = "/site/production/modules/m"
	for run := range 2 {
		o := s.expect(show(`[m::f(find_file('m/a.txt')), template('m/self.erb')]`), "{}", "[[A, false, ["+m+"/files/a.txt], A], "+m+"/templates/self.erb]")
		for _, file := range []string{"/files", "/files/a.txt", "/files/b.txt", "/lib/puppet_x/m.rb", "/lib/puppet/functions/m/f.rb"} {
			if !slices.Contains(o.Reads().Files, m+file) {
				t.Errorf("run %d did not record %s", run, file)
			}
		}
		if len(o.Reads().Calls) > 0 || run == 1 && o.runs > 0 {
			t.Errorf("run %d: %d volatile calls, %d runs", run, len(o.Reads().Calls), o.runs)
		}
	}
}

func TestAModuleThatIsALinkIsPartOfTheCode(t *testing.T) {
	elsewhere := t.TempDir()
	writeFiles(t, elsewhere, files{"modules/m/lib/tally.rb": "module Tally; def self.next; @n = (@n || 0) + 1; end; end"}.
		and(function("f", "require 'tally'\ndef f; Tally.next; end")))
	s := newSite(t, shared, nil)
	if err := os.Symlink(elsewhere+"/modules", s.dir+"/modules"); err != nil {
		t.Fatal(err)
	}
	s = openSite(t, shared, inputs.Disk{}, s.dir)
	if o := s.expect(show("[m::f(), m::f()]"), "{}", "[1, 2]"); !slices.Contains(o.Reads().Files, s.dir+"/modules/m/lib/tally.rb") {
		t.Errorf("the helper is not among the reads: %v", o.Reads().Files)
	}
}

func TestPatchingRubyForgetsWhatCameBefore(t *testing.T) {
	s := newSite(t, shared, files{"modules/m/lib/patch.rb": "class ::Integer; def ordinal; 'patched'; end; end"}.and(function("patch", "require 'patch'\ndef patch; end")))
	probe := showRuby(`1.respond_to?(:ordinal)`)
	s.expect(probe, "{}", "false")
	s.expect("m::patch() "+probe, "{}", "true")
}

func TestANewProcessLoadsWhatRememberedCallsWouldHave(t *testing.T) {
	s := newSite(t, shared, files{"modules/m/lib/helper.rb": "module Helper; def self.twice(x) x * 2 end; end"}.and(function("load", "require 'helper'\ndef load; end")))
	code := "m::load() " + showRuby("Helper.twice(@n)")
	s.expect(code, `{"n": 1}`, "2")
	s.expectFailure(showRuby("exit!"), "ended")
	s.expect(code, `{"n": 2}`, "4")
}

func TestRaceCompilesShareRuby(t *testing.T) {
	s := newSite(t, shared, files{"manifests/site.pp": show(`[m::f($n), inline_template('<%= @facts["n"] % 3 %>')]`)}.and(function("f", "def f(n) n % 5 end")))
	var group sync.WaitGroup
	for client := range 3 {
		group.Go(func() {
			for n := client; n < 90; n += 2 {
				o := s.compileIn(inputs.Alone{}, "", fmt.Sprintf(`{"n": %d}`, n))
				if want := fmt.Sprintf("[%d, %d]", n%5, n%3); o.message != want {
					t.Errorf("got %q, %v; want %s", o.message, o.err, want)
				}
			}
		})
	}
	group.Wait()
}
