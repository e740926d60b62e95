package ruby

import (
	"crypto/sha256"
	"embed"
	"sync"

	"bunraku/compiler/ruby/libraries"
	"bunraku/compiler/ruby/rubyproc"
)

//go:embed bridge/*.rb
var bridgeFiles embed.FS

// bridge returns the Ruby half of this package, in the order that it loads.
var bridge = sync.OnceValue(func() []rubyproc.Script {
	scripts := []rubyproc.Script{libraries.LayoutScript}
	for _, name := range []string{
		"dependencies", "boot", "view", "wire", "fingerprint", "loans", "call", "guard", "file_guard", "library", "site", "scope",
		"overrides", "catalog", "template", "state", "library_state", "functions", "hiera", "data_types", "native_types", "requests", "main",
	} {
		source, err := bridgeFiles.ReadFile("bridge/" + name + ".rb")
		if err != nil {
			panic(err) // the files are part of the binary
		}
		scripts = append(scripts, rubyproc.Script{Name: "bunraku/" + name + ".rb", Source: string(source)})
	}
	return scripts
})

// bridgeDigest keys what is cached on disk, which another release may lay out differently.
var bridgeDigest = sync.OnceValue(func() []byte {
	digest := sha256.New()
	for _, script := range bridge() {
		digest.Write([]byte(script.Source))
	}
	return digest.Sum(nil)
})
