package validate

import (
	_ "embed"
	"fmt"
	"os"
	"time"

	"bunraku/compiler/diagnostic"
	"bunraku/compiler/ruby/rubyproc"
)

//go:embed erb.rb
var erbScript string

const erbTimeout = 5 * time.Minute

// checkERB has Ruby parse the templates, without running them.
func checkERB(interpreter string, paths []string) (diagnostic.List, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	process, err := rubyproc.Start(rubyproc.Config{Interpreter: interpreter, Scripts: []rubyproc.Script{{Name: "erb.rb", Source: erbScript}}})
	if err != nil {
		// The other files are still worth a report.
		return diagnostic.List{diagnostic.Errorf(diagnostic.Place{File: paths[0]}, "checking this ERB template and %d more needs Ruby: %w", len(paths)-1, err)}, nil
	}
	defer process.Close()
	var mistakes []struct {
		Path    string `json:"path"`
		Line    int    `json:"line"`
		Message string `json:"message"`
	}
	if err = process.SendJSON(paths); err == nil {
		err = process.ReceiveJSON(time.Now().Add(erbTimeout), &mistakes)
	}
	if err != nil {
		return nil, fmt.Errorf("checking ERB templates: %w", err)
	}
	var problems diagnostic.List
	for _, mistake := range mistakes {
		text, _ := os.ReadFile(mistake.Path) // only for the source line
		place := diagnostic.NewSource(string(text)).PlaceOf(mistake.Path, mistake.Line, 0)
		problems = append(problems, diagnostic.Errorf(place, "%s", mistake.Message))
	}
	return problems, nil
}
