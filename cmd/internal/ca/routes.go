package ca

import (
	"cmp"
	"encoding/json/jsontext"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/events/identity"
	"bunraku/projections"
)

const (
	largestRequest = 32 << 10
	largestLists   = 16 << 20
	// Enrollments at once, and waiting. Each may run the autosign program.
	enrolling, waitingToEnroll = 16, 2048
)

// Mount adds Puppet's CA API and the endpoints of `bunraku ca`.
func (a *Authority) Mount(mux *web.Mux) {
	const v1 = " /puppet-ca/v1/"
	manager := web.Granted(web.ManageCA)
	enrollment := web.NewQueue(enrolling, waitingToEnroll)
	mux.Handle(
		web.Route{Pattern: "GET" + v1 + "certificate/ca", Allow: web.Anyone, Handle: a.getChain},
		web.Route{Pattern: "GET" + v1 + "certificate/{name}", Allow: web.Anyone, Handle: a.getCertificate},
		web.Route{Pattern: "GET" + v1 + "certificate_revocation_list/ca", Allow: web.Anyone, Handle: a.getList},
		web.Route{Pattern: "PUT" + v1 + "certificate_request/{name}", Allow: web.Anyone, MaxBody: largestRequest, Rate: web.EnrollmentRate, Queue: enrollment, Handle: a.putRequest},
		// A request can hold the challenge password that an autosign program checks.
		web.Route{Pattern: "GET" + v1 + "certificate_request/{name}", Allow: manager, Handle: a.getRequest},
		web.Route{Pattern: "POST" + v1 + "certificate_renewal", Allow: web.AnyCertificate, Rate: web.CheckInRate, Queue: enrollment, Handle: a.postRenewal},
		web.Route{Pattern: "GET" + v1 + "expirations", Allow: web.AnyCertificate, Handle: a.getExpirations},
		web.Route{Pattern: "PUT" + v1 + "certificate_revocation_list", Allow: manager, MaxBody: largestLists, Handle: a.putLists},
		web.Route{Pattern: "GET" + v1 + "certificate_statuses/{any}", Allow: web.Granted(web.ManageCA | web.Read), Handle: a.getStatuses},
		web.Route{Pattern: "GET" + v1 + "certificate_status/{name}", Allow: web.Granted(web.ManageCA | web.Read), Handle: a.getStatus},
		web.Route{Pattern: "PUT" + v1 + "certificate_status/{name}", Allow: manager, Handle: a.putStatus},
		web.Route{Pattern: "DELETE" + v1 + "certificate_status/{name}", Allow: manager, Handle: a.deleteStatus},
		web.Route{Pattern: "DELETE" + v1 + "certificate_request/{name}", Allow: manager, Handle: a.deleteRequest},
		web.Route{Pattern: "POST" + v1 + "sign", Allow: manager, Handle: a.postSign},
		web.Route{Pattern: "POST" + v1 + "sign/all", Allow: manager, Handle: a.postSign},
		web.Route{Pattern: "PUT" + v1 + "clean", Allow: manager, Handle: a.putClean},
	)
	a.mountCommands(mux)
}

// record returns the CA's record with every acknowledged action in it.
func (a *Authority) record(r *web.Request) (*projections.Certificates, error) {
	state, err := a.view.Current(r.Context())
	if err != nil {
		return nil, err
	}
	return &state.Certificates, nil
}

func replyPEM(w http.ResponseWriter, r *web.Request, text []byte) error {
	return web.Reply(w, r, "text/plain", text)
}

// replyIfChanged answers 304 only to a copy from a later second than the
// change, since the header cannot tell which came first within one.
func replyIfChanged(w http.ResponseWriter, r *web.Request, changed time.Time, text []byte) error {
	if since, err := http.ParseTime(r.Header.Get("If-Modified-Since")); err == nil && since.After(changed) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	if next := changed.Truncate(time.Second).Add(time.Second); next.Before(time.Now()) {
		w.Header().Set("Last-Modified", next.UTC().Format(http.TimeFormat))
	}
	return replyPEM(w, r, text)
}

func (a *Authority) getChain(w http.ResponseWriter, r *web.Request) error {
	authority := a.view.State().Certificates.Authority
	return replyIfChanged(w, r, authority.Stamp.Time, []byte(authority.Chain))
}

func (a *Authority) getList(w http.ResponseWriter, r *web.Request) error {
	if _, err := a.record(r); err != nil {
		return err
	}
	list, err := a.revocationList()
	if err != nil {
		return err
	}
	return replyIfChanged(w, r, list.changed.Time, list.text)
}

func (a *Authority) putLists(_ http.ResponseWriter, r *web.Request) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	_, err = a.UpdateLists(r.Context(), r.Caller.Certname, body)
	return err
}

func (a *Authority) holder(r *web.Request) (*projections.Certificates, *projections.Holder, error) {
	record, err := a.record(r)
	if err != nil {
		return nil, nil, err
	}
	holder := record.Holders.Get(r.PathValue("name"))
	if holder == nil {
		return nil, nil, unknown(r.PathValue("name"))
	}
	return record, holder, nil
}

