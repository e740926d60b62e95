package value

import (
	"bytes"
	"encoding/json/jsontext"
	"testing"
)

func TestQuotingAgreesWithTheLibraryForEveryByteAtEveryPlace(t *testing.T) {
	for _, around := range []string{"abcdefghijklmnopqrst", "a\"b\\c\nd !#[]~\x7f/<>&é"} {
		for place := range len(around) {
			for b := range 256 {
				text := around[:place] + string([]byte{byte(b)}) + around[place:]
				want, wantErr := jsontext.AppendQuote([]byte("before"), text)
				got, err := AppendJSONString([]byte("before"), text)
				if !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
					t.Fatalf("%q gave %s, %v; want %s, %v", text, got, err, want, wantErr)
				}
			}
		}
	}
}
