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

// largeSite makes as many resources as the fact "size" says, or collects that many.
var largeSite = map[string]string{"manifests/site.pp": `
	define account ($uid) {
		file { "/home/${title}/": owner => $uid, require => Package['base'] }
		@user { $title: uid => $uid, tag => 'staff' }
		realize(User[$title])
		User <| title == $title |> { comment => md5(Sensitive("key ${uid}").unwrap) }
		contain common
		exec { "greet ${title}": command => "/bin/echo ${uid}" } ~> Service['sshd']
		notify { $title: message => defined(File["/home/${title}"]) }
	}
	define peer ($address) { file { "/etc/peers/${title}": content => $address } }
	class common { }
	class accounts { Integer[1, $facts['size'] / 5].each |$i| { account { "u${i}": uid => $i } } }
	package { 'base': }
	service { 'sshd': }
	node 'declaring' {
		include accounts
		Package['base'] -> User <| tag == 'staff' |> { shell => '/bin/sh' }
	}
	node 'exporting' {
		Integer[1, $facts['size']].each |$i| { @@peer { "p${i}": address => "10.0.${i}", tag => 'mesh' } }
	}
	node 'collecting' { Peer <<| tag == 'mesh' |>> ~> Service['sshd'] }`,
}

// largeCompile returns a function that compiles a node of largeSite and writes its catalog.
func largeCompile(t testing.TB, certname string, size int) func() {
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), largeSite)
	facts := fmt.Sprintf(`{"size": %d}`, size)
	var world fleet
	if certname == "collecting" {
		result, err := environment.Compile(t.Context(), testNode(t, "exporting", facts), inputs.Alone{}, compiler.Request{})
		if err != nil {
			t.Fatal(err)
		}
		world.add("exporting", result.Exports)
	}
	return func() {
		result, err := environment.Compile(t.Context(), testNode(t, certname, facts), world, compiler.Request{})
		if err != nil || len(result.Catalog.Resources) < size {
			t.Fatalf("the catalog is missing or short: %v", err)
		}
		if _, err := result.Catalog.AppendJSON(nil); err != nil {
			t.Fatal(err)
		}
	}
}

var largeSizes = []struct {
	certname string
	size     int
}{{"declaring", 50_000}, {"collecting", 10_000}}

func TestMemoryGrowsNoFasterThanTheCatalog(t *testing.T) {
	allocated := func(work func()) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, large := range largeSizes {
		ratio := allocated(largeCompile(t, large.certname, large.size)) / allocated(largeCompile(t, large.certname, large.size/10))
		if ratio > 15 {
			t.Errorf("%s %d resources takes %.1f times the memory of a tenth as many", large.certname, large.size, ratio)
		}
	}
}

func BenchmarkLargeCatalog(b *testing.B) {
	for _, large := range largeSizes {
		for _, size := range []int{large.size / 10, large.size} {
			b.Run(fmt.Sprint(large.certname, "/", size), func(b *testing.B) {
				compile := largeCompile(b, large.certname, size)
				b.ReportAllocs()
				for b.Loop() {
					compile()
				}
			})
		}
	}
}

func TestRunawayCodeEndsInAClearError(t *testing.T) {
	doubling := func(step string) string { return `Integer[1, 60].reduce(String) |$a, $_| { ` + step + ` }` }
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), map[string]string{"manifests/site.pp": ""})
	for code, want := range map[string]string{
		`function f($n) { f($n + 1) } f(0)`:                     "recursion seems endless",
		`$t = '<%= inline_epp($t) %>' inline_epp($t)`:           "recursion seems endless",
		`define d { d { "${title}x": } } d { 'x': }`:            "recursion seems endless",
		`Integer[1, 100000].each |$a| { 100000.each |$b| { } }`: "seems to run away",
		`Integer[1, 60].reduce('x') |$s, $_| { "${s}${s}" }`:    "longer than",
		`Integer[1, 60].reduce(['x']) |$a, $_| { $a + $a }`:     "more than",
		doubling(`[$a, $a]`):                                    "counting shared parts",
		doubling(`({a => $a, b => $a})`):                        "counting shared parts",
		doubling(`({$a => $a})`):                                "counting shared parts",
		doubling(`[1, 2].map |$_| { $a }`):                      "counting shared parts",
		doubling(`Sensitive([$a, $a])`):                         "counting shared parts",
		doubling(`Deferred('f', [$a, $a])`):                     "counting shared parts",
		doubling(`[$a, $a].reverse_each`):                       "counting shared parts",
		doubling(`Tuple[$a, $a]`):                               "counting shared parts",
		`function f(*$a) { f($a, $a) } f(1)`:                    "counting shared parts",
		`$s = sprintf('%999999s', '') 200.map |$_| { $s }`:      "longer than",
		`Integer[1, 2000].reduce([]) |$a, $_| { [$a] }`:         "nest more than",
	} {
		_, err := environment.Compile(t.Context(), testNode(t, "a", "{}"), inputs.Alone{}, compiler.Request{Code: code})
		if err == nil || !strings.Contains(err.Error(), want) || diagnostic.From(err, diagnostic.Place{}).Line != 1 {
			t.Errorf("%s\ngave %.200v, want an error at line 1 with %q", code, err, want)
		}
	}
}

// cancelling is a World that ends the compile's context when it is first asked anything.
type cancelling struct {
	inputs.Alone
	cancel context.CancelFunc
}

func (c cancelling) Outcome(_ inputs.Call, perform func() inputs.Outcome) (inputs.Outcome, error) {
	c.cancel()
	return perform(), nil
}

func TestACompileStopsWithItsContext(t *testing.T) {
	environment, _ := openEnvironment(t, newCompiler(t), testSettings(), map[string]string{
		"manifests/site.pp": `$now = Timestamp() Integer[1, 1000000].each |$i| { }`,
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := environment.Compile(ctx, testNode(t, "a", "{}"), cancelling{cancel: cancel}, compiler.Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
