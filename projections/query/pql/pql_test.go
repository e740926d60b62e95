package pql_test

import (
	"strings"
	"testing"

	"bunraku/events/value"
	"bunraku/projections/query/pql"
)

var translations = map[string]string{
	`nodes{}`:                       `["from","nodes"]`,
	"nodes [] {\r\n limit 5 }":      `["from","nodes",["limit",5]]`,
	`nodes { a = 1 or b != 'x\'' }`: `["from","nodes",["or",["=","a",1],["not",["=","b","x'"]]]]`,
	`nodes { !(a is null or b is not null) and c >= -1.5e3 }`:                                                   `["from","nodes",["and",["not",["or",["null?","a",true],["null?","b",false]]],[">=","c",-1500.0]]]`,
	`facts[name, count(value)] { group by name }`:                                                               `["from","facts",["extract",["name",["function","count","value"]],["group_by","name"]]]`,
	`inventory[facts."a.b".c] { facts.m.match("e.*").x[0]~"\\d" order by certname desc, environment offset 1 }`: `["from","inventory",["extract",["facts.\"a.b\".c"],["~","facts.m.match(\"e.*\").x[0]","\\d"]],["order_by",[["certname","desc"],"environment"]],["offset",1]]`,
	`nodes { certname in ["a"] and facts { name = "x" } }`:                                                      `["from","nodes",["and",["in","certname",["array",["a"]]],["subquery","facts",["=","name","x"]]]]`,
	`facts { [certname, name] in fact_contents[certname, name] { path ~> ["a", "b"] } }`:                        `["from","facts",["in",["certname","name"],["from","fact_contents",["extract",["certname","name"],["~>","path",["a","b"]]]]]]`,
	`reports { latest_report? = true }`:                                                                         `["from","reports",["=","latest_report?",true]]`,
}

func TestTranslation(t *testing.T) {
	for text, want := range translations {
		ast, err := pql.Parse(text)
		if got, _ := value.AppendJSON(nil, ast); err != nil || string(got) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestMistakesArePointedAt(t *testing.T) {
	for text, want := range map[string]string{
		"nodes {\n  certname = web }":         "line 2, column 14: expected a value: a quoted string, a number, true or false\n  certname = web }\n             ^",
		`nodes { a = "x }`:                    "column 13: expected a closing quote",
		`nodes { a = 1 } more`:                "column 17: expected the end",
		"nodes {" + strings.Repeat("(", 5000): "less nesting",
	} {
		if _, err := pql.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %.200v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range translations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ast, err := pql.Parse(text); err == nil && len(ast) < 2 || err != nil && err.Error() == "" {
			t.Errorf("got %v, %v", ast, err)
		}
	})
}
