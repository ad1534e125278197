package sqltext

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// FileSource is a place in a FROM clause where a statement reads files.
type FileSource struct {
	Span
	// Function is the reader in lower case, or "" for FROM 'file'.
	Function string
	// Alias is the source's default name.
	Alias string
	// Names are its files or patterns, or nil if they are not plain strings.
	Names []string
	// Argument is the tokens that name them.
	Argument Span
	// Options maps the lower-case name of each option to the first token of its value.
	Options map[string]int
}

var fileEndings = []string{
	".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".sqlite", ".sqlite3", ".db", ".db3",
}

func isReader(function string) bool {
	return function == "glob" || function == "sqlite_scan" ||
		strings.HasPrefix(function, "read_") || strings.HasPrefix(function, "parquet_")
}

// FileSources returns the calls of file readers, and the files that stand as tables.
func (s Statement) FileSources() []FileSource {
	var sources []FileSource
	for call := range s.CallsOf(isReader) {
		if s.Is(call.From-1, "from", "join", "lateral", ",", "using", "pivot", "unpivot", "(", ":") {
			sources = append(sources, s.readerCall(call))
		}
	}
	// element is the latest element of the list of single tokens that is being scanned. Tracking it avoids
	// looking back from each element, which would take quadratic time.
	element := -1
	for i, t := range s.tokens {
		isInList := s.Is(i-1, "[") || (element >= 0 && i == element+2 && s.Is(i-1, ","))
		if isInList && s.Is(i+1, ",") {
			element = i
			continue
		}
		if !strings.Contains(t.text, ".") && !s.Is(i+1, ".") {
			continue
		}
		parts, next := s.QualifiedName(i)
		name := strings.Join(parts, ".")
		if slices.Contains(fileEndings, Ending(name)) && s.StandsAsTable(i) && !s.Is(next, "(") {
			alias, _, _ := strings.Cut(filepath.Base(name), ".")
			sources = append(sources,
				FileSource{Span: Span{i, next}, Argument: Span{i, next}, Alias: alias, Names: []string{name}})
		}
	}
	return sources
}

// Ending returns a file's extension in lower case, ignoring .gz and .zst.
func Ending(name string) string {
	return path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst"))
}

// StandsAsTable reports whether a token is in a position where a table to be read is named.
func (s Statement) StandsAsTable(i int) bool {
	switch {
	case s.Is(i-1, "from"):
		return !s.Is(i-2, "distinct", "delete") && (s.Kind != Copy || s.Find(s.Body, "from") != i-1) &&
			!s.isKeywordArgument(i-1)
	case s.Is(i-1, "("): // a join in parentheses
		return s.Is(i-2, "from", "join") && s.StandsAsTable(i-1) && s.Find(i, "join") > 0
	case s.Is(i-1, "table"):
		return i == 1 || s.Is(i-2, "(")
	case s.Is(i-1, ":"): // an alias before it
		return s.StandsAsTable(i - 2)
	case !s.Is(i-1, ",", "using"):
		return s.Is(i-1, "join", "describe", "desc", "summarize", "pivot", "unpivot")
	}
	for depth, at := 0, i-2; at >= 0 && depth >= 0; at-- {
		switch {
		case s.Is(at, ")", "]", "}"):
			depth++
		case s.Is(at, "(", "[", "{"):
			depth--
		case depth == 0 && s.Is(at, "from", "into", "select", "where", "by", "having", "set", "values", "returning",
			"qualify", "window"):
			return s.Is(at, "from") || (s.Is(at, "into") && s.Is(i-1, "using"))
		}
	}
	return false
}

// isKeywordArgument reports whether a FROM belongs to a function, as in extract(year FROM day).
func (s Statement) isKeywordArgument(from int) bool {
	for depth, at := 0, from; at > 0 && at > from-64; at-- {
		if s.Is(at, ")") {
			depth++
		} else if s.Is(at, "(") {
			depth--
			if depth < 0 {
				return s.Is(at-1, "extract", "trim", "substring", "overlay")
			}
		}
	}
	return false
}

