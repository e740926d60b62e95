package worker

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bunraku/compiler"
	"bunraku/compiler/inputs"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/journal"
	"bunraku/events/value"
	"bunraku/projections"
)

// attempt is one compile of one node, from its plan to its event.
type attempt struct {
	*Worker
	state   *projections.State
	node    *projections.Node
	verdict Verdict
	cause   projections.Stamp
	basis   events.Basis
}

func (a *attempt) run(ctx context.Context) error {
	a.basis = events.Basis{Position: a.state.Sequence, Release: a.state.ReleaseOf(a.node).Stamp.Sequence, Compiler: Version()}
	plan, err := a.Engine.Plan(ctx, a.state, a.node.Name)
	if _, unfit := errors.AsType[*InputError](err); unfit {
		return a.fail(ctx, err, nil)
	} else if err != nil {
		return err
	}
	if err := a.recordClassification(ctx, plan); err != nil {
		return err
	}
	options := Options{Live: true}
	if a.node.Refusal != nil {
		a.basis.ChangedCall = a.node.Refusal.Place
		if options.Recorded, err = a.Engine.Calls(ctx, a.node.Refusal.Calls); err != nil {
			return err
		}
	}

	started := time.Now()
	result, failure := a.Engine.Compile(ctx, plan, options)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if a.Compiled != nil {
		a.Compiled(a.verdict.Reason, time.Since(started), failure)
	}
	if err = a.recordReads(ctx, plan, result.Reads()); err == nil && failure == nil {
		err = a.publish(ctx, result)
	}
	if journal.IsConflict(err) || ctx.Err() != nil {
		return err
	}
	// A result that cannot be stored is a failed compile. If the store itself is
	// at fault, saying so fails too, and the request goes back on the queue.
	if failure = cmp.Or(failure, err); failure != nil {
		return a.fail(ctx, failure, result.Secrets)
	}
	return nil
}

func (a *attempt) draft(body events.Body) events.Draft {
	return events.Draft{Node: a.node.Name, Actor: a.Name, Cause: a.cause.ID, Body: body}
}

func (a *attempt) recordClassification(ctx context.Context, plan *Plan) error {
	now, before := plan.Classified, a.node.Classified
	if projections.ClassificationDigest(now.Classification) == before.Digest && slices.Equal(now.Groups, before.Groups) {
		return nil
	}
	_, err := a.Engine.store.Log.Append(ctx, a.draft(&events.NodeClassified{
		Classification: now.Classification, Groups: now.Groups, Position: a.state.Sequence,
	}))
	return err
}

func (a *attempt) recordReads(ctx context.Context, plan *Plan, reads inputs.Reads) (err error) {
	basis := &a.basis
	basis.Environment, basis.Snapshot, basis.Setup = plan.Deployment.Environment, plan.Deployment.Snapshot, plan.setup()
	basis.Facts = reads.Facts.Digest(plan.Node.Facts)

	// A collector runs on each pass of the evaluation, and is recorded once.
	seen := map[string]bool{}
	for _, selector := range reads.Selectors {
		key, err := json.Marshal(selector)
		if err != nil || seen[string(key)] {
			continue // one that cannot be written has failed the compile
		}
		found, err := a.Engine.selection(a.state, selector)
		if err != nil {
			return err
		}
		seen[string(key)] = true
		basis.Collectors = append(basis.Collectors, events.Collection{Selector: selector, Digest: found.DigestFor(a.node.Name)})
	}
	for _, read := range reads.Queries {
		key, err := value.AppendJSON(nil, read.Query)
		if err != nil {
			return fmt.Errorf("recording a PuppetDB query: %w", err)
		}
		if !seen[string(key)] {
			seen[string(key)] = true
			basis.Queries = append(basis.Queries, events.Answer{Query: value.Data{Value: read.Query}, Digest: a.Engine.rowsDigest(read.Rows)})
		}
	}
	for _, read := range reads.Calls {
		if place := placeOf(read.Call); read.Call.Unrepeatable && !slices.Contains(basis.Blockers, place) {
			basis.Blockers = append(basis.Blockers, place)
		}
	}
	if basis.Calls, err = putList(ctx, a.Engine, reads.Calls); err != nil {
		return fmt.Errorf("recording volatile calls: %w", err)
	}

	shared := events.ReadSet{Facts: reads.Facts}
	shared.Libraries = events.RubyLibraries(plan.Environment.RubyLibraries())
	shared.Files, basis.OwnFiles = splitByName(reads.Files, a.node.Name)
	basis.Reads, err = a.Engine.store.Blobs.PutJSON(ctx, shared)
	return err
}

