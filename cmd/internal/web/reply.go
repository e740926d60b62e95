package web

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Below this size, compressing saves no packet.
const smallestCompressed = 1400

// mostPreallocated bounds what a Content-Length alone can make the server allocate.
const mostPreallocated = 1 << 20

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only on a bad level
	return compressor
}}

// ReadBody returns the whole of the request's body.
func (r *Request) ReadBody() ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), mostPreallocated)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return nil, BadRequest(err)
	}
	return body.Bytes(), nil
}

// Reply sends a body with status 200, compressed if the caller asks for that.
func Reply(w http.ResponseWriter, r *Request, contentType string, body []byte) error {
	header := w.Header()
	header.Set("Content-Type", contentType)
	if len(body) < smallestCompressed || !acceptsGzip(r) {
		header.Set("Content-Length", strconv.Itoa(len(body)))
		_, err := w.Write(body)
		return err
	}
	header.Set("Content-Encoding", "gzip")
	header.Add("Vary", "Accept-Encoding")
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(w)
	if _, err := compressor.Write(body); err != nil {
		return err
	}
	return compressor.Close()
}

// ReplyJSON sends a value as JSON. Bytes that are not UTF-8 become U+FFFD.
func ReplyJSON[T any](w http.ResponseWriter, r *Request, data T) error {
	body, err := json.Marshal(data, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return Reply(w, r, "application/json", body)
}

func acceptsGzip(r *Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, weight, _ := strings.Cut(offer, ";")
		if strings.TrimSpace(name) == "gzip" {
			quality, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(weight), "q="), 64)
			return err != nil || quality > 0
		}
	}
	return false
}

// ReadJSON decodes the request's body, which must be declared as JSON.
func (r *Request) ReadJSON(into any, options ...json.Options) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" && kind != "text/pson" {
		return Errorf(http.StatusUnsupportedMediaType, "the request must be application/json")
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into, options...); err != nil {
		return BadRequest(err)
	}
	return nil
}
