package ruby_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
)

// writeVersion fills directory with files that each yield version, in one format or another.
func writeVersion(t *testing.T, directory, version string) {
	t.Helper()
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, err := compressor.Write([]byte(version))
	if err = errors.Join(err, compressor.Close(), os.RemoveAll(directory+"/list")); err != nil {
		t.Fatal(err)
	}
	writeFiles(t, directory, files{
		"text": version, "text.gz": compressed.String(), "list/nested/" + version: "", "value.json": `"` + version + `"`,
		"value.rb": "'" + version + "'", "openssl.cnf": "value = " + version + "\n",
		"constant.rb": "module Outside; VALUE = '" + version + "'; end",
		"reader.rb":   "module Outside; VALUE = File.read(File.join(__dir__, 'text')); end",
	})
}

// waitForMessage compiles until the message is want. Files that Ruby has loaded are polled.
func (s *site) waitForMessage(code, want string) {
	s.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if o := s.try(code); o.err == nil && o.message == want {
			return
		} else if time.Now().After(deadline) {
			s.t.Errorf("%s: got %q, %v; want %q", code, o.message, o.err, want)
			return
		}
	}
}

// fileReaders are Ruby expressions that return the version of the files in the directory DIR.
var fileReaders = []string{
	`File.read("DIR/text")`, `IO.binread("DIR/text")`, `File.readlines("DIR/text")[0]`, `IO.foreach("DIR/text").first`,
	`File.open("DIR/text", &:read)`, `File.new("DIR/text", File::RDONLY).read`, `Kernel.open("DIR/text").read`, `open("DIR/text").read`,
	`File.read(Struct.new(:to_str).new("DIR/text"))`, `Pathname.new("DIR/text").read`, `Puppet::FileSystem.read("DIR/text")`,
	`IO.new(IO.sysopen("DIR/text")).read`, `StringIO.new.tap { |out| IO.copy_stream("DIR/text", out) }.string`,
	`$stdin.dup.reopen("DIR/text").read`, `(ARGV.replace(["DIR/text"]); ARGF.read)`, `(ARGV.replace(["DIR/text"]); readlines[0])`,
	`YAML.load_file("DIR/value.json")`, `JSON.load_file("DIR/value.json")`, `Zlib::GzipReader.open("DIR/text.gz", &:read)`,
	`%w[old newer].find { |text| Digest::MD5.hexdigest(text) == Digest::MD5.file("DIR/text").hexdigest }`,
	`OpenSSL::Config.new("DIR/openssl.cnf").get_value("", "value")`, `OpenSSL::Config.load("DIR/openssl.cnf").get_value("", "value")`,
	`RubyVM::InstructionSequence.compile_file("DIR/value.rb").eval`, `RubyVM::AbstractSyntaxTree.parse_file("DIR/value.rb").children[2].children[0]`,
	`Dir.children("DIR/list/nested")[0]`, `Dir.new("DIR/list/nested").children[0]`, `File.basename(Dir["DIR/list/*/*"][0])`,
	`File.basename(Dir.glob("**/*", base: "DIR/list").last)`, `Pathname.new("DIR/list/nested").children[0].basename.to_s`,
	`File.exist?("DIR/list/nested/old") ? "old" : "newer"`, `Object.new.extend(FileTest).send(:file?, "DIR/list/nested/old") ? "old" : "newer"`,
	`File.size("DIR/text") == 3 ? "old" : "newer"`, `File::Stat.new("DIR/text").size == 3 ? "old" : "newer"`,
	`File.stat("DIR/text").size == 3 ? "old" : "newer"`, `test("s", "DIR/text") == 3 ? "old" : "newer"`,
}

func TestEveryFileReadInACallIsVolatile(t *testing.T) {
	s := newSite(t, shared, nil)
	directory := t.TempDir()
	for _, version := range []string{"old", "newer"} {
		writeVersion(t, directory, version)
		for _, reader := range append(fileReaders, `File.basename(Dir.glob("DIR/list/*/*", base: "`+s.dir+`")[0])`) {
			o := s.try(showRuby(strings.ReplaceAll(reader, "DIR", directory)))
			if o.err != nil || o.message != version || len(o.Reads().Calls) != 1 {
				t.Errorf("%s: got %q, %v, with %d volatile calls; want %q", reader, o.message, o.err, len(o.Reads().Calls), version)
			}
		}
	}
}

func TestNativeReadersOfTheCodeReadTheSnapshot(t *testing.T) {
	s := newUnpackedSite(t, files{"manifests/site.pp": "", "value.rb": "'deployed'"})
	o := s.expect(showRuby(`RubyVM::InstructionSequence.compile_file("/site/production/value.rb").eval`), "{}", "deployed")
	if reads := o.Reads(); len(reads.Calls) != 0 || !strings.Contains(fmt.Sprint(reads.Files), "/site/production/value.rb") {
		t.Errorf("got %d volatile calls, and reads of %v", len(reads.Calls), reads.Files)
	}
}

