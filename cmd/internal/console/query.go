package console

import (
	"errors"
	"strings"
	"time"

	"bunraku/cmd/internal/words"
	"bunraku/events/value"
	"bunraku/projections/query"
)

const (
	queryTimeout = 30 * time.Second
	shownRows    = 500
	widestCell   = 300
)

var errShownEnough = errors.New("the page is full")

type queryPage struct {
	Query, Mistake string
	Columns        []string
	Rows           [][]named
	More           bool
	Examples       []string
}

func runQuery(v *visit) (queryPage, error) {
	shown := queryPage{Query: strings.TrimSpace(v.URL.Query().Get("query")), Examples: []string{
		`nodes[certname, report_timestamp] { latest_report_status = "failed" }`,
		`inventory[facts.os.name, facts.os.release.major, count()] { group by facts.os.name, facts.os.release.major }`,
		`resources[title, count()] { type = "Class" group by title order by count desc }`,
		`resources[certname, type, title] { exported = true }`,
		`events[certname, resource_title, message] { latest_report? = true and status = "failure" }`,
	}}
	if shown.Query == "" {
		return shown, nil
	}
	err := shown.fill(v)
	if _, mistake := errors.AsType[*query.Mistake](err); mistake {
		shown.Mistake, err = err.Error(), nil
	} else if errors.Is(err, errShownEnough) {
		shown.More, err = true, nil
	}
	return shown, err
}

func (shown *queryPage) fill(v *visit) error {
	plan, err := query.Prepare(value.String(shown.Query), query.Options{ActiveOnly: true})
	if err != nil {
		return err
	}
	ctx, cancel := query.WithTimeout(v.Context(), queryTimeout)
	defer cancel()
	shown.Columns = plan.Columns()
	return plan.EachJSON(ctx, v.fleet, func(object []byte) error {
		if len(shown.Rows) == shownRows {
			return errShownEnough
		}
		row, err := value.ParseJSON(object)
		cells := make([]named, len(shown.Columns))
		for i, column := range shown.Columns {
			cells[i] = named{column, words.Clip(spell(value.Dig(row, column)), widestCell)}
		}
		shown.Rows = append(shown.Rows, cells)
		return err
	})
}
