package migrate

import (
	"regexp/syntax"
	"testing"
)

func TestComputeCoverage(t *testing.T) {
	for _, test := range []struct {
		pattern, template string
		want              coverage
	}{
		{`^/a/([^/]+)$`, "/a/NAME", matchesAll},
		{`^/a/([^/]+)$`, "/a/PATH", matchesSome},
		{`^/a/[\w.]+$`, "/a/NAME", matchesSome},
		{`^/a/db17\.example\.com$`, "/a/NAME", matchesSome},
		{`^/a/.{1,300}$`, "/a/NAME", matchesSome},
		{`^/a/x/`, "/a/NAME", matchesNone},
		{`^/a/$`, "/a/NAME", matchesNone},
		{`/a/`, "/b/a/NAME", matchesAll},
		{`secret`, "/a/NAME", matchesSome},
		{`(?i)^/A\b`, "/a", matchesAll},
		{`^/a\b`, "/ab", matchesNone},
		{`^/a/.*x.{30}/$`, "/a/NAME", matchesSome}, // It exceeds maxSearchStates.
	} {
		parsed, err := syntax.Parse(test.pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		program, err := syntax.Compile(parsed.Simplify())
		if err != nil {
			t.Fatal(err)
		}
		if got := computeCoverage(program, test.template); got != test.want {
			t.Errorf("computeCoverage(%s, %s) = %d, want %d", test.pattern, test.template, got, test.want)
		}
	}
}
