package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// resolveFlags runs a command with three flags and returns their values.
func resolveFlags(t *testing.T, config string, args ...string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "bunraku.yaml")
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	probe := &cobra.Command{Use: "probe", Run: func(*cobra.Command, []string) {}}
	first, second := probe.Flags().String("first-flag", "-", ""), probe.Flags().String("second", "-", "")
	list := probe.Flags().StringArray("list", nil, "")
	root := NewRoot()
	root.AddCommand(probe)
	root.SetOut(io.Discard)
	root.SetArgs(append([]string{"probe", "--config", file}, args...))
	err := root.Execute()
	return strings.Join(append([]string{*first, *second}, *list...), " "), err
}

func TestFlagsComeFromTheNearestSource(t *testing.T) {
	const config = "\ufefffirst_flag: top\r\nsecond: top\r\nprobe:\r\n  second: section\r\n  list: [a, b]\r\n"
	if got, err := resolveFlags(t, config); got != "top section a b" || err != nil {
		t.Errorf("from the file: %q, %v", got, err)
	}
	t.Setenv("BUNRAKU_FIRST_FLAG", "variable")
	t.Setenv("BUNRAKU_SECOND", "variable")
	if got, err := resolveFlags(t, config, "--second", "argument"); got != "variable argument a b" || err != nil {
		t.Errorf("from all three: %q, %v", got, err)
	}
}

func TestAMisspeltSettingNamesItsLine(t *testing.T) {
	_, err := resolveFlags(t, "probe:\n  secnod: x\n")
	if err == nil || !strings.Contains(err.Error(), `bunraku.yaml:2: "secnod" is not a flag`) {
		t.Errorf("got %v", err)
	}
}
