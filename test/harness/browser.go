package harness

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Browser is one tab of a headless Chromium, driven over its DevTools pipe.
type Browser struct {
	t        testing.TB
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
}

type parameters = map[string]any

// NewBrowser starts a browser that takes any certificate.
func NewBrowser(t testing.TB) *Browser {
	t.Helper()
	theirCommands, commands, commandsErr := os.Pipe()
	replies, theirReplies, repliesErr := os.Pipe()
	if commandsErr != nil || repliesErr != nil {
		t.Fatal(commandsErr, repliesErr)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--ignore-certificate-errors", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	command := exec.Command("chromium", args...)
	command.ExtraFiles, command.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	process := Start(t, command)
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		commands.Close() // which ends the browser
		process.Wait()
		replies.Close()
	})
	b := &Browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	target := call[map[string]string](b, "Target.createTarget", parameters{"url": "about:blank"})["targetId"]
	b.session = call[map[string]string](b, "Target.attachToTarget", parameters{"targetId": target, "flatten": true})["sessionId"]
	call[struct{}](b, "Emulation.setDeviceMetricsOverride", parameters{"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	return b
}

func call[T any](b *Browser, method string, given parameters) T {
	b.t.Helper()
	result, failure := try[T](b, method, given)
	if failure != "" {
		b.t.Fatalf("%s: %s", method, failure)
	}
	return result
}

func try[T any](b *Browser, method string, given parameters) (result T, failure string) {
	b.lastID++
	command := parameters{"id": b.lastID, "method": method, "params": given}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	if err == nil {
		err = b.replies.SetReadDeadline(time.Now().Add(Patience))
	}
	for err == nil {
		var reply struct {
			ID     int            `json:"id"`
			Result T              `json:"result"`
			Error  jsontext.Value `json:"error"`
		}
		if text, err = b.reader.ReadBytes(0); err == nil {
			err = json.Unmarshal(text[:len(text)-1], &reply)
		}
		if err == nil && reply.ID == b.lastID {
			return reply.Result, string(reply.Error)
		}
	}
	b.t.Fatalf("%s: %v", method, err)
	return result, ""
}

// Evaluate returns a script's value as text, or nothing while the page is between documents.
func (b *Browser) Evaluate(script string) string {
	type evaluated struct {
		Result struct {
			Value string `json:"value"`
		} `json:"result"`
	}
	reply, _ := try[evaluated](b, "Runtime.evaluate", parameters{"expression": "String(" + script + ")"})
	return reply.Result.Value
}

// Visit opens a page and returns its text.
func (b *Browser) Visit(url string) string {
	b.t.Helper()
	return b.Follow(func() { call[struct{}](b, "Page.navigate", parameters{"url": url}) })
}

// Click clicks what a selector finds, and returns the text of the page that this leads to.
func (b *Browser) Click(selector string) string {
	b.t.Helper()
	return b.Follow(func() { b.Evaluate("document.querySelector(" + strconv.Quote(selector) + ").click()") })
}

// Follow does something that leads to another page, and returns that page's text.
func (b *Browser) Follow(action func()) string {
	b.t.Helper()
	b.Evaluate("window.left = true")
	action()
	Eventually(b.t, "another page has loaded", func() bool { return b.Evaluate(`!window.left && document.readyState`) == "complete" })
	return b.Text()
}

// Text returns all the page's text, folded parts too.
func (b *Browser) Text() string {
	return strings.Join(strings.Fields(b.Evaluate("document.body.textContent")), " ")
}

// Press types keys, each a character or Enter.
func (b *Browser) Press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		down := parameters{"type": "keyDown", "key": key, "text": key}
		if key == "Enter" {
			down["text"], down["windowsVirtualKeyCode"] = "\r", 13
		}
		call[struct{}](b, "Input.dispatchKeyEvent", down)
	}
}

// Screenshot saves the page as a PNG.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	if err := os.WriteFile(path, call[map[string][]byte](b, "Page.captureScreenshot", parameters{})["data"], 0o644); err != nil {
		b.t.Fatal(err)
	}
}
