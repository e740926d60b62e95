package puppetapi

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/web"
)

// WithStatus marks the errors that a caller is told of, each with its HTTP status.
func WithStatus(err error) error {
	if _, marked := errors.AsType[*web.Error](err); marked || err == nil {
		return err
	}
	_, failedCompile := errors.AsType[*core.CompileError](err)
	var status int
	switch {
	case failedCompile, errors.Is(err, fileserver.ErrUnservable):
		status = http.StatusInternalServerError
	case errors.Is(err, core.ErrUnknownNode), errors.Is(err, core.ErrDeactivated), errors.Is(err, core.ErrNoEnvironment):
		status = http.StatusNotFound
	case errors.Is(err, core.ErrIdentityConflict):
		status = http.StatusBadRequest
	case errors.Is(err, core.ErrBusy):
		status = http.StatusServiceUnavailable
	case errors.Is(err, fileserver.ErrOutside), errors.Is(err, fileserver.ErrDenied):
		status = http.StatusForbidden
	default:
		return err
	}
	return &web.Error{Status: status, Cause: err}
}

// failInJSON writes an error as /puppet/v3 does. An agent moves on to its next
// source only for RESOURCE_NOT_FOUND.
func failInJSON(w http.ResponseWriter, failure *web.Error) {
	kind := "RUNTIME_ERROR"
	if failure.Status == http.StatusNotFound && !errors.Is(failure, core.ErrNoEnvironment) {
		kind = "RESOURCE_NOT_FOUND"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(failure.Status)
	// If this cannot be sent, there is no one left to tell.
	_ = json.MarshalWrite(w, map[string]string{"message": failure.Error(), "issue_kind": kind},
		json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

func notFound(format string, arguments ...any) error {
	return &web.Error{Status: http.StatusNotFound, Cause: fmt.Errorf(format, arguments...)}
}

// orNotFound gives a missing file its status.
func orNotFound(err error, r request) error {
	if errors.Is(err, fs.ErrNotExist) {
		return notFound("there is no file %s", r.PathValue("path"))
	}
	return err
}
