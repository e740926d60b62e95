package rubyproc

import (
	"context"
	_ "embed"
	"time"

	"bunraku/compiler/subprocess"
)

//go:embed versions.rb
var versionsScript string

// Versions names the chosen Ruby and its Puppet library. It is empty if either is missing.
func Versions(chosen string) string {
	interpreter, err := Find(chosen)
	if err != nil {
		return ""
	}
	printed, err := subprocess.Run(context.Background(), subprocess.Command{Args: []string{interpreter, "-e", versionsScript}, Timeout: time.Minute})
	if err != nil {
		return ""
	}
	return string(printed)
}
