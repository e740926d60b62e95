package main

import (
	"crypto/x509/pkix"
	"encoding/json/v2"
	"fmt"
	"log"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"bunraku/events/catalog"
	"bunraku/events/identity"
	"bunraku/events/value"
	"bunraku/test/harness"
)

// comparedNodes has every role on both systems, and some that never report.
const comparedNodes = 21

// compareRows has both servers compile a small fleet and take the same reports. Every query must then give the same rows.
func (r *race) compareRows() {
	requests := r.requests("production", comparedNodes, 0)
	for _, s := range r.servers {
		for range 2 { // The second round collects everyone's exports.
			s.checkIn(requests)
			s.drain()
		}
	}
	for number, request := range requests[:comparedNodes-3] {
		certname := gjson.Get(request, "certname").Str
		reports := madeUpReports(certname, number)
		var extensions []pkix.Extension
		for name, content := range gjson.Get(request, "trusted_facts.values.extensions").Map() {
			extensions = append(extensions, must(identity.NewExtension(name, content.Str)))
		}
		for s, agent := range r.enrollAtEach(certname, extensions...) {
			for _, report := range reports {
				agent.report(certname, report)
			}
			s.drain()
		}
	}
	if len(r.servers) == 1 {
		return
	}
	queries, same, empty := allQueries(), 0, 0
	for _, query := range queries {
		theirs, ours := comparableRows(r.servers[0].query(query), query), comparableRows(r.servers[1].query(query), query)
		if !slices.Equal(theirs, ours) {
			r.disagreed = true
			log.Printf("%s\n  PuppetDB has %d rows: %.900s\n  Bunraku has %d rows: %.900s", query, len(theirs), firstNotIn(theirs, ours), len(ours), firstNotIn(ours, theirs))
		} else if same++; len(ours) == 0 {
			empty++
		}
	}
	fmt.Printf("| queries that give the same rows (%d give none) | | %d of %d | |\n", empty, same, len(queries))
}

func madeUpReports(certname string, number int) (reports []string) {
	outcomes := [][]string{nil, {"success", "success"}, {"success", "failure", "skipped"}, {"noop"}}
	for i := range 3 {
		applied := &catalog.Catalog{Name: certname, Environment: "production", UUID: uuid.NewString(), Version: value.Data{Value: value.Int(100 + i)}}
		for _, ref := range []string{"File[/etc/motd]", "Service[ssh]", "Package[rsync]"} {
			typeName, title, _ := catalog.SplitRef(ref)
			applied.Resources = append(applied.Resources, &catalog.Resource{Type: typeName, Title: title, File: "/code/base.pp", Line: len(title)})
		}
		run := harness.AgentRun{
			Catalog: applied, Outcomes: outcomes[(number+i*(1+number%3))%len(outcomes)],
			Start: firstReport().Add(time.Duration(60*i+number) * time.Minute),
		}
		if number%4 == 0 {
			run.Version = "7.23.0"
		}
		reports = append(reports, run.Report())
	}
	return reports
}

// comparableRows spells each row of an answer, sorted unless the query orders them.
func comparableRows(answer []byte, query string) (rows []string) {
	var parsed any
	check(json.Unmarshal(answer, &parsed))
	list, isList := parsed.([]any)
	if !isList {
		list = []any{parsed}
	}
	for _, row := range list {
		rows = append(rows, spell(normalize(row, "")))
	}
	if !strings.Contains(query, "order by") && !strings.Contains(query, "order_by") {
		slices.Sort(rows)
	}
	return rows
}

// ownFields are what each server makes up for itself: its clock, names and digests.
var ownFields = strings.Fields(`facts_timestamp catalog_timestamp producer_timestamp receive_time report_receive_time producer
	hash report latest_report_hash resource href catalog_uuid code_id`)

// normalize drops a server's own fields, sorts the lists that have no order, and rounds off sums.
func normalize(v any, name string) any {
	switch v := v.(type) {
	case object:
		maps.DeleteFunc(v, func(key string, _ any) bool {
			return name != "parameters" && (slices.Contains(ownFields, key) || key == "timestamp" && v["facts"] != nil)
		})
		for key, member := range v {
			v[key] = normalize(member, key)
		}
	case []any:
		for i, item := range v {
			v[i] = normalize(item, "")
		}
		if name == "tags" || name == "data" {
			slices.SortFunc(v, func(a, b any) int { return strings.Compare(spell(a), spell(b)) })
		}
	case float64:
		if v != math.Trunc(v) {
			return must(strconv.ParseFloat(strconv.FormatFloat(v, 'g', 12, 64), 64))
		}
	}
	return v
}

func firstNotIn(rows, others []string) string {
	for _, row := range rows {
		if !slices.Contains(others, row) {
			return row
		}
	}
	return "none that the other lacks"
}
