package rubyjson_test

import (
	"strings"
	"testing"

	"bunraku/compiler/rubyjson"
	"bunraku/events/value"
)

func TestCommentsEndWhereStringsBegin(t *testing.T) {
	got, err := rubyjson.Parse("", "\uFEFF/* \" */ [\"/* a */\", // \"\r\n\"\\\"//\\q\"]")
	if want := value.Strings([]string{"/* a */", `"//q`}); err != nil || !value.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAMistakeKeepsItsLineAfterAComment(t *testing.T) {
	for _, text := range []string{"/*\n*/ {\n\"a\": oops}", "{\n\n/* open", "{\"a\":\n1,\n}"} {
		if _, err := rubyjson.Parse("f.json", text); err == nil || !strings.HasPrefix(err.Error(), "f.json:3:") && !strings.HasPrefix(err.Error(), "f.json:2:2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
