package catalog

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
)

// ParseLike is Parse for what AppendJSON wrote of a catalog that has most of its resources
// in common with another. Most of those are not decoded: the result shares them, pointer for pointer.
func ParseLike(text []byte, like *Catalog) (*Catalog, error) {
	// A quotation mark within a string is escaped, so only the member itself can match.
	head, rest, hasResources := bytes.Cut(text, []byte(`,"resources":[`))
	resources, rest, resourcesErr := listLike(rest, like.Resources, func(r *Resource) [2]string { return [2]string{r.Type, r.Title} })
	rest, hasEdges := bytes.CutPrefix(rest, []byte(`,"edges":[`))
	edges, rest, edgesErr := listLike(rest, like.Edges, func(e Edge) Edge { return e })
	if !hasResources || !hasEdges {
		edgesErr = errors.New("it is not as a catalog is stored")
	}
	if err := cmp.Or(resourcesErr, edgesErr); err != nil {
		return nil, fmt.Errorf("reading a catalog: %w", err)
	}
	catalog, err := Parse(slices.Concat(head, rest))
	if err == nil {
		catalog.Resources, catalog.Edges = resources, edges
	}
	return catalog, err
}

type spelt interface {
	AppendJSON(out []byte) ([]byte, error)
}

// listLike reads items up to a closing bracket. It expects each to be the next of a
// similar list. One that is not is decoded, and its name says where to go on in that list.
func listLike[T spelt, N comparable](text []byte, like []T, name func(T) N) (items []T, rest []byte, err error) {
	var spelling []byte
	var positions map[N]int
	items = make([]T, 0, len(like))
	for next := 0; !bytes.HasPrefix(text, []byte("]")); text = bytes.TrimPrefix(text, []byte(",")) {
		if next < len(like) {
			if spelling, err = like[next].AppendJSON(spelling[:0]); err == nil && bytes.HasPrefix(text, spelling) {
				items, text, next = append(items, like[next]), text[len(spelling):], next+1
				continue
			}
		}
		var item T
		decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
		if err := json.UnmarshalDecode(decoder, &item); err != nil {
			return nil, nil, err
		}
		items, text = append(items, item), text[decoder.InputOffset():]
		// A few new items are the usual difference, and need no index.
		const near = 16
		if skipped := slices.IndexFunc(like[next:min(next+near, len(like))], func(known T) bool { return name(known) == name(item) }); skipped >= 0 {
			next += skipped + 1
			continue
		}
		if positions == nil {
			positions = make(map[N]int, len(like))
			for i, known := range like {
				positions[name(known)] = i
			}
		}
		if position, found := positions[name(item)]; found {
			next = position + 1
		}
	}
	return items, text[1:], nil
}
