package puppetdb

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/web"
)

// command takes "deactivate node", with its name in the URL or in the body.
// Facts, catalogs and reports reach us through Puppet's own API instead.
func (a API) command(w http.ResponseWriter, r *web.Request) error {
	// A web page can make a browser post a form, but not JSON.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return web.Errorf(http.StatusUnsupportedMediaType, "a command must be application/json")
	}
	var body struct {
		Command  string `json:"command"`
		Certname string `json:"certname"`
		Payload  struct {
			Certname string `json:"certname"`
		} `json:"payload"`
	}
	if err := json.UnmarshalRead(r.Body, &body); err != nil {
		return web.BadRequest(err)
	}
	name := strings.ReplaceAll(cmp.Or(r.URL.Query().Get("command"), body.Command), "_", " ")
	if name != "deactivate node" {
		return badRequest(`the one command is "deactivate node", not %q`, name)
	}
	certname := cmp.Or(body.Certname, body.Payload.Certname)
	if inURL := r.URL.Query().Get("certname"); certname == "" || inURL != "" && inURL != certname {
		return badRequest("the command must have a certname, and the same one as its URL")
	}
	// As in PuppetDB, a node that is unknown or inactive already is no failure.
	err := a.Core.Deactivate(r.Context(), r.Caller.Certname, certname)
	if err != nil && !errors.Is(err, core.ErrUnknownNode) && !errors.Is(err, core.ErrDeactivated) {
		return err
	}
	return web.ReplyJSON(w, r, map[string]string{"uuid": uuid.NewString()})
}
