package control

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
)

// Status reports on the whole server.
var Status = operator.Endpoint[struct{}, StatusReply]{Name: "status", Grant: web.Read}

// StatusReply is the pipeline's status, and that of the server's other parts.
type StatusReply struct {
	core.Status
	Parts map[string]Part `json:"parts,omitempty"`
}

// Part is one section's report.
type Part struct {
	// Lines are for people, and Data says the same for programs.
	Lines []string       `json:"lines"`
	Data  jsontext.Value `json:"data"`
}

// Section is a part of the server that has something to add to the status.
type Section struct {
	name   string
	report func(context.Context) (Part, error)
}

// NewSection makes a section from a function that gives its data, and the same in lines.
func NewSection[T any](name string, report func(context.Context) (data T, lines []string, err error)) Section {
	return Section{name, func(ctx context.Context) (part Part, err error) {
		var data T
		if data, part.Lines, err = report(ctx); err == nil {
			part.Data, err = json.Marshal(data, json.Deterministic(true))
		}
		return part, err
	}}
}

func (h handlers) status(ctx context.Context, _ web.Caller, _ struct{}) (StatusReply, error) {
	status, err := h.Status(ctx)
	if err != nil {
		return StatusReply{}, err
	}
	reply := StatusReply{Status: *status, Parts: map[string]Part{}}
	for _, section := range h.sections {
		part, err := section.report(ctx)
		if err != nil {
			part = Part{Lines: []string{"unknown: " + err.Error()}, Data: jsontext.Value("null")}
		}
		reply.Parts[section.name] = part
	}
	return reply, nil
}
