package types

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"bunraku/events/value"
)

// uriParts are the attributes of a URI, in their written order.
var uriParts = []string{"scheme", "userinfo", "host", "port", "path", "query", "fragment", "opaque"}

// URI is a reference in the syntax of RFC 3986.
type URI struct {
	// parts holds those of uriParts that are present.
	parts *value.Hash
}

const uriCharacter = `(?:%[[:xdigit:]]{2}|[!$&-.0-9;=A-Z_a-z~])`

var uriText = lazyPattern(`\A(?:([A-Za-z][-+.0-9A-Za-z]*):)?` +
	`(//(?:((?:` + uriCharacter + `|:)*)@)?(\[[[:xdigit:]:.]+\]|` + uriCharacter + `*)(?::(\d*))?)?` +
	`((?:` + uriCharacter + `|[:@/])*)(\?[^#]*)?(#(?:` + uriCharacter + `|[:@/?])*)?\z`)

func parseURI(text string) (*URI, error) {
	m := uriText().FindStringSubmatch(text)
	if m == nil || !isASCII(text) || m[2] != "" && m[6] != "" && m[6][0] != '/' {
		return nil, fmt.Errorf("%q is not a valid URI", text)
	}
	scheme, authority, userinfo, host, port, path, query, fragment := strings.ToLower(m[1]), m[2], m[3], m[4], m[5], m[6], m[7], m[8]
	parts := value.HashBuilder{}
	put := func(name, text string, present bool) {
		if present {
			parts.Put(name, value.String(text))
		}
	}
	opaque := scheme != "" && authority == "" && path != "" && path[0] != '/'
	put("scheme", scheme, scheme != "")
	put("userinfo", userinfo, userinfo != "")
	put("host", host, authority != "" || scheme == "file")
	if number, err := strconv.ParseInt(port, 10, 64); err == nil {
		parts.Put("port", value.Int(number))
	}
	put("path", path, !opaque)
	put("query", strings.NewReplacer(" ", "%20", `"`, "%22", "'", "%27", "<", "%3C", ">", "%3E").Replace(strings.TrimPrefix(query, "?")), query != "" && !opaque)
	put("fragment", strings.TrimPrefix(fragment, "#"), fragment != "")
	put("opaque", path+query, opaque)
	return &URI{parts.Hash()}, nil
}

func (u *URI) defaultPort() value.Value {
	ports := map[string]value.Int{"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21, "ldap": 389, "ldaps": 636}
	if port, ok := ports[Text(value.Dig(u.parts, "scheme"))]; ok {
		return port
	}
	return value.Undef
}

func (u *URI) part(name string) value.Value {
	part, found := u.parts.Lookup(name)
	if !found && name == "port" {
		return u.defaultPort()
	}
	return part
}

// Kind implements value.Value.
func (*URI) Kind() value.Kind { return value.KindRich }

// Identity implements value.Rich. The host's letter case does not count, nor does a lone / for a path.
func (u *URI) Identity() string {
	normal := u.parts
	if host, ok := normal.Lookup("host"); ok {
		normal = normal.With(value.String("host"), value.String(strings.ToLower(Text(host))))
	}
	if u.part("path") == value.String("") {
		normal = normal.With(value.String("path"), value.String("/"))
	}
	return "uri " + (&URI{normal}).String()
}

func (u *URI) String() string {
	var out strings.Builder
	write := func(before, name, after string) {
		if part, ok := u.parts.Lookup(name); ok && (name != "port" || part != u.defaultPort()) {
			out.WriteString(before + Text(part) + after)
		}
	}
	write("", "scheme", ":")
	if u.part("host") != value.Undef {
		out.WriteString("//")
	}
	write("", "userinfo", "@")
	write("", "host", "")
	write(":", "port", "")
	write("", "path", "")
	write("", "opaque", "")
	write("?", "query", "")
	write("#", "fragment", "")
	return out.String()
}

// resolve is the + operator: it follows a reference from this URI.
func (u *URI) resolve(reference string) (value.Value, error) {
	target, err := parseURI(reference)
	switch {
	case err != nil:
		return nil, err
	case target.part("scheme") != value.Undef:
		return target, nil
	case u.part("scheme") == value.Undef:
		return nil, errors.New("two relative URIs cannot be joined")
	}
	base, err := url.Parse(u.String())
	if err == nil {
		base, err = base.Parse(target.String())
	}
	if err != nil {
		return nil, err
	}
	return parseURI(base.String())
}

// uriType holds the URIs whose parts match those of wanted, as case options would.
type uriType struct {
	header
	wanted *value.Hash
}

func uriLike(u *URI) Type {
	wanted := value.HashBuilder{}
	for _, name := range uriParts {
		text := Text(u.part(name))
		if name == "host" {
			text = strings.ToLower(text)
		}
		if text != "" && (name != "port" || u.part(name) != u.defaultPort() || !strings.HasPrefix(u.String(), "http")) {
			wanted.Put(name, value.String(text))
		}
	}
	return named("URI", &uriType{wanted: wanted.Hash()})
}

func uriTypeFrom(key value.Value) (Type, error) {
	switch key := key.(type) {
	case value.String:
		u, err := parseURI(string(key))
		if err != nil {
			return nil, err
		}
		return uriLike(u), nil
	case *value.Hash:
		for name := range key.All() {
			if !slices.Contains(uriParts, Text(name)) {
				return nil, fmt.Errorf("a URI has no part named %s", Text(name))
			}
		}
		return named("URI", &uriType{wanted: key}), nil
	}
	return nil, fmt.Errorf("expected a String or a Hash, got %s", Label(key))
}

func (t *uriType) accepts(v value.Value, g *guard) bool {
	u, ok := v.(*URI)
	return ok && g.partsMatch(t.wanted, func(name string) (value.Value, bool) { return u.part(name), true }, nil)
}

func (t *uriType) covers(other Type, g *guard) bool {
	u, ok := other.(*uriType)
	return ok && g.partsMatch(t.wanted, u.wanted.Lookup, g.assignable)
}

func (t *uriType) parameters() []value.Value {
	if t.wanted.Len() == 0 {
		return nil
	}
	return []value.Value{t.wanted}
}

// partsMatch tests named parts against case options. Where both are types, covers may also accept them.
func (g *guard) partsMatch(wanted *value.Hash, part func(name string) (value.Value, bool), covers func(to, from Type) bool) bool {
	for name, option := range wanted.All() {
		actual, found := part(Text(name))
		if to, from, types := both[Type](option, actual); types && covers != nil && covers(to, from) {
			continue
		}
		if matched, _, err := g.caseMatch(actual, option); !found || !must(matched, err) {
			return false
		}
	}
	return true
}
