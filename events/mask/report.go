package mask

import (
	"regexp"
	"strings"

	"bunraku/events/catalog"
	"bunraku/events/value"
)

// checksum is how an agent reports a file's content.
var checksum = regexp.MustCompile(`\A\{\w+\}[0-9a-f]+\z`)

// Report masks the two parts of an agent's report that quote a catalog.
func (m Mask) Report(report *value.Hash) *value.Hash {
	masker := reportMasker{Mask: m, messages: map[value.String]value.String{}}
	masker.hasUnknownSecrets = catalog.IsUnpublishedUUID(textAt(report, "catalog_uuid"))
	for _, index := range m.indexes {
		masker.lines = append(masker.lines, index.lines...)
	}
	masker.lines = SortReplacements(masker.lines)
	if statuses, found := value.Dig(report, "resource_statuses").(*value.Hash); found {
		masked := value.NewHashBuilder(statuses.Len())
		for reference, status := range statuses.All() {
			masked.Set(reference, masker.maskStatus(status))
		}
		report = report.With(value.String("resource_statuses"), masked.Hash())
	}
	report = mapItems(report, "logs", masker.maskLogEntry)
	for _, part := range []value.String{"logs", "resource_statuses"} {
		if content, found := report.Get(part); found {
			report = report.With(part, m.Value(content))
		}
	}
	return report
}

// reportMasker applies redactions to one report.
type reportMasker struct {
	Mask
	lines []Replacement
	// hasUnknownSecrets is set if the run applied a catalog that was not stored. Any value in it may be secret.
	hasUnknownSecrets bool
	// messages maps the message of an event to its masked form: the log repeats it.
	messages map[value.String]value.String
}

// mapItems replaces each hash in the list that is the member name of parent.
func mapItems(parent *value.Hash, name value.String, replace func(*value.Hash) *value.Hash) *value.Hash {
	items, found := value.Dig(parent, string(name)).(value.Array)
	if !found {
		return parent
	}
	replaced := make(value.Array, len(items))
	for i, item := range items {
		replaced[i] = item
		if hash, ok := item.(*value.Hash); ok {
			replaced[i] = replace(hash)
		}
	}
	return parent.With(name, replaced)
}

func textAt(v value.Value, name string) string {
	text, _ := value.Dig(v, name).(value.String)
	return string(text)
}

func (r *reportMasker) maskStatus(v value.Value) value.Value {
	status, ok := v.(*value.Hash)
	if !ok || r.indexes == nil && !r.hasUnknownSecrets {
		return v
	}
	typeName, title := textAt(status, "resource_type"), textAt(status, "title")
	status = mapItems(r.maskTags(status), "events", func(event *value.Hash) *value.Hash {
		property := textAt(event, "property")
		return r.maskEvent(event, r.hasUnknownSecrets || property != "" && r.findRedactions(typeName, title, property) != nil)
	})
	return status.With(value.String("title"), value.String(r.Title(typeName, title)))
}

// maskEvent hides both values of a property that is secret: the previous one was as secret in its time.
func (r *reportMasker) maskEvent(event *value.Hash, isSecret bool) *value.Hash {
	message := value.String(textAt(event, "message"))
	masked := value.String(r.maskLogText(string(message), nil))
	if isSecret && !checksum.MatchString(textAt(event, "desired_value")) {
		for _, name := range []value.String{"previous_value", "desired_value", "historical_value"} {
			if value.Dig(event, string(name)) != value.Undef {
				event = event.With(name, value.String(Hidden))
			}
		}
		switch textAt(event, "status") {
		case "noop":
			masked = "current_value " + Hidden + ", should be " + Hidden + " (noop)"
		case "failure":
			masked = "change from " + Hidden + " to " + Hidden + " failed"
			if _, cause, found := strings.Cut(string(message), " failed: "); found {
				masked += value.String(": " + r.maskLogText(cause, nil))
			}
		default:
			masked = "changed " + Hidden + " to " + Hidden
		}
		r.messages[message] = masked
	}
	if message == "" {
		return event
	}
	return event.With(value.String("message"), masked)
}

func (r *reportMasker) maskLogEntry(entry *value.Hash) *value.Hash {
	message, isText := value.Dig(entry, "message").(value.String)
	if !isText || r.indexes == nil && !r.hasUnknownSecrets {
		return entry
	}
	masked, isEventMessage := r.messages[message]
	if !isEventMessage {
		var content []Redaction
		if _, source, found := strings.CutLast(textAt(entry, "source"), "/File["); found && strings.HasSuffix(source, "]/content") {
			content = r.findRedactions("File", strings.TrimSuffix(source, "]/content"), "content")
		}
		masked = value.String(r.maskLogText(string(message), content))
	}
	return r.maskTags(entry).With(value.String("message"), masked)
}

func (r *reportMasker) maskTags(record *value.Hash) *value.Hash {
	tags, found := value.Dig(record, "tags").(value.Array)
	if !found {
		return record
	}
	public := value.Array{}
	for _, tag := range tags {
		if text, _ := tag.(value.String); !r.isSecretTag(string(text)) {
			public = append(public, tag)
		}
	}
	return record.With(value.String("tags"), public)
}

// maskLogText masks a message, which may be a diff. If it is about a file whose
// content is secret in part, content holds that parameter's redactions.
func (r *reportMasker) maskLogText(text string, content []Redaction) string {
	patterns, hasPatterns := getLinePatterns(content)
	if r.hasUnknownSecrets || !hasPatterns && strings.Contains(text, "\n") {
		return Hidden
	}
	return mapLines(text, func(line string) string {
		marker, body := "", line
		if line != "" && strings.Contains(" +-", line[:1]) {
			marker, body = line[:1], line[1:]
		}
		for _, replacement := range r.lines {
			switch {
			case line == replacement.Text:
				return replacement.Masked
			case body == replacement.Text:
				return marker + replacement.Masked
			case len(replacement.Text) >= minLineLength:
				body = strings.ReplaceAll(body, replacement.Text, replacement.Masked)
			}
		}
		if marker == "" || strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
			return marker + body
		}
		return marker + patterns.maskLine(body)
	})
}
