// Command manual writes a manual page for each of bunraku's commands into a
// folder. It is a program of its own to keep the typesetter out of the product.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra/doc"

	"bunraku/cmd/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: manual FOLDER")
		os.Exit(2)
	}
	root := cli.NewRoot()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Bunraku", Manual: "Bunraku manual"}, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
