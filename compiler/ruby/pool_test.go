package ruby_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
	"bunraku/compiler/ruby/rubyproc"
)

func TestAFaultCostsOneCompile(t *testing.T) {
	s := newSite(t, shared, nil)
	for i, test := range []struct{ code, message string }{
		{`exit 3`, "called exit"},
		{`exit!`, "process ended"},
		{`Process.kill(:KILL, Process.pid)`, "process ended"},
		{`f = -> { f.call }; f.call`, "stack level too deep"},
		{`"x" * (8 << 30)`, "allocate memory"},
		{`a = []; a << a; scope.call_function("notice", [a])`, "contains itself"},
		{`raise "\xff".b`, "\uFFFD"},
	} {
		s.expectFailure(showRuby(test.code), test.message)
		s.expect(showRuby(`$stdout.puts("noise"); warn("noise"); @n`), `{"n": `+string(rune('0'+i))+`}`, string(rune('0'+i)))
	}
}

func TestEndlessRecursionThroughRubyFails(t *testing.T) {
	s := newSite(t, shared, function("f", "def f; call_function('m::f'); end"))
	if s.try(show("m::f()")).err == nil {
		t.Error("it compiled")
	}
	s.expect(showRuby("1"), "{}", "1")
}

func TestALeakingProcessIsReplaced(t *testing.T) {
	s := newSite(t, shared, nil)
	pid := showRuby("Process.pid")
	before := s.try(pid).message
	s.expect(pid, "{}", before)
	s.expect(showRuby(`($leak = "x" * (520 << 20)).size > 0`), "{}", "true")
	if after := s.try(pid).message; after == before {
		t.Errorf("process %s is still in use", after)
	}
}

func TestAHangEndsAtTheTimeout(t *testing.T) {
	s := newSite(t, newCompiler(t, ruby.Options{Timeout: 200 * time.Millisecond}), nil)
	s.expectFailure(showRuby("sleep"), "limit of 200ms")
	if stats := s.compiler.RubyStats(); stats.Processes != 0 {
		t.Errorf("%d processes are left", stats.Processes)
	}
}

// cancelling ends the compile when Ruby first touches the world.
type cancelling struct {
	inputs.Alone
	cancel func()
}

func (c cancelling) Outcome(_ inputs.Call, perform func() inputs.Outcome) (inputs.Outcome, error) {
	c.cancel()
	return perform(), nil
}

func TestCancellingStopsRuby(t *testing.T) {
	s := newSite(t, shared, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.environment.Compile(ctx, inputs.Node{Certname: "a"}, cancelling{cancel: cancel}, compiler.Request{Code: showRuby("Time.now; sleep")})
	if err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("got %v", err)
	}
}

func TestEnvironmentsShareNoConstant(t *testing.T) {
	version := func(n string) *site {
		return newSite(t, shared, function("f", "require 'version'\ndef f(_) ModuleVersion::N end").
			and(files{"modules/m/lib/version.rb": "module ModuleVersion; N = " + n + "; end"}))
	}
	one, two := version("1"), version("2")
	for _, argument := range []string{"a", "b"} {
		one.expect(show("m::f("+argument+")"), "{}", "1")
		two.expect(show("m::f("+argument+")"), "{}", "2")
	}
}

func TestErrorsNameBothPlaces(t *testing.T) {
	s := newUnpackedSite(t, files{
		"manifests/site.pp":              "",
		"modules/m/templates/nil.erb":    "one\n<%= nil.upcase %>",
		"modules/m/templates/syntax.erb": "one\n<% 1 +* 2 %>",
		"modules/m/lib/helper.rb":        "module Helper\n  def self.go\n    Integer('x')\n  end\nend",
	}.and(function("f", "require 'helper'\ndef f; Helper.go; end")).and(function("broken", "def (")))
	const m = "/site/production/modules/m"
	s.expectFailure("\ntemplate('m/nil.erb')", "line 2", m+"/templates/nil.erb:2", "upcase")
	s.expectFailure("template('m/syntax.erb')", m+"/templates/syntax.erb:2", "syntax")
	s.expectFailure("m::f()", m+"/lib/helper.rb:3", "Integer")
	s.expectFailure("m::broken()", m+"/lib/puppet/functions/m/broken.rb:", "syntax")
	s.expectFailure(showRuby("scope.newscope"), "Puppet::Parser::Scope#newscope is not supported")
}

