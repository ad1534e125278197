package readcall

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// LiteralOf spells a JSON value in SQL.
func LiteralOf(value gjson.Result) string {
	var elements []string
	switch {
	case value.Type == gjson.String:
		return sqltext.Literal(value.Str)
	case value.IsArray():
		for _, element := range value.Array() {
			elements = append(elements, LiteralOf(element))
		}
		return "[" + strings.Join(elements, ", ") + "]"
	case value.IsObject():
		for key, element := range value.ForEach {
			elements = append(elements, LiteralOf(key)+": "+LiteralOf(element))
		}
		return "{" + strings.Join(elements, ", ") + "}"
	}
	return value.Raw
}

// List spells a list of strings.
func List(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = sqltext.Literal(text)
	}
	return "[" + strings.Join(literals, ", ") + "]"
}

// Column is a column's name and type as DuckDB has them.
type Column struct {
	Name string
	Type grid.Type
}

// ColumnsOption spells the value of the option columns.
func ColumnsOption(columns []Column) string {
	fields := make([]string, len(columns))
	for i, c := range columns {
		fields[i] = sqltext.Literal(c.Name) + ": " + sqltext.Literal(string(c.Type))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// Selection spells a reader's call with some of its columns left out, and some replaced.
func Selection(call string, excluded, replaced []string) string {
	if len(excluded)+len(replaced) == 0 {
		return call
	}
	text := "(SELECT *"
	if len(excluded) > 0 {
		text += " EXCLUDE (" + strings.Join(excluded, ", ") + ")"
	}
	if len(replaced) > 0 {
		text += " REPLACE (" + strings.Join(replaced, ", ") + ")"
	}
	return text + " FROM " + call + ")"
}

// Union spells the rows of several tables, with their columns matched by name.
func Union(tables []string) string {
	if len(tables) == 1 {
		return tables[0]
	}
	return "(FROM " + strings.Join(tables, " UNION ALL BY NAME FROM ") + ")"
}

// cleaned spells a cell as text that a cast or strptime takes.
func cleaned(r grid.Reading, cell string) string {
	replace := func(when bool, old, with string) {
		if when {
			cell = fmt.Sprintf("replace(%s, %s, %s)", cell, sqltext.Literal(old), sqltext.Literal(with))
		}
	}
	rewrite := func(when bool, pattern, with string) {
		if when {
			cell = fmt.Sprintf("regexp_replace(%s, %s, %s, 'g')", cell, sqltext.Literal(pattern), sqltext.Literal(with))
		}
	}
	nulls := r.Nulls
	if r.Trim {
		cell, nulls = "trim("+cell+", "+sqltext.Literal(grid.Spaces)+")", append([]string{""}, nulls...)
	}
	if nulls != nil {
		cell = fmt.Sprintf("if(list_contains(%s, %s), NULL, %[2]s)", List(nulls), cell)
	}
	if r.Quirks&grid.FullWidth != 0 {
		cell = fmt.Sprintf("translate(%s, '%s', '%s')", cell, grid.WideDigits, grid.NarrowDigits)
	}
	replace(r.Unit != "", r.Unit, "")
	rewrite(r.Unit != "" || r.Quirks&grid.Spaced != 0, `[\pZ\s'’]`, "")
	rewrite(r.Quirks&grid.TypographicMinus != 0, `[−–]`, "-")
	rewrite(r.Quirks&grid.Brackets != 0, `^\((.*)\)$`, `-\1`)
	rewrite(r.Quirks&grid.TrailingMinus != 0, `^(.*)-$`, `-\1`)
	replace(r.Grouped, r.Notation.Other().Mark(), "")
	replace(r.Notation == grid.Comma, ",", ".")
	return cell
}

// IsText reports whether a type, as a user may spell it, keeps a cell as it is written.
func IsText(t grid.Type) bool {
	return sqltext.One(string(t)).Is(0, "varchar", "text", "string", "char", "bpchar", "blob", "enum")
}

// Retype gives a column the type that the user wants, if any. Text is then as it is written.
func Retype(c *grid.Reading, kind grid.Type) {
	switch {
	case kind == "":
	case IsText(kind):
		*c = grid.Reading{Name: c.Name, Type: kind, Trim: c.Type == grid.Varchar && c.Trim}
	case c.Doubt == nil:
		c.Type = kind
	}
}

// IsPattern reports whether DuckDB would expand a name.
func IsPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// EscapePattern returns the pattern that matches only a name itself.
func EscapePattern(name string) string {
	if !IsPattern(name) {
		return name
	}
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(name)
}

// NeedsConversion reports whether DuckDB must read a column as text, for [Converted] to make values of it.
func NeedsConversion(r grid.Reading) bool { return cleaned(r, "") != "" || r.Formats != nil }

// Converted spells a column of text as values, under its own name.
func Converted(r grid.Reading) string {
	name := sqltext.Identifier(r.Name)
	value := cleaned(r, name)
	if strings.Contains(strings.Join(r.Formats, ""), "%z") { // which takes no Z
		value = fmt.Sprintf("regexp_replace(%s, 'Z$', '+00')", value)
	}
	if r.Formats != nil {
		value = fmt.Sprintf("strptime(%s, %s)", value, List(r.Formats))
	}
	if r.Type != grid.Varchar {
		value = fmt.Sprintf("CAST(%s AS %s)", value, r.Type)
	}
	return value + " AS " + name
}
