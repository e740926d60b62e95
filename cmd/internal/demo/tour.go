package demo

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
)

const (
	balancer   = "lb1.example.com"
	commonData = "environments/production/data/common.yaml"
)

func (d *demo) tour() {
	d.say("Bunraku is running on a small built-in site, in a temporary folder. Its nodes are made up.")

	d.say("\n1. Node groups give each node its classes. Four nodes submit facts, and are classified and compiled.")
	d.show("classify", "apply", d.path("groups.yaml"))
	d.show("facts", "submit", "--wait", d.factsFile("four-nodes.jsonl", 100, node{"web", 1}, node{"web", 2}, node{"lb", 1}, node{"monitor", 1}))
	d.show("classify", "explain", balancer)

	d.say("\n2. The web servers export themselves, and the load balancer has collected them.")
	d.show("query", `resources[certname, title, parameters.address, exported] { type = "Profile::Member" }`)

	d.say("\n3. The load balancer subscribes. A third web server joins, and a new catalog arrives unasked.")
	d.whileWatching(func() { d.show("facts", "submit", d.factsFile("web3.jsonl", 100, node{"web", 3})) })
	d.show("diff", balancer)

	d.say("\n4. It can say why.")
	d.show("why", balancer, "File[/etc/haproxy/www/web3.cfg]")

	d.say("\n5. A change is tried on every node before it is deployed. Here it is a line of Hiera data.")
	d.replace(commonData, "ntp1.example.com", "ntp2.example.com")
	d.show("impact", d.path("environments/production"))
	d.show("deploy")

	d.say("\n6. A node goes out of service, and its load balancer drops it.")
	d.quietly("facts", "submit", "--wait", d.factsFile("later.jsonl", 1900, node{"lb", 1}))
	d.whileWatching(func() { d.show("node", "deactivate", "web1.example.com") })
	d.show("diff", balancer)

	d.say("\n7. All of that is in the log, and compiles again from the log alone.")
	d.show("log", "--node", "web3.example.com")
	d.show("replay", "--verify")
	if !d.Serve {
		d.say("\nThat is the tour. `bunraku demo --serve` keeps the server up, and opens its console.")
	}
}

func (d *demo) replace(name, old, replacement string) {
	text, err := os.ReadFile(d.path(name))
	d.fail(err)
	d.write(name, strings.ReplaceAll(string(text), old, replacement))
}

// whileWatching shows the load balancer's catalog before a step, and the one that the step makes arrive.
func (d *demo) whileWatching(step func()) {
	ctx, stop := context.WithCancel(d.ctx)
	arrivals, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		out.CloseWithError(d.Bunraku(ctx, out, io.Discard, "watch", balancer, "--data", d.path("data")))
	}()
	lines := bufio.NewScanner(arrivals)
	next := func() string {
		if d.err == nil && !lines.Scan() {
			d.fail(errors.Join(errors.New("the watch ended early"), lines.Err()))
		}
		return lines.Text() + "\n"
	}
	d.print("$ bunraku watch " + balancer + " &\n" + next())
	step()
	d.print(next())
	stop()
	arrivals.Close()
	<-ended
}
