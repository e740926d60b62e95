package query_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bunraku/events/value"
	"bunraku/projections/query"
)

func compile(text string, options query.Options) (*query.Plan, error) {
	return query.Prepare(value.String(text), options)
}

// answer spells the rows as their cells, with spaces between and | after each row.
func answer(plan *query.Plan, source query.Source) string {
	var rows []string
	for _, row := range must(plan.Rows(context.Background(), source)) {
		var cells []string
		for _, cell := range row.(*value.Hash).All() {
			cells = append(cells, strings.Trim(string(must(value.AppendJSON(nil, cell))), `"`))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, " | ")
}

// cases reads pairs of lines: a query, then "=> rows" or "!! part of the mistake".
func cases() (pairs [][2]string) {
	lines := strings.Split(string(must(os.ReadFile("testdata/queries.txt"))), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "=>") || strings.HasPrefix(line, "!!") {
			pairs = append(pairs, [2]string{lines[i-1], line})
		}
	}
	return pairs
}

func TestQueries(t *testing.T) {
	source := newFleet()
	for _, pair := range cases() {
		text, want := pair[0], strings.TrimSpace(pair[1][2:])
		plan, err := compile(text, query.Options{ActiveOnly: true})
		if _, mistake := errors.AsType[*query.Mistake](err); pair[1][0] == '!' {
			if !mistake || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\n got %v\nwant a mistake with %s", text, err, want)
			}
		} else if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := answer(plan, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestACompileSeesSecretTextWhole(t *testing.T) {
	plan := must(compile(`resources[parameters.content] { certname = "db" and type = "File" }`, query.Options{ShowSecrets: true}))
	if got := answer(plan, newFleet()); got != "pw=hunter2" {
		t.Errorf("got %s", got)
	}
}

func TestTotalIgnoresPaging(t *testing.T) {
	plan := must(compile(`facts { name = "cpus" limit 1 offset 1 }`, query.Options{}))
	if total := must(plan.Total(t.Context(), newFleet())); total != 3 {
		t.Errorf("got %d", total)
	}
}

func TestEventCounts(t *testing.T) {
	counts := query.EventCounts{Filter: value.Undef, CountsFilter: query.Clause(">", value.String("successes"), value.Int(0)), SummarizeBy: "certname"}
	if got := answer(must(counts.Compile()), newFleet()); got != `certname {"title":"db"} 1 1 0 0` {
		t.Errorf("by node: %s", got)
	}
	counts.CountsFilter, counts.Options.Distinct = value.Undef, &query.Span{From: noon, Until: noon.AddDate(0, 0, 1)}
	if got := answer(must(counts.CompileTotals([]string{"certname", "resource"})), newFleet()); got != "certname 2 1 1 0 0 | resource 1 1 1 0 0" {
		t.Errorf("totals of the last events: %s", got)
	}
}

func TestACancelledQueryStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := must(compile(`fact_contents {}`, query.Options{})).Rows(ctx, newFleet()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAStandingQueryNoticesEveryChangeAndNoIdleCheckIn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := must(compile(rapid.SampledFrom([]string{
			`inventory[certname, facts.cpus] {}`,
			`facts[value, count()] { name = "cpus" group by value }`,
			`inventory[facts.cpus] { resources { type = "Class" and title = "Web" } order by facts.cpus limit 2 }`,
			`nodes[certname] { certname in facts[certname] { name = "cpus" and value in facts[value] { certname = "db" and name = "cpus" } } }`,
		}).Draw(t, "query"), query.Options{ActiveOnly: true}))
		source, standing, before := newFleet(), query.NewStanding(plan), ""
		for step := range 10 {
			certname, role := rapid.SampledFrom([]string{"a", "db", "web"}).Draw(t, "node"), rapid.SampledFrom([]string{"Db", "Web"}).Draw(t, "role")
			facts := fmt.Sprintf(`{"cpus":%d,"uptime":%%d}`, rapid.IntRange(1, 3).Draw(t, "cpus"))
			source.set(certname, role, fmt.Sprintf(facts, step))
			after := answer(plan, source)
			if changed := must(standing.MayHaveChanged(context.Background(), source)); !changed && after != before {
				t.Fatalf("missed the change from %s to %s", before, after)
			}
			source.set(certname, role, fmt.Sprintf(facts, step+100))
			if must(standing.MayHaveChanged(context.Background(), source)) {
				t.Fatal("a fact that the query does not read counted as a change")
			}
			before = after
		}
	})
}

func FuzzQuery(f *testing.F) {
	for _, pair := range cases() {
		f.Add(pair[0])
	}
	source := newFleet()
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := compile(text, query.Options{ActiveOnly: true})
		if err == nil {
			_, err = plan.Rows(t.Context(), source)
		}
		if _, mistake := errors.AsType[*query.Mistake](err); err != nil && !mistake {
			t.Errorf("%s: %v", text, err)
		}
	})
}
