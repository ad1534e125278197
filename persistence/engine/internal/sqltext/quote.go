package sqltext

import (
	"slices"
	"strings"
)

// Literal quotes text as an SQL string.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Identifier quotes a name, or the parts of a qualified name, for SQL.
func Identifier(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}

// List spells each of some items, and joins the results with commas.
func List[T any](items []T, spell func(T) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return strings.Join(spelled, ", ")
}

// Words returns the set of the names in a text, which has white space between them.
func Words(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// Unquote undoes [Literal] or [Identifier], and leaves any other text as it is.
func Unquote(text string) string {
	if len(text) < 2 || (text[0] != '"' && text[0] != '\'') {
		return text
	}
	quote := text[:1]
	return strings.ReplaceAll(text[1:len(text)-1], quote+quote, quote)
}

// Fold returns a name as DuckDB compares it, which ignores the case of ASCII letters only.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

// IndexOfName returns the place of a name among others, or -1. Any letter case will do, but its own is preferred.
func IndexOfName(names []string, name string) int {
	if at := slices.Index(names, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}
