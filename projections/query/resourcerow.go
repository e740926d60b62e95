package query

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

// resourceRow is a resource as PuppetDB holds it, masked.
type resourceRow struct {
	typeName, title, file string
	line                  int
	// collected is set for an export that the catalog applies, and exported for one that its node offers.
	exported, collected bool
	tags, parameters    encoded
	// secretTitle, secretTags and secretParameters are set where masking changed anything.
	secretTitle                  string
	secretTags, secretParameters encoded
}

// Namevar names the parameter that identifies resources of a type, or "" if none does.
type Namevar func(typeName string) string

// ResourceReader prepares resources for queries. It works on their text, and
// decodes only the parameters that it may have to change.
type ResourceReader struct {
	Namevar Namevar
	Secrets mask.Mask
	// Type, if set, is the only type that is read.
	Type string
}

// Applied reads resources as catalog.Resource spells them, with commas between.
func (r ResourceReader) Applied(list []byte) (resources Resources) {
	opening := `{"type":`
	if r.Type != "" {
		opening += show(value.String(r.Type))
	}
	if !bytes.Contains(list, []byte(opening)) {
		return nil
	}
	for _, resource := range encoded("[" + string(list) + "]").members() {
		if strings.HasPrefix(string(resource), opening) {
			resources = append(resources, unique.Make(r.row(resource)))
		}
	}
	return resources
}

// Exports reads a node's exports.
func (r ResourceReader) Exports(exports []*catalog.Resource) (resources Resources, _ error) {
	for _, export := range exports {
		if r.Type != "" && export.Type != r.Type {
			continue
		}
		resource, err := export.AppendJSON(nil)
		if err != nil {
			return nil, err
		}
		row := r.row(encoded(resource))
		row.exported, row.collected = true, false
		resources = append(resources, unique.Make(row))
	}
	return resources, nil
}

func (r ResourceReader) row(resource encoded) resourceRow {
	row := resourceRow{parameters: "{}"}
	var sensitive value.Array
	for name, member := range resource.members() {
		switch name {
		case "type":
			row.typeName = member.unquote()
		case "title":
			row.title = member.unquote()
		case "file":
			row.file = member.unquote()
		case "line":
			row.line, _ = strconv.Atoi(string(member)) // we wrote it
		case "exported":
			row.collected = member == "true"
		case "tags":
			row.tags = member
		case "parameters":
			row.parameters = member
		case "sensitive_parameters":
			sensitive = listOf(member.decode())
		}
	}
	declared, namevar := row.parameters, r.Namevar(row.typeName)
	row.parameters = storedParameters(row, sensitive, namevar)
	if r.Secrets.Spares(string(resource)) && !r.Secrets.HasRedactions(row.typeName, row.title) {
		return row
	}
	// A redaction applies to a parameter as it was declared.
	whole := catalog.Resource{Type: row.typeName, Title: row.title, Parameters: declared.decode().(*value.Hash)}
	for _, tag := range row.tags.members() {
		whole.Tags = append(whole.Tags, tag.unquote())
	}
	shown, masked := r.Secrets.Resource(&whole), row
	masked.title, masked.tags, masked.parameters = shown.Title, encoded(show(value.Strings(shown.Tags))), encoded(show(shown.Parameters))
	if masked.parameters = storedParameters(masked, sensitive, namevar); masked != row {
		masked.secretTitle, masked.secretTags, masked.secretParameters = row.title, row.tags, row.parameters
	}
	return masked
}

// storedParameters follows PuppetDB: Sensitive values are dropped, a name that
// differs from the title is an alias, and lists without an order are sorted.
func storedParameters(row resourceRow, sensitive value.Array, namevar string) encoded {
	declared, name := value.Undef, value.Undef
	out := append(make([]byte, 0, len(row.parameters)), '{')
	for key, parameter := range row.parameters.members() {
		if slices.Contains(sensitive, value.Value(value.String(key))) {
			continue
		}
		if parameter.isContainer() && strings.Contains(string(parameter), `"Sensitive"`) {
			parameter = encoded(show(mask.Mask{}.Value(parameter.decode())))
		}
		if key == namevar {
			name = parameter.decode()
		}
		if key == "alias" {
			declared = parameter.decode()
		} else {
			out = append(appendName(out, key), inOrder(key, parameter)...)
		}
	}
	if aliases := aliasesOf(row.title, declared, name); len(aliases) > 0 {
		out = append(appendName(out, "alias"), inOrder("alias", encoded(show(aliases)))...)
	} else if declared != value.Undef {
		out = append(appendName(out, "alias"), show(declared)...)
	}
	return encoded(append(out, '}'))
}

func inOrder(name string, parameter encoded) encoded {
	if parameter[0] != '[' || !slices.Contains([]string{"alias", "audit", "before", "notify", "require", "subscribe", "tag"}, name) {
		return parameter
	}
	list := parameter.decode().(value.Array)
	slices.SortFunc(list, func(a, b value.Value) int { return cmp.Compare(text(a), text(b)) })
	return encoded(show(list))
}

// aliasesOf lists a resource's other names: the declared ones, and the value of its namevar.
func aliasesOf(title string, declared, name value.Value) value.Array {
	aliases := flatten(declared)
	if name != value.Undef && name != value.String(title) &&
		!slices.ContainsFunc(aliases, func(alias value.Value) bool { return value.Equal(alias, name) }) {
		aliases = append(aliases, name)
	}
	return aliases
}

func flatten(v value.Value) (items value.Array) {
	if list, ok := v.(value.Array); ok {
		for _, item := range list {
			items = append(items, flatten(item)...)
		}
	} else if v != value.Undef {
		items = append(items, v)
	}
	return items
}
