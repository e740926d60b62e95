package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bunraku/events/catalog/diff"
)

// transformations take the String $x to another String. None fails on any text.
var transformations = []string{
	// The language and built-in functions.
	`"postgres://app:${x}@db/main"`, `"${x}"`, `"user=app\npassword=${x}\nport=5432\n"`, `"${[$x, 'b']}"`, `"${{'k' => $x}}"`,
	`$x[0, 5]`, `$x[-1]`, `$x.upcase`, `$x.downcase`, `$x.capitalize`, `$x.chop`, `$x.strip`, `md5($x)`, `sha256($x)`,
	`shellquote(['mysql', "-p${x}"])`, `sprintf('%s/%p', $x, $x)`, `regsubst($x, '[a-m]', '_', 'G')`, `regsubst($x, /\A(.{0,4}).*/m, '\1')`,
	`String({'password' => $x})`, `String([$x], '%p')`, `String(Binary($x, '%s'))`, `String($x.length)`, `String($x.length * 3 % 7)`,
	`String($x == 'hunter2')`, `String('a' in $x)`, `String(fqdn_rand(1000, $x))`, `String(versioncmp($x, 'm'))`, `String(!($x =~ /[0-9]/))`,
	`$x.split('').join('-')`, `$x.split(/[0-9]/).map |$part| { "<${part}>" }.join`, `$x.map |$character| { "%${character}" }.join(',')`,
	`$x.reduce('') |$memo, $character| { "${character}${memo}" }`, `$x.match(/(?m)\A(.?)(.*)/)[2]`, `if $x =~ /(?m)\A.?(.{0,6})/ { "${1}" }`,
	`case $x { /(?m)\A(.{0,3})/: { $1 } }`, `[$x, 'b'].join(' ')`, `([$x] + ['b'] << 'c').flatten.join("\n")`, `{'a' => $x, 'b' => 'c'}.values.join`,
	`{$x => 1}.keys[0]`, `({'a' => 'b'} + {'c' => $x})['c']`, `{'a' => {'b' => $x}}.dig('a', 'b')`, `Sensitive($x).unwrap`, `Sensitive({'k' => $x}).unwrap['k']`,
	`Hash([['k', $x]])['k']`, `Array($x).join(' ')`, `$x.then |$y| { "(${y})" }`, `assert_type(String, $x)`, `m::wrap($x)`,
	`inline_epp('key <%= $v %>;', {'v' => $x})`, `epp('m/config.epp', {'password' => Sensitive($x)}).unwrap`,
	// stdlib.
	`base64('encode', $x)`, `base64('encode', $x, 'urlsafe')`, `uriescape($x)`, `shell_escape($x)`, `shell_join(['a', $x])`, `regexpescape($x)`,
	`to_json({'user' => 'app', 'password' => $x})`, `to_yaml({'user' => 'app', 'password' => $x})`, `to_json_pretty({'password' => $x, 'port' => 1})`,
	`parsejson(to_json({'password' => $x}))['password']`, `reverse($x)`, `swapcase($x)`, `squeeze($x)`, `delete($x, 'a')`, `prefix([$x], '-p')[0]`,
	`pick($x, 'default')`, `deep_merge({'a' => {'b' => 1}}, {'a' => {'c' => $x}})['a']['c']`, `join_keys_to_values({'k' => $x}, '=')[0]`, `concat(['a'], $x).join(' ')`,
	// ERB.
	`inline_template('<%= ERB::Util.url_encode(@x) %>')`, `inline_template('url=<%= ERB::Util.url_encode(@x) %>&a=b')`,
	`inline_template('<p><%= ERB::Util.html_escape(@x) %></p>')`, `inline_template('<%= @x.encode(xml: :attr) %>')`, `inline_template('<%= [@x].pack("m") %>')`,
	`inline_template('PASSWORD \'<%= @x.gsub("\'", "\'\'") %>\';')`, `inline_template('<%= @x.inspect %>')`, `inline_template('<%= scope["x"].bytes.sum %>')`,
	`inline_template('<%= scope.call_function("md5", [@x]) %>')`, `inline_template("<% @x.each_char do |c| -%>\n<%= c.ord %>\n<% end -%>\n")`,
	`inline_template('<% Time.now %><%= @x.reverse %>')`, `template('m/config.erb')`,
}

