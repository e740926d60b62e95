package harness

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// Wire relays connections between two loopback ports, and can be cut. A cut is
// silent, as a real one is: nothing is refused or closed.
type Wire struct {
	Address string
	to      string
	delay   time.Duration

	mutex   sync.Mutex
	changed *sync.Cond
	calls   []*relayed
	// stalls picks, by its caller's port, each connection that is held up. It is nil while the wire is whole.
	stalls func(caller int) bool
	// attempts counts the connections that were begun during cuts.
	attempts int
}

// relayed is one connection. What a stalled one carries waits; what a lost one carries is dropped.
type relayed struct {
	caller        int
	stalled, lost bool
}

// NewWire passes connections on to an address, with a delay in each direction.
func NewWire(t testing.TB, to string, delay time.Duration) *Wire {
	t.Helper()
	return wireFrom(t, 0, to, delay)
}

func wireFrom(t testing.TB, port int, to string, delay time.Duration) *Wire {
	t.Helper()
	listener, err := listen(port)
	if err != nil {
		t.Fatal(err)
	}
	w := &Wire{Address: listener.Addr().String(), to: to, delay: delay}
	w.changed = sync.NewCond(&w.mutex)
	t.Cleanup(func() {
		listener.Close()
		w.stall(nil)
	})
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			go w.connect(caller)
		}
	}()
	return w
}

// Cut holds up all traffic.
func (w *Wire) Cut() { w.stall(func(int) bool { return true }) }

// Mend lets new connections through. Those from before stay dead, as behind a firewall that has forgotten them.
func (w *Wire) Mend() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, call := range w.calls {
		call.lost, call.stalled = call.lost || call.stalled, false
	}
	w.stalls = nil
	w.changed.Broadcast()
}

// Attempts returns how many connections were begun during cuts.
func (w *Wire) Attempts() int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.attempts
}

// stall holds up the connections that a function picks, and lets all others go on.
func (w *Wire) stall(picks func(caller int) bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.stalls = picks
	for _, call := range w.calls {
		call.stalled = picks != nil && picks(call.caller)
	}
	w.changed.Broadcast()
}

func (w *Wire) connect(caller net.Conn) {
	defer caller.Close()
	call := &relayed{caller: caller.RemoteAddr().(*net.TCPAddr).Port}
	w.mutex.Lock()
	picks := w.stalls
	w.mutex.Unlock()
	// This may be slow, and must not block the other connections.
	isPicked := picks != nil && picks(call.caller)
	w.mutex.Lock()
	if picks == nil && w.stalls != nil {
		isPicked = w.stalls(call.caller)
	}
	call.stalled = isPicked && w.stalls != nil
	if call.stalled {
		w.attempts++
	}
	w.calls = append(w.calls, call)
	w.mutex.Unlock()
	defer func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.calls = slices.DeleteFunc(w.calls, func(other *relayed) bool { return other == call })
	}()

	w.passes(call)
	callee, err := net.Dial("tcp", w.to)
	if err != nil {
		return
	}
	defer callee.Close()
	var directions sync.WaitGroup
	directions.Go(func() { w.carry(call, caller, callee) })
	directions.Go(func() { w.carry(call, callee, caller) })
	directions.Wait()
}

// passes waits out a stall, and reports whether the connection has survived it.
func (w *Wire) passes(call *relayed) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for call.stalled {
		w.changed.Wait()
	}
	return !call.lost
}

func (w *Wire) carry(call *relayed, from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 32<<10); ; {
			size, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- packet{slices.Clone(buffer[:size]), time.Now().Add(w.delay)}
		}
	}()
	for next := range inFlight {
		if time.Sleep(time.Until(next.due)); w.passes(call) {
			_, _ = to.Write(next.data) // The other direction notices a closed end.
		}
	}
	if w.passes(call) {
		to.Close()
	}
}
