package puppetapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"
	"time"

	"bunraku/agent/report"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// CatalogRequest is the body of POST /puppet/v4/catalog.
type CatalogRequest struct {
	Certname    string `json:"certname"`
	Environment string `json:"environment"`
	Persistence struct {
		Facts   bool `json:"facts"`
		Catalog bool `json:"catalog"`
	} `json:"persistence"`
	Facts   Values `json:"facts,omitzero"`
	Trusted Values `json:"trusted_facts,omitzero"`
	Options struct {
		CaptureLogs bool `json:"capture_logs"`
		Insists     bool `json:"prefer_requested_environment"`
	} `json:"options,omitzero"`
}

// Values is facts, as that request wraps them.
type Values struct {
	Values *value.Hash `json:"values"`
}

func (c *CatalogRequest) submission(actor string) (core.Submission, error) {
	submission := core.Submission{
		Certname: c.Certname, Actor: actor, Facts: c.Facts.Values, Environment: c.Environment, Insists: c.Options.Insists,
	}
	if err := identity.CheckName(c.Certname); err != nil {
		return submission, web.BadRequest(err)
	}
	if stated, given := c.Trusted.Values.Lookup("certname"); given && stated != value.String(c.Certname) {
		return submission, web.Errorf(http.StatusBadRequest, "trusted_facts are for another node than %s", c.Certname)
	}
	switch extensions := value.Dig(c.Trusted.Values, "extensions"); extensions.Kind() {
	case value.KindHash:
		submission.Identity = events.Identity{Source: events.FromOperator, Extensions: extensions.(*value.Hash)}
	case value.KindUndef:
	default:
		return submission, web.Errorf(http.StatusBadRequest, "the extensions in trusted_facts must be an object")
	}
	return submission, checkEnvironment(c.Environment)
}

func (a *API) catalogV4(w http.ResponseWriter, r *web.Request) error {
	var asked CatalogRequest
	if err := r.ReadJSON(&asked); err != nil {
		return err
	}
	served, err := a.compileV4(r.Context(), r.Caller.Certname, &asked)
	if err != nil {
		return err
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	reply, err := served.AppendJSON(r.Context(), append((*buffer)[:0], `{"catalog":`...))
	if err == nil {
		reply, err = insertExports(reply, served.Exports)
	}
	if err == nil && asked.Options.CaptureLogs {
		reply, err = appendLogs(r.Context(), reply, served)
	}
	if err != nil {
		return err
	}
	*buffer = append(reply, '}')
	return web.Reply(w, r, plainJSON, *buffer)
}

func (a *API) compileV4(ctx context.Context, actor string, asked *CatalogRequest) (*core.Served, error) {
	submission, err := asked.submission(actor)
	if err != nil {
		return nil, err
	}
	if asked.Persistence.Catalog {
		// A stored catalog is a function of the log, so its facts are stored too.
		return a.Core.CheckIn(ctx, submission)
	}
	if asked.Persistence.Facts && submission.Facts != nil {
		if err := a.Core.Submit(ctx, submission); err != nil {
			return nil, err
		}
	}
	return a.Core.Preview(ctx, submission)
}

// insertExports adds to a catalog's JSON the exports that it has not collected
// itself. It works on the text, since decoding would cost more than all else in a
// check-in. Quotes are escaped within strings, so no value can pose as a member.
func insertExports(text []byte, exports []*catalog.Resource) ([]byte, error) {
	if len(exports) == 0 {
		return text, nil
	}
	collectsAny := bytes.Contains(text, []byte(`"exported":true`))
	var added []byte
	for _, export := range exports {
		encoded, err := export.AppendJSON(nil)
		if err != nil {
			return nil, err
		}
		if name, _, _ := bytes.Cut(encoded, []byte(`"tags":`)); !collectsAny || !containsLong(text, name) {
			added = append(append(added, ','), encoded...)
		}
	}
	return slices.Insert(text, bytes.LastIndex(text, []byte(`],"edges":[`)), added...), nil
}

// containsLong is bytes.Contains, which is many times slower for a long pattern than for its end alone.
func containsLong(text, pattern []byte) bool {
	tail := pattern[max(0, len(pattern)-31):]
	for from := 0; ; from++ {
		found := bytes.Index(text[from:], tail)
		if found < 0 {
			return false
		}
		if from += found; bytes.HasSuffix(text[:from+len(tail)], pattern) {
			return true
		}
	}
}

func appendLogs(ctx context.Context, reply []byte, served *core.Served) ([]byte, error) {
	messages, err := served.Messages(ctx)
	if err != nil {
		return nil, err
	}
	logs := make([]report.Entry, len(messages))
	for i, message := range messages {
		logs[i] = report.Entry{
			Level: report.Level(message.Level), Message: message.Text, Source: report.Agent,
			Tags: []string{message.Level}, Time: time.Now(), File: message.File, Line: message.Line,
		}
	}
	text, err := json.Marshal(logs, jsontext.AllowInvalidUTF8(true))
	return append(append(reply, `,"logs":`...), text...), err
}
