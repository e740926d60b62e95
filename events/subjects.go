package events

import "encoding/hex"

// NodeToken turns a certname into one token of a subject. No two names share a
// token, and no name can act as a wildcard.
func NodeToken(certname string) string {
	if certname == "" {
		return "%"
	}
	token := make([]byte, 0, len(certname))
	for _, c := range []byte(certname) {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '_', c == '-':
			token = append(token, c)
		case c == '.':
			token = append(token, '~')
		default:
			token = hex.AppendEncode(append(token, '%'), []byte{c})
		}
	}
	return string(token)
}

// LogSubject is where the log keeps one node's events of one topic. Events about
// no node have the empty name.
func LogSubject(topic, certname string) string { return "log." + topic + "." + NodeToken(certname) }

// CatalogSubject is where a node hears of its catalogs.
func CatalogSubject(certname string) string { return "catalog." + NodeToken(certname) }

// Notice is the JSON message on a catalog subject. It holds no catalog: the
// subscriber fetches that, so a lost notice loses nothing.
type Notice struct {
	// Sequence is that of the event behind the notice.
	Sequence uint64 `json:"sequence"`
	Hash     Hash   `json:"hash,omitzero"`
	// Resync asks the node to fetch plug-ins and submit its facts again.
	Resync bool `json:"resync,omitzero"`
}
