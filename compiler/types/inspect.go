package types

import (
	"fmt"
	"slices"
	"strings"

	"bunraku/events/value"
)

// CheckInspect fails if Ruby's inspect of v shows a memory address or other
// internals of Puppet, so that no text is the right one for a catalog.
func CheckInspect(v value.Value) error {
	switch v := v.(type) {
	case value.Array:
		for _, item := range v {
			if err := CheckInspect(item); err != nil {
				return err
			}
		}
	case *value.Hash:
		for key, item := range v.AllUntracked() {
			if err := CheckInspect(value.Array{key, item}); err != nil {
				return err
			}
		}
	case Type, *Instance, *Iterator, Timestamp, Timespan, value.Binary:
		return fmt.Errorf("%s has no defined text here, as Puppet would print the internals of a Ruby object: convert it with String() first", Label(v))
	}
	return nil
}

// CheckedRubyText is RubyText for text that may reach a catalog. It applies CheckInspect to a collection.
func CheckedRubyText(v value.Value) (string, error) {
	if isCollection(v) {
		if err := CheckInspect(v); err != nil {
			return "", err
		}
	}
	return RubyText(v), nil
}

// inspect is Ruby's inspect of the URI, which names the class for its scheme.
func (u *URI) inspect() string {
	class := "Generic"
	classes := []string{"File", "FTP", "HTTP", "HTTPS", "LDAP", "LDAPS", "MailTo", "WS", "WSS"}
	if i := slices.IndexFunc(classes, func(name string) bool { return strings.EqualFold(name, Text(u.part("scheme"))) }); i >= 0 {
		class = classes[i]
	}
	return "#<URI::" + class + " " + u.String() + ">"
}
