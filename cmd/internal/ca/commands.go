package ca

import (
	"context"
	"errors"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/projections"
)

// largestImport holds the files of some 100,000 certificates.
const largestImport = 512 << 20

// The endpoints of `bunraku ca`.
var (
	List   = operator.Endpoint[ListRequest, Listing]{Name: "ca/list", Grant: web.ManageCA | web.Read}
	Sign   = operator.Endpoint[SignRequest, []Outcome]{Name: "ca/sign", Grant: web.ManageCA}
	Revoke = operator.Endpoint[[]string, []Outcome]{Name: "ca/revoke", Grant: web.ManageCA}
	Clean  = operator.Endpoint[[]string, []Outcome]{Name: "ca/clean", Grant: web.ManageCA}
	Import = operator.Endpoint[ImportRequest, ImportSummary]{Name: "ca/import", MaxBody: largestImport}
	Export = operator.Endpoint[struct{}, Folder]{Name: "ca/export"}
	// ImportCRL takes PEM, and returns the number of revocations that it added.
	ImportCRL = operator.Endpoint[[]byte, int]{Name: "ca/import-crl", Grant: web.ManageCA, MaxBody: 2 * largestLists}
)

// ListRequest picks the names to list.
type ListRequest struct {
	// State is empty for all.
	State projections.CertificateState `json:"state,omitzero"`
}

// Listing is the CA's record, with anything that needs an operator's attention.
type Listing struct {
	Certificates []Status `json:"certificates"`
	Warnings     []string `json:"warnings"`
}

// SignRequest picks the requests to sign.
type SignRequest struct {
	Certnames []string `json:"certnames"`
	All       bool     `json:"all,omitzero"`
	Terms     Terms    `json:"terms"`
}

// Outcome is how an action went for one name.
type Outcome struct {
	Certname string `json:"certname"`
	// Refusal is empty if it was done.
	Refusal string `json:"refusal,omitzero"`
	// Warning is set if the action took effect although no certificate is on record.
	Warning string `json:"warning,omitzero"`
	status  int
}

func (a *Authority) mountCommands(mux *web.Mux) {
	List.Serve(mux, func(ctx context.Context, _ web.Caller, request ListRequest) (Listing, error) {
		state, err := a.view.Current(ctx)
		if err != nil {
			return Listing{}, err
		}
		return Listing{Statuses(&state.Certificates, request.State), a.Warnings(time.Now())}, nil
	})
	Sign.Serve(mux, a.signMany)
	Revoke.Serve(mux, func(ctx context.Context, caller web.Caller, names []string) ([]Outcome, error) {
		return each(names, func(certname string) error { return a.Revoke(ctx, caller.Certname, certname) })
	})
	Clean.Serve(mux, func(ctx context.Context, caller web.Caller, names []string) ([]Outcome, error) {
		return each(names, func(certname string) error { return a.Clean(ctx, caller.Certname, certname) })
	})
	Import.Serve(mux, func(ctx context.Context, caller web.Caller, request ImportRequest) (ImportSummary, error) {
		// The caller's own certificate ends halfway through.
		return a.Import(context.WithoutCancel(ctx), caller.Certname, request)
	})
	ImportCRL.Serve(mux, func(ctx context.Context, caller web.Caller, text []byte) (int, error) {
		return a.UpdateLists(ctx, caller.Certname, text)
	})
	Export.Serve(mux, func(ctx context.Context, caller web.Caller, _ struct{}) (Folder, error) {
		a.log.Warn().Str("caller", caller.Certname).Msg("the CA's key was exported")
		return a.export(ctx)
	})
}

func (a *Authority) signMany(ctx context.Context, caller web.Caller, request SignRequest) ([]Outcome, error) {
	if request.All {
		state, err := a.view.Current(ctx)
		if err != nil {
			return nil, err
		}
		request.Certnames = nil
		for name, holder := range state.Certificates.Holders.All() {
			if len(holder.Request) > 0 {
				request.Certnames = append(request.Certnames, name)
			}
		}
	}
	return each(request.Certnames, func(certname string) error { return a.Sign(ctx, caller, certname, request.Terms) })
}

// each acts on every name. A refusal of one does not stop the rest; a fault of the server does.
func each(names []string, act func(certname string) error) ([]Outcome, error) {
	outcomes := make([]Outcome, len(names))
	for i, certname := range names {
		outcomes[i].Certname = certname
		err := act(certname)
		if warning, ok := errors.AsType[*noCertificateError](err); ok {
			outcomes[i].Warning = warning.Error()
		} else if refusal, ok := errors.AsType[*web.Error](err); ok {
			outcomes[i].Refusal, outcomes[i].status = refusal.Error(), refusal.Status
		} else if err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}
