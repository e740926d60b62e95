package ruby_test

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var stdlib = flag.String("stdlib", "/usr/share/puppet/modules/stdlib", "the stdlib module to test the stand-ins against")

// TestStandInsAgreeWithRuby compiles each case with stdlib's files as they are,
// which the stand-ins take over, and with a comment added, which runs as Ruby.
func TestStandInsAgreeWithRuby(t *testing.T) {
	original, altered := files{}, files{}
	for _, name := range []string{
		"parser/functions/pick", "parser/functions/assert_private", "parser/functions/defined_with_params",
		"parser/functions/ensure_resource", "functions/is_a", "functions/stdlib/ensure_packages", "functions/stdlib/rewrap_sensitive_data",
	} {
		path := "/lib/puppet/" + name + ".rb"
		text, err := os.ReadFile(*stdlib + path)
		if err == nil {
			original["modules/stdlib"+path], altered["modules/stdlib"+path] = string(text), string(text)+"# altered\n"
		} else if !strings.HasPrefix(name, "functions/stdlib/") { // those came with stdlib 9
			t.Fatalf("install the puppet-module-puppetlabs-stdlib package: %v", err)
		}
	}
	classes := files{
		"modules/m/manifests/init.pp":    "class m { include m::private }",
		"modules/m/manifests/private.pp": "class m::private { assert_private() }",
		"modules/m/manifests/own.pp":     "define m::own($a = 1) { " + show("defined_with_params(M::Own[$title])") + " }",
	}
	inGo, inRuby := newSite(t, shared, original.and(classes)), newSite(t, shared, altered.and(classes))

	const user = "user { 'u': uid => 1, groups => ['a'], comment => undef, require => Notify[r] } "
	cases := []string{
		show("[pick(undef, '', 0), pick(false, 1), pick([], 1), pick({}, 1), pick([undef]), pick(' ')]"),
		show("pick($facts['os'])"), show("pick(undef, '')"), show("pick()"), show("pick(/a/)"), show("pick(default, 1)"), show("pick(File[a])"),
		show("[is_a(1, Integer), is_a(1, String), is_a(undef, Optional[String]), is_a([a], Array[Enum[a]]), is_a($facts, Hash)]"),
		"$a = { k => [1] } $b = pick($a[k]) inline_template('<% @b << 2 %>') " + show("[$a, $b]"),
		show("is_a(1, 'Integer')"), show("is_a(1)"),
		"include m", "include m::private", "assert_private()", "assert_private(1, 2)", "m::own { a: }",
		"ensure_resource(notify, [a, b], { message => [1, undef] }) ensure_resource(notify, a) ensure_resource(notify, b, { message => [1, undef] })",
		"ensure_resource(notify, a, { message => 1 }) ensure_resource(notify, a, { message => 2 })",
		"ensure_resource('m::own', a, { a => 2 })", "ensure_resource('class', m)", "ensure_resource(nothing, a)", "ensure_resource(notify, a, undef)",
		"ensure_resource(notify, [[a], b])", "ensure_resource(notify, '')", "ensure_resource(notify, 1)", "ensure_resource(notify, 'a[b]') ensure_resource(notify, 'a[b]')",
		"notify { z: } ensure_resource(notify, a, { require => Notify[z] }) ensure_resource(notify, a, { require => Notify[z] })",
		"include m ensure_resource(notify, a, { require => Class['::M'], before => [Notify[b], 'Notify[c]'] }) notify { [b, c]: }",
		"include m ensure_resource(notify, a, { require => Class[m] }) ensure_resource(notify, a, { require => Class[m] })",
		"define d { notify { b: message => String($require) } } notify { z: } ensure_resource(d, a, { require => [Notify[z], Class[main]] })",
		"ensure_resource(notify, a, { message => Notify[a] })", "ensure_resource(notify, a, { require => Notify })",
	}
	for _, arguments := range []string{
		"User[v], { require => Notify[r] }", "User[u], { uid => 2, require => Notify[r] }",
		"User[u]", "User[v]", "'User[u]'", "'user[u]', {}", "User[u], ''", "User[u], undef", "User[u], { uid => 1 }", "User[u], { uid => 1.0 }", "User[u], { uid => '1' }",
		"User[u], { groups => [a], shell => undef, comment => undef }", "User[u], { groups => ['A'] }", "User[u], { title => u }", "User[u], { name => u }",
		"User[u], { require => Notify[r] }", "User[u], { require => 'Notify[r]' }", "User, { uid => 1 }", "'User'", "'Nothing[a]'", "Class[m]", "undef", "1",
	} {
		cases = append(cases, user+show("defined_with_params("+arguments+")"))
	}
	if original["modules/stdlib/lib/puppet/functions/stdlib/ensure_packages.rb"] != "" {
		for _, arguments := range []string{
			"[a, b, c]", "a, { ensure => present }", "[a, b], { ensure => latest }", "c, { provider => apt, ensure => installed }", "[]",
			"{ a => {}, d => { ensure => '1' } }", "''", "a, undef", "[c, c]",
		} {
			cases = append(cases, "package { a: ensure => present } stdlib::ensure_packages("+arguments+")")
		}
	}
	if original["modules/stdlib/lib/puppet/functions/stdlib/rewrap_sensitive_data.rb"] != "" {
		for _, data := range []string{"1", "[1, 2]", "$facts", "[Sensitive(Sensitive([a]))]", "{ Sensitive(k) => { a => undef } }"} {
			cases = append(cases, "$d = "+data+` inline_template('<% scope["r"] = scope.call_function("stdlib::rewrap_sensitive_data", [@d]) { |d| d.inspect } %>') `+show("[$r]"))
		}
	}

	var goRuns, rubyRuns int64
	for _, code := range cases {
		got, want := inGo.describe(code), inRuby.describe(code)
		if got.message != want.message {
			t.Errorf("%s\nin Go:   %s\nin Ruby: %s", code, got.message, want.message)
		}
		goRuns, rubyRuns = goRuns+got.runs, rubyRuns+want.runs
	}
	if goRuns > rubyRuns*2/3 {
		t.Errorf("Ruby ran %d calls, and %d without stand-ins: this stdlib has none", goRuns, rubyRuns)
	}
}

// describe compiles, and gives as the message all resources without their places, or that it failed.
func (s *site) describe(code string) outcome {
	o := s.compileIn(&record{allowed: true}, code, `{"os": {"family": "Debian"}}`)
	if o.message = "failed"; o.err == nil {
		var text []byte
		for _, resource := range o.Catalog.Resources {
			unplaced := *resource
			unplaced.File = ""
			text, _ = unplaced.AppendJSON(text)
		}
		o.message = string(text)
	}
	return o
}
