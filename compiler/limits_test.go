package compiler_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/inputs"
)

// limitCase is code that must fail with an error that contains want.
type limitCase struct{ name, code, want string }

func compileCode(ctx context.Context, t *testing.T, code string, world inputs.World) (*compiler.Result, error) {
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), map[string]string{"manifests/site.pp": ""})
	return environment.Compile(ctx, testNode(t, "a", defaultFacts), world, compiler.Request{Code: code})
}

func runLimitCases(t *testing.T, cases []limitCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			_, err := compileCode(t.Context(), t, c.code, inputs.Alone{})
			if err == nil || !strings.Contains(err.Error(), c.want) || diagnostic.From(err, diagnostic.Place{}).Line == 0 {
				t.Errorf("got %.300v, want an error with a line and %q", err, c.want)
			}
		})
	}
}

// repeatNumbered concatenates count copies of format, in which %[1]d is the copy's number from 1 and %[2]d is one less.
func repeatNumbered(count int, format string) string {
	var code strings.Builder
	for number := 1; number <= count; number++ {
		fmt.Fprintf(&code, format, number, number-1)
	}
	return code.String()
}

func TestRecursionIsBounded(t *testing.T) {
	const box = `type Box = Object[{attributes => {'inner' => Variant[Init[Box], Boolean]}}] `
	const endless = "refer to itself without end"
	runLimitCases(t, []limitCase{
		{"constructor", box + `Box(true)`, endless},
		{"instance check", box + `$x = 1 =~ Init[Box]`, endless},
		{"equality of types", box + `$x = Init[Box] == Undef`, endless},
		{"printing", box + `$x = "${Struct[{NotUndef[a] => Init[Box]}]}"`, endless},
		{"Init of itself", `type A = Init[A, 1] $x = 1 =~ A`, endless},
		{"invalid Init", `type A = Init[Optional[Struct[{NotUndef[a] => A}]]] $x = 1 =~ A`, "is not valid"},
		{"invalid TypeSet", `type S = TypeSet[{types => {X => Integer}}] notice(S::X)`, "pcore_version"},
		{"rich data", `type A = Object[{constants => {c => [A]}}] notify { a: message => A }`, endless},
		{"inheritance through an alias", `type A = B type B = Object[{parent => A, attributes => {a => Any}}] $x = A(1) == A(2)`, "inherits from itself"},
		{"long inheritance", `200.reduce(Object) |$parent, $i| { Object[{name => "T${i}", parent => $parent}] }`, "more than 100 types"},
		{"chain of aliases", `type A0 = Integer ` + repeatNumbered(300, "type A%d = Array[A%d] ") + `notice(A300)`, "more than 200 deep"},
		{"chain of classes", `class c0 {} ` + repeatNumbered(1100, "class c%d inherits c%d {} ") + `include c1100`, "limit of 1000 classes"},
		{"nested expressions in a recursion", `function f() { ` + strings.Repeat("[", 4000) + `f()` + strings.Repeat("]", 4000) + ` } f()`, "more than 50000 deep"},
		{"nested queries in a recursion", `function f() { Notify <| title == [f()][0]` + strings.Repeat(" or title == a", 4000) + ` |> } f()`, "more than 50000 deep"},
		{"left operands", `$x = ` + strings.Repeat("(", 10) + "1" + strings.Repeat(strings.Repeat("+1", 4000)+")", 10), "nests deeper"},
		{"heredocs of code", repeatNumbered(12, "$x%[2]d = @(E%[1]dX:pp)\n") + "1\nE12X\nE11X\nE10X\nE9X\nE8X\nE7X\nE6X\nE5X\nE4X\nE3X\nE2X\nE1X\n", "heredocs of code nest"},
		{"path of a tree", `Hash([[Array(4000000), 1]], tree)`, "nest more than 1000"},
		{"dotted key", `lookup(2000.map |$_| { a }.join('.'), undef, undef, 1)`, "limit of 1000 parts"},
		{"iterators", `2000.reduce([]) |$inner, $_| { [$inner].tree_each({include_root => false}) }`, "nest more than 1000"},
		{"anonymous objects", `2000.reduce(Any) |$inner, $_| { Object[{attributes => {a => $inner}}] }`, "nest more than 1000"},
	})
}

