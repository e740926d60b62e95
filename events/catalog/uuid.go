package catalog

import "github.com/google/uuid"

// unpublishedVersion is the UUID version that RFC 9562 leaves to applications.
const unpublishedVersion = 8

// NewUnpublishedUUID returns a catalog_uuid for a catalog that has secrets and is served
// without being stored. A report quotes it, which shows that no stored mask covers that run.
func NewUnpublishedUUID() string {
	id := uuid.New()
	id[6] = id[6]&0x0f | unpublishedVersion<<4
	return id.String()
}

// IsUnpublishedUUID reports whether id came from NewUnpublishedUUID.
func IsUnpublishedUUID(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.Version() == unpublishedVersion
}
