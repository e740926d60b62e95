package events

// Charge attributes the disk space of an event to whoever caused it.
type Charge struct {
	// Account is a certname, or "address IP" for a caller without a certificate.
	Account string `json:"account"`
	// BlobBytes is the compressed size of the blobs that were written for the event.
	BlobBytes int64 `json:"blob_bytes,omitzero"`
}
