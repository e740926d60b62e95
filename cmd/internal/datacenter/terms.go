package datacenter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// listed reports whether a list is empty or holds one of the words, in any letter case.
func listed(list []string, words ...string) bool {
	return len(list) == 0 || slices.ContainsFunc(list, func(item string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(item, word) })
	})
}

// isSelected reports whether an export has a type and a tag that terms allow.
func isSelected(terms events.Terms, resource *catalog.Resource) bool {
	return listed(terms.Types, resource.Type) && listed(terms.Tags, resource.Tags...)
}

// checkShared holds what a peer sent to the terms, and to the shape that the rest of the server relies on.
func checkShared(terms events.Terms, shared *events.SharedNode) error {
	if shared == nil {
		return errors.New("a node is null")
	}
	if err := identity.CheckName(shared.Name); err != nil {
		return err
	}
	beyond := !listed(terms.Environments, shared.Environment) || len(shared.Secrets) > 0 && !terms.Sensitive || len(shared.Classes) > 0 && !terms.Classes
	for _, name := range shared.Facts.Keys() {
		beyond = beyond || !slices.Contains(terms.Facts, string(name.(value.String)))
	}
	for _, resource := range shared.Resources {
		if resource == nil || resource.Type == "" || !resource.Exported {
			return fmt.Errorf("%s has an export without a type, or that is none", shared.Name)
		}
		beyond = beyond || !isSelected(terms, resource)
	}
	if !terms.Sensitive {
		isDerived := func(masked *catalog.Resource) bool { return masked != nil }
		beyond = beyond || !shared.Redactions.IsZero() || slices.ContainsFunc(shared.ExportSet().MaskDerived(), isDerived)
	}
	if beyond {
		return fmt.Errorf("what was sent of %s is beyond the link's terms", shared.Name)
	}
	if !slices.IsSorted(shared.Classes) {
		return fmt.Errorf("the classes of %s are not sorted", shared.Name)
	}
	return nil
}

// Describe spells terms for people.
func Describe(terms events.Terms) string {
	description := "all exports"
	for _, limit := range []struct {
		words string
		list  []string
	}{{" of type ", terms.Types}, {" tagged ", terms.Tags}, {" in environment ", terms.Environments}} {
		if len(limit.list) > 0 {
			description += limit.words + strings.Join(limit.list, " or ")
		}
	}
	if terms.Sensitive {
		description += ", with secrets"
	} else {
		description += ", but none with a secret"
	}
	if len(terms.Facts) > 0 {
		description += "; the facts " + strings.Join(terms.Facts, ", ")
	}
	if terms.Classes {
		description += "; class lists"
	}
	return description
}
