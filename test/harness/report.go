package harness

import (
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
)

// Report sends a run of a node that has one event and one log line, both with the message.
// The status is changed or failed.
func (s *Server) Report(certname, status, message string) {
	s.t.Helper()
	now, outcome := time.Now().UTC().Format(time.RFC3339Nano), map[string]string{"changed": "success", "failed": "failure"}[status]
	body := fmt.Sprintf(`{"host":%q,"time":%q,"environment":"production","status":%q,"report_format":12,"transaction_uuid":%q,
		"puppet_version":"8.10.0","configuration_version":"1","metrics":{"time":{"name":"time","values":[["total","Total",1.5]]}},
		"logs":[{"level":"notice","source":"Puppet","message":%[5]q,"time":%[2]q,"tags":["notice"]}],
		"resource_statuses":{"File[/etc/app.conf]":{"resource_type":"File","title":"/etc/app.conf","changed":true,
			"containment_path":["Stage[main]","App","File[/etc/app.conf]"],
			"events":[{"property":"mode","previous_value":"0600","desired_value":"0644","status":%[6]q,"message":%[5]q,"time":%[2]q}]}}}`,
		certname, now, status, uuid.NewString(), message, outcome)
	s.Request(http.MethodPut, "/puppet/v3/report/"+certname+"?environment=production", body,
		"Content-Type", "application/json", "Accept", "application/json").Expect(s.t, http.StatusOK)
}