func TestMissingRubyIsExplained(t *testing.T) {
	if path, _ := rubyproc.Find(""); strings.HasPrefix(path, "/opt/") {
		// Puppet's own package is found whatever the PATH, so its library is hidden instead.
		t.Setenv("RUBYOPT", "-r"+writeHider(t))
	} else {
		t.Setenv("PATH", t.TempDir())
	}
	s := newSite(t, newCompiler(t, ruby.Options{}), files{"modules/m/templates/t.erb": "text"})
	s.expect(show("1"), "{}", "1")
	s.expectFailure("template('m/t.erb')", "modules/m/templates/t.erb", "install the puppet-agent or openvox-agent package")
}

func writeHider(t *testing.T) string {
	dir := t.TempDir()
	writeFiles(t, dir, files{"hide.rb": "$LOAD_PATH.reject! { |folder| File.exist?(File.join(folder, 'puppet.rb')) }"})
	return filepath.Join(dir, "hide.rb")
}

func TestTypesThatComeWithPuppet(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, files{
		"production/manifests/site.pp":                     "vendored { a: size => 1 } " + show("defined(Class[vendored_core])"),
		"vendor/vendored_core/lib/puppet/type/vendored.rb": "Puppet::Type.newtype(:vendored) { newparam(:name); newparam(:size) }",
		"vendor/vendored_core/manifests/init.pp":           "class vendored_core {}",
	})
	settings := settingsFor(dir + "/production")
	settings.VendorModuleDir = dir + "/vendor"
	environment, err := shared.Open(inputs.NewCode(inputs.Disk{}), settings, "production")
	if err != nil {
		t.Fatal(err)
	}
	(&site{t, shared, environment, dir}).expect("", "{}", "false")
}

func TestTypesAreDescribedOncePerContent(t *testing.T) {
	const helper = "modules/m/lib/puppet_x/fields.rb"
	content := files{
		helper:                               "FIELDS = %i[size]",
		"modules/m/lib/puppet/type/thing.rb": "require 'puppet_x/fields'\nPuppet::Type.newtype(:thing) { newparam(:name); FIELDS.each { |f| newparam(f) } }",
	}
	options := ruby.Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
	runs := func(c *compiler.Compiler, code string) int64 {
		t.Helper()
		return newSite(t, c, content).expect(code, "{}", "").runs
	}
	first := newCompiler(t, options)
	if n := runs(first, "thing { a: size => 1 }"); n != 1 {
		t.Errorf("the first description took %d runs", n)
	}
	second := newCompiler(t, options)
	if n := runs(second, "thing { a: size => 1 }"); n != 0 {
		t.Errorf("the cached description took %d runs", n)
	}

	content[helper] = "FIELDS = %i[colour]"
	runs(first, "thing { a: colour => 1 }")
	newSite(t, first, content).expectFailure("thing { a: provider => x }", "provider")
	content["modules/other/lib/puppet/provider/thing/x.rb"] = "Puppet::Type.type(:thing).provide(:x) {}"
	runs(first, "thing { a: provider => x }")

	entries, _ := filepath.Glob(options.CacheDir + "/*")
	for _, entry := range entries {
		text, _ := os.ReadFile(entry)
		writeFiles(t, "/", files{entry: strings.ReplaceAll(string(text), "colour", "damage")})
	}
	if n := runs(second, "thing { a: colour => 1 }"); n != 1 {
		t.Errorf("a damaged cache led to %d runs", n)
	}
}
