package demo

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/google/uuid"

	"bunraku/cmd/internal/operator"
)

const (
	simulatedWebServers = 40
	runInterval         = 400 * time.Millisecond
)

// serve grows the fleet, and has its nodes check in and report until the demo is stopped.
func (d *demo) serve() {
	fleet := []node{{"lb", 1}, {"lb", 2}, {"monitor", 1}}
	for number := 2; number <= simulatedWebServers; number++ {
		fleet = append(fleet, node{"web", number})
	}
	d.quietly("facts", "submit", "--wait", d.factsFile("fleet.jsonl", 2000, fleet...))
	client, err := operator.Local(d.path("data"))
	d.fail(err)
	for _, host := range fleet {
		d.report(client, host)
	}
	d.say("\nThe server stays up until you press Ctrl-C. Simulated agents report to it; nothing is applied on this host.")
	d.say("Its certificate is from its own CA, so a browser will ask whether to trust it. The console:\n\n   %s", d.quietly("console"))
	d.say("Other commands reach it with --data %s", d.path("data"))
	for uptime := 2000; d.pause(runInterval); uptime++ {
		host := fleet[rand.IntN(len(fleet))]
		d.quietly("facts", "submit", d.factsFile("check-in.jsonl", uptime, host))
		d.report(client, host)
	}
}

// report sends a made-up run: mostly one that changes nothing.
func (d *demo) report(client *operator.Client, host node) {
	if d.err != nil {
		return
	}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	status, resources, logs := "unchanged", "", ""
	describe := func(outcome, level, message string) {
		resources = fmt.Sprintf(`"Service[nginx]":{"resource_type":"Service","title":"nginx","containment_path":["Stage[main]","Profile::Web","Service[nginx]"],`+
			`"changed":%t,"failed":%t,"events":[{"property":"ensure","previous_value":"stopped","desired_value":"running","status":%q,"message":%q,"time":%q}]}`,
			outcome == "success", outcome == "failure", outcome, message, now)
		logs = fmt.Sprintf(`{"level":%q,"source":"/Stage[main]/Profile::Web/Service[nginx]/ensure","message":%q,"time":%q}`, level, message, now)
	}
	switch {
	case host.role != "web":
	case host.number%17 == 0:
		status = "failed"
		describe("failure", "err", "Could not start nginx: address already in use")
	case rand.IntN(6) == 0:
		status = "changed"
		describe("success", "notice", "ensure changed 'stopped' to 'running'")
	}
	body := fmt.Sprintf(`{"host":%q,"time":%q,"environment":"production","status":%q,"report_format":12,"configuration_version":"demo","transaction_uuid":%q,`+
		`"metrics":{"time":{"values":[["total","Total",%.2f]]}},"resource_statuses":{%s},"logs":[%s]}`,
		host.certname(), now, status, uuid.NewString(), 1+rand.Float64(), resources, logs)
	reply, err := client.Do(d.ctx, http.MethodPut, "/puppet/v3/report/"+host.certname()+"?environment=production", []byte(body))
	if d.fail(err); err == nil {
		reply.Close()
	}
}
