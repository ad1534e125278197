package formats

import (
	"maps"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// options are those that the user gave a reader: the SQL of each value, by the option's name.
type options map[string]string

// aliases are DuckDB's other names for options.
var aliases = map[string]string{
	"sep": "delim", "dtypes": "types", "column_types": "types", "maximum_line_size": "max_line_size",
	"date_format": "dateformat", "timestamp_format": "timestampformat",
}

// optionsOf returns a source's options, unless their values are only known as the statement runs.
func optionsOf(src *source) (_ options, known bool) {
	s, given, count := src.in, options{}, 0
	for i := src.Argument.To; src.Function != "" && s.Is(i, ","); i = s.EndOfValue(i + 1) {
		count++
	}
	for name, at := range src.Options {
		value := sqltext.One(s.Text(at, s.EndOfValue(at)))
		if value.Has("?", "$", "select", "getvariable") {
			return nil, false
		}
		if alias, ok := aliases[name]; ok {
			name = alias
		}
		given[name] = value.SQL()
	}
	return given, len(given) == count
}

func (o options) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return o[name] != "" })
}

// texts returns the strings in a value.
func (o options) texts(name string) (texts []string) {
	value := sqltext.One(o[name])
	for i := range value.Len() {
		if text, ok := value.String(i); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func (o options) text(name string) string { return strings.Join(o.texts(name), "") }

func (o options) isOn(name string) bool {
	return sqltext.One(o[name]).Has("true", "1", "'t'", "'true'")
}

func (o options) isOff(name string) bool { return o.has(name) && !o.isOn(name) }

// only returns some of the options.
func (o options) only(names ...string) options {
	some := maps.Clone(o)
	maps.DeleteFunc(some, func(name, _ string) bool { return !slices.Contains(names, name) })
	return some
}

// without returns all but some of the options.
func (o options) without(names ...string) options {
	rest := maps.Clone(o)
	maps.DeleteFunc(rest, func(name, _ string) bool { return slices.Contains(names, name) })
	return rest
}

// over returns the options on top of some defaults.
func (o options) over(defaults options) options {
	all := options{}
	maps.Copy(all, defaults)
	maps.Copy(all, o)
	return all
}

// call spells a call of a reader. The columns come last, as they are long.
func (o options) call(function, argument string) string {
	parts := []string{argument}
	for _, name := range append(slices.Sorted(maps.Keys(o.without("columns"))), "columns") {
		if o.has(name) {
			parts = append(parts, name+" = "+o[name])
		}
	}
	return function + "(" + strings.Join(parts, ", ") + ")"
}

// caller returns a function that spells a call with one more option, which is spelled out.
func (o options) caller(function, argument string) func(option string) string {
	return func(option string) string {
		if option == "" {
			return o.call(function, argument)
		}
		name, _, _ := strings.Cut(option, " ")
		return strings.TrimSuffix(o.without(name).call(function, argument), ")") + ", " + option + ")"
	}
}

// habits returns what the options say of how values are written.
func (o options) habits() grid.Habits {
	habits := grid.Habits{Order: grid.OrderOf(o.text("dateformat") + o.text("timestampformat"))}
	switch {
	case o.text("decimal_separator") == "," || o.text("thousands") == ".":
		habits.Notation = new(grid.Comma)
	case o.text("decimal_separator") == "." || o.text("thousands") == ",":
		habits.Notation = new(grid.Point)
	}
	return habits
}

// column is a column's name and type as DuckDB has them.
type column struct {
	name string
	kind grid.Type
}

// columnsOption spells the value of the option columns.
func columnsOption(columns []column) string {
	fields := make([]string, len(columns))
	for i, c := range columns {
		fields[i] = sqltext.Literal(c.name) + ": " + sqltext.Literal(string(c.kind))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
