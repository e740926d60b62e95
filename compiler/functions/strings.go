package functions

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"bunraku/compiler/types"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// deeply changes every string in nested collections, keys included.
func deeply(change func(string) string) Function {
	var apply func(value.Value) (value.Value, error)
	apply = func(v value.Value) (value.Value, error) {
		switch v := v.(type) {
		case value.String:
			return value.String(change(string(v))), nil
		case value.Array, *value.Hash:
			return rebuild(v, true, apply)
		case value.Int, value.Float, value.BigInt:
			return v, nil
		}
		return nil, fmt.Errorf("%s has no letter case to change", types.Label(v))
	}
	return func(_ Context, args []value.Value, _ Block) (value.Value, error) { return apply(args[0]) }
}

// textual makes a function that changes a string, or each string of a list, and leaves numbers alone.
func textual(change func(string) string) []overload {
	apply := func(v value.Value) value.Value {
		if s, ok := v.(value.String); ok {
			return value.String(change(string(s)))
		}
		return v
	}
	applyToAll := func(_ Context, args []value.Value, _ Block) (value.Value, error) {
		elements, ok := types.Iterate(args[0])
		if !ok {
			return nil, fmt.Errorf("%s cannot be iterated over", types.Label(args[0]))
		}
		items, err := elements.Array()
		for i, item := range items {
			items[i] = apply(item)
		}
		return items, err
	}
	return []overload{on(unary(apply), "Variant[String, Numeric]"), on(applyToAll, "Variant[Array[String], Iterable[Variant[String, Numeric]]]")}
}

func camelcase(s string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(s, "_") {
		out.WriteString(types.Capitalize(word))
	}
	return out.String()
}

func chomp(s string) string { return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r") }

func chop(s string) string {
	if line, found := strings.CutSuffix(s, "\r\n"); found {
		return line
	}
	_, size := utf8.DecodeLastRuneInString(s)
	return s[:len(s)-size]
}

func needString(v value.Value, purpose string) (string, error) {
	s, ok := v.(value.String)
	if !ok {
		return "", fmt.Errorf("%s must be a String, not %s", purpose, types.Label(v))
	}
	return string(s), nil
}

func sprintf(_ Context, args []value.Value, _ Block) (value.Value, error) {
	format, err := needString(args[0], "the format of sprintf()")
	if err != nil {
		return nil, err
	}
	formatted, err := types.Sprintf(format, args[1:])
	return value.String(formatted), err
}

func shellquote(_ Context, args []value.Value, _ Block) (value.Value, error) {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%_+=:,./-"
	items, err := types.Flatten(args)
	if err != nil {
		return nil, err
	}
	quoted := make([]string, len(items))
	for i, item := range items {
		word, err := needString(item, "a word for shellquote()")
		switch {
		case err != nil:
			return nil, err
		case word != "" && strings.Trim(word, safe) == "":
			quoted[i] = word
		case strings.ContainsAny(word, "!\"`$\\") && !strings.Contains(word, "'"):
			quoted[i] = "'" + word + "'"
		default:
			quoted[i] = `"` + strings.NewReplacer("!", `\!`, `"`, `\"`, "`", "\\`", "$", `\$`, `\`, `\\`).Replace(word) + `"`
		}
	}
	return value.String(strings.Join(quoted, " ")), nil
}

func versioncmp(_ Context, args []value.Value, _ Block) (value.Value, error) {
	a, b := text(args[0]), text(args[1])
	if types.Truthy(types.Argument(args, 2)) {
		a, b = withoutTrailingZeros(a), withoutTrailingZeros(b)
	}
	return value.Int(compareVersions(a, b)), nil
}

func withoutTrailingZeros(version string) string {
	version = strings.TrimRight(version, "-")
	release, _, _ := strings.Cut(version, "-")
	return strings.TrimRight(release, ".0") + version[len(release):]
}

// compareVersions is versioncmp(): it gives -1, 0 or 1.
func compareVersions(a, b string) int {
	for restA, restB := a, b; restA != "" && restB != ""; {
		x, y := versionToken(restA), versionToken(restB)
		restA, restB = restA[len(x):], restB[len(y):]
		switch {
		case x == y:
			continue
		case x == "-", x == "." && y != "-":
			return -1
		case y == "-", y == ".":
			return 1
		case x[0] >= '1' && x[0] <= '9' && y[0] >= '1' && y[0] <= '9':
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		}
		return cmp.Compare(types.Upcase(x), types.Upcase(y))
	}
	return cmp.Compare(a, b)
}

// versionToken is the leading separator, run of digits, or run of anything else.
func versionToken(version string) string {
	const digits = "0123456789"
	end := strings.IndexAny(version, "-."+digits)
	switch {
	case end < 0:
		return version
	case end > 0:
		return version[:end]
	}
	return version[:max(1, len(version)-len(strings.TrimLeft(version, digits)))]
}

func checksum(algorithm string) Function {
	return func(_ Context, args []value.Value, _ Block) (value.Value, error) {
		sum := catalog.NewDigest(algorithm)
		if sum == nil {
			return nil, fmt.Errorf("the digest_algorithm %s is not supported", algorithm)
		}
		content, err := needString(args[0], "what is digested")
		sum.Write([]byte(content))
		return value.String(hex.EncodeToString(sum.Sum(nil))), err
	}
}

func digest(c Context, args []value.Value, _ Block) (value.Value, error) {
	name := "sha256"
	if setting, found, err := c.Variable("settings::digest_algorithm"); err != nil {
		return nil, err
	} else if found {
		name = types.Text(setting)
	}
	return checksum(name)(c, args, nil)
}
