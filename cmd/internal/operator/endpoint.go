// Package operator carries operators' commands to a server. An endpoint is
// declared once, with its types, and both sides use the declaration.
package operator

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"bunraku/cmd/internal/web"
)

const (
	pathPrefix     = "/bunraku/v1/"
	defaultMaxBody = 64 << 20
)

// Endpoint is a request with one reply, both in JSON.
type Endpoint[In, Out any] struct {
	Name string
	// Grant opens the endpoint to callers who are not operators.
	Grant web.Grant
	// MaxBody is in bytes. Zero means 64 MiB.
	MaxBody int64
}

// Serve adds the endpoint to a server.
func (e Endpoint[In, Out]) Serve(mux *web.Mux, answer func(context.Context, web.Caller, In) (Out, error)) {
	mux.Handle(route(e.Name, e.Grant, e.MaxBody, func(w http.ResponseWriter, r *web.Request, in In) error {
		out, err := answer(r.Context(), r.Caller, in)
		if err != nil {
			return err
		}
		return web.ReplyJSON(w, r, out)
	}))
}

// Call asks a server.
func (e Endpoint[In, Out]) Call(ctx context.Context, client *Client, in In) (out Out, err error) {
	body, err := post(ctx, client, e.Name, in)
	if err != nil {
		return out, err
	}
	defer body.Close()
	if err := json.UnmarshalRead(body, &out); err != nil {
		return out, fmt.Errorf("reading the server's reply: %w", err)
	}
	return out, nil
}

// Stream is a request whose reply is a series of items, sent as they come.
type Stream[In, Item any] struct {
	Name string
	// Grant and MaxBody are as in Endpoint.
	Grant   web.Grant
	MaxBody int64
}

// frame is one line of a stream. The last has Done or Error, which tells a
// finished stream from a broken one.
type frame[Item any] struct {
	Item  *Item  `json:"item,omitzero"`
	Error string `json:"error,omitzero"`
	Done  bool   `json:"done,omitzero"`
}

// Serve adds the stream to a server. Only one goroutine may call send at a time.
func (s Stream[In, Item]) Serve(mux *web.Mux, answer func(ctx context.Context, caller web.Caller, in In, send func(Item) error) error) {
	mux.Handle(route(s.Name, s.Grant, s.MaxBody, func(w http.ResponseWriter, r *web.Request, in In) error {
		w.Header().Set("Content-Type", "application/jsonl")
		encoder := jsontext.NewEncoder(w, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		started := false
		err := answer(r.Context(), r.Caller, in, func(item Item) error {
			started = true
			if err := json.MarshalEncode(encoder, frame[Item]{Item: &item}); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		})
		switch {
		case err == nil:
			return json.MarshalEncode(encoder, frame[Item]{Done: true})
		case started:
			return json.MarshalEncode(encoder, frame[Item]{Error: err.Error()})
		}
		return err
	}))
}

// Call asks a server, and yields its items. An error is the last thing yielded.
func (s Stream[In, Item]) Call(ctx context.Context, client *Client, in In) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var none Item
		body, err := post(ctx, client, s.Name, in)
		if err != nil {
			yield(none, err)
			return
		}
		defer body.Close()
		decoder := jsontext.NewDecoder(body)
		for {
			var next frame[Item]
			switch err := json.UnmarshalDecode(decoder, &next); {
			case err != nil && ctx.Err() != nil:
				yield(none, ctx.Err())
			case err != nil:
				yield(none, fmt.Errorf("the server's reply broke off: %w", err))
			case next.Error != "":
				yield(none, errors.New(next.Error))
			case next.Item != nil && yield(*next.Item, nil):
				continue
			}
			return
		}
	}
}

func route[In any](name string, grant web.Grant, maxBody int64, handle func(http.ResponseWriter, *web.Request, In) error) web.Route {
	if maxBody == 0 {
		maxBody = defaultMaxBody
	}
	return web.Route{
		Pattern: "POST " + pathPrefix + name,
		Allow:   web.Granted(grant),
		MaxBody: maxBody,
		Handle: func(w http.ResponseWriter, r *web.Request) error {
			var in In
			if err := r.ReadJSON(&in, json.RejectUnknownMembers(true)); err != nil {
				return err
			}
			return handle(w, r, in)
		},
	}
}

func post[In any](ctx context.Context, client *Client, name string, in In) (io.ReadCloser, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	return client.Do(ctx, http.MethodPost, pathPrefix+name, body)
}
