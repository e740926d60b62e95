package migrate

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/web"
	"bunraku/events/catalog/diff"
)

// CompareOptions pick the nodes to compare.
type CompareOptions struct {
	// Nodes is empty for all.
	Nodes []string `json:"nodes"`
	// Sample, if above zero, takes only so many of the nodes that have the same environment and classes.
	Sample int `json:"sample"`
	// Parallel is how many compiles the old server is given at once.
	Parallel int `json:"-"`
}

// Comparison is how the two servers' catalogs differ.
type Comparison struct {
	Nodes     int `json:"nodes"`
	Identical int `json:"identical"`
	// Differences would change a node. Expected are the documented ones, which come from PuppetDB's storage of exports.
	Differences []diff.Group `json:"differences"`
	Expected    []diff.Group `json:"expected"`
	Failures    []Failure    `json:"failures"`
}

// Failure is a node that either server, or both, could not compile.
type Failure struct {
	Node string `json:"node"`
	Old  string `json:"old,omitzero"`
	New  string `json:"new,omitzero"`
}

// Agrees reports whether switching would change nothing. A node that fails on both servers is unproven.
func (c *Comparison) Agrees() bool { return len(c.Differences) == 0 && len(c.Failures) == 0 }

// Compare compiles nodes on both servers, each from the facts and identity that it holds, and stores nothing on either.
func Compare(ctx context.Context, old, ours *operator.Client, options CompareOptions, progress func(done, total int)) (*Comparison, error) {
	requests, err := listNodes.Call(ctx, ours, options)
	if err != nil {
		return nil, err
	}
	if len(requests) == 0 {
		return nil, errors.New("there are no nodes to compare: run `bunraku migrate import` first")
	}
	var (
		mutex                 sync.Mutex
		comparison            Comparison
		differences, expected diff.Groups
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, options.Parallel))
	for _, request := range requests {
		group.Go(func() error {
			name := request.Certname
			verdict, err := compareOne(ctx, old, ours, request)
			if err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			differences.Add(name, verdict.Differences)
			expected.Add(name, verdict.Expected)
			if verdict.Failure != (Failure{Node: name}) {
				comparison.Failures = append(comparison.Failures, verdict.Failure)
			} else if len(verdict.Differences) == 0 {
				comparison.Identical++
			}
			comparison.Nodes++
			progress(comparison.Nodes, len(requests))
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	comparison.Differences, comparison.Expected = differences.List(), expected.List()
	slices.SortFunc(comparison.Failures, func(a, b Failure) int { return cmp.Compare(a.Node, b.Node) })
	return &comparison, nil
}

func compareOne(ctx context.Context, old, ours *operator.Client, request puppetapi.CatalogRequest) (_ verdict, err error) {
	theirs := oldResult{Node: request.Certname}
	theirs.Catalog, err = compileOld(ctx, old, request)
	switch refusal, _ := errors.AsType[*web.Error](err); {
	case err == nil:
	case refusal != nil && refusal.Status == http.StatusForbidden:
		return verdict{}, fmt.Errorf("%s refuses POST /puppet/v4/catalog to this certificate; add the rule that `bunraku migrate check` prints to its auth.conf, and reload it", old.Address())
	case refusal != nil && (refusal.Status == http.StatusInternalServerError || refusal.Status == http.StatusNotFound):
		theirs.Failure = refusal.Error()
	default:
		return verdict{}, fmt.Errorf("compiling %s on the old server: %w", request.Certname, err)
	}
	return compareNode.Call(ctx, ours, theirs)
}

func compileOld(ctx context.Context, old *operator.Client, request puppetapi.CatalogRequest) (jsontext.Value, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := old.Do(ctx, http.MethodPost, "/puppet/v4/catalog", body)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var answer struct {
		Catalog jsontext.Value `json:"catalog"`
	}
	err = json.UnmarshalRead(reply, &answer)
	return answer.Catalog, err
}
