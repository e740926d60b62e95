package compiler_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

const (
	stdlibModulePath = "/usr/share/puppet/modules"
	testPassword     = `p@ss/w'ord<&>"x`
)

// secretSite compiles code in which the top-scope variable $input holds a given String.
type secretSite struct {
	ctx         context.Context
	environment *compiler.Environment
	node        inputs.Node
	world       inputs.World
}

func newSecretSite(t *testing.T, files map[string]string) secretSite {
	if _, err := os.Stat(stdlibModulePath + "/stdlib"); err != nil {
		t.Fatal("this test needs the package puppet-module-puppetlabs-stdlib: ", err)
	}
	settings := testSettings()
	settings.BaseModulePath = []string{stdlibModulePath}
	environment, _ := openEnvironment(t, newCompiler(t), settings, files)
	return secretSite{t.Context(), environment, testNode(t, "db1", defaultFacts), inputs.Alone{}}
}

func (s secretSite) compile(code, input string) (*compiler.Result, error) {
	s.node.Parameters = value.HashOf(value.String("input"), value.String(input))
	return s.environment.Compile(s.ctx, s.node, s.world, compiler.Request{Code: code})
}

// getMaskedMessage returns the message of Notify[n] as people are shown it, or the compile's error.
func (s secretSite) getMaskedMessage(t *testing.T, code string) string {
	t.Helper()
	result, err := s.compile(code, testPassword)
	if err != nil {
		return "error: " + err.Error()
	}
	for _, resource := range result.Catalog.Resources {
		if resource.Ref() == "Notify[n]" {
			message, _ := result.Mask().Parameter(resource, "message")
			if text, isText := message.(value.String); isText {
				return string(text)
			}
			text, _ := value.AppendJSON(nil, message)
			return string(text)
		}
	}
	t.Fatalf("the catalog of %s has no Notify[n]", code)
	return ""
}

func TestDerivedSecretsAreMaskedAndTheRestIsShown(t *testing.T) {
	site := newSecretSite(t, map[string]string{
		"hiera.yaml":       "{version: 5, hierarchy: [{name: common, path: common.yaml}]}",
		"data/common.yaml": "url: \"db://app:%{::x}@db\"\nlookup_options: {creds: {convert_to: Sensitive}}\ncreds: {user: backup, port: 1, tls: true}\n",
		"modules/m/templates/app.erb": "listen <%= @port %>\npassword = <%= ERB::Util.url_encode(@x) %>\n" +
			"<% if @x %>auth on<% end %>\n<xml a=<%= @x.encode(xml: :attr) %>/>\n",
		"modules/m/lib/puppet/functions/m/declare.rb": `Puppet::Functions.create_function(:'m::declare') do
		  def declare(text) = call_function('create_resources', 'notify', {'n' => {'message' => {'fixed' => 'public', 'hex' => text.unpack1('H*')}}})
		end`,
		"modules/m/lib/puppet/functions/m/stash.rb": `Puppet::Functions.create_function(:'m::stash', Puppet::Functions::InternalFunction) do
		  dispatch(:stash) { scope_param; optional_param 'String', :text }
		  def stash(scope, text = nil)
		    return scope.compiler.instance_variable_get(:@stash) unless text
		    scope.compiler.instance_variable_set(:@stash, text.reverse) && nil
		  end
		end`,
	})
	for expression, want := range map[string]string{
		`template('m/app.erb')`:                                                    "listen 80\npassword = [redacted]\nauth on\n<xml a=\"[redacted]\"/>\n",
		`inline_epp("a\nkey <%= \$x %>;\nport <%= \$port %>")`:                     "a\nkey [redacted];\nport 80",
		`"postgres://app:${uriescape($x)}@db"`:                                     "postgres://app:[redacted]@db",
		`shellquote(['mysql', $x])`:                                                "mysql [redacted]",
		`shell_join(['mysql', $x])`:                                                "mysql [redacted]",
		`base64('encode', $x, 'strict')`:                                           "[redacted]",
		`$x[2, 4]`:                                                                 "[redacted]",
		`[$x.length, 15, $x == 'a', false]`:                                        `["[redacted]",15,"[redacted]",false]`,
		`if $x =~ /\A(..)/ { $1 }`:                                                 "[redacted]",
		`String({'user' => 'app', 'password' => $x})`:                              "{'user' => 'app', 'password' => '[redacted]'}",
		`to_yaml({'user' => 'app', 'password' => $x})`:                             "---\nuser: app\npassword: [redacted]\n",
		`parsejson(to_json({'password' => $x}))['password']`:                       "[redacted]",
		`parsejson(Sensitive('{"pin": 7}').unwrap)['pin']`:                         "[redacted]",
		`deep_merge({'a' => {'b' => 1}}, {'a' => {'c' => $x}})`:                    `{"a":{"b":1,"c":"[redacted]"}}`,
		`{'a' => $x, 'b' => 'c'}.map |$k, $v| { "${k}=${v}" }`:                     `["a=[redacted]","b=c"]`,
		`$x.split('')`:                                                             "[redacted]",
		`lookup('url')`:                                                            "db://app:[redacted]@db",
		`[lookup('creds').unwrap['port'], 1, lookup('creds').unwrap['tls'], true]`: `["[redacted]",1,"[redacted]",true]`,
		`inline_template('<%= Time.now.year > 0 %> <%= @x.reverse %>')`:            "[redacted]",
		`inline_template('<%= @x ? "set" : "unset" %>')`:                           "set",
		`[m::stash($x), m::stash()][1]`:                                            "[redacted]",
	} {
		code := "$x = Sensitive($input).unwrap $port = 80 notify { n: message => " + expression + " }"
		if got := site.getMaskedMessage(t, code); got != want {
			t.Errorf("%s is shown as %q, want %q", expression, got, want)
		}
	}
	for code, want := range map[string]string{
		// Ruby declares the resource.
		`m::declare(Sensitive($input).unwrap)`: `{"fixed":"public","hex":"[redacted]"}`,
		// The String becomes Sensitive only after it was used.
		`$x = $input $port = 80 notify { n: message => template('m/app.erb') } $s = Sensitive($x)`: "listen 80\npassword = [redacted]\nauth on\n<xml a=\"[redacted]\"/>\n",
		`$y = md5("a${input}") notify { n: message => "sum ${y[0, 9]}" } $s = Sensitive($input)`:   "sum [redacted]",
		`m::declare($input) $s = Sensitive($input)`:                                                `{"fixed":"public","hex":"[redacted]"}`,
	} {
		if got := site.getMaskedMessage(t, code); got != want {
			t.Errorf("%s is shown as %q, want %q", code, got, want)
		}
	}
}

