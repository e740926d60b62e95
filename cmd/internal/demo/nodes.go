package demo

import (
	"fmt"
	"strings"
)

// node is a made-up host.
type node struct {
	role   string
	number int
}

func (n node) certname() string { return fmt.Sprintf("%s%d.example.com", n.role, n.number) }

// submission is the node's line for `facts submit`.
func (n node) submission(uptime int) string {
	system := `{"family":"Debian","name":"Debian","release":{"major":"13","full":"13.1"}}`
	if n.number%4 == 0 {
		system = `{"family":"RedHat","name":"Rocky","release":{"major":"9","full":"9.6"}}`
	}
	address := map[string]int{"lb": 0, "monitor": 10, "web": 100}[n.role] + n.number
	return fmt.Sprintf(`{"certname":%q,"extensions":{"pp_role":%q},"facts":`+
		`{"os":%s,"networking":{"ip":"192.0.2.%d"},"processors":{"count":4},"system_uptime":{"seconds":%d}}}`+"\n",
		n.certname(), n.role, system, address, uptime)
}

// factsFile writes the nodes' facts and returns the file's path.
func (d *demo) factsFile(name string, uptime int, nodes ...node) string {
	var lines strings.Builder
	for _, host := range nodes {
		lines.WriteString(host.submission(uptime))
	}
	return d.write(name, lines.String())
}
