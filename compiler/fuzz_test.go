package compiler_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
)

// isolatedWorld refuses volatile calls, so that generated code runs no program and reads no outside file.
type isolatedWorld struct{ inputs.Alone }

func (isolatedWorld) Outcome(inputs.Call, func() inputs.Outcome) (inputs.Outcome, error) {
	return inputs.Outcome{}, errors.New("volatile calls are disabled")
}

var fuzzSeeds = []string{
	`type Box = Object[{attributes => {'inner' => Variant[Init[Box], Boolean]}}] Box(true)`,
	`type A = Init[A, 1] notice(1 =~ A)`,
	`type A = B type B = Object[{parent => A}] notice(A() == B())`,
	`type A = Object[{constants => {c => [A]}}] notify { a: message => A }`,
	`type A = URI[{path => Type[A]}] type B = URI[{path => B}] notice(B <= A)`,
	`type T = Variant[Array[T], Tuple[T], Struct[{a => Optional[T]}]] notice([[{a => []}]] =~ T, "${T}")`,
	`type S = TypeSet[{pcore_version => '1.0.0', types => {X => Array[Y], Y => {attributes => {x => X}}}}] notice(S::Y([]))`,
	`notice(9.reduce([]) |$a, $_| { {$a => [$a].reverse_each} }.tree_each.map |$p, $v| { type($v, reduced) })`,
	`notice(String([1.5, {a => /b/}], {Float => '%#8.2e', Hash => '%#h'}), sprintf('%-5s %2$x', 'é', 255), '1 a'.scanf('%d %s'))`,
	`notice(Timestamp('2020-01-02', '%F').strftime('%c %::z', 'CET'), Timespan(1, 2, 3, 4) * 1.5, SemVer('1.2.3') in SemVerRange('^1 || 2.x'))`,
	`notice('aßb'.regsubst(/(?i)(?<n>SS)\g<n>?/, '\k<n>\0', 'G').split(/(?<=a)/), Binary('YWJj')[1, 2], URI('http://a/b') + '../c')`,
	`notice(Hash([[[a, 0], 1]], hash_tree).get('a.0'), [3, 1].sort.slice(1).step(2).map |$x| { $x - [1] }, $facts['os'].filter |$k, $v| { $v })`,
	`notice(lookup('a', Data, {strategy => deep, knockout_prefix => '-'}, 1), lookup('b.0'))`,
	`function f(*$a) >> Any { if $a.size < 3 { return(f(1, *$a)) } $a } notice(inline_epp('<%| $x |%><%= f($x) -%>', {x => 1}))`,
	`define d(Integer $n = 1) { @file { "/${title}": tag => t } } d { [a, b]: } File <| tag == t |> { mode +> '0' } ~> D[a]`,
	`class a inherits b { Notify[n] { message => Sensitive(Deferred(f, [1])) } } class b { notify { n: } } node /a/ { contain a }`,
	"$a = with() || { File <| |> } $b = with() || { Exec <<| |>> } $a -> $b -> $a notice(@(\"E\":json/L))\n[${1 + 1}]\n|- E\n",
}

// FuzzCompile checks that no manifest crashes the process or panics the compiler.
func FuzzCompile(f *testing.F) {
	for _, code := range fuzzSeeds {
		f.Add(code)
	}
	// Without an interpreter, generated code cannot run Ruby.
	withoutRuby := compiler.New(compiler.Options{Ruby: ruby.Options{Interpreter: os.DevNull}})
	f.Cleanup(func() { _ = withoutRuby.Close() })
	environment, _ := openEnvironment(f, withoutRuby, testSettings(), map[string]string{
		"manifests/site.pp": "",
		"data/common.yaml":  "a: {x: [1, '-y'], z: \"%{lookup('b.0')}\"}\nb: ['%{facts.kernel}']\n",
	})
	node := testNode(f, "a", defaultFacts)
	f.Fuzz(func(t *testing.T, code string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		result, err := environment.Compile(ctx, node, isolatedWorld{}, compiler.Request{Code: code})
		if err == nil {
			// Encoding may refuse a value, such as an infinite number, but must not panic.
			_, err = result.Catalog.AppendJSON(nil)
		}
		if err != nil && strings.Contains(err.Error(), "internal error in the compiler") && !strings.Contains(code, "internal error") {
			t.Fatal(err)
		}
	})
}
