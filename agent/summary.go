package agent

import (
	"bytes"
	"os"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"bunraku/agent/report"
	"bunraku/agent/system"
	"bunraku/compiler/types"
)

func writeClasses(path string, classes []string) error {
	text := []byte(strings.Join(classes, "\n") + "\n")
	if old, _ := os.ReadFile(path); bytes.Equal(old, text) {
		return nil
	}
	return system.WriteFile(path, text, 0o640)
}

// writeSummary writes Puppet's last_run_summary.yaml, which monitoring reads.
func writeSummary(path, configured string, finished *report.Report) error {
	summary := map[string]map[string]any{
		"version":     {"config": nil, "puppet": report.PuppetVersion},
		"application": {"run_mode": "agent", "initial_environment": configured, "converged_environment": finished.Environment},
	}
	if version := finished.ConfigurationVersion.Value; version != nil {
		summary["version"]["config"] = types.Text(version)
	}
	for group, metric := range finished.Metrics {
		summary[group] = map[string]any{}
		for name, figure := range metric.Values {
			if summary[group][name] = figure; group != "time" {
				summary[group][name] = int(figure)
			}
		}
	}
	summary["time"]["last_run"] = time.Now().Unix()
	text, err := yaml.Marshal(summary)
	if err != nil {
		return err
	}
	return system.WriteFile(path, append([]byte("---\n"), text...), 0o644)
}
