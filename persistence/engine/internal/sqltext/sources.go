package sqltext

import (
	"path"
	"slices"
	"strings"
)

// FileSource is a place in a FROM clause where a statement reads files.
type FileSource struct {
	Span
	// Function is the reader in lower case, or "" for FROM 'file'.
	Function string
	// Alias is what the source is called unless it is given a name.
	Alias string
	// Names are its files or patterns, or nil if they are not plain strings.
	Names []string
	// Options maps the lower-case name of each option to the first token of its value.
	Options map[string]int
}

var (
	readerPrefixes = []string{"read_", "parquet_"}
	fileEndings    = []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
)

func isReader(function string) bool {
	return function == "glob" || slices.ContainsFunc(readerPrefixes, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

// FileSources returns the calls of file readers, and the files that stand as tables.
func (s Statement) FileSources() []FileSource {
	var sources []FileSource
	for call := range s.CallsOf(isReader) {
		if s.Is(call.From-1, "from", "join", "lateral", ",") {
			sources = append(sources, s.readerCall(call))
		}
	}
	for i := range s.tokens {
		if !s.Is(i-1, "from", "join") || s.Is(i-2, "distinct") || (s.Kind == Copy && s.Find(s.Body, "from") == i-1) {
			continue
		}
		name, _ := s.String(i)
		ending := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst"))
		if slices.Contains(fileEndings, ending) {
			alias, _, _ := strings.Cut(path.Base(name), ".")
			sources = append(sources, FileSource{Span: Span{i, i + 1}, Alias: alias, Names: []string{name}})
		}
	}
	return sources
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
	for ; i < call.To; i = s.After(i) {
		if s.Is(i, ",") && s.Is(i+2, "=", ":=", "=>") {
			source.Options[s.Name(i+1)] = i + 3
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
