package cli

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/words"
)

// A request holds this many nodes, or fewer if their facts are large.
const (
	batchNodes = 50
	batchBytes = 4 << 20
)

func factsCommand() *cobra.Command {
	return commandGroup("facts", "Submit nodes' facts", factsSubmitCommand())
}

// submitted is what `facts submit` did.
type submitted struct {
	Submitted int `json:"submitted"`
	*control.Settled
}

func factsSubmitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "submit FILE",
		Short: "Submit facts for nodes, as JSON lines",
		Long: "Submit facts for nodes. Each line of FILE, or of standard input for -, is a JSON object with certname, facts " +
			"and optionally extensions and environment. Nothing is sent unless every line is good.",
		Args: cobra.ExactArgs(1),
	}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	wait := command.Flags().Bool("wait", false, "return when all catalogs have settled, and fail if one of these nodes has none")
	command.RunE = func(command *cobra.Command, args []string) error {
		text, err := readInput(command, args[0])
		if err != nil {
			return err
		}
		lines, err := splitFacts(args[0], text)
		if err != nil {
			return err
		}
		client, err := connect()
		if err != nil {
			return err
		}
		result := submitted{}
		if result.Submitted, err = sendFacts(command, client, lines); err != nil {
			return fmt.Errorf("after %d of %s were acknowledged: %w", result.Submitted, words.Count(len(lines), "submission"), err)
		}
		if *wait {
			if result.Settled, err = awaitCatalogs(command, client); err != nil {
				return fmt.Errorf("all facts are stored, but the wait for catalogs ended: %w", err)
			}
			result.Failures = failuresAmong(result.Failures, lines)
		}
		return result.print(command, *asJSON)
	}
	return command
}

// factsLine is one node's JSON, kept as text: parsed facts are several times larger.
type factsLine struct {
	certname string
	text     []byte
}

func splitFacts(path string, text []byte) ([]factsLine, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if bytes.HasPrefix(text, []byte{0xff, 0xfe}) || bytes.HasPrefix(text, []byte{0xfe, 0xff}) {
		return nil, fmt.Errorf("%s is in UTF-16: save it as UTF-8", path)
	}
	var lines []factsLine
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")
		start := len(text) - len(rest)
		var node control.NodeFacts
		err := json.UnmarshalDecode(decoder, &node)
		// Not errors.Is: the end of the file in mid-value is no clean end.
		if err == io.EOF { //nolint:errorlint
			break
		} else if err == nil {
			err = node.Check()
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, 1+bytes.Count(text[:start], []byte("\n")), err)
		}
		lines = append(lines, factsLine{node.Certname, text[start:decoder.InputOffset()]})
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no node", path)
	}
	return lines, nil
}

func sendFacts(command *cobra.Command, client *operator.Client, lines []factsLine) (sent int, _ error) {
	bar := newProgress(command, "submitting")
	defer bar.close()
	for sent < len(lines) {
		var request control.SubmitRequest
		for size := 0; sent+len(request.Nodes) < len(lines) && len(request.Nodes) < batchNodes && size < batchBytes; {
			line := lines[sent+len(request.Nodes)]
			var node control.NodeFacts
			if err := json.Unmarshal(line.text, &node); err != nil {
				return sent, err
			}
			request.Nodes, size = append(request.Nodes, node), size+len(line.text)
		}
		if _, err := control.Submit.Call(command.Context(), client, request); err != nil {
			return sent, err
		}
		sent += len(request.Nodes)
		bar.set(sent, len(lines))
	}
	return sent, nil
}

func awaitCatalogs(command *cobra.Command, client *operator.Client) (*control.Settled, error) {
	var bar *progress
	defer func() { bar.close() }()
	pass := 0
	for news, err := range control.Settle.Call(command.Context(), client, struct{}{}) {
		if err != nil {
			return nil, err
		}
		if news.Outcome != nil {
			return news.Outcome, nil
		}
		if news.Pass != pass {
			bar.close()
			pass, bar = news.Pass, newProgress(command, fmt.Sprintf("compiling, pass %d", news.Pass))
		}
		bar.set(news.Done, news.Total)
	}
	return nil, context.Canceled
}

func failuresAmong(failures []core.NodeFailure, lines []factsLine) []core.NodeFailure {
	ours := make(map[string]bool, len(lines))
	for _, line := range lines {
		ours[line.certname] = true
	}
	return slices.DeleteFunc(failures, func(failure core.NodeFailure) bool { return !ours[failure.Node] })
}

func (s submitted) print(command *cobra.Command, asJSON bool) (err error) {
	var trouble error
	if s.Settled != nil {
		if len(s.Failures) > 0 {
			printFailures(command.ErrOrStderr(), s.Failures)
			trouble = fmt.Errorf("%s failed to compile", words.Count(len(s.Failures), "node"))
		}
		if len(s.Unsettled) > 0 {
			trouble = errors.Join(trouble, fmt.Errorf("exports do not settle among %s", strings.Join(s.Unsettled, ", ")))
		}
	}
	switch {
	case asJSON:
		err = printJSON(command.OutOrStdout(), s)
	case s.Settled != nil && trouble == nil:
		_, err = fmt.Fprintf(command.OutOrStdout(), "%s submitted, and all catalogs have settled\n", words.Count(s.Submitted, "node"))
	default:
		_, err = fmt.Fprintf(command.OutOrStdout(), "%s submitted\n", words.Count(s.Submitted, "node"))
	}
	return errors.Join(trouble, err)
}
