package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/words"
	"bunraku/events/value"
)

func queryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "query PQL",
		Short: "Query nodes, facts, resources and reports, as `puppet query` does",
		Example: `  bunraku query 'inventory[certname, facts.os.name] { facts.memory.system.total_bytes > 8e9 }'
  bunraku query --json 'resources[certname] { type = "Class" and title = "Ntp" }'`,
		Args: cobra.ExactArgs(1),
	}
	connect, asJSON := serverFlags(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		request, err := value.AppendJSON(nil, value.HashOf(value.String("query"), value.String(args[0])))
		if err != nil {
			return err
		}
		reply, err := client.Do(command.Context(), http.MethodPost, "/pdb/query/v4", request)
		if err != nil {
			return err
		}
		defer reply.Close()
		if *asJSON {
			_, err = io.Copy(command.OutOrStdout(), io.MultiReader(reply, strings.NewReader("\n")))
			return err
		}
		return printRows(command, reply)
	}
	return command
}

func printRows(command *cobra.Command, reply io.Reader) error {
	text, err := io.ReadAll(reply)
	if err != nil {
		return err
	}
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return err
	}
	rows, _ := parsed.(value.Array)
	if len(rows) == 0 {
		command.PrintErrln("No rows.")
		return nil
	}
	table := newTable(command)
	for i, row := range rows {
		record, _ := row.(*value.Hash)
		var names, cells []string
		for name, cell := range record.All() {
			names, cells = append(names, tableCell(name)), append(cells, tableCell(cell))
		}
		if i == 0 {
			fmt.Fprintln(table, strings.Join(names, "\t"))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// tableCell keeps a value on one line, and a node's text from steering the terminal.
func tableCell(cell value.Value) string {
	const widest = 100
	text, bare := cell.(value.String)
	if !bare {
		encoded, _ := value.AppendJSON(nil, cell) // it was JSON a moment ago
		text = value.String(encoded)
	}
	return words.Clip(oneLine(string(text)), widest)
}
