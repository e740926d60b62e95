package cli

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
)

const logLevelFlag = "log-level"

// jsonFlag adds --json to a command that prints data.
func jsonFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print JSON")
}

// printJSON writes one value as one line.
func printJSON[T any](out io.Writer, data T) error {
	text, err := json.Marshal(data, json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = out.Write(append(text, '\n'))
	return err
}

// newLogger logs to standard error: for people on a terminal, else as JSON lines.
func newLogger(command *cobra.Command) (zerolog.Logger, error) {
	level, err := zerolog.ParseLevel(command.Flag(logLevelFlag).Value.String())
	if err != nil {
		return zerolog.Nop(), fmt.Errorf("--%s: %w", logLevelFlag, err)
	}
	out := command.ErrOrStderr()
	if isatty.IsTerminal(os.Stderr.Fd()) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger(), nil
}

func printWarnings(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(command.ErrOrStderr(), "Warning:", oneLine(warning))
	}
}

// newTable lines up tab-separated columns on standard output.
func newTable(command *cobra.Command) *tabwriter.Writer {
	return tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
}

// oneLine keeps a site's text from breaking a line or steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// printReport prints data as JSON, or as its text, which keeps its lines and tabs but cannot steer the terminal.
func printReport[T fmt.Stringer](command *cobra.Command, report T, asJSON bool) error {
	if asJSON {
		return printJSON(command.OutOrStdout(), report)
	}
	var text strings.Builder
	for line := range strings.Lines(report.String()) {
		text.WriteString(oneLine(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")) + "\n")
	}
	_, err := fmt.Fprint(command.OutOrStdout(), text.String())
	return err
}

// keepOutputPrivate closes to other users the file that standard output was
// redirected to, since the usual umask would let them read a secret in it.
func keepOutputPrivate(command *cobra.Command) error {
	file, isFile := command.OutOrStdout().(*os.File)
	if !isFile {
		return nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	if file.Chmod(0o600) != nil {
		return errors.New("other users can read the file that the output goes to: remove it, and run `umask 077` first")
	}
	return nil
}
