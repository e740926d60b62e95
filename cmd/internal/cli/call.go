package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/operator"
)

// callOnRun makes a command one call of an endpoint: request builds it from the
// arguments, and show, unless it is nil, prints the reply.
func callOnRun[In, Out any](command *cobra.Command, endpoint operator.Endpoint[In, Out], request func(args []string) In, show func(Out) error) {
	connect := serverFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		reply, err := endpoint.Call(command.Context(), client, request(args))
		if err != nil || show == nil {
			return err
		}
		return show(reply)
	}
}

// noRequest is the request of an endpoint that needs to be told nothing.
func noRequest([]string) struct{} { return struct{}{} }

// readInput reads a file, or standard input for "-".
func readInput(command *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(command.InOrStdin())
	}
	return os.ReadFile(path)
}
