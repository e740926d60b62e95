package resourcetype

import "testing"

func TestFileTitlesLoseTrailingSlashes(t *testing.T) {
	for title, want := range map[string]string{
		"/etc/motd": "/etc/motd", "/etc//": "/etc", "/": "/", "///": "/", "C:/": "C:/", "C://": "C:/", "C:/a/": "C:/a", ":/": ":",
	} {
		captures, err := Core("file").ParseTitle(title)
		if err != nil || len(captures) != 1 || captures[0].Text != want {
			t.Errorf("%q gave %v, %v; want %q", title, captures, err, want)
		}
	}
}

func TestTypesAcceptTheirParameters(t *testing.T) {
	exec := Core("exec")
	for parameter, want := range map[string]bool{"command": true, "name": true, "require": true, "unless": true, "ensure": false} {
		if exec.Accepts(parameter) != want {
			t.Errorf("Accepts(%q) is %v", parameter, !want)
		}
	}
	if got := Core("package").Namevar(); got != "name" {
		t.Errorf("package's namevar is %q", got)
	}
}