func (a *Authority) getCertificate(w http.ResponseWriter, r *web.Request) error {
	_, holder, err := a.holder(r)
	if err != nil {
		return err
	}
	if len(holder.Certificate) == 0 {
		return web.Errorf(http.StatusNotFound, "the request of %s has not been signed", holder.Name)
	}
	return replyPEM(w, r, identity.EncodePEM(identity.CertificateBlock, holder.Certificate))
}

func (a *Authority) getRequest(w http.ResponseWriter, r *web.Request) error {
	_, holder, err := a.holder(r)
	if err != nil {
		return err
	}
	if len(holder.Request) == 0 {
		return noRequestError(holder.Name)
	}
	return replyPEM(w, r, identity.EncodePEM(identity.RequestBlock, holder.Request))
}

func (a *Authority) deleteRequest(w http.ResponseWriter, r *web.Request) error {
	return noContent(w, a.dropRequest(r.Context(), r.Caller.Certname, r.PathValue("name")))
}

func (a *Authority) putRequest(w http.ResponseWriter, r *web.Request) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain")
	return a.Submit(r.Context(), r.PathValue("name"), body)
}

func (a *Authority) postRenewal(w http.ResponseWriter, r *web.Request) error {
	if !a.policy.Renewal {
		return web.Errorf(http.StatusNotFound, "renewal is turned off")
	}
	renewed, err := a.Renew(r.Context(), r.Caller.Certificate)
	if err != nil {
		return err
	}
	return replyPEM(w, r, identity.EncodePEM(identity.CertificateBlock, renewed))
}

func (a *Authority) getExpirations(w http.ResponseWriter, r *web.Request) error {
	ends, err := a.expirations()
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r, ends)
}

func (a *Authority) getStatuses(w http.ResponseWriter, r *web.Request) error {
	record, err := a.record(r)
	if err != nil {
		return err
	}
	return web.ReplyJSON(w, r, Statuses(record, projections.CertificateState(r.URL.Query().Get("state"))))
}

func (a *Authority) getStatus(w http.ResponseWriter, r *web.Request) error {
	record, holder, err := a.holder(r)
	if err != nil {
		return err
	}
	status, ok := statusOf(record, holder)
	if !ok {
		return unknown(holder.Name)
	}
	return web.ReplyJSON(w, r, status)
}

func (a *Authority) putStatus(w http.ResponseWriter, r *web.Request) error {
	var wish struct {
		State projections.CertificateState `json:"desired_state"`
		// Puppet's own tool sends the seconds as a number or as a string.
		Seconds jsontext.Value `json:"cert_ttl"`
	}
	if err := r.ReadJSON(&wish); err != nil {
		return err
	}
	var terms Terms
	if len(wish.Seconds) > 0 && wish.Seconds.Kind() != 'n' {
		seconds, err := strconv.ParseUint(strings.Trim(string(wish.Seconds), `"`), 10, 32)
		if err != nil || seconds == 0 {
			return web.Errorf(http.StatusBadRequest, "cert_ttl must be a number of seconds")
		}
		terms.Seconds = uint32(seconds)
	}
	switch wish.State {
	case projections.Signed:
		return noContent(w, a.Sign(r.Context(), r.Caller, r.PathValue("name"), terms))
	case projections.Revoked:
		return noContent(w, a.revokeForPuppetAPI(r.Context(), r.Caller.Certname, r.PathValue("name")))
	}
	return web.Errorf(http.StatusBadRequest, "desired_state must be signed or revoked")
}

func (a *Authority) deleteStatus(w http.ResponseWriter, r *web.Request) error {
	return noContent(w, a.Clean(r.Context(), r.Caller.Certname, r.PathValue("name")))
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

type certnames struct {
	Names []string `json:"certnames"`
}

func (a *Authority) postSign(w http.ResponseWriter, r *web.Request) error {
	var wanted certnames
	if err := r.ReadJSON(&wanted); err != nil {
		return err
	}
	outcomes, err := a.signMany(r.Context(), r.Caller, SignRequest{Certnames: wanted.Names, All: strings.HasSuffix(r.Pattern, "/all")})
	if err != nil {
		return err
	}
	reply := map[string][]string{"signed": {}, "no-csr": {}, "signing-errors": {}}
	for _, outcome := range outcomes {
		verdict := "signed"
		if outcome.status == http.StatusNotFound {
			verdict = "no-csr"
		} else if outcome.Refusal != "" {
			verdict = "signing-errors"
			a.log.Warn().Str("node", outcome.Certname).Msg(outcome.Refusal)
		}
		reply[verdict] = append(reply[verdict], outcome.Certname)
	}
	return web.ReplyJSON(w, r, reply)
}

func (a *Authority) putClean(w http.ResponseWriter, r *web.Request) error {
	var wanted certnames
	if err := r.ReadJSON(&wanted); err != nil {
		return err
	}
	outcomes, err := each(wanted.Names, func(certname string) error { return a.Clean(r.Context(), r.Caller.Certname, certname) })
	if err != nil {
		return err
	}
	var reply strings.Builder
	for _, outcome := range outcomes {
		reply.WriteString(cmp.Or(outcome.Refusal, outcome.Warning, "cleaned "+outcome.Certname) + "\n")
	}
	return web.Reply(w, r, "text/plain", []byte(reply.String()))
}
