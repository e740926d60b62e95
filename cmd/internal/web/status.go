package web

import (
	"encoding/json/v2"
	"net/http"
)

// ServiceState is the part of a service's status that Puppet's status API defines for every service.
type ServiceState struct {
	// State is "running" or "error".
	State  string  `json:"state"`
	Alerts []Alert `json:"active_alerts"`
}

// Alert is why a service is not running.
type Alert struct {
	Severity string `json:"severity"`
	Message  string `json:"message"`
}

// NewServiceState returns the state for the result of a readiness check. Anyone may read the error's text.
func NewServiceState(notReady error) ServiceState {
	if notReady == nil {
		return ServiceState{State: "running"}
	}
	return ServiceState{State: "error", Alerts: []Alert{{Severity: "error", Message: notReady.Error()}}}
}

// ReplySimple sends the state as plain text.
func (s ServiceState) ReplySimple(w http.ResponseWriter) error {
	return s.reply(w, "text/plain", []byte(s.State))
}

// ReplyStatus sends a document that contains state.
func ReplyStatus[T any](w http.ResponseWriter, state ServiceState, document T) error {
	body, err := json.Marshal(document, json.Deterministic(true))
	if err != nil {
		return err
	}
	return state.reply(w, "application/json", body)
}

// reply sets no Retry-After, on which an agent would wait instead of trying the next server in server_list.
func (s ServiceState) reply(w http.ResponseWriter, contentType string, body []byte) error {
	w.Header().Set("Content-Type", contentType)
	if len(s.Alerts) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, err := w.Write(body)
	return err
}
