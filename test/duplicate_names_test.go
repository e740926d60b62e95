package test

import (
	"strings"
	"testing"

	"bunraku/test/harness"
)

func TestStatusNamesACertnameThatIsActiveInTwoDatacenters(t *testing.T) {
	t.Parallel()
	a, b := startDatacenter(t, "ams", membersSite), startDatacenter(t, "ber", membersSite)
	a.Submit(host("db1", "a1"))
	b.Submit(host("db1", "b1"))
	a.link(t, b, 0)
	for server, peer := range map[*harness.Server]string{a.Server: "ber", b.Server: "ams"} {
		want := "db1 is active both here and in " + peer + ", and only its exports from ber are in force"
		server.Await("status says "+want, func() bool { return strings.Contains(server.Run("status"), want) })
	}
	a.Run("node", "deactivate", "db1")
	b.Await("the duplicate is gone", func() bool { return !strings.Contains(b.Run("status"), "active both") })
}
