package mask_test

import (
	"strings"
	"testing"

	"bunraku/events/catalog"
	"bunraku/events/mask"
	"bunraku/events/value"
)

func newRedaction(typeName, title, parameter, text, masked string) mask.Redaction {
	return mask.Redaction{
		Type: typeName, Title: title, Parameter: parameter, Digest: mask.DigestOf(value.String(text)), Masked: value.Data{Value: value.String(masked)},
	}
}

func newTestMask() mask.Mask {
	return mask.Mask{}.WithRedactions(mask.Redactions{
		Resources: []mask.Redaction{
			newRedaction("File", "/conf", "content", "port 80\npin=42\n", "port 80\npin=[redacted]\n"),
			newRedaction("File", "/key", "content", "ab\ncd\n", "[redacted]"),
			newRedaction("User", "app", "comment", "42", "[redacted]"),
			newRedaction("Exec", "run-xy", "", "", "run-[redacted]"),
		},
		Tags:  []string{"run-xy"},
		Lines: []mask.Replacement{{Text: "/bin/login xy", Masked: "/bin/login [redacted]"}, {Text: "pin=42", Masked: "pin=[redacted]"}},
	})
}

func TestReportMasksWhatRedactionsDescribe(t *testing.T) {
	report, err := value.ParseJSON([]byte(`{"logs": [
		{"source": "/Stage[main]/File[/conf]/content", "message": "\n@@ -1,2 +1,2 @@\n port 80\n-pin=41\n+pin=42\n"},
		{"source": "/Stage[main]/File[/joined]/content", "message": "\n+pin=42\n+public\n"},
		{"source": "/Stage[main]/File[/key]/content", "message": "\n-old\n+ab\n+cd\n"},
		{"source": "/Stage[main]/User[app]/comment", "message": "comment changed '41' to '42'"},
		{"source": "/Stage[main]/Exec[run-xy]/returns", "message": "'/bin/login xy' returned 1", "tags": ["exec", "run-xy"]}],
	"resource_statuses": {
		"User[app]": {"resource_type": "User", "title": "app", "events": [
			{"property": "comment", "status": "success", "previous_value": "41", "desired_value": "42", "message": "comment changed '41' to '42'"},
			{"property": "shell", "status": "success", "previous_value": "sh", "desired_value": "bash", "message": "shell changed"}]},
		"Exec[run-xy]": {"resource_type": "Exec", "title": "run-xy", "tags": ["exec", "run-xy"]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	masked, err := newTestMask().Report(report.(*value.Hash)).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`\n port 80\n-pin=[redacted]\n+pin=[redacted]\n`, `\n+pin=[redacted]\n+public\n`, `/content","message":"[redacted]"`,
		`"message":"changed [redacted] to [redacted]"`, `"desired_value":"bash"`, `'/bin/login [redacted]' returned 1`, `"Exec[run-[redacted]]"`,
	} {
		if !strings.Contains(string(masked), want) {
			t.Errorf("the report lacks %s:\n%s", want, masked)
		}
	}
	for _, secret := range []string{"41", "42", "xy", "old", "+ab"} {
		if strings.Contains(string(masked), secret) {
			t.Errorf("the report shows %s:\n%s", secret, masked)
		}
	}
}

func TestAnotherVersionOfARedactedParameterIsMaskedAlike(t *testing.T) {
	for _, c := range []struct{ title, content, want string }{
		{"/conf", "port 80\npin=42\n", "port 80\npin=[redacted]\n"},
		{"/conf", "port 81\npin=7\n", "port 81\npin=[redacted]\n"},
		{"/key", "other", "[redacted]"},
		{"/public", "pin=42", "pin=42"},
	} {
		resource := &catalog.Resource{Type: "File", Title: c.title, Parameters: value.HashOf(value.String("content"), value.String(c.content))}
		if got, _ := newTestMask().Parameter(resource, "content"); got != value.String(c.want) {
			t.Errorf("%q in %s is shown as %q, want %q", c.content, c.title, got, c.want)
		}
	}
}
