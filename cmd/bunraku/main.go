// Command bunraku is a Puppet server, database, classifier and agent in one binary.
package main

import (
	"os"

	"bunraku/cmd/internal/cli"
)

func main() { os.Exit(cli.Main()) }
