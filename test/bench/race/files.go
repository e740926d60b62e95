package main

import (
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// writeSmallSite adds an environment with one module, which has files to serve.
func (r *race) writeSmallSite() {
	write := func(path, content string) {
		path = filepath.Join(r.environments, "small", path)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(content), 0o644))
	}
	write("environment.conf", "modulepath = modules\n")
	write("manifests/site.pp", "file { '/etc/app.conf': source => 'puppet:///modules/app/small.conf' }\n")
	settings, archive := strings.Repeat("setting = value\n", 250), make([]byte, 32e6)
	rand.Read(archive)
	write("modules/app/files/small.conf", settings)
	write("modules/app/files/large.tgz", string(archive))
	for i := range 1000 {
		write(fmt.Sprintf("modules/app/files/many/%d/%d.conf", i/50, i), fmt.Sprint(settings, i))
	}
	for i := range 10 {
		write(fmt.Sprintf("modules/app/files/few/%d.conf", i), fmt.Sprint(settings, i))
		write(fmt.Sprintf("modules/app/lib/facter/app_%d.rb", i), fmt.Sprintf("Facter.add(:app_%d) { setcode { %[1]d } }\n", i))
	}
}

const (
	metadataOptions = "&links=manage&checksum_type=sha256&source_permissions=ignore"
	pluginOptions   = "&links=follow&checksum_type=sha256&source_permissions=ignore&recurse=true&max_files=-1&ignore=.svn&ignore=CVS&ignore=.git&ignore=.hg"
)

func (r *race) files() {
	for i, request := range [][2]string{
		{"metadata of a 4 kB file", "file_metadata/modules/app/small.conf?environment=small" + metadataOptions},
		{"metadata of a 32 MB file", "file_metadata/modules/app/large.tgz?environment=small" + metadataOptions},
		{"metadata of a tree of 10 files", "file_metadatas/modules/app/few?environment=small&recurse=true" + metadataOptions},
		{"metadata of a tree of 1,000 files", "file_metadatas/modules/app/many?environment=small&recurse=true" + metadataOptions},
		{"content of a 4 kB file", "file_content/modules/app/small.conf?environment=small"},
		{"content of a 32 MB file", "file_content/modules/app/large.tgz?environment=small"},
	} {
		// Each row has a node of its own, since one node would reach its rate limit.
		agents := r.enrollAtEach(fmt.Sprintf("files%d.example.com", i))
		r.row(request[0], duration, func(s *server) float64 {
			return r.latency(func() { agents[s].get("/puppet/v3/" + request[1]) })
		})
	}
}

// plugins times what each run asks for, and then what a new agent does: it fetches every file, one by one.
func (r *race) plugins() {
	agents := r.enrollAtEach("plugins.example.com")
	for _, environment := range []string{"small", "production"} {
		list := func(s *server) []byte {
			return agents[s].get("/puppet/v3/file_metadatas/plugins?environment=" + environment + pluginOptions)
		}
		var files []gjson.Result
		for _, s := range r.servers {
			listed := gjson.GetBytes(list(s), `#(type=="file")#.relative_path`).Array()
			if files != nil && len(listed) != len(files) {
				log.Fatalf("the servers list %d and %d plug-ins", len(files), len(listed))
			}
			files = listed
		}
		r.row(fmt.Sprintf("listing %d plug-ins", len(files)), duration, func(s *server) float64 { return r.latency(func() { list(s) }) })
		r.row(fmt.Sprintf("a whole sync of %d plug-ins", len(files)), duration, func(s *server) float64 {
			return r.latency(func() {
				list(s)
				for _, file := range files {
					agents[s].get("/puppet/v3/file_content/plugins/" + file.Str + "?environment=" + environment)
				}
			})
		})
	}
}
