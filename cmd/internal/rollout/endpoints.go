package rollout

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
	"bunraku/cmd/internal/words"
	"bunraku/events"
	"bunraku/projections"
)

// The operator's endpoints.
var (
	Pause  = operator.Endpoint[struct{}, struct{}]{Name: "rollout/pause", Grant: web.Deploy}
	Resume = operator.Endpoint[ResumeRequest, struct{}]{Name: "rollout/resume", Grant: web.Deploy}
)

// ResumeRequest lets a rollout go on.
type ResumeRequest struct {
	// All moves every waiting node at once.
	All bool `json:"all"`
}

// Mount serves the endpoints.
func (c *Controller) Mount(mux *web.Mux) {
	Pause.Serve(mux, func(ctx context.Context, caller web.Caller, _ struct{}) (struct{}, error) {
		return c.steer(ctx, caller, func(rollout uint64) events.Body {
			return &events.RolloutHalted{Rollout: rollout, Reason: "paused by " + caller.Certname}
		})
	})
	Resume.Serve(mux, func(ctx context.Context, caller web.Caller, in ResumeRequest) (struct{}, error) {
		return c.steer(ctx, caller, func(rollout uint64) events.Body {
			if in.All {
				return &events.NodesAssigned{All: true, Rollout: rollout}
			}
			return &events.RolloutResumed{}
		})
	})
}

func (c *Controller) steer(ctx context.Context, caller web.Caller, order func(rollout uint64) events.Body) (none struct{}, _ error) {
	state, err := c.Service.View.Current(ctx)
	if err != nil {
		return none, err
	}
	if state.RolloutStatus() == nil {
		return none, web.Errorf(http.StatusConflict, "no rollout is under way")
	}
	began := state.Rollout.Began
	_, _, err = c.Service.View.Append(ctx, events.Draft{Actor: caller.Certname, Cause: began.ID, Body: order(began.Sequence)})
	return none, err
}

// Status is the rollout's section of the server's status.
func (c *Controller) Status(context.Context) (*projections.RolloutStatus, []string, error) {
	status := c.Service.View.State().RolloutStatus()
	if status == nil {
		return nil, nil, nil
	}
	lines := []string{fmt.Sprintf("%d of %d subscribers moved, in %s", status.Moved, status.Total, words.Count(status.Waves, "wave"))}
	if status.Halted != "" {
		lines = append(lines, strings.TrimSuffix("stopped: "+status.Halted+": "+strings.Join(status.Failing, ", "), ": "),
			"go on with `bunraku rollout resume`, or go back with `bunraku rollback ENVIRONMENT`")
	}
	return status, lines, nil
}
