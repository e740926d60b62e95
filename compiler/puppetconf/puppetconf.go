// Package puppetconf reads puppet.conf and environment.conf as Puppet does.
package puppetconf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bunraku/compiler/diagnostic"
)

// Main is the section that the others fall back on, and that a file starts in.
const Main = "main"

var sectionNames = []string{Main, "server", "master", "agent", "user"}

var patterns = sync.OnceValue(func() (p struct{ section, setting, ownership, reference *regexp.Regexp }) {
	p.section = regexp.MustCompile(`^\[(\w+)\]$`)
	p.setting = regexp.MustCompile(`^(\w+)\s*=\s*(.*)$`)
	p.ownership = regexp.MustCompile(`\s*\{\s*(?:(?:owner|group|mode)\s*=\s*\w+\s*,?\s*)+\}`)
	p.reference = regexp.MustCompile(`\$\w+|\$\{\w+\}`)
	return p
})

// File is the settings of one file, by section, before interpolation.
type File struct {
	sections map[string]map[string]string
}

// Parse reads a puppet.conf.
func Parse(path, text string) (*File, error) { return parse(path, text, sectionNames) }

// ParseEnvironment reads an environment.conf, where any section is allowed and only Main counts.
func ParseEnvironment(path, text string) (*File, error) { return parse(path, text, nil) }

func parse(path, text string, allowed []string) (*File, error) {
	text, err := diagnostic.Decode(text)
	if err != nil {
		return nil, diagnostic.From(err, diagnostic.Place{File: path, Line: 1})
	}
	file := &File{sections: map[string]map[string]string{}}
	section, place := Main, diagnostic.Place{File: path}
	for line := range strings.Lines(text) {
		place.Line++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if parts := patterns().setting.FindStringSubmatch(line); parts != nil {
			file.add(section, parts[1], parts[2])
		} else if parts := patterns().section.FindStringSubmatch(line); parts == nil {
			return nil, diagnostic.Errorf(place, "expected name = value, [section] or a # comment")
		} else if section = parts[1]; allowed != nil && !slices.Contains(allowed, section) {
			return nil, diagnostic.Errorf(place, "[%s] is not one of the sections %s", section, strings.Join(allowed, ", "))
		}
	}
	return file, nil
}

// add keeps the first of two settings of one name, as Puppet does.
func (f *File) add(section, name, text string) {
	if _, set := f.Get(section, name); set {
		return
	}
	if f.sections[section] == nil {
		f.sections[section] = map[string]string{}
	}
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		text = text[1:]
	}
	if strings.HasSuffix(text, `"`) || strings.HasSuffix(text, "'") {
		text = text[:len(text)-1]
	}
	f.sections[section][name] = strings.TrimRight(patterns().ownership.ReplaceAllString(text, ""), " \t")
}

// Get returns a setting of that very section, without quotes or any {owner = ...}.
func (f *File) Get(section, name string) (string, bool) {
	text, set := f.sections[section][name]
	return text, set
}

// Values returns the settings of some sections. An earlier section wins.
func (f *File) Values(sections ...string) map[string]string {
	values := map[string]string{}
	for _, section := range slices.Backward(sections) {
		maps.Copy(values, f.sections[section])
	}
	return values
}

// Expand replaces each $name and ${name} with the setting that lookup gives, itself expanded.
func Expand(text string, lookup func(name string) (string, bool)) (string, error) {
	return expand(text, lookup, nil)
}

func expand(text string, lookup func(string) (string, bool), within []string) (_ string, err error) {
	const maxLength = 1 << 20
	length := len(text)
	text = patterns().reference.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		found, set := lookup(name)
		switch {
		case err != nil:
		case !set:
			err = fmt.Errorf("%s is not a setting", reference)
		case slices.Contains(within, name):
			err = fmt.Errorf("%s refers to itself", reference)
		default:
			found, err = expand(found, lookup, append(within, name))
			if length += len(reference) + len(found); length > maxLength {
				err = fmt.Errorf("%s makes a setting longer than %d bytes", reference, maxLength)
			}
		}
		return found
	})
	return text, err
}
