package test

import (
	"flag"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"bunraku/test/harness"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save each page of the console")

const markup = `<img src=x onerror=alert(1)><b id=injected>`

func TestTheConsoleInABrowser(t *testing.T) {
	t.Parallel()
	server := startAppFleet(t)
	hostile := appNode("web1", "web")
	hostile.Facts["label"] = markup
	server.Deploy(harness.Files{commonData: appData(8080, newPassword)})
	server.Submit(hostile)
	server.Report("web1", "failed", markup+" "+newPassword)
	server.Apply(harness.NewApplicant(t, "newcomer")).Expect(t, http.StatusOK)

	browser, link := harness.NewBrowser(t), strings.TrimSpace(server.Run("console"))
	home := link[:strings.Index(link, "sign-in")]
	expect := func(name, text string, parts ...string) {
		t.Helper()
		harness.Contains(t, text, parts...)
		harness.Lacks(t, browser.Evaluate("document.documentElement.outerHTML"), oldPassword, newPassword)
		if got := browser.Evaluate(`[document.querySelectorAll("main img, #injected").length,
			performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))]`); got != "0,true" {
			t.Errorf("%s has markup from a node, or loads from outside: %s", name, got)
		}
		if *screenshots != "" {
			browser.Screenshot(filepath.Join(*screenshots, name+".png"))
		}
	}
	expect("closed", browser.Visit(home+"nodes/web1/facts"), "bunraku console")
	expect("overview", browser.Visit(link), "3nodes", "1failed", "1 certificate request")
	server.RequestWith(server.Client(), http.MethodGet, link[strings.Index(link, "/console"):], "").Expect(t, http.StatusUnauthorized, "used up")

	server.Report("web2", "changed", "mode changed")
	harness.Eventually(t, "the overview updates itself", func() bool { return strings.Contains(browser.Text(), "1changed") })

	expect("nodes", browser.Follow(func() { browser.Press("g", "n") }), "lb1", "web1", "web2")
	expect("node", browser.Follow(func() { browser.Press("j", "j", "Enter") }), "web1", "Why it is in this environment", "production")
	expect("facts", browser.Click(`a[href$="/facts"]`), markup)
	expect("catalog", browser.Click(`a[href$="/catalog"]`), "Notify[label "+markup+"]", "auth [redacted]")
	expect("why", browser.Click(`a[href*="app.conf"]`), "init.pp:2", "common.yaml", "code.deployed", "+port 8080")
	expect("reports", browser.Click(`a[href$="/reports"]`), "failed")
	expect("report", browser.Click(`a[href*="/reports/"]`), markup+" [redacted]")
	expect("timeline", browser.Click(`a[href$="/timeline"]`), "first", "what changed")
	browser.Evaluate(`[...document.querySelectorAll("[name=from]")].pop().click()`)
	expect("diff", browser.Click("main button"), "Notify[label "+markup+"]", "-port 80", "a secret changed")
	expect("exports", browser.Visit(home+"exports"), "web#", "Notify", "lb#")
	expect("deploys", browser.Visit(home+"deploys"), "production", "current")
	expect("certificates", browser.Visit(home+"certificates"), "newcomer")
	expect("query-examples", browser.Visit(home+"query"), "To start from")
	browser.Press(strings.Split(`/resources[certname,title,parameters]{}`, "")...)
	expect("query", browser.Click("main button"), "label "+markup, "[redacted]")
	expect("query-mistake", browser.Visit(home+"query?query=nodes{"+"<b+id=injected>"), "expected a field")
	expect("missing", browser.Visit(home+"nodes/nobody"), "No node named nobody")
}
