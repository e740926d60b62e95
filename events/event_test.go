package events

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNodeTokensAreSafeAndDistinct(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune("aA.~%*> \t\n2e7é")), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		a, b := name.Draw(t, "a"), name.Draw(t, "b")
		if token := NodeToken(a); token == "" || strings.ContainsAny(token, ".*> \t\n") || a != b && token == NodeToken(b) {
			t.Fatalf("%q and %q give %q and %q", a, b, token, NodeToken(b))
		}
	})
}

func TestEncodeFindsEveryBlob(t *testing.T) {
	_, blobs, err := Encode(struct {
		Digest  Hash
		Unset   Blob
		Pointer *Blob
		Nested  map[string][]Document
		Keys    map[Blob]bool
	}{Hash{9}, Blob{}, &Blob{1}, map[string][]Document{"a": {{Base: Blob{2}}, {Base: Blob{1}}}}, map[Blob]bool{{3}: true}})
	if err != nil || !slices.Equal(blobs, []Blob{{1}, {2}, {3}}) {
		t.Errorf("found %v, %v", blobs, err)
	}
}

func TestEventFromANewerReleaseIsRefused(t *testing.T) {
	_, text, err := New(Draft{Body: &Checkpoint{State: Blob{1}}}, time.Now())
	if blobs, _ := BlobsOf(text); err != nil || !slices.Equal(blobs, []Blob{{1}}) {
		t.Fatalf("the event names %v: %v", blobs, err)
	}
	for old, newer := range map[string]string{`"schema":1`: `"schema":2`, "checkpoint.taken": "checkpoint.moved"} {
		if err := new(Event).UnmarshalJSON([]byte(strings.Replace(string(text), old, newer, 1))); err == nil || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("with %s: %v", newer, err)
		}
	}
}

func TestEveryTypeIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range Types() {
		if !strings.Contains(string(page), "`"+string(name)+"`") {
			t.Errorf("docs/events.md does not describe %s", name)
		}
	}
}
