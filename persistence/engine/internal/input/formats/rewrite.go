package formats

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// rewriting is the state of one rewriting of a statement.
type rewriting struct {
	// written is the statement as it came, and parts has it and the definitions that were spelled out in it.
	written sqltext.Statement
	parts   []sqltext.Statement
	// edits are where it was rewritten.
	edits []edit
	// doubts are the choices that its files leave open.
	doubts []doubt
	// converted names the columns that are text to DuckDB and values to us, and asText those of them that stay text.
	converted, asText []string
	// keepsSources says that views and macros are spelled out, and each file is left to the reader that it has.
	keepsSources bool
	// mended counts the sources that DuckDB would read otherwise.
	mended int
	// stored has the views and macros that the call sees, once they are needed.
	stored *definitions
	// failure is the error of a reader's binding, which DuckDB passes on only as text.
	failure error
}

// spelling is some SQL as it runs, and as it is probed for the use of columns that are in doubt.
type spelling struct{ run, probe string }

func same(sql string) spelling { return spelling{sql, sql} }

func (s spelling) within(before, after string) spelling {
	return spelling{before + s.run + after, before + s.probe + after}
}

// edit puts SQL in the place of some bytes of a statement.
type edit struct {
	from, to int
	spelling
}

func editOf(s sqltext.Statement, span sqltext.Span, sql spelling) edit {
	from := s.Offset(span.From)
	return edit{from, from + len(s.Text(span.From, span.To)), sql.within(" ", " ")}
}

// inOrder sorts edits, and drops those that lie within another.
func inOrder(edits []edit) (kept []edit) {
	slices.SortStableFunc(edits, func(a, b edit) int { return a.from - b.from })
	for _, e := range edits {
		if len(kept) == 0 || e.from >= kept[len(kept)-1].to {
			kept = append(kept, e)
		}
	}
	return kept
}

func applied(s sqltext.Statement, edits []edit) spelling {
	var run, probe strings.Builder
	sql, at := s.SQL(), 0
	for _, e := range edits {
		run.WriteString(sql[at:e.from] + e.run)
		probe.WriteString(sql[at:e.from] + e.probe)
		at = e.to
	}
	return spelling{run.String() + sql[at:], probe.String() + sql[at:]}
}

// origin turns an offset in the rewritten statement into one in the statement as it came.
func (r *Reader) origin(offset int) int {
	for _, e := range r.edits {
		if offset < e.from {
			break
		}
		offset = max(e.from, offset-len(e.run)+e.to-e.from)
	}
	return offset
}

// Rewrite returns a statement that reads its files right, also those that it reaches through views and macros.
// It fails with AmbiguousFile if the answer depends on a choice that a file leaves open.
func (r *Reader) Rewrite(s sqltext.Statement) (sqltext.Statement, error) {
	r.rewriting = rewriting{written: s}
	switch {
	case s.Kind == sqltext.Extension:
		r.library.extensions.Clear()
		return s, nil
	case s.Kind == sqltext.Copy && !s.Is(0, "prepare"):
		if err := r.vetCopy(s); err != nil {
			return s, err
		}
	case s.Kind != sqltext.Query && s.Kind != sqltext.Write && s.Kind != sqltext.Setting:
		return s, nil
	case s.Is(0, "prepare"), s.Is(0, "create") && s.Is(s.Object(), "macro", "function"):
		return s, r.shadowFiles(s)
	case s.Is(s.Body, "create") && !s.Is(s.Object(), "table"):
		return r.rewriteDefinition(s)
	}
	written := s
	if s.Has("?") { // an edit may move a parameter or repeat it
		s = s.WithNumberedParams()
	} else if r.Guard.Params != nil {
		s = s.Reread()
	}
	sql, err := r.spell(s)
	if err != nil || r.edits == nil {
		return written, err
	}
	if r.converted != nil && !r.binds(sql.run) {
		if sql, err = r.spellForOwnParsing(s); err != nil {
			return s, err
		}
	}
	return s.WithSQL(sql.run), r.settleDoubts(sql)
}

// spell rewrites a whole statement, with some columns left as text.
func (r *Reader) spell(s sqltext.Statement, asText ...string) (_ spelling, err error) {
	r.rewriting, r.warnings = rewriting{written: s, stored: r.stored, asText: asText}, nil
	switch {
	case s.Is(0, "execute"):
		r.edits, err = r.editsOfExecute(s)
	case s.Kind == sqltext.Copy && s.Targets() != nil:
		r.edits, err = r.editsOfCopyFrom(s)
	default:
		r.edits, err = r.editsOf(s, scope{})
	}
	if r.edits == nil {
		return spelling{}, err
	}
	return applied(s, r.edits), err
}

// spellForOwnParsing serves a statement that parses some column's text itself, as it would have to in DuckDB.
// It leaves as few columns as text as it can, and none if that does not help.
func (r *Reader) spellForOwnParsing(s sqltext.Statement) (spelling, error) {
	const most = 12
	candidates := slices.DeleteFunc(slices.Clone(r.converted), func(column string) bool { return !r.mentions(column) })
	candidates = candidates[:min(len(candidates), most)]
	binds := func(asText ...string) bool {
		sql, err := r.spell(s, asText...)
		return err == nil && r.binds(sql.run)
	}
	if at := slices.IndexFunc(candidates, func(column string) bool { return binds(column) }); at >= 0 {
		return r.spell(s, candidates[at])
	} else if len(candidates) < 2 || !binds(candidates...) {
		return r.spell(s)
	}
	for i := len(candidates) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(candidates), i, i+1); binds(fewer...) {
			candidates = fewer
		}
	}
	return r.spell(s, candidates...)
}

