package console

import (
	"net/http"
	"slices"
	"strconv"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/history"
	"bunraku/cmd/internal/web"
	"bunraku/events/catalog/diff"
)

func showTimeline(v *visit) (shown nodeListing[history.Entry], err error) {
	if shown.Header, err = v.header("Timeline"); err != nil {
		return shown, err
	}
	entries, err := v.history.Timeline(v.Context(), shown.Header.Certname)
	slices.Reverse(entries)
	shown.listing = paginate(v, entries)
	return shown, err
}

type diffPage struct {
	nodeListing[diff.Change]
	history.Difference
}

func showDiff(v *visit) (shown diffPage, err error) {
	if shown.Header, err = v.header("Timeline"); err != nil {
		return shown, err
	}
	point := func(name string) control.Moment {
		sequence, _ := strconv.ParseUint(v.URL.Query().Get(name), 10, 64) // anything else leaves it unset
		return control.Moment{Sequence: sequence}
	}
	shown.Difference, err = v.history.Diff(v.Context(), history.DiffRequest{Node: shown.Header.Certname, From: point("from"), To: point("to")})
	shown.listing = paginate(v, shown.Changes)
	return shown, notFound(err)
}

type whyPage struct {
	Header header
	history.Explanation
}

func showWhy(v *visit) (shown whyPage, err error) {
	if shown.Header, err = v.header("Catalog"); err != nil {
		return shown, err
	}
	shown.Explanation, err = v.history.Why(v.Context(), v.state, history.WhyRequest{Node: shown.Header.Certname, Resource: v.URL.Query().Get("resource")})
	return shown, notFound(err)
}

func notFound(err error) error {
	if err != nil {
		return web.Errorf(http.StatusNotFound, "%w", err)
	}
	return nil
}