func TestErrorsKeepTheirCauseButNoSecret(t *testing.T) {
	site := newSecretSite(t, map[string]string{"modules/m/manifests/init.pp": "class m(Struct[{port => Integer, password => Enum[a]}] $s) {}"})
	for code, want := range map[string]string{
		`fail("cannot use ${base64('encode', $x, 'strict')} here")`:  "line 1: cannot use [redacted] here",
		`with($x) |Integer $n| {}`:                                   "line 1: failed after reading a secret: [redacted]",
		`class { m: s => { port => 'http', password => $x } }`:       "entry 'port' expects an Integer value, got String",
		`class { m: s => { port => 1, password => $x[0, 3] } }`:      "[redacted]",
		`inline_template('<%= @x.upcase %> <%= @missing.length %>')`: "undefined method",
		`inline_template('<% raise "bad: " + @x.reverse %>')`:        "bad: [redacted]",
		`notify { $x.upcase: } notify { $x.upcase: }`:                "Notify[[redacted]] is declared twice",
	} {
		got := site.getMaskedMessage(t, "$x = Sensitive($input).unwrap "+code)
		if !strings.Contains(got, want) || strings.Contains(strings.ToLower(got), "p@s") {
			t.Errorf("%s gives %q, want %q in it", code, got, want)
		}
	}
}

func TestOnlyExportsComputedFromASecretAreDerived(t *testing.T) {
	site := newSecretSite(t, map[string]string{"manifests/site.pp": ""})
	result, err := site.compile(`
$credentials = Sensitive({user => 'backup', password => $input})
define job { @@notify { 'within a secret title': } }
@@notify { 'backup job for db1': message => 'backup' }
@@notify { 'url': message => "postgres://app:${uriescape($credentials.unwrap['password'])}@db" }
@@notify { 'user': message => $credentials.unwrap['user'] }
@@notify { 'sensitive': message => $credentials }
job { md5($input): }`, testPassword)
	if err != nil {
		t.Fatal(err)
	}
	var derived []string
	var exports []catalog.Export
	for i, masked := range (events.ExportSet{Resources: result.Exports, Secrets: result.Secrets, Redactions: result.Redactions}).MaskDerived() {
		if exports = append(exports, catalog.Export{Node: "db1", Resource: result.Exports[i], Masked: masked}); masked != nil {
			derived = append(derived, masked.Title)
		}
	}
	if got, want := strings.Join(derived, ", "), "url, user, sensitive, within a secret title"; got != want {
		t.Errorf("derived exports: got %s, want %s", got, want)
	}

	site.world = fleet{exports: exports}
	got := site.getMaskedMessage(t, `Notify <<| |>> define show { notify { n: message => Notify[url][message].upcase } } show { s: }`)
	if want := "POSTGRES://APP:[redacted]@DB"; got != want {
		t.Errorf("a collector shows %q, want %q", got, want)
	}
}

func TestAProbeThatTakesAnotherPathKeepsItsWorker(t *testing.T) {
	shared := newCompiler(t)
	environment, _ := openEnvironment(t, shared, testSettings(), map[string]string{"manifests/site.pp": ""})
	site := secretSite{t.Context(), environment, testNode(t, "db1", defaultFacts), inputs.Alone{}}
	got := site.getMaskedMessage(t, `$x = Sensitive($input).unwrap
notify { n: message => inline_template('a <%= @x.start_with?("p@") ? @x : scope["kernel"] %>') }`)
	if got != "[redacted]" {
		t.Errorf("the message is shown as %q, want all of it masked", got)
	}
	if got := shared.RubyStats().Processes; got != 2 {
		t.Errorf("%d Ruby workers are alive, want the compile's and the probe's", got)
	}
}