// NamesRelation reports whether the statement reads anything by name.
func (s Statement) NamesRelation() bool {
	for i := range s.tokens {
		if s.Is(i-1, "from", "join", "summarize", "describe", "desc", "pivot", "unpivot", "table", "copy", "using",
			"show") && IsName(s.Token(i)) {
			return true
		}
	}
	return s.Has("from") && s.Has(",")
}

// DefinesCTE reports whether a WITH clause of the statement defines a name.
func (s Statement) DefinesCTE(name string) bool {
	for i := range s.tokens {
		if !s.Is(i-1, "with", "recursive", ",") || s.Name(i) != strings.ToLower(name) {
			continue
		}
		as := i + 1
		if s.Is(as, "(") {
			as = s.After(as)
		}
		if s.Is(as, "using") || (s.Is(as, "as") && s.Is(as+1, "(", "materialized", "not")) {
			return true
		}
	}
	return false
}

// IsAliased reports whether the table in a span has an alias.
func (s Statement) IsAliased(table Span) bool {
	_, isString := s.String(table.To)
	return s.Is(table.From-1, ":") || isString || (IsName(s.Token(table.To)) && !s.Is(table.To, afterTable...))
}

// afterTable are the keywords that may follow a table in a FROM clause.
var afterTable = []string{
	"anti", "asof", "at", "cross", "except", "fetch", "for", "full", "group", "having", "inner", "intersect", "into",
	"join", "left", "limit",
	"natural", "offset", "on", "order", "pivot", "positional", "qualify", "returning", "right", "select", "semi",
	"tablesample", "union",
	"unpivot", "using", "when", "where", "window", "with",
}

// Offset returns where a token starts in [Statement.SQL].
func (s Statement) Offset(i int) int { return len(s.SQL()) - len(s.Text(i, s.Len())) }

// EndOfValue returns the comma or the bracket that ends the argument or element at i.
func (s Statement) EndOfValue(i int) int {
	for depth := 0; i < s.Len(); i++ {
		switch {
		case s.Is(i, "(", "[", "{"):
			depth++
		case depth == 0 && s.Is(i, ",", ")", "]", "}"):
			return i
		case s.Is(i, ")", "]", "}"):
			depth--
		}
	}
	return i
}

func (s Statement) readerCall(call Call) FileSource {
	source := FileSource{Span: call.Span, Function: call.Name, Alias: call.Name, Options: map[string]int{}}
	i := call.Open + 1
	for inList := s.Is(i, "["); ; i++ {
		if name, ok := s.String(i); ok {
			source.Names = append(source.Names, name)
		} else if !inList || !s.Is(i, "[", ",") {
			break
		}
	}
	if !s.Is(s.Skip(i, "]"), ",", ")") {
		source.Names = nil
	}
	source.Argument = Span{call.Open + 1, s.EndOfValue(call.Open + 1)}
	for i = source.Argument.To; s.Is(i, ","); i = s.EndOfValue(i + 1) {
		if name := s.Skip(i+1, "("); s.Is(name+1, "=", ":=", "=>") { // a stored view has (name = value)
			source.Options[s.Name(name)] = name + 2
		}
	}
	return source
}

// Stars returns each * that stands for columns, and whether the statement may
// select all columns in some other way: by COLUMNS, or by FROM without SELECT.
func (s Statement) Stars() (stars []int, implied bool) {
	selects, froms := 0, 0
	for i := range s.tokens {
		switch {
		case s.Is(i, "*") && s.Is(i-1, "select", "distinct", "all", ",", "."):
			stars = append(stars, i)
		case s.Is(i, "select"):
			selects++
		case s.Is(i, "from") && !s.Is(i-1, "distinct"):
			froms++
		}
	}
	return stars, froms > selects || s.Calls("columns") || s.Has("pivot", "unpivot", "natural")
}

// Qualifies reports whether a name stands before a dot, as a table's does in t.column.
func (s Statement) Qualifies(name string) bool {
	for i := range s.tokens {
		if s.Is(i+1, ".") && s.Name(i) == strings.ToLower(name) {
			return true
		}
	}
	return false
}
