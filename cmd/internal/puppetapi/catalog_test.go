package puppetapi

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"strings"
	"testing"

	"bunraku/cmd/internal/web"
)

func TestKeptParametersDoNotKeepTheirForms(t *testing.T) {
	const forms, size = 32, 1 << 20
	var kept []string
	handler := v3Handler(func(_ http.ResponseWriter, r request) error {
		kept = append(kept, r.parameters.Get("environment"), r.parameters.Get("checksum_type"))
		return nil
	})
	before := liveHeap()
	for range forms {
		get := httptest.NewRequest(http.MethodGet, "/?environment=production&checksum_type=sha256&facts="+strings.Repeat("x", size), nil)
		if err := handler.serve(nil, &web.Request{Request: get}); err != nil {
			t.Fatal(err)
		}
	}
	if grown := liveHeap() - before; grown > forms*size/2 {
		t.Errorf("%d short texts hold %d bytes", len(kept), grown)
	}
	runtime.KeepAlive(kept)
}

func liveHeap() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func FuzzUnescape(f *testing.F) {
	for _, seed := range []string{"", "a+b%2B%7b%7D", "100%", "%4", "%zz%41", "%41"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := string(unescape(url.QueryEscape(text))); got != text {
			t.Errorf("%q came back as %q", text, got)
		}
		if want, err := url.QueryUnescape(text); string(unescape(text)) != want && err == nil {
			t.Errorf("%q gave %q", text, unescape(text))
		}
	})
}
