package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bunraku/cmd/internal/control"
	"bunraku/events/catalog"
	"bunraku/events/catalog/diff"
	"bunraku/events/mask"
)

// DiffRequest names two of a node's catalogs by when they were in force. To
// is the latest unless it is set, and From the different one before To.
type DiffRequest struct {
	Node string         `json:"node"`
	From control.Moment `json:"from,omitzero"`
	To   control.Moment `json:"to,omitzero"`
}

// Difference is what changed from one catalog to another.
type Difference struct {
	// From is nil when To is the first catalog in the log.
	From    *Entry        `json:"from"`
	To      Entry         `json:"to"`
	Changes []diff.Change `json:"changes"`
}

// Diff compares two of a node's catalogs, and their exports.
func (h History) Diff(ctx context.Context, request DiffRequest) (Difference, error) {
	versions, err := h.versions(ctx, request.Node)
	if err != nil {
		return Difference{}, err
	}
	to := inForce(versions, request.To, len(versions)-1)
	from := inForce(versions, request.From, to-1)
	if to < 0 || from < 0 && !request.From.IsZero() {
		return Difference{}, fmt.Errorf("the log holds no catalog of %s from before event %d, at %s",
			request.Node, versions[0].Sequence, versions[0].Time.Format(time.RFC3339))
	}
	difference := Difference{To: versions[to]}
	after, secrets, err := h.load(ctx, difference.To)
	if err != nil {
		return difference, err
	}
	var before *catalog.Catalog
	var exportsBefore []*catalog.Resource
	if from >= 0 {
		var earlier mask.Mask
		if before, earlier, err = h.load(ctx, versions[from]); err != nil {
			return difference, err
		}
		difference.From, exportsBefore, secrets = &versions[from], versions[from].exports, secrets.With(earlier)
	}
	difference.Changes = slices.Concat(diff.Catalogs(before, after, secrets), diff.Exports(exportsBefore, difference.To.exports, secrets))
	return difference, nil
}

// inForce returns the index of the last version at or before a point, or -1.
func inForce(versions []Entry, at control.Moment, unset int) int {
	if at.IsZero() {
		return unset
	}
	index := len(versions) - 1
	for index >= 0 && at.Compare(versions[index].Sequence, versions[index].Time) > 0 {
		index--
	}
	return index
}

func (e Entry) String() string {
	return fmt.Sprintf("event %d, %s, catalog %s (%s)", e.Sequence, e.Time.Format(time.RFC3339), e.Hash.Short(), e.Reason)
}

// String spells the difference for people.
func (d Difference) String() string {
	var out strings.Builder
	if d.From == nil {
		out.WriteString("--- no earlier catalog\n")
	} else {
		fmt.Fprintf(&out, "--- %s\n", d.From)
	}
	fmt.Fprintf(&out, "+++ %s\n", d.To)
	for _, change := range d.Changes {
		out.WriteString(change.String())
	}
	if len(d.Changes) == 0 {
		out.WriteString("No resource differs.\n")
	}
	return out.String()
}
