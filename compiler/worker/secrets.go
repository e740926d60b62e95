package worker

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"bunraku/compiler"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
	"bunraku/projections"
	"bunraku/projections/live"
)

// A node's list of secret texts also has those of its earlier catalogs, newest first, up to these sizes.
const (
	maxFormerSecretLength = 8 << 10
	maxFormerSecretsBytes = 64 << 10
)

// putSecrets stores a compile's secret texts, followed by those that the node had before.
func (a *attempt) putSecrets(ctx context.Context, current []string) (events.Blob, error) {
	texts := storable(current)
	seen, size := map[string]bool{}, 0
	for _, text := range texts {
		seen[text] = true
	}
	// The newest list has the earlier ones, unless an older release wrote it.
	for _, address := range a.state.Runs.Get(a.node.Name).Secrets {
		var former []string
		if err := a.Engine.store.Blobs.GetJSON(ctx, address, &former); err != nil {
			return events.Blob{}, err
		}
		for _, text := range former {
			if !seen[text] && len(text) <= maxFormerSecretLength && size+len(text) <= maxFormerSecretsBytes {
				seen[text], size, texts = true, size+len(text), append(texts, text)
			}
		}
	}
	return putList(ctx, a.Engine, texts)
}

func (a *attempt) putRedactions(ctx context.Context, redactions mask.Redactions) (events.Blob, error) {
	if redactions.IsZero() {
		return events.Blob{}, nil
	}
	return a.Engine.store.Blobs.PutJSON(ctx, redactions)
}

// MaskedFacts returns a node's facts as people are shown them.
func (e *Engine) MaskedFacts(ctx context.Context, state *projections.State, node *projections.Node) (*value.Hash, error) {
	facts, err := e.Facts(ctx, node)
	if err != nil {
		return nil, err
	}
	secrets, err := live.LoadMask(ctx, e.store, state.TextMaskSources(node.Name))
	if err != nil {
		return nil, err
	}
	return secrets.Facts(facts), nil
}

// storable drops binary secrets, which no catalog holds as they are.
func storable(secrets []string) []string {
	return slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return !utf8.ValidString(secret) })
}

// NewExportSet returns a compile's exports with what is secret in them.
func NewExportSet(result *compiler.Result) events.ExportSet {
	return SelectExports(result.Exports, events.ExportSet{Secrets: result.Secrets, Redactions: result.Redactions}, false)
}

// SelectExports returns resources with those secrets of from that are in them. Unless matchText
// is set, a resource that only happens to contain a secret's text brings no secret.
func SelectExports(resources []*catalog.Resource, from events.ExportSet, matchText bool) events.ExportSet {
	selected := events.ExportSet{Resources: resources, Redactions: from.Redactions.Select(resources)}
	redacted := mask.Mask{}.WithRedactions(selected.Redactions)
	var text []byte
	for _, resource := range resources {
		if matchText || redacted.HasRedactions(resource.Type, resource.Title) {
			text, _ = resource.AppendJSON(text) // one that cannot be written fails the event
		}
	}
	selected.Secrets = slices.DeleteFunc(slices.Clone(from.Secrets), func(secret string) bool {
		quoted, err := value.AppendJSONString(nil, strings.TrimSpace(secret))
		return err != nil || text == nil || !bytes.Contains(text, quoted[1:len(quoted)-1])
	})
	return selected
}
