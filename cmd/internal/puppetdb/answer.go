package puppetdb

import (
	"context"
	"encoding/json/jsontext"
	"net/http"
	"strconv"

	"bunraku/cmd/internal/web"
	"bunraku/events/value"
	"bunraku/projections/query"
)

const (
	jsonType = "application/json; charset=utf-8"
	// An answer past this size is streamed. Below it, a failure still gets a proper reply.
	bufferedBytes = 4 << 20
)

func (a API) query(served endpoint, w http.ResponseWriter, r *web.Request) error {
	given, err := readParameters(r)
	if err != nil {
		return err
	}
	if given.flag("ast_only") {
		ast, err := given.wholeQuery()
		if err != nil {
			return err
		}
		return web.ReplyJSON(w, r, value.Data{Value: ast})
	}
	fields, values := served.wildcards(r)
	plan, err := given.plan(served, fields, values)
	if err != nil {
		return err
	}
	timeout, err := given.timeout(a.Timeout)
	if err != nil {
		return err
	}
	ctx, cancel := query.WithTimeout(r.Context(), timeout)
	defer cancel()
	fleet, err := a.fleet(ctx)
	if err != nil {
		return err
	}
	if served.parent != nil && len(values) > 0 {
		if known, err := served.parent.has(ctx, fleet, values[0]); err != nil {
			return err
		} else if !known {
			return notFound(w, served.parent.noun, values[0])
		}
	}
	if given.flag("include_total") {
		total, err := plan.Total(ctx, fleet)
		if err != nil {
			return err
		}
		w.Header().Set("X-Records", strconv.Itoa(total))
	}
	if served.shape == allRows {
		return streamRows(ctx, w, r, plan, fleet, given.flag("pretty"))
	}
	rows, err := plan.Rows(ctx, fleet)
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r, value.Data{Value: reshape(served.shape, plan, rows)})
}

func (p *parent) has(ctx context.Context, fleet query.Source, name string) (bool, error) {
	plan, err := p.lookup(name)
	if err != nil {
		return false, err
	}
	total, err := plan.Total(ctx, fleet)
	return total > 0, err
}

// notFound replies in the words that PuppetDB's clients look for.
func notFound(w http.ResponseWriter, noun, name string) error {
	body, err := value.AppendJSON(nil, value.HashOf(value.String("error"), value.String("No information is known about "+noun+" "+name)))
	if err != nil {
		return web.BadRequest(err)
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(http.StatusNotFound)
	_, err = w.Write(body)
	return err
}

func reshape(wanted shape, plan *query.Plan, rows value.Array) value.Value {
	switch {
	case wanted == namesOnly:
		for i, row := range rows {
			rows[i] = value.Dig(row, "name")
		}
		return rows
	case len(rows) == 0:
		return value.Undef
	case wanted == detailOnly:
		return value.Dig(rows[0], plan.Columns()[0], "data")
	}
	return rows[0]
}

func streamRows(ctx context.Context, w http.ResponseWriter, r *web.Request, plan *query.Plan, fleet query.Source, pretty bool) error {
	body, rows, streaming := append(make([]byte, 0, 16<<10), '['), 0, false
	err := plan.EachJSON(ctx, fleet, func(object []byte) (err error) {
		if rows++; rows > 1 {
			body = append(body, ',')
		}
		if !pretty {
			body = append(body, object...)
		} else if body, err = jsontext.AppendFormat(body, object, jsontext.Multiline(true)); err != nil {
			return err
		}
		if len(body) > bufferedBytes {
			w.Header().Set("Content-Type", jsonType)
			_, err = w.Write(body)
			body, streaming = body[:0], true
		}
		return err
	})
	if err != nil {
		return err
	}
	if body = append(body, ']'); !streaming {
		return web.Reply(w, r, jsonType, body)
	}
	_, err = w.Write(body)
	return err
}
