package history

import (
	"context"
	"errors"
	"os"
	"time"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/compiler/classify"
	"bunraku/events"
)

// The operator's endpoints. A trial runs the code that it is sent, so it takes the right to deploy.
var (
	DiffEndpoint   = operator.Endpoint[DiffRequest, Difference]{Name: "diff"}
	WhyEndpoint    = operator.Endpoint[WhyRequest, Explanation]{Name: "why"}
	VerifyEndpoint = operator.Stream[VerifyRequest, News[Verification]]{Name: "replay"}
	ImpactEndpoint = operator.Stream[ImpactRequest, News[Impact]]{Name: "impact", Grant: web.Deploy, MaxBody: 2 * largestUpload}
)

// ImpactRequest proposes an environment's code, as Pack gives it, or else node groups.
type ImpactRequest struct {
	Environment string         `json:"environment,omitzero"`
	Code        []byte         `json:"code,omitempty"`
	Groups      []events.Group `json:"groups,omitempty"`
	AllowCalls  bool           `json:"allow_calls,omitzero"`
}

// News is the progress of a long job. The last has its outcome.
type News[T any] struct {
	Done    int `json:"done"`
	Total   int `json:"total"`
	Outcome *T  `json:"outcome,omitzero"`
}

// Of returns the history of a server.
func Of(service *core.Service) History { return History{Store: service.Store, Engine: service.Engine} }

// Mount serves the endpoints.
func Mount(mux *web.Mux, service *core.Service) {
	h := Of(service)
	DiffEndpoint.Serve(mux, func(ctx context.Context, _ web.Caller, in DiffRequest) (Difference, error) { return h.Diff(ctx, in) })
	WhyEndpoint.Serve(mux, func(ctx context.Context, _ web.Caller, in WhyRequest) (Explanation, error) {
		return h.Why(ctx, service.View.State(), in)
	})
	VerifyEndpoint.Serve(mux, func(ctx context.Context, _ web.Caller, in VerifyRequest, send func(News[Verification]) error) error {
		return narrate(send, func(progress Progress) (Verification, error) { return h.Verify(ctx, in, progress) })
	})
	ImpactEndpoint.Serve(mux, func(ctx context.Context, _ web.Caller, in ImpactRequest, send func(News[Impact]) error) error {
		return narrate(send, func(progress Progress) (Impact, error) { return tryRequest(ctx, service, in, progress) })
	})
}

func narrate[T any](send func(News[T]) error, job func(Progress) (T, error)) error {
	const interval = 200 * time.Millisecond
	last := time.Now()
	outcome, err := job(func(done, total int) {
		if time.Since(last) >= interval {
			last = time.Now()
			_ = send(News[T]{Done: done, Total: total}) // A caller that has gone ends the job's context.
		}
	})
	if err != nil {
		return err
	}
	return send(News[T]{Outcome: &outcome})
}

func tryRequest(ctx context.Context, service *core.Service, in ImpactRequest, progress Progress) (_ Impact, err error) {
	state, err := service.View.Current(ctx)
	if err != nil {
		return Impact{}, err
	}
	if in.Code == nil {
		if _, err := classify.New(in.Groups); err != nil {
			return Impact{}, web.BadRequest(err)
		}
		return tryProposal(ctx, service, state, Proposal{&events.GroupsSet{Groups: in.Groups}, in.AllowCalls}, progress)
	}
	folder, err := os.MkdirTemp("", "bunraku-impact-")
	if err != nil {
		return Impact{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if err := unpack(in.Code, folder); err != nil {
		return Impact{}, web.BadRequest(err)
	}
	draft, release, err := service.Draft(ctx, state, in.Environment, folder)
	if err != nil {
		return Impact{}, err
	}
	defer release()
	return tryProposal(ctx, service, state, Proposal{&events.Deployed{Environments: []*events.Deployment{draft}}, in.AllowCalls}, progress)
}
