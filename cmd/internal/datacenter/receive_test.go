package datacenter

import (
	"encoding/json/v2"
	"testing"

	"bunraku/events"
	"bunraku/projections"
)

func TestAPeerIsHeldToTheTerms(t *testing.T) {
	known := &projections.Link{
		Peer: "ber", Terms: events.Terms{Types: []string{"host"}, Environments: []string{"production"}, Facts: []string{"ip"}},
	}
	const node, export = `"name":"a","environment":"production"`, `"type":"Host","title":"a","exported":true`
	for text, accepted := range map[string]bool{
		`{` + node + `,"facts":{"ip":"x"},"resources":[{` + export + `}]}`:           true,
		`{` + node + `,"resources":[{"type":"Exec","title":"a","exported":true}]}`:   false,
		`{` + node + `,"resources":[{` + export + `,"sensitive_parameters":["x"]}]}`: false,
		`{` + node + `,"resources":[null]}`:                                          false,
		`{` + node + `,"facts":{"serial":"x"}}`:                                      false,
		`{` + node + `,"classes":["Web"]}`:                                           false,
		`{"name":"a","environment":"testing"}`:                                       false,
		`{"name":"ams/a","environment":"production"}`:                                false,
		`null`: false,
	} {
		var sent batch
		if err := json.Unmarshal([]byte(`{"peer":"cph","nodes":[`+text+`]}`), &sent); err != nil {
			t.Fatal(err)
		}
		_, change, err := consider(known, sent)
		if imported, ok := change.(*events.ExportsImported); ok != accepted || (err == nil) != accepted || ok && imported.Peer != "ber" {
			t.Errorf("%s: got %v, %v", text, change, err)
		}
	}
}
