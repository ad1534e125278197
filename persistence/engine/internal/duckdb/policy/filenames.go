package policy

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// nameColumns maps each table function that always returns file names to the column that holds
// them.
var nameColumns = map[string]string{
	"glob": "file", "read_blob": "filename", "read_text": "filename",
	"parquet_file_metadata": "file_name", "parquet_kv_metadata": "file_name", "parquet_metadata": "file_name",
	"parquet_schema": "file_name",
}

// keepFileNames makes a query see file names as it wrote them. DuckDB finds a relative name through
// the search path, and would return it as an absolute one.
func (g *Guard) keepFileNames(p *Plan) error {
	if p.Is(p.Body, "create") && !p.Is(p.Object(), "table") { // a view is also read from other folders
		return nil
	}
	sources := p.FileSources()
	for _, source := range sources {
		column, hidden := nameColumn(p.Statement, source)
		if column == "" || p.Is(source.To, "with") { // a subquery takes no WITH ORDINALITY
			continue
		}
		dir, err := g.Place.SearchPath(g.Instance.Config)
		if err != nil || dir == "" {
			return err
		}
		column = sqltext.Identifier(column)
		asWritten := g.nameAsWritten(column, dir, p.Statement, source)
		selection := fmt.Sprintf("* REPLACE (%s AS %s)", asWritten, column)
		if hidden {
			selection = fmt.Sprintf("*, %s AS %s", asWritten, column)
		}
		if asWritten == "" || (hidden && !g.hideFromStar(p, source, len(sources))) {
			continue
		}
		alias := ""
		if p.Qualifies(source.Alias) {
			alias = " AS " + sqltext.Identifier(source.Alias)
		}
		p.Wrap(source.Span, "(SELECT "+selection+" FROM ", ")"+alias)
	}
	return nil
}

// nameColumn returns the column in which a statement can see a source's file names, or "". A hidden
// column exists only for a query that names it.
func nameColumn(s sqltext.Statement, source sqltext.FileSource) (column string, hidden bool) {
	if column, always := nameColumns[source.Function]; always {
		return column, false
	}
	if at, given := source.Options["filename"]; given {
		if name, isString := s.String(at); isString {
			return name, false
		}
		if s.Is(at, "true", "1") {
			return "filename", false
		}
	}
	if s.Has("filename", `"filename"`) {
		return "filename", true
	}
	return "", false
}

// nameAsWritten returns an expression that undoes what the search path dir did to the names in column, or "".
func (g *Guard) nameAsWritten(column, dir string, s sqltext.Statement, source sqltext.FileSource) string {
	names := source.Names
	holdsAbsolute := func(param op.Param) bool { return bytes.Contains(param.Value, []byte(`"/`)) }
	if names == nil && g.Params != nil && !slices.ContainsFunc(g.Params, holdsAbsolute) && s.Has("?", "$") {
		names = []string{"*"}
	}
	var cases strings.Builder
	for _, name := range names {
		if !files.IsRelative(name) {
			continue
		}
		if !strings.ContainsAny(name, "*?[") {
			fmt.Fprintf(&cases, " WHEN %s = %s THEN %s", column, sqltext.Literal(filepath.Join(dir, name)),
				sqltext.Literal(name))
			continue
		}
		const separator = string(filepath.Separator)
		up := ""
		for strings.HasPrefix(filepath.Clean(name), up+".."+separator) {
			up += ".." + separator
		}
		base := sqltext.Literal(strings.TrimSuffix(filepath.Join(dir, up), separator) + separator)
		written := fmt.Sprintf("%s || %s[length(%s) + 1:]", sqltext.Literal(up), column, base)
		if separator != "/" && strings.Contains(name, "/") {
			written = fmt.Sprintf("replace(%s, '%s', '/')", written, separator)
		}
		fmt.Fprintf(&cases, " WHEN starts_with(%s, %s) THEN %s", column, base, written)
	}
	if cases.Len() == 0 {
		return ""
	}
	return "CASE" + cases.String() + " ELSE " + column + " END"
}

// hideFromStar excludes the filename column from the statement's *, since wrapping the source in a
// subquery makes that hidden column a plain one. It reports whether that is possible.
func (g *Guard) hideFromStar(p *Plan, source sqltext.FileSource, sources int) bool {
	stars, implied := p.Stars()
	simple := len(stars) == 1 && sources == 1 && p.Is(stars[0]+1, ",", "from") &&
		p.Find(stars[0], "from") == source.From-1 && !p.Has("join")
	if implied || (stars != nil && !simple) {
		return false
	}
	// An error comes again as the statement runs.
	found, _ := g.computeAside("SELECT count(*) FROM (DESCRIBE FROM " + p.Text(source.From, source.To) +
		") WHERE lower(column_name) = 'filename'")
	isHidden := found == "0" // or else the file has a real column of that name
	if isHidden && simple {
		p.Replace(stars[0], stars[0]+1, "* EXCLUDE (filename)")
	}
	return isHidden
}
