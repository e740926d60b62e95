package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// PortBlock is how many consecutive ports ReservePorts sets aside.
const PortBlock = 15

// ReservePorts returns the first of a block of loopback ports that no other
// test, in any process, uses until this one ends.
func ReservePorts(t testing.TB) int {
	t.Helper()
	// Below the kernel's ephemeral range, so that no outgoing connection takes one.
	const lowest, blocks = 12000, 1000
	for range blocks {
		first := lowest + rand.IntN(blocks)*(PortBlock+1)
		// Listening on the port after the block is the claim on it.
		claim, err := listen(first + PortBlock)
		if err != nil {
			continue
		}
		if blockIsFree(first) {
			t.Cleanup(func() { claim.Close() })
			return first
		}
		claim.Close()
	}
	t.Fatal("no free block of ports")
	return 0
}

func blockIsFree(first int) bool {
	for port := first; port < first+PortBlock; port++ {
		listener, err := listen(port)
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func listen(port int) (net.Listener, error) { return net.Listen("tcp", Loopback(port)) }

// Loopback returns the address of a port on this host.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
