package offline

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"bunraku/compiler"
	"bunraku/compiler/diagnostic"
	"bunraku/events/catalog"
	"bunraku/events/mask"
)

// maxRequest bounds one line of a batch, in bytes.
const maxRequest = 64 << 20

// Serve answers each line of in, a JSON Request, with one line of out: a catalog
// and its exports, or an error. A request that fails does not end the batch.
func (s *Site) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 0, 64<<10), maxRequest)
	var answer []byte
	for lines.Scan() && ctx.Err() == nil {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		result, err := s.compileLine(ctx, line)
		if err == nil {
			answer, err = appendResult(answer[:0], result)
		}
		if err != nil {
			if answer, err = describeFailure(result, err); err != nil {
				return err
			}
		}
		answer = append(answer, '\n')
		if _, err := out.Write(answer); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a request is longer than the limit of %d MiB", maxRequest>>20)
	}
	return errors.Join(lines.Err(), ctx.Err())
}

func (s *Site) compileLine(ctx context.Context, line []byte) (*compiler.Result, error) {
	request := Request{Environment: "production"}
	if err := json.Unmarshal(line, &request); err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	if request.Certname == "" {
		return nil, errors.New("the request has no certname")
	}
	return s.Compile(ctx, request)
}

func appendResult(out []byte, result *compiler.Result) ([]byte, error) {
	out, err := result.Catalog.AppendJSON(append(out, `{"catalog":`...))
	out = append(out, `,"exports":[`...)
	exports := exportsAsCollected(result)
	for i := 0; i < len(exports) && err == nil; i++ {
		if i > 0 {
			out = append(out, ',')
		}
		out, err = exports[i].AppendJSON(out)
	}
	return append(out, "]}"...), err
}

// exportsAsCollected shows an export that the node collects itself as its
// catalog has it, with the collector's overrides. A batch is for comparing with
// Puppet, which knows no other form; other nodes get the export as declared.
func exportsAsCollected(result *compiler.Result) []*catalog.Resource {
	collected := map[string]*catalog.Resource{}
	for _, resource := range result.Catalog.Resources {
		if resource.Exported {
			collected[resource.Ref()] = resource
		}
	}
	exports := make([]*catalog.Resource, len(result.Exports))
	for i, export := range result.Exports {
		exports[i] = cmp.Or(collected[export.Ref()], export)
	}
	return exports
}

func describeFailure(result *compiler.Result, failure error) ([]byte, error) {
	var answer struct {
		Error struct {
			Message string `json:"message"`
			File    string `json:"file"`
			Line    int    `json:"line,omitzero"`
		} `json:"error"`
	}
	problem := diagnostic.From(failure, diagnostic.Place{})
	answer.Error.File, answer.Error.Line = problem.File, problem.Line
	problem.Place = diagnostic.Place{}
	answer.Error.Message = problem.Error()
	if result != nil {
		answer.Error.Message = mask.New(result.Secrets...).Text(answer.Error.Message)
	}
	return json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
}