// sinks show the String $x to people.
var sinks = []string{
	`file { '/etc/app.conf': content => $x }`,
	`notify { 'n': message => { 'list' => [$x, 1], $x => true, 'length' => $x.length } }`,
	`exec { "run ${x}": command => "/bin/echo ${x}", notify => Notify[after] } notify { after: require => Exec["run ${x}"] }`,
	`@@notify { 'before': } -> notify { "after ${x}": }`,
	`m::user { "u${x}": password => $x }`,
	`@@notify { 'exported': message => $x, tag => "t${md5($x)}" }`,
	`create_resources('notify', { 'created' => { 'message' => $x } })`,
	`ensure_resources('notify', { 'ensured' => { 'message' => $x } })`,
	`notice("the value is ${x}", $x.length) warning([$x])`,
	`fail("cannot use ${x}")`,
	`class { 'm::typed': port => $x }`,
	`$n = Integer("x${x}")`,
	`$n = "x${x}" + 1`,
	`$n = $x ? { 1 => 2 }`,
	`$n = inline_template('<% raise "bad value #{@x.inspect}" %>')`,
	`$n = parsejson("]${x}")`,
	`include "no::${md5($x)}"`,
	`notify { "twice ${x}": } notify { "twice ${x}": }`,
}

var secretModule = map[string]string{
	"modules/m/functions/wrap.pp":    `function m::wrap(String $text) >> String { "[${text}]" }`,
	"modules/m/manifests/user.pp":    `define m::user($password) { file { "/home/${title}/": content => "${password}\n" } }`,
	"modules/m/manifests/typed.pp":   `class m::typed(Variant[Integer, Enum['http']] $port) {}`,
	"modules/m/templates/config.epp": "listen 80\npassword <%= $password %>\n",
	"modules/m/templates/config.erb": "listen 80\npassword <%= @x.unpack1('H*') %>\ntimeout 5\n",
}

// describe lists all that people are shown of a compile.
func (s secretSite) describe(t rapid.TB, code, secret string) string {
	result, failure := s.compile(code, secret)
	secrets := result.Mask()
	var out strings.Builder
	for _, notice := range result.Notices {
		fmt.Fprintln(&out, notice.Scope, notice.Text)
	}
	for _, warning := range result.Warnings {
		out.WriteString(warning.Render())
	}
	if failure != nil {
		fmt.Fprintln(&out, failure)
		return out.String()
	}
	masked, err := secrets.Catalog(result.Catalog).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	out.Write(masked)
	for _, change := range append(diff.Catalogs(nil, result.Catalog, secrets), diff.Exports(nil, result.Exports, secrets)...) {
		out.WriteString(change.String())
	}
	for _, export := range result.Exports {
		fmt.Fprintln(&out, secrets.Resource(export).Tags)
	}
	return out.String()
}

func TestWhatPeopleAreShownDoesNotDependOnASecret(t *testing.T) {
	site := newSecretSite(t, secretModule)
	secret := rapid.StringMatching(`[A-Z][a-z]{3}[0-9]{3}[a-zA-Z0-9 @/:&<>'"$\\%+=é-]{6,40}[A-Z]{2}[0-9]`)
	rapid.Check(t, func(t *rapid.T) {
		// Ten chains share one draw of secrets, which keeps the number of cases high.
		secrets := rapid.SliceOfNDistinct(secret, 2, 2, rapid.ID).Draw(t, "secrets")
		for range 10 {
			code := rapid.SampledFrom(sinks).Draw(t, "sink")
			for _, transformation := range rapid.SliceOfN(rapid.SampledFrom(transformations), 1, 4).Draw(t, "chain, last first") {
				code = fmt.Sprintf("with(%s) |$x| {\n%s\n}", transformation, code)
			}
			code = "$x = Sensitive($input).unwrap\n" + code
			first, second := site.describe(t, code, secrets[0]), site.describe(t, code, secrets[1])
			if difference := cmp.Diff(first, second); difference != "" {
				t.Fatalf("the outputs of\n%s\ndiffer:\n%s", code, difference)
			}
			if strings.Contains(first, "internal error") || strings.Contains(first, "unknown function") || strings.Contains(first, "syntax error") {
				t.Fatalf("the case\n%s\ndid not run: %s", code, first)
			}
		}
	})
}
