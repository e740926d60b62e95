package diff

import (
	"cmp"
	"fmt"
	"strings"
)

// String spells the change for people, on lines that each end in a newline.
func (c Change) String() string {
	var out strings.Builder
	sign := map[Action]string{Added: "+", Removed: "-", Changed: "~", Moved: "↕"}[c.Action]
	fmt.Fprintf(&out, "%s %s", sign, c.Resource)
	if c.Action == Moved {
		out.WriteString(" is applied in another order")
	}
	if c.File != "" {
		fmt.Fprintf(&out, "  (%s:%d)", c.File, c.Line)
	}
	out.WriteByte('\n')
	for _, parameter := range c.Parameters {
		fmt.Fprintf(&out, "    %s:", parameter.Name)
		switch {
		case parameter.Secret:
			out.WriteString(" a secret changed\n")
		case parameter.Patch != "":
			out.WriteByte('\n')
			for line := range strings.Lines(parameter.Patch) {
				out.WriteString("      " + line)
			}
		case c.Action == Added:
			fmt.Fprintf(&out, " %s\n", parameter.After)
		default:
			fmt.Fprintf(&out, " %s → %s\n", cmp.Or(parameter.Before, "undef"), cmp.Or(parameter.After, "undef"))
		}
	}
	return out.String()
}
