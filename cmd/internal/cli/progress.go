package cli

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"bunraku/cmd/internal/history"
)

// progressLineInterval is the gap between lines where no bar can be drawn.
const progressLineInterval = 2 * time.Second

// progress shows how far a long job has come, on standard error: as a bar on a
// terminal, and else as a line now and then.
type progress struct {
	out      io.Writer
	label    string
	lastLine time.Time

	display *mpb.Progress
	bar     *mpb.Bar
}

func newProgress(command *cobra.Command, label string) *progress {
	p := &progress{out: command.ErrOrStderr(), label: label, lastLine: time.Now()}
	if isatty.IsTerminal(os.Stderr.Fd()) {
		p.display = mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(40))
		p.bar = p.display.AddBar(0,
			mpb.PrependDecorators(decor.Name(label, decor.WC{W: 20, C: decor.DindentRight})),
			mpb.AppendDecorators(decor.CountersNoUnit("%d/%d  "), decor.Elapsed(decor.ET_STYLE_GO)))
	}
	return p
}

func (p *progress) set(done, total int) {
	if p.bar != nil {
		p.bar.SetTotal(int64(total), false)
		p.bar.SetCurrent(int64(done))
	} else if done == total || time.Since(p.lastLine) >= progressLineInterval {
		fmt.Fprintf(p.out, "%s: %d/%d\n", p.label, done, total)
		p.lastLine = time.Now()
	}
}

// close leaves the bar as it stands. A nil progress has nothing to close.
func (p *progress) close() {
	if p != nil && p.bar != nil {
		p.bar.Abort(false)
		p.display.Wait()
	}
}

// follow shows a long job's progress and returns its outcome.
func follow[T any](command *cobra.Command, label string, job iter.Seq2[history.News[T], error]) (outcome T, _ error) {
	var bar *progress
	defer func() { bar.close() }()
	for news, err := range job {
		switch {
		case err != nil:
			return outcome, err
		case news.Outcome != nil:
			return *news.Outcome, nil
		case bar == nil:
			bar = newProgress(command, label)
		}
		bar.set(news.Done, news.Total)
	}
	return outcome, errors.New("the server gave no outcome")
}
