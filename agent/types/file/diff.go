package file

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"bunraku/agent/system"
)

// maxDiffed bounds each side of a diff, which goes into the report.
const maxDiffed = 1 << 20

// showDifference logs how the content is about to change, if that is wanted.
func (t *turn) showDifference(ctx context.Context) {
	if !t.host.ShowDiff || !t.showDiff {
		return
	}
	if t.secret {
		t.scope.Log(t.scope.Level, "[diff redacted]")
		return
	}
	difference, err := t.difference(ctx)
	if err != nil {
		difference = "no diff: " + err.Error()
	}
	t.scope.Log(t.scope.Level, difference)
}

func (t *turn) difference(ctx context.Context) (string, error) {
	place, err := system.Locate(t.path, t.query.FollowLinks)
	if err != nil {
		return "", err
	}
	defer place.Close()
	var before string
	err = onOpened(place, func(old *os.File, _ uint32) (err error) {
		before, err = readText(old)
		return err
	})
	if err != nil {
		return "", err
	}
	content, err := t.open(ctx)
	if err != nil {
		return "", err
	}
	defer content.Close()
	after, err := readText(content)
	if err != nil {
		return "", err
	}
	return "\n" + udiff.Unified(t.path, t.path+" (new)", before, after), nil
}

func readText(content io.Reader) (string, error) {
	bytes, err := io.ReadAll(io.LimitReader(content, maxDiffed+1))
	switch text := string(bytes); {
	case err != nil:
		return "", err
	case len(text) > maxDiffed:
		return "", errors.New("the content is over 1 MiB")
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", errors.New("the content is not text")
	default:
		return text, nil
	}
}
