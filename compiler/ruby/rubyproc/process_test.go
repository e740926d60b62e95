package rubyproc

import (
	"errors"
	"strings"
	"testing"
	"time"

	"bunraku/compiler/sandbox"
)

const echo = `while (message = Bunraku.channel.read) do puts 'noise'; Bunraku.channel.write([message, Process.pid]) end`

func start(t *testing.T, source string, env ...string) *Process {
	t.Helper()
	p, err := Start(Config{Scripts: []Script{{"test.rb", source}}, Env: env})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func soon() time.Time { return time.Now().Add(time.Minute) }

func exchange(t *testing.T, p *Process, text string) (pid float64) {
	t.Helper()
	if err := p.SendJSON(text); err != nil {
		t.Fatal(err)
	}
	var reply []any
	if err := p.ReceiveJSON(soon(), &reply); err != nil {
		t.Fatal(err)
	}
	if reply[0] != text {
		t.Errorf("sent %.20q, got %.20q", text, reply[0])
	}
	return reply[1].(float64)
}

func TestFramesSurvivePrinting(t *testing.T) {
	p := start(t, echo)
	exchange(t, p, "grüß")
	exchange(t, p, strings.Repeat("x", 3<<20))
}

func TestForksAreIndependent(t *testing.T) {
	parent := start(t, "Bunraku.serve_forks; "+echo)
	pids := map[float64]bool{}
	for range 3 {
		fork, err := parent.Fork(soon(), nil)
		if err != nil {
			t.Fatal(err)
		}
		pids[exchange(t, fork, "hello")] = true
		if memory, err := fork.Memory(); err != nil || memory < 1<<20 {
			t.Errorf("memory: %d, %v", memory, err)
		}
		fork.Close()
	}
	if len(pids) != 3 {
		t.Errorf("three forks had the process ids %v", pids)
	}
}

func TestCrashIsExplained(t *testing.T) {
	_, err := start(t, "raise 'broken'").Receive(soon())
	if err == nil || !strings.Contains(err.Error(), "test.rb:1") || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}

func TestForkDeathIsExplained(t *testing.T) {
	policy := sandbox.Policy{Denied: []string{t.TempDir()}}
	ruleset, err := sandbox.New(func() sandbox.Policy { return policy }).Ruleset()
	if err != nil {
		t.Fatal(err)
	}
	const script = `Bunraku.serve_forks { eval(Bunraku.channel.read) }; warn "printed after the setup"; eval(Bunraku.channel.read)`
	parent, err := Start(Config{Scripts: []Script{{"test.rb", script}}, Ruleset: &sandbox.Ruleset{}})
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Close()
	for _, ruleset := range []*sandbox.Ruleset{nil, ruleset} {
		for want, frames := range map[string][]string{
			"setup failed (RuntimeError)":           {"raise 'setup failed'"},
			"the Ruby process ended: exit status 3": {"nil", "exit!(3)"},
			"the Ruby process ended: SIGKILL":       {"nil", "Process.kill(:KILL, $$)"},
		} {
			fork, err := parent.Fork(soon(), ruleset)
			if err != nil {
				t.Fatal(err)
			}
			for _, frame := range frames {
				err = errors.Join(err, fork.SendJSON(frame))
			}
			if _, failure := fork.Receive(soon()); err != nil || failure == nil || !strings.Contains(failure.Error(), want) {
				t.Errorf("%q: got %v, %v; want %q", frames, err, failure, want)
			}
			fork.Close()
		}
	}
}

func TestDeathBeforeTheScriptsIsExplained(t *testing.T) {
	// The script is larger than the socket's buffer.
	p, err := Start(Config{Scripts: []Script{{"test.rb", strings.Repeat("\n", 1<<20)}}, Env: []string{"RUBYOPT=-rno_such_library"}})
	if err == nil {
		defer p.Close()
		_, err = p.Receive(soon())
	}
	if err == nil || !strings.Contains(err.Error(), "exit status 1") || !strings.Contains(err.Error(), "no_such_library") {
		t.Errorf("got %v", err)
	}
}

func TestHangTimesOut(t *testing.T) {
	if _, err := start(t, "sleep").Receive(time.Now().Add(50 * time.Millisecond)); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestMissingLibrary(t *testing.T) {
	p := start(t, "$LOAD_PATH.clear; Bunraku.require_puppet", "RUBYOPT=--disable-gems")
	if _, err := p.Receive(soon()); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}

func TestChosenInterpreterMustExist(t *testing.T) {
	if _, err := Find("/nonexistent/ruby"); err == nil || !strings.Contains(err.Error(), "/nonexistent/ruby") {
		t.Errorf("got %v", err)
	}
}