// rewriteDefinition keeps a view as it is written, so that other tools can open it.
// If it binds only on our reading of its files, DuckDB is told not to bind it now.
func (r *Reader) rewriteDefinition(s sqltext.Statement) (sqltext.Statement, error) {
	object, _ := objectOf(s)
	as := s.Find(object, "as")
	if !s.Is(object, "view") || as < 0 || s.Find(object, "with", "as") < as {
		return s, nil
	}
	query := sqltext.One(s.Text(as+1, s.Len()))
	sql, err := r.spell(query)
	isRewritten := r.edits != nil
	r.written, r.edits = s, nil
	r.warnOfDoubts()
	if err != nil || !isRewritten || r.binds(query.SQL()) || !r.binds(sql.run) {
		return s, r.context().Err() // binding the view meets any other error too
	}
	return s.WithSQL(s.Text(0, as) + " WITH (DEFER_BINDING) " + s.Text(as, s.Len())), nil
}

// editsOf returns the edits that have a statement, or the definition of a view or a macro, read its files right.
func (r *Reader) editsOf(s sqltext.Statement, in scope) ([]edit, error) {
	r.parts = append(r.parts, s)
	edits, err := r.editsOfStored(s, in)
	if err != nil {
		return nil, err
	}
	for _, found := range s.FileSources() {
		src := r.newSource(s, found, in)
		sql, err := r.read(src)
		if err != nil {
			return nil, err
		}
		if sql.run != "" && (src.Function != "" || !r.namesTable(src)) {
			edits = append(edits, src.editsFor(sql)...)
			if !src.isPlain {
				r.mended++
			}
		}
	}
	return inOrder(append(edits, keptNames(s, edits)...)), nil
}

// read returns what is to stand for a source, or nothing if it may stay as it is.
func (r *Reader) read(src *source) (sql spelling, err error) {
	if r.keepsSources {
		return same(src.in.Text(src.From, src.To)), nil
	}
	format := formatOfSource(src.FileSource)
	if format == DuckDB && src.Function == "" {
		if f, err := r.locate(src.Names[0]); err == nil {
			format = FormatAt(f.Path)
		}
	}
	switch format {
	case CSV:
		sql, err = r.readCSV(src)
	case JSON:
		sql, err = r.readJSON(src)
	case XLSX:
		sql, err = r.readWorkbook(src)
	case SQLite:
		r.hasExtension(format)
		if src.Function == "" {
			sql = same(readSQLite + "(" + src.argument + ")")
		}
	}
	if sql.run == "" && src.isRenamed {
		sql = same(src.in.Text(src.From, src.Argument.From) + src.argument + src.in.Text(src.Argument.To, src.To))
	}
	return sql, err
}

// namesTable reports whether a name that looks like a file's is a table's, which DuckDB prefers.
func (r *Reader) namesTable(src *source) bool {
	parts, _ := src.in.QualifiedName(src.From)
	return src.in.DefinesCTE(strings.Join(parts, ".")) || r.hasTable(parts...)
}

// hasTable reports whether there is a table or a view of some name.
func (r *Reader) hasTable(parts ...string) bool {
	if r.Private { // slow among many tables, but a failed look-up would abort the transaction
		found, _ := r.Guard.Conn.Text(`SELECT name FROM (
				SELECT database_name, schema_name, table_name AS name FROM system.main.duckdb_tables()
				UNION ALL SELECT database_name, schema_name, view_name FROM system.main.duckdb_views())
			WHERE suffix(lower(concat_ws('.', '', database_name, schema_name, name)), lower($1))`,
			duck.Text("."+strings.Join(parts, ".")))
		return found != ""
	}
	return r.Aside(func(c duck.Conn) error {
		return c.Exec("FROM system.main.pragma_table_info(" + sqltext.Literal(sqltext.Identifier(parts...)) + ")")
	}) == nil
}

// asTable returns the edit that puts a subquery, a call or a file's name in the place of a table.
func asTable(s sqltext.Statement, span sqltext.Span, sql spelling, alias string) edit {
	switch before := span.From - 1; {
	case s.Is(before, "table"): // which takes only a name
		span.From, sql = before, sql.within("FROM ", "")
	case s.Is(before, "show"):
		span.From, sql = before, sql.within("DESCRIBE FROM ", "")
	case s.Is(before, "copy"):
		sql = sql.within("(FROM ", ")")
	case s.Is(before, "describe", "desc", "summarize"):
		sql = sql.within("FROM ", "")
	case !s.IsAliased(span) && alias != "":
		sql = sql.within("", " AS "+sqltext.Identifier(alias))
	}
	return editOf(s, span, sql)
}

// noteConverted remembers the columns that are text to DuckDB and values to us.
func (r *Reader) noteConverted(readings ...grid.Reading) {
	for _, c := range readings {
		if readcall.NeedsConversion(c) && c.Type != grid.Varchar && !slices.Contains(r.converted, c.Name) {
			r.converted = append(r.converted, c.Name)
		}
	}
}