// splitByName sets apart the paths that are named after a node, as its own
// Hiera file is. What is left is the same on like nodes, and is stored once.
func splitByName(paths []string, certname string) (shared, own []string) {
	hostname, _, _ := strings.Cut(certname, ".")
	shared = make([]string, 0, len(paths))
	for _, path := range paths {
		if strings.Contains(path, certname) || strings.Contains(path, "/"+hostname+".") {
			own = append(own, path)
		} else {
			shared = append(shared, path)
		}
	}
	return shared, own
}

// putList stores a list, unless it is empty.
func putList[T any](ctx context.Context, engine *Engine, list []T) (events.Blob, error) {
	if len(list) == 0 {
		return events.Blob{}, nil
	}
	return engine.store.Blobs.PutJSON(ctx, list)
}

func (a *attempt) publish(ctx context.Context, result *compiler.Result) (err error) {
	published := &events.CatalogPublished{Basis: a.basis, Reason: a.verdict.Reason, Trigger: a.cause.Sequence, Round: a.verdict.Round}
	if published.Catalog, err = a.Engine.store.Catalogs.Put(ctx, result.Catalog); err != nil {
		return err
	}
	if published.Secrets, err = a.putSecrets(ctx, result.Secrets); err != nil {
		return err
	}
	if published.Redactions, err = a.putRedactions(ctx, result.Redactions); err != nil {
		return err
	}
	if published.Classes, err = putList(ctx, a.Engine, classTitles(result.Catalog)); err != nil {
		return err
	}
	messages := Messages(result)
	if published.Messages, err = putList(ctx, a.Engine, messages); err != nil {
		return err
	}
	if exports := NewExportSet(result); !a.state.Exports.Of("", a.node.Name).HoldsExportSet(exports) {
		published.Exports = &exports
	}
	event, state, err := a.View.AppendAfter(ctx, a.draft(published), a.node.LastResult)
	if err != nil {
		return err
	}
	a.logMessages(messages)
	if now := state.Nodes.Get(a.node.Name).Catalog; now != nil && now.Changed == event.Sequence {
		// A notice that is lost costs little: a subscriber asks each time that it connects.
		if err := a.Engine.store.Bus.Announce(a.node.Name, events.Notice{Sequence: event.Sequence, Hash: now.Ref.Hash}); err != nil {
			a.Logger.Warn().Err(err).Str("node", a.node.Name).Msg("could not announce a catalog")
		}
	}
	return nil
}

func classTitles(compiled *catalog.Catalog) []string {
	var titles []string
	for _, resource := range compiled.Resources {
		if resource.Type == "Class" {
			titles = append(titles, resource.Title)
		}
	}
	slices.Sort(titles)
	return titles
}

func (a *attempt) fail(ctx context.Context, failure error, secrets []string) (err error) {
	message := ErrorMessage(failure, secrets)
	failed := &events.CompileFailed{Error: message, Basis: a.basis, Reason: a.verdict.Reason, Trigger: a.cause.Sequence}
	if failed.Secrets, err = putList(ctx, a.Engine, storable(secrets)); err != nil {
		return err
	}
	if _, _, err := a.View.AppendAfter(ctx, a.draft(failed), a.node.LastResult); err != nil {
		return err
	}
	a.Logger.Warn().Str("node", a.node.Name).Str("error", message.Text).Msg("compile failed")
	return nil
}
