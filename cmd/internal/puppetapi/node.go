package puppetapi

import (
	"net/http"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/web"
	"bunraku/events/value"
)

// node tells an agent its environment, before it syncs plug-ins.
func (a *API) node(w http.ResponseWriter, r request) error {
	environment, err := r.begin(plainJSON)
	if err != nil {
		return err
	}
	certname := r.PathValue("name")
	plan, err := a.Core.Plan(r.Context(), core.Submission{
		Certname: certname, Actor: r.Caller.Certname, Identity: a.identityOf(r.Request, certname), Environment: environment,
	})
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r.Request, struct {
		Name        string      `json:"name"`
		Environment string      `json:"environment"`
		Parameters  *value.Hash `json:"parameters,omitempty"`
	}{certname, plan.Deployment.Environment, plan.Node.Parameters})
}

// parseFacts reads facts as an agent sends them, and requires that they be the named node's.
func parseFacts(text []byte, certname string) (*value.Hash, error) {
	document, err := value.ParseJSON(text)
	if err != nil {
		return nil, web.Errorf(http.StatusBadRequest, "the facts: %w", err)
	}
	if value.Dig(document, "name") != value.String(certname) {
		return nil, web.Errorf(http.StatusInternalServerError, "the request is for %s, but its facts name another node", certname)
	}
	facts, ok := value.Dig(document, "values").(*value.Hash)
	if !ok {
		return nil, web.Errorf(http.StatusBadRequest, "the facts have no object named values")
	}
	return facts, nil
}

func (a *API) putFacts(w http.ResponseWriter, r request) error {
	environment, err := r.begin(plainJSON)
	if err != nil {
		return err
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	certname := r.PathValue("name")
	facts, err := parseFacts(body, certname)
	if err != nil {
		return err
	}
	submission := core.Submission{Certname: certname, Actor: r.Caller.Certname, Identity: a.identityOf(r.Request, certname), Facts: facts}
	if err := a.Core.UploadFacts(r.Context(), submission, environment); err != nil {
		return err
	}
	return web.ReplyJSON(w, r.Request, []string{})
}

func (a *API) getFacts(w http.ResponseWriter, r request) error {
	if _, err := r.begin(plainJSON); err != nil {
		return err
	}
	state, err := a.Core.View.Current(r.Context())
	if err != nil {
		return err
	}
	node := state.Nodes.Get(r.PathValue("name"))
	if node == nil {
		return notFound("%s has submitted no facts", r.PathValue("name"))
	}
	var facts *value.Hash
	if r.Caller.Certname == node.Name {
		facts, err = a.Core.Engine.Facts(r.Context(), node)
	} else {
		facts, err = a.Core.Engine.MaskedFacts(r.Context(), state, node)
	}
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r.Request, struct {
		Name      string      `json:"name"`
		Values    *value.Hash `json:"values"`
		Timestamp time.Time   `json:"timestamp"`
	}{node.Name, facts, node.Submission.Stamp.Time})
}

func (a *API) putReport(w http.ResponseWriter, r request) error {
	if _, err := r.begin(plainJSON); err != nil {
		return err
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	if err := a.Reports.Submit(r.Context(), r.Caller.Certname, r.PathValue("name"), body); err != nil {
		return err
	}
	return web.ReplyJSON(w, r.Request, a.Reports.Processors())
}
