package transaction

import (
	"context"
	"errors"
	"fmt"

	"bunraku/agent/report"
)

var (
	// ErrUnsuitable says that no provider of a resource works on this host, so far.
	ErrUnsuitable = errors.New("no provider for it works on this host")
	// ErrUnavailable says that this host has nothing to apply foreign resources with.
	ErrUnavailable = errors.New("it needs Ruby")
)

// Foreign applies resources with Puppet's own types and providers. It sees the
// whole catalog, as their code expects, but the order is the transaction's.
type Foreign interface {
	// Load builds the catalog, takes charge of the named resources and lets
	// them generate others.
	Load(ctx context.Context, refs []string) (Adoption, error)
	// Resolve returns the reference of the resource that ref names by some
	// other spelling, or "".
	Resolve(ctx context.Context, ref string) (string, error)
	// Prepare prefetches at a resource's turn, and returns what it then
	// generates. The error may be ErrUnsuitable.
	Prepare(ctx context.Context, ref string) (Adoption, error)
	// Evaluate compares a resource with the host and, unless it is noop, changes the host.
	Evaluate(ctx context.Context, ref string) (Evaluation, error)
	Refresh(ctx context.Context, ref string) error
	Finish(ctx context.Context) error
}

// Adoption tells of resources that Foreign has taken charge of.
type Adoption struct {
	// Resources are those that it was given, has generated, or has altered.
	Resources []Description `json:"resources"`
	// Children are the resources that Prepare generated, or found in the catalog.
	Children []Offspring `json:"children"`
	// Failed is set when generating failed in Load. The cause has been logged.
	Failed bool `json:"failed"`
}

// Offspring places a generated resource after another, or else after its generator.
type Offspring struct {
	Ref   string `json:"ref"`
	After string `json:"after"`
}

// Description is what the graph needs to know of a foreign resource.
type Description struct {
	Type  string   `json:"type"`
	Title string   `json:"title"`
	Names []string `json:"names"`
	Tags  []string `json:"tags"`
	File  string   `json:"file"`
	Line  int      `json:"line"`
	// Container and Follows place a resource that Load generated.
	Container     string     `json:"container"`
	Follows       string     `json:"follows"`
	Noop          bool       `json:"noop"`
	Schedule      string     `json:"schedule"`
	Refreshable   bool       `json:"refreshable"`
	SelfRefresh   bool       `json:"self_refresh"`
	Relations     []Relation `json:"relations"`
	Autorelations []Relation `json:"autorelations"`
}

// Relation orders two resources, named by reference.
type Relation struct {
	Before  string `json:"before"`
	After   string `json:"after"`
	Refresh bool   `json:"refresh"`
}

// Evaluation is what happened at a foreign resource's turn.
type Evaluation struct {
	Events         []report.Event `json:"events"`
	Provider       string         `json:"provider"`
	CancelsRefresh bool           `json:"cancels_refresh"`
	// Altered are Go resources whose parameters its code has changed.
	Altered []Description `json:"altered"`
}

// loadForeign hands over the resources that Go has not built.
func (t *transaction) loadForeign(ctx context.Context) error {
	var refs []string
	var first *node
	for _, n := range t.nodes {
		if n.unsupported != nil {
			t.log(n, "", report.Debug, "applied by Ruby: "+n.unsupported.Error())
			if refs = append(refs, n.ref); first == nil {
				first = n
			}
		}
	}
	if first == nil {
		return nil
	}
	adoption, err := t.Foreign.Load(ctx, refs)
	if errors.Is(err, ErrUnavailable) {
		return first.errorf("%w, so %w", first.unsupported, err)
	} else if err != nil {
		return err
	}
	t.foreignLoaded = true
	t.report.GenerationFailed = adoption.Failed

	followers := map[*node][]*node{}
	for _, description := range adoption.Resources {
		if n, isNew := t.adopt(description); isNew {
			leader := t.index.ref(description.Follows)
			if leader == nil {
				return fmt.Errorf("%s was generated beside %q, which is not in the catalog", n.ref, description.Follows)
			}
			followers[leader] = append(followers[leader], n)
			if container := t.index.ref(description.Container); container != nil {
				n.containers = []*node{container}
			}
		}
	}
	t.insert(nil, followers)
	return nil
}

// adopt marks a resource as foreign, adding it to the index if it is new.
func (t *transaction) adopt(description Description) (n *node, isNew bool) {
	n = t.index.titled(description.Type, description.Title)
	if isNew = n == nil; isNew {
		n = newNode(description.Type, description.Title)
		n.file, n.line = description.File, description.Line
		t.index.put(n, n.title)
	}
	n.native, n.foreign = nil, &description
	n.tags, n.noop, n.schedule, n.relations = description.Tags, description.Noop, description.Schedule, description.Relations
	for _, name := range description.Names {
		if t.index.find(n.typeName, name) == nil {
			t.index.put(n, name)
		}
	}
	return n, isNew
}
