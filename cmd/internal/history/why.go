package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bunraku/compiler"
	"bunraku/compiler/classify"
	"bunraku/compiler/diagnostic"
	"bunraku/compiler/worker"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/catalogs"
	"bunraku/events/mask"
	"bunraku/projections"
	"bunraku/projections/live"
)

// WhyRequest names a resource of a node's latest catalog, as in File[/etc/motd].
type WhyRequest struct {
	Node     string `json:"node"`
	Resource string `json:"resource"`
}

// Explanation says why a node has a resource.
type Explanation struct {
	Resource string `json:"resource"`
	File     string `json:"file,omitzero"`
	Line     int    `json:"line,omitzero"`
	// Source is the declaring line.
	Source string `json:"source,omitzero"`
	// Classes led to the resource, outermost first.
	Classes []string `json:"classes"`
	// Groups holds the classifier's decisions behind those classes.
	Groups []classify.Decision `json:"groups,omitempty"`
	// Data names the Hiera files behind the parameters of the resource and of those classes.
	Data []Datum `json:"data,omitempty"`
	// Exporter and Datacenter are set for a collected resource, and for what one declares.
	Exporter   string `json:"exporter,omitzero"`
	Datacenter string `json:"datacenter,omitzero"`
	// Unknown says why the causes above are missing, if they are.
	Unknown string `json:"unknown,omitzero"`

	// Changed is the compile that made the resource what it is, Change what that
	// did to it, and Cause the event that led there.
	Changed Entry        `json:"changed"`
	Change  *diff.Change `json:"change,omitzero"`
	Cause   *Cause       `json:"cause,omitzero"`
}

// Datum is one parameter that came from Hiera.
type Datum struct {
	Resource  string   `json:"resource"`
	Parameter string   `json:"parameter"`
	Files     []string `json:"files"`
}

// Cause is an event: what, who and when.
type Cause struct {
	Sequence uint64      `json:"sequence"`
	Type     events.Type `json:"type"`
	Node     string      `json:"node,omitzero"`
	Actor    string      `json:"actor"`
	Time     time.Time   `json:"time"`
}

// Why explains a resource. The state is the current one.
func (h History) Why(ctx context.Context, state *projections.State, request WhyRequest) (Explanation, error) {
	versions, err := h.versions(ctx, request.Node)
	if err != nil {
		return Explanation{}, err
	}
	latest := versions[len(versions)-1]
	whole, secrets, err := h.load(ctx, latest)
	if err != nil {
		return Explanation{}, err
	}
	resource, err := findResource(whole, request.Resource, secrets)
	if err != nil {
		return Explanation{}, fmt.Errorf("the catalog of %s %w", request.Node, err)
	}
	why := Explanation{Resource: secrets.Text(resource.Ref()), File: resource.File, Line: resource.Line}
	published := cmp.Or(latest.latest, latest.published)
	if plan, result, err := h.retrace(ctx, state, request.Node, published); err != nil {
		why.Unknown = secrets.Text(err.Error())
	} else {
		why.addOrigins(plan, result.Provenance, resource.Ref(), secrets)
	}
	// A collected resource's line, if it has one, is in its exporter's code.
	if !resource.Exported {
		why.Source = secrets.Text(h.sourceLine(ctx, published.Basis.Snapshot, resource))
	}
	if why.Changed, why.Change, err = h.lastChange(ctx, versions, resource, secrets); err != nil {
		return why, err
	}
	why.Cause = h.cause(ctx, why.Changed.Trigger)
	return why, nil
}

// findResource accepts a reference as people write it: in any letter case, and with its title quoted.
func findResource(whole *catalog.Catalog, ref string, secrets mask.Mask) (*catalog.Resource, error) {
	typeName, title, ok := catalog.SplitRef(strings.TrimSpace(ref))
	if !ok {
		return nil, fmt.Errorf("names its resources as in File[/etc/motd], not %q", ref)
	}
	var refs []string
	for _, resource := range whole.Resources {
		shown := secrets.Title(resource.Type, resource.Title)
		titled := shown == title || shown == strings.Trim(title, `'"`) || resource.Type == "Class" && strings.EqualFold(shown, strings.Trim(title, `'"`))
		if titled && strings.EqualFold(resource.Type, typeName) {
			return resource, nil
		}
		refs = append(refs, resource.Type+"["+shown+"]")
	}
	if near := diagnostic.Nearest(ref, slices.Values(refs)); near != "" {
		return nil, fmt.Errorf("has no %s; did you mean %s?", ref, near)
	}
	return nil, fmt.Errorf("has no %s", ref)
}

// retrace compiles a published catalog again, to learn where each resource came
// from. Today's inputs serve if they give the same catalog, which saves a replay.
func (h History) retrace(ctx context.Context, state *projections.State, certname string, published *events.CatalogPublished) (*worker.Plan, *compiler.Result, error) {
	if plan, result, err := h.recompile(ctx, state, certname, published, true); err == nil {
		return plan, result, nil
	}
	past, err := live.At(ctx, h.Store, published.Basis.Position)
	if err != nil {
		return nil, nil, err
	}
	return h.recompile(ctx, past, certname, published, true)
}

// errOtherCatalog is wrapped when a compile from the log succeeds, but differs from the record.
var errOtherCatalog = errors.New("compiling it again gives another catalog")

