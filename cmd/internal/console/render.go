package console

import (
	"bytes"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"bunraku/cmd/internal/web"
	"bunraku/cmd/internal/words"
	"bunraku/events/value"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("").Funcs(template.FuncMap{
		"ago": ago, "count": words.Count, "nodeURL": nodeURL, "shortPath": shortPath, "patchLines": patchLines, "hasPrefix": strings.HasPrefix,
		"stamp":  func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"member": func(record value.Value, name string) string { return spell(value.Dig(record, name)) },
	}).ParseFS(files, "pages/layout.html"))
	pages := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html") // fails only on a bad pattern
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(files, name))
	}
	return pages
})

func render[T any](w http.ResponseWriter, r *web.Request, status int, name string, shown page[T]) error {
	const html = "text/html; charset=utf-8"
	var body bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&body, "layout", shown); err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if status == http.StatusOK {
		return web.Reply(w, r, html, body.Bytes())
	}
	header.Set("Content-Type", html)
	w.WriteHeader(status)
	_, err := body.WriteTo(w)
	return err
}

type message struct{ Heading, Text string }

func showMessage(w http.ResponseWriter, r *web.Request, status int, sections []link, heading, text string) error {
	return render(w, r, status, "message", page[message]{Title: heading, Sections: sections, Content: message{heading, text}})
}

func nodeURL(certname string) string { return "/console/nodes/" + url.PathEscape(certname) }

func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%d min ago", since/time.Minute)
	case since < 48*time.Hour:
		return fmt.Sprintf("%d h ago", since/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", since/(24*time.Hour))
	}
}

// shortPath keeps enough of a path to name a module's file.
func shortPath(whole string) string {
	segments := strings.Split(whole, "/")
	return strings.Join(segments[max(0, len(segments)-3):], "/")
}

type patchLine struct{ Class, Text string }

func patchLines(patch string) (lines []patchLine) {
	classes := map[byte]string{'+': "added", '-': "removed", '@': "faint"}
	for line := range strings.Lines(patch) {
		lines = append(lines, patchLine{classes[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines
}

// named is a value, spelt, with its name.
type named struct{ Name, Text string }

// spell gives text bare, nothing for undef, and the rest as JSON.
func spell(v value.Value) string {
	if text, bare := v.(value.String); bare || v == value.Undef {
		return string(text)
	}
	encoded, err := value.AppendJSON(nil, v)
	if err != nil {
		return err.Error()
	}
	return string(encoded)
}

const pageSize = 100

// listing is one page of a list, with the text that it was filtered by.
type listing[T any] struct {
	Rows  []T
	Find  string
	Pager pager
}

type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate cuts out the page that the request asks for.
func paginate[T any](v *visit, rows []T) listing[T] {
	parameters := v.URL.Query()
	pages := max(1, (len(rows)+pageSize-1)/pageSize)
	number, _ := strconv.Atoi(parameters.Get("page")) // anything else is the first page
	number = min(max(number, 1), pages)
	linkTo := func(other int) string {
		if other < 1 || other > pages {
			return ""
		}
		parameters.Set("page", strconv.Itoa(other))
		return "?" + parameters.Encode()
	}
	first, last := (number-1)*pageSize, min(number*pageSize, len(rows))
	return listing[T]{rows[first:last], parameters.Get("find"), pager{first + 1, last, len(rows), linkTo(number - 1), linkTo(number + 1)}}
}

// finder returns a test of whether any of a row's texts holds what the request searches for.
func (v *visit) finder() func(texts ...string) bool {
	wanted := strings.ToLower(strings.TrimSpace(v.URL.Query().Get("find")))
	return func(texts ...string) bool {
		return wanted == "" || strings.Contains(strings.ToLower(strings.Join(texts, "\n")), wanted)
	}
}
