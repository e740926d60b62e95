package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"bunraku/compiler"
	"bunraku/events/value"
)

func TestRules(t *testing.T) {
	trusted := compiler.Trusted("web01.example.com", value.HashOf(value.String("pp_role"), value.String("web")))
	facts := parseJSON(t, defaultFacts).(*value.Hash)
	for text, want := range map[string]string{
		`$trusted['extensions']['pp_role'] != 'ppserver'`:          "true",
		`$facts['os']['family'] == 'debian' and $kernel =~ /^Lin/`: "true",
		`versioncmp($facts.get('os.release.major'), '13') >= 0`:    "false",
		`$facts['missing']`: "false",
		`['db', 'web'].any |$r| { $trusted['hostname'] =~ "^${r}" }`: "true",
		`$facts['missing']['deeper']`:                                "line 1",
		`$facts[`:                                                    "line 1",
		``:                                                           "empty",
		`lookup('role') == 'web'`:                                    "lookup() is not among",
		`call('include', 'a')`:                                       "unknown function",
		`notify { 'a': }`:                                            "only an expression",
		`Timestamp() > Timestamp('2020-01-01')`:                      "only on $trusted and $facts",
		`$kernel =~ Stdlib::Fqdn`:                                    "unknown",
	} {
		rule, err := compiler.ParseRule(text)
		var matches bool
		if err == nil {
			matches, err = rule.Matches(trusted, facts)
		}
		got := fmt.Sprint(matches)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngave %s, want %s", text, got, want)
		}
	}
}
