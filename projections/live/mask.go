package live

import (
	"context"

	"bunraku/events"
	"bunraku/events/mask"
	"bunraku/events/store"
	"bunraku/projections"
)

// LoadMask returns the mask for stored secrets.
func LoadMask(ctx context.Context, from *store.Store, sources projections.MaskSources) (mask.Mask, error) {
	var all []string
	for _, address := range distinctBlobs(sources.Texts) {
		var texts []string
		if err := from.Blobs.GetJSON(ctx, address, &texts); err != nil {
			return mask.Mask{}, err
		}
		all = append(all, texts...)
	}
	loaded := mask.New(all...)
	for _, address := range distinctBlobs(sources.Redactions) {
		var redactions mask.Redactions
		if err := from.Blobs.GetJSON(ctx, address, &redactions); err != nil {
			return mask.Mask{}, err
		}
		loaded = loaded.WithRedactions(redactions)
	}
	return loaded, nil
}

// distinctBlobs drops unset and repeated addresses.
func distinctBlobs(addresses []events.Blob) (distinct []events.Blob) {
	seen := map[events.Blob]bool{{}: true}
	for _, address := range addresses {
		if !seen[address] {
			seen[address], distinct = true, append(distinct, address)
		}
	}
	return distinct
}
