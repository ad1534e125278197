package notebook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
)

// Use is a table or a file that a statement touches.
type Use struct {
	// Table is the parts of its name, which need not be all. Columns are those that are used, unless all are.
	Table      []string
	Columns    []string
	AllColumns bool
	// File is a name or a pattern, which may be relative to the client's folder.
	File string
}

// touchedBy returns the entries on something that is used.
func (b *Book) touchedBy(use Use) (touched []*entry) {
	if use.File != "" {
		return b.touchedFiles(use.File)
	}
	for _, e := range b.byTable[strings.ToLower(use.Table[len(use.Table)-1])] {
		last := len(e.name) - 1
		isColumn := func(column string) bool { return strings.EqualFold(column, e.name[last]) }
		usesColumn := use.AllColumns || slices.ContainsFunc(use.Columns, isColumn)
		if b.isSameTable(e.name, use.Table) || (usesColumn && b.isSameTable(e.name[:last], use.Table)) {
			touched = append(touched, e)
		}
	}
	return touched
}

// touchedFiles returns the entries on a file, on the folders that it is in, and on the files of a folder or a pattern.
func (b *Book) touchedFiles(name string) (touched []*entry) {
	if len(b.onFiles) == 0 || name == "" {
		return nil
	}
	path, _ := files.Absolute(name, b.request.Rights.Dir)
	path = layout.RealUnlessFar(path, b.request.Rights.Dir)
	for _, e := range b.onFiles {
		if layout.Holds(e.file, path) || layout.Holds(path, e.file) || matches(path, e.file) {
			touched = append(touched, e)
		}
	}
	return touched
}

// matches reports whether a path fits one of DuckDB's patterns, in which ** stands for any folders.
func matches(pattern, path string) bool {
	folder, rest, isDeep := strings.Cut(pattern, string(filepath.Separator)+"**")
	if !isDeep {
		ok, _ := filepath.Match(pattern, path)
		return ok
	}
	return layout.Holds(folder, path) && (rest == "" || matches(filepath.Base(rest), filepath.Base(path)))
}

func (b *Book) isSameTable(x, y []string) bool {
	if len(x) == 0 || !strings.EqualFold(x[len(x)-1], y[len(y)-1]) {
		return false
	}
	if len(x) == 1 && len(y) == 1 {
		return true
	}
	if b.home == nil {
		b.home = new(b.db.Home())
	}
	others := b.home.readings(y)
	return slices.ContainsFunc(b.home.readings(x), func(schema string) bool { return slices.Contains(others, schema) })
}

// readings returns each database.schema, in lower case, that a table's name may mean from within a schema.
func (s Schema) readings(table []string) []string {
	qualifier := strings.ToLower(strings.Join(table[:len(table)-1], "."))
	inDatabase := strings.ToLower(s.Database) + "."
	switch {
	case len(table) == 1, strings.EqualFold(qualifier, s.Database):
		return []string{inDatabase + strings.ToLower(s.Name)}
	case len(table) == 2:
		return []string{inDatabase + qualifier, qualifier + ".main"}
	}
	return []string{qualifier, inDatabase + qualifier}
}

// namedIn returns the files that a statement names, and those of its tables and views that may have notes.
// A column counts as used if its name is anywhere in the statement.
func (b *Book) namedIn(s sqltext.Statement) (uses []Use) {
	var tables [][]string
	for i := range s.Len() {
		if !sqltext.IsName(s.Token(i)) || s.Is(i-1, ".") {
			continue
		}
		name, _ := s.QualifiedName(i)
		if b.byTable[strings.ToLower(name[len(name)-1])] == nil || (len(name) == 1 && s.DefinesCTE(name[0])) {
			continue
		}
		if s.StandsAsTable(i) || s.Is(i-1, "show", "copy") {
			tables = append(tables, name)
		}
	}
	if tables = append(tables, s.Targets()...); tables != nil {
		var names []string
		for i := range s.Len() {
			if sqltext.IsName(s.Token(i)) {
				names = append(names, s.Name(i))
			}
		}
		stars, implied := s.Stars()
		all := stars != nil || (implied && !s.Is(0, "delete", "update")) ||
			s.Is(0, "describe", "summarize", "show", "table", "insert", "copy")
		for _, table := range tables {
			uses = append(uses, Use{Table: table, Columns: names, AllColumns: all})
		}
	}
	if len(b.onFiles) > 0 {
		for _, source := range s.FileSources() {
			for _, name := range source.Names {
				uses = append(uses, Use{File: name})
			}
		}
		for _, token := range s.FileNames() {
			if name, _ := s.String(token); name != "" {
				uses = append(uses, Use{File: name})
			}
		}
	}
	return uses
}
