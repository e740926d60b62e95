// Package demo runs a server on a built-in site, and shows it off with the
// commands that an operator would type.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bunraku/cmd/internal/operator"
)

//go:embed site
var site embed.FS

// Options say what the demo does and how it runs commands.
type Options struct {
	// Serve keeps the server up after the tour.
	Serve bool
	Out   io.Writer
	// Bunraku runs one command.
	Bunraku func(ctx context.Context, out, messages io.Writer, args ...string) error
}

type demo struct {
	Options
	ctx    context.Context
	folder string
	// err is the first failure. After it, every step does nothing.
	err error
}

// Run returns when the tour is over or, if it serves, when the context ends.
func Run(ctx context.Context, options Options) (err error) {
	folder, err := os.MkdirTemp("", "bunraku-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	files, _ := fs.Sub(site, "site") // fails only on a bad name
	if err := os.CopyFS(folder, files); err != nil {
		return err
	}
	serving, stop := context.WithCancelCause(ctx)
	d := &demo{Options: options, ctx: serving, folder: folder}
	stopped := make(chan error, 1)
	go func() {
		err := d.Bunraku(serving, io.Discard, io.Discard, "server", "--data", d.path("data"), "--certname", "localhost", "--datacenter", "demo",
			"--environmentpath", d.path("environments"), "--basemodulepath", d.path("modules"), "--listen", "127.0.0.1:0", "--bus-listen", "127.0.0.1:0")
		stop(err)
		stopped <- err
	}()
	d.awaitServer()
	if d.tour(); options.Serve && d.err == nil {
		d.serve()
	}
	stop(nil)
	if err := <-stopped; err != nil || ctx.Err() != nil {
		return err
	}
	return d.err
}

func (d *demo) path(name string) string { return filepath.Join(d.folder, name) }

// pause reports whether the demo goes on.
func (d *demo) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-d.ctx.Done():
		d.fail(context.Cause(d.ctx))
	}
	return d.err == nil
}

func (d *demo) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *demo) awaitServer() {
	for d.pause(10 * time.Millisecond) {
		if err := d.Bunraku(d.ctx, io.Discard, io.Discard, "status", "--data", d.path("data")); !errors.Is(err, operator.ErrNoServer) {
			d.fail(err)
			return
		}
	}
}

func (d *demo) say(format string, arguments ...any) {
	if d.err == nil {
		_, d.err = fmt.Fprintf(d.Out, format+"\n", arguments...)
	}
}

// quietly runs an operator's command and returns what it printed.
func (d *demo) quietly(args ...string) string {
	var out, messages strings.Builder
	if d.err == nil {
		if err := d.Bunraku(d.ctx, &out, &messages, append(args, "--data", d.path("data"))...); err != nil {
			d.fail(fmt.Errorf("%s%w", &messages, err))
		}
	}
	return out.String()
}

// show runs a command in view.
func (d *demo) show(args ...string) {
	typed := strings.Join(args, " ")
	if last := args[len(args)-1]; strings.Contains(last, "[") {
		typed = strings.TrimSuffix(typed, last) + "'" + last + "'"
	}
	d.print("$ bunraku " + typed + "\n" + d.quietly(args...))
}

// print indents text, and leaves the temporary folder out of its paths.
func (d *demo) print(text string) {
	for line := range strings.Lines(strings.ReplaceAll(text, d.folder+"/", "")) {
		d.say("%s", strings.TrimRight("   "+line, " \n"))
	}
}

func (d *demo) write(name, content string) string {
	d.fail(os.WriteFile(d.path(name), []byte(content), 0o600))
	return d.path(name)
}