// Each case has a directory and a site of its own. All change at once, so each
// asserts its own dependency, which a restart caused by another would not give it.
func TestEveryFileReadWhileLoadingIsTracked(t *testing.T) {
	c := newCompiler(t, ruby.Options{})
	sources := []string{
		`require "DIR/constant"`, `require "DIR/constant.rb"`, `load "DIR/constant.rb"`, `Kernel.load Pathname.new("DIR/constant.rb")`,
		`$LOAD_PATH.unshift "DIR"; require "constant"`, `Object.autoload :Outside, "DIR/constant.rb"`, `require "DIR/reader"`,
		`require_relative "` + strings.Repeat("../", 20) + `DIR/constant"`, `Dir.chdir("DIR") { require "./constant" }`,
		`send(:gem_original_require, "DIR/constant")`,
	}
	for _, reader := range fileReaders {
		sources = append(sources, "module ::Outside; VALUE = ("+reader+"); end")
	}
	sites, directories := make([]*site, len(sources)), make([]string, len(sources))
	for i, source := range sources {
		directories[i] = t.TempDir()
		writeVersion(t, directories[i], "old")
		sites[i] = newSite(t, c, function("f", strings.ReplaceAll(source, "DIR", directories[i])+"\ndef f; ::Outside::VALUE.encode(Encoding::UTF_8); end"))
		sites[i].expect(show("m::f()"), "{}", "old")
	}
	for _, directory := range directories {
		writeVersion(t, directory, "newer")
	}
	c.RubyLibraries().Refresh()
	index, err := c.RubyLibraries().Current()
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range sites {
		if index.Matches(s.environment.RubyLibraries()) {
			t.Errorf("%s: the change is not among the dependencies", sources[i])
		}
		if o := s.try(show("m::f()")); o.message != "newer" {
			t.Errorf("%s: got %q, %v", sources[i], o.message, o.err)
		}
	}
}

func TestLoadOfAnOutsideFileIsVolatile(t *testing.T) {
	directory := t.TempDir()
	s := newSite(t, shared, nil)
	writeVersion(t, directory, "old")
	if o := s.expect(showRuby(`load "`+directory+`/value.rb"`), "{}", "true"); len(o.Reads().Calls) != 1 {
		t.Errorf("got %d volatile calls, want 1", len(o.Reads().Calls))
	}
}

// installGem lays out a gem with one file, as `gem install` does.
func installGem(t *testing.T, home, name, version, source string) {
	t.Helper()
	writeFiles(t, home, files{"gems/" + name + "-" + version + "/lib/" + name + ".rb": source})
	writeFiles(t, home, files{"specifications/" + name + "-" + version + ".gemspec": fmt.Sprintf(
		"# -*- encoding: utf-8 -*-\n# stub: %s %s ruby lib\n\nGem::Specification.new { |s| s.name = %[1]q; s.version = %[2]q; s.summary = ''; s.authors = [''] }\n", name, version)})
}

func TestAChangedGemIsNoticed(t *testing.T) {
	home := t.TempDir()
	t.Setenv("GEM_HOME", home)
	installGem(t, home, "fields", "1.0", "FIELD = 'size'")
	options := ruby.Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
	s := newSite(t, newCompiler(t, options), files{
		"modules/m/lib/puppet/type/thing.rb": "require 'fields'\nPuppet::Type.newtype(:thing) { newparam(:name); newparam(FIELD.to_sym) }",
	})
	field, optional := showRuby(`require "fields"; FIELD`), showRuby(`begin; require "optional"; OPTIONAL; rescue LoadError; "missing"; end`)
	s.expect("thing { a: size => 1 } "+field, "{}", "size")
	s.expect(optional, "{}", "missing")
	if o := s.expect(field, "{}", "size"); o.runs != 0 || len(o.Reads().Calls) != 0 {
		t.Errorf("a call of a gem took %d runs and %d volatile calls, want it memoized", o.runs, len(o.Reads().Calls))
	}

	installGem(t, home, "fields", "2.0", "FIELD = 'colour'")
	installGem(t, home, "optional", "1.0", "OPTIONAL = 'installed'")
	s.waitForMessage(field, "colour")
	s.waitForMessage(optional, "installed")
	openSite(t, newCompiler(t, options), inputs.Disk{}, s.dir).expect("thing { a: colour => 1 }", "{}", "")

	writeFiles(t, home, files{"gems/fields-2.0/lib/fields.rb": "FIELD = 'weight'"})
	s.waitForMessage(field, "weight")
}

func TestStateInALibraryMakesACallVolatile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("GEM_HOME", home)
	installGem(t, home, "counter", "1.0", "module Counter; class Inner; def self.next; @n = (@n || 0) + 1; end; end; end")
	installGem(t, home, "registry", "1.0", "class Registry; def next; (@seen ||= []).push(1).size; end; DEFAULT = new; end")
	c := newCompiler(t, ruby.Options{})
	for name, body := range map[string]string{
		"a gem's module":  "require 'counter'\ndef f; Counter::Inner.next; end",
		"a gem's object":  "def f; require 'registry'; Registry::DEFAULT.next; end",
		"Puppet's module": "def f; Puppet.instance_variable_set(:@n, (Puppet.instance_variable_get(:@n) || 0) + 1); end",
		"a patched class": "def String.next_number; @n = (@n || 0) + 1; end\ndef f; String.next_number; end",
	} {
		s := newSite(t, c, function("f", body))
		if o := s.try(show("[m::f(), m::f(), m::f()]")); o.message != "[1, 2, 3]" || len(o.Reads().Calls) != 3 {
			t.Errorf("%s: got %q, %v, with %d volatile calls", name, o.message, o.err, len(o.Reads().Calls))
		}
	}
}