// recompile runs a recorded compile again, with no effect outside, and requires the same catalog.
func (h History) recompile(ctx context.Context, state *projections.State, certname string, published *events.CatalogPublished, provenance bool) (*worker.Plan, *compiler.Result, error) {
	calls, err := h.Engine.Calls(ctx, published.Basis.Calls)
	if err != nil {
		return nil, nil, err
	}
	plan, err := h.Engine.Plan(ctx, state, certname)
	if err != nil {
		return nil, nil, err
	}
	result, err := h.Engine.Compile(ctx, plan, worker.Options{Recorded: calls, Provenance: provenance})
	if err != nil {
		return plan, nil, errors.New(worker.ErrorMessage(err, result.Secrets).Text)
	}
	hash, err := catalogs.Hash(result.Catalog)
	if err == nil && hash != published.Catalog.Hash {
		err = errOtherCatalog
	}
	return plan, result, err
}

func (why *Explanation) addOrigins(plan *worker.Plan, origins map[string]compiler.Origin, ref string, secrets mask.Mask) {
	origin := origins[ref]
	for _, step := range origin.Classes {
		why.Classes = append(why.Classes, secrets.Text(step))
	}
	for _, step := range append(slices.Clone(origin.Classes), ref) {
		if collected := origins[step]; collected.Exporter != "" {
			why.Exporter, why.Datacenter = collected.Exporter, collected.Datacenter
		}
		data := origins[step].Data
		for _, parameter := range slices.Sorted(maps.Keys(data)) {
			why.Data = append(why.Data, Datum{secrets.Text(step), parameter, data[parameter]})
		}
		typeName, title, _ := catalog.SplitRef(strings.ToLower(step))
		for _, decision := range plan.Classified.Decisions {
			if typeName == "class" && slices.Contains(strings.Fields(decision.Setting), title) {
				why.Groups = append(why.Groups, decision)
			}
		}
	}
}

// sourceLine returns nothing where the snapshot cannot supply the line.
func (h History) sourceLine(ctx context.Context, snapshot events.SnapshotRef, resource *catalog.Resource) string {
	tree, err := h.Store.Snapshots.Open(ctx, snapshot)
	if err != nil || resource.Line < 1 {
		return ""
	}
	text, _ := tree.ReadFile(resource.File)
	if lines := strings.Split(string(text), "\n"); resource.Line <= len(lines) {
		return strings.TrimSpace(lines[resource.Line-1])
	}
	return ""
}

// lastChange walks back to the version in which the resource became what it is.
func (h History) lastChange(ctx context.Context, versions []Entry, resource *catalog.Resource, secrets mask.Mask) (Entry, *diff.Change, error) {
	current := &catalog.Catalog{Resources: []*catalog.Resource{resource}}
	for i := len(versions) - 1; i > 0; i-- {
		earlier, earlierSecrets, err := h.load(ctx, versions[i-1])
		if err != nil {
			return Entry{}, nil, err
		}
		before := &catalog.Catalog{Resources: slices.DeleteFunc(slices.Clone(earlier.Resources), func(r *catalog.Resource) bool {
			return r.Type != resource.Type || r.Title != resource.Title
		})}
		if changes := diff.Catalogs(before, current, secrets.With(earlierSecrets)); len(changes) > 0 {
			return versions[i], &changes[0], nil
		}
	}
	return versions[0], nil, nil
}

// cause returns nil for an event that retention has dropped.
func (h History) cause(ctx context.Context, sequence uint64) *Cause {
	event, err := h.Store.Log.Get(ctx, sequence)
	if sequence == 0 || err != nil {
		return nil
	}
	return &Cause{event.Sequence, event.Type, event.Node, event.Actor, event.Time.UTC()}
}

// String spells the explanation for people.
func (why Explanation) String() string {
	var out strings.Builder
	line := func(label, format string, arguments ...any) {
		fmt.Fprintf(&out, "  %-13s"+format+"\n", append([]any{label}, arguments...)...)
	}
	out.WriteString(why.Resource + "\n")
	if why.File != "" {
		line("declared at", "%s:%d", why.File, why.Line)
	}
	if why.Source != "" {
		line("", "%s", why.Source)
	}
	if why.Exporter != "" {
		line("exported by", "%s, in datacenter %s", why.Exporter, why.Datacenter)
	}
	if len(why.Classes) > 0 {
		line("through", "%s", strings.Join(why.Classes, " → "))
	}
	for _, decision := range why.Groups {
		line("classified", "%s", strings.TrimSpace(classify.Explanation{Decisions: []classify.Decision{decision}}.Explain()))
	}
	for _, datum := range why.Data {
		line("Hiera", "%s's %s from %s", datum.Resource, datum.Parameter, strings.Join(datum.Files, ", "))
	}
	if why.Unknown != "" {
		line("not traced", "%s", why.Unknown)
	}
	line("last changed", "%s", why.Changed)
	if cause := why.Cause; cause != nil {
		line("because of", "event %d, %s, by %s at %s", cause.Sequence, strings.TrimSpace(string(cause.Type)+" "+cause.Node), cause.Actor, cause.Time.Format(time.RFC3339))
	}
	if why.Change != nil {
		out.WriteString("\n" + why.Change.String())
	}
	return out.String()
}
