package identity

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"strings"
	"testing"
)

func TestCheckName(t *testing.T) {
	for _, name := range []string{"web1", "web-1.example.com", "db_1", "user@example.com"} {
		if err := CheckName(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "Web1", "a/b", `a\b`, "..", "--help", "a b", "a\n", "wéb", strings.Repeat("a", 254)} {
		if CheckName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func certificateWith(t *testing.T, namesAndValues ...string) *x509.Certificate {
	t.Helper()
	certificate := &x509.Certificate{}
	for i := 0; i < len(namesAndValues); i += 2 {
		extension, err := NewExtension(namesAndValues[i], namesAndValues[i+1])
		if err != nil {
			t.Fatal(err)
		}
		certificate.Extensions = append(certificate.Extensions, extension)
	}
	return certificate
}

func TestExtensions(t *testing.T) {
	const private = "1.3.6.1.4.1.34380.1.2."
	certificate := certificateWith(t, "pp_role", "wéb", "1.3.6.1.4.1.34380.1.1.26", "ops", private+"1", "a", private+"2.7", "b", "2.5.29.99", "foreign")
	certificate.Extensions = append(certificate.Extensions, pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 34380, 1, 1, 1}, Value: []byte("bare text")})
	got, _ := Extensions(certificate, map[string]string{private + "1": "rack"}).MarshalJSON()
	if want := `{"pp_role":"wéb","pp_owner":"ops","rack":"a","` + private + `2.7":"b","pp_uuid":"bare text"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyTheAuthorizationArcGivesARole(t *testing.T) {
	for want, certificate := range map[Role]*x509.Certificate{
		Operator: certificateWith(t, "pp_auth_role", "bunraku-operator"),
		Server:   certificateWith(t, "pp_auth_role", "bunraku-server"),
		Node:     certificateWith(t, "pp_role", "bunraku-operator", "1.3.6.1.4.1.34380.1.3.13.1", "bunraku-operator", "pp_auth_role", "web"),
	} {
		if got := RoleOf(certificate); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]bool{
		"*": true, "*.example.com": true, "WEB1.example.com": true, `/^web\d+\./`: true,
		"*.ample.com": false, "web1": false, "": false, "web*": false,
	} {
		if matches, err := ParsePattern(pattern); err != nil || matches("web1.example.com") != want {
			t.Errorf("%q: want %v, error %v", pattern, want, err)
		}
	}
}
