package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const project = "../../.."

// pages returns the manual's pages by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(project + "/docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, project+"/README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	command, flag := regexp.MustCompile("(?m)(?:^|`)bunraku ([a-z][^`#\n|>]*)"), regexp.MustCompile(` --([a-z][a-z-]*)`)
	checked := 0
	for path, text := range pages(t) {
		for _, match := range command.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1) {
			found, rest, err := NewRoot().Find(strings.Fields(match[1]))
			if checked++; err != nil || found.HasSubCommands() && len(rest) > 0 {
				t.Errorf("%s: there is no command bunraku %s", path, match[1])
				continue
			}
			for _, name := range flag.FindAllStringSubmatch(match[1], -1) {
				if !hasFlag(found, name[1]) && name[1] != "help" {
					t.Errorf("%s: %s has no flag --%s", path, found.CommandPath(), name[1])
				}
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d commands were found", checked)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, texts := regexp.MustCompile(`\]\(([\w./-]+\.\w+)(?:#([\w-]+))?\)`), pages(t)
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for path, text := range texts {
		if page := filepath.Base(path); page != "README.md" && !strings.Contains(texts[project+"/README.md"], "docs/"+page) {
			t.Errorf("the README does not list %s", page)
		}
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), match[1]))
			anchored := match[2] == ""
			for _, title := range heading.FindAllStringSubmatch(string(target), -1) {
				anchored = anchored || match[2] == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			}
			if err != nil || !anchored {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}

func TestThePackagedConfigFileNamesRealFlags(t *testing.T) {
	text, err := os.ReadFile(project + "/cmd/bunraku/packaging/bunraku.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, config := range []string{string(text), regexp.MustCompile(`#([a-z])`).ReplaceAllString(string(text), "$1")} {
		if _, err := resolveFlags(t, config); err != nil {
			t.Error(err)
		}
	}
}
