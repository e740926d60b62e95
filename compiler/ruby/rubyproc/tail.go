package rubyproc

import (
	"io"
	"strings"
	"sync"
)

const tailSize = 2000

// tail keeps the end of a process's output, to explain a crash.
type tail struct {
	copyTo io.Writer

	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(text []byte) (int, error) {
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(text) // a failing log must not block Ruby
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(0, len(t.text)-tailSize):]
	return len(text), nil
}

// quote returns the output as the end of a sentence, or nothing.
func (t *tail) quote() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?"))
	if text == "" {
		return ""
	}
	return ": " + text
}
