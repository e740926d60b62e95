package vault

import (
	"strings"
	"testing"
)

func TestKeyFiles(t *testing.T) {
	digits := strings.Repeat("0f", keySize)
	written := "bunraku-key 1 " + digits + "\n"
	for _, text := range []string{written, digits, "\uFEFFbunraku-key 1 " + strings.ToUpper(digits) + "\r\n"} {
		if key, err := ParseKey([]byte(text)); err != nil || string(key.Export()) != written {
			t.Errorf("%q gives %v, %v", text, key, err)
		}
	}
	for text, want := range map[string]string{
		"bunraku-key 2 of another shape": "upgrade", "bunraku-key 1": "64 hexadecimal", "bunraku-key " + digits: "64 hexadecimal", digits[2:]: "64 hexadecimal",
	} {
		if _, err := ParseKey([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