func TestCostOfOneOperationIsBounded(t *testing.T) {
	const nested = `$v = 60.reduce(1) |$inner, $_| { [$inner] } `
	const ambiguous = `type T = Variant[Array[T], Tuple[T]] ` + nested
	const tooComplex = "limit of 50000000 steps"
	doubling := func(leaf, name string) string {
		return "type " + name + "0 = " + leaf + " " + repeatNumbered(60, strings.ReplaceAll("type X%[1]d = Tuple[X%[2]d, X%[2]d] ", "X", name))
	}
	const megabyte = `$s = sprintf('%1000000s', '') `
	runLimitCases(t, []limitCase{
		{"instance check", ambiguous + `$x = $v =~ T`, tooComplex},
		{"in", ambiguous + `$x = T in [$v]`, tooComplex},
		{"assignability", doubling("Integer", "A") + doubling("Numeric", "B") + `$x = A60 <= B60`, tooComplex},
		{"rich data", doubling("Integer", "A") + `notify { a: message => A60 }`, tooComplex},
		{"definition", `type A0 = Integer type B0 = String ` + repeatNumbered(60, "type A%[1]d = Variant[A%[2]d, B%[2]d] type B%[1]d = Variant[B%[2]d, A%[2]d] ") + `notice(1 =~ A60)`, tooComplex},
		{"sharing within iterators", `60.reduce([]) |$inner, $_| { [$inner, $inner].tree_each }`, "counting shared parts"},
		{"sharing of facts", `$v = 20.reduce($facts) |$inner, $_| { [$inner, $inner] }`, "counting shared parts"},
		{"formatting", `String(Array(100000), {Array => {format => '%a', string_formats => {Integer => '%999999d'}}})`, "longer than"},
		{"replacing in an array", megabyte + `100000.map |$_| { a }.regsubst(a, $s)`, "longer than"},
		{"replacement", megabyte + `$s.regsubst(/ +/, 100000.map |$_| { '\0' }.join)`, "longer than"},
		{"characters", megabyte + `Array(100.map |$_| { $s }.join)`, "more than 5000000"},
		{"tags", `tag(20000.map |$i| { "t${i}" })`, "10000 tags"},
		{"catalog", megabyte + `100000.each |$i| { notify { "n${i}": message => $s } }`, "larger than the limit of 512 MiB"},
	})
}

func TestLargeAndRecursiveCodeWithinTheLimits(t *testing.T) {
	for name, c := range map[string]struct{ code, want string }{
		"deepest value":       {`notice(999.reduce(1) |$inner, $_| { [$inner] } =~ RichData)`, "true"},
		"chain of iterators":  {`notice(Array(1001.reduce([1, 2, 3]) |$inner, $_| { $inner.reverse_each.step(1) }))`, "[3, 2, 1]"},
		"array difference":    {`notice(Array(200000) - Array(Integer[2, 200000]) - 100.map |$i| { $i + 1.0 })`, "[0]"},
		"URI parts":           {`type A = URI[{path => Type[A]}] type B = URI[{path => B}] notice(B <= A)`, "true"},
		"cycle of collectors": {`$a = with() || { File <| |> } $b = with() || { Exec <| |> } $a -> $b $b -> $a notice(1)`, "1"},
		"child of an incomplete parent": {
			`type Parent = Object[{attributes => {a => Integer, child => Optional[Child]}}] type Child = Object[{parent => Parent}] notice(Parent(1, Child(2)))`,
			"Parent({'a' => 1, 'child' => Child({'a' => 2})})",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := compileCode(t.Context(), t, c.code, inputs.Alone{})
			if err != nil || result.Notices[0].Text != c.want {
				t.Errorf("got %v and %.300v, want %s", result.Notices, err, c.want)
			}
		})
	}
}

// largeString is code that sets $s to 16 MB of text.
const largeString = `$m = sprintf('%1000000s', '') $s = 16.map |$_| { $m }.join `

func TestMemoryLimitCountsWhatACompileHolds(t *testing.T) {
	const want = "holds more than the limit of 1024 MiB"
	runLimitCases(t, []limitCase{
		{"results of map", largeString + `80.map |$i| { "${s}${i}" }`, want},
		{"operands", largeString + `function f($n) { $n == 0 or "${s}${n}" == f($n - 1) } f(80)`, want},
		{"parameters", largeString + `80.each |$i| { @notify { "n${i}": message => ["${s}${i}"] } }`, want},
		{"variables of defined types", largeString + `define d { $copy = "${s}${title}" notify { $title: } } 80.each |$i| { d { "d${i}": } }`, want},
	})
}

// allocatingWorld adds 2 GiB to the process's live heap when a compile makes a volatile call.
type allocatingWorld struct {
	inputs.Alone
	ballast []byte
}

func (w *allocatingWorld) Outcome(_ inputs.Call, perform func() inputs.Outcome) (inputs.Outcome, error) {
	w.ballast = make([]byte, 2<<30)
	runtime.GC()
	return perform(), nil
}

func TestMemoryLimitIgnoresGarbageAndOtherWork(t *testing.T) {
	const garbage = `70.reduce('') |$_memo, $i| { "${s}${i}" }.size `
	const shared = `define d { $same = with($s) |$v| { $v } notify { $title: } } 200.each |$i| { d { "d${i}": } } `
	if _, err := compileCode(t.Context(), t, largeString+`$a = `+garbage+`$now = Timestamp() $b = `+garbage+shared, &allocatingWorld{}); err != nil {
		t.Error(err)
	}
}

func TestCancellationStopsCodeWithoutCalls(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := compileCode(ctx, t, `$now = Timestamp() $x = $now == 1`, cancelling{cancel: cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}
