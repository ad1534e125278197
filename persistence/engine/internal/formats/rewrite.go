package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// edit puts a text in the place of some bytes of a statement.
type edit struct {
	from, to int
	text     string
}

// source is a place where a statement reads files.
type source struct {
	sqltext.FileSource
	in sqltext.Statement
	// name is how messages call it, and argument the SQL that names its files to DuckDB.
	name, argument string
	// stored says that it cannot be rewritten, so that a misreading can only be warned of.
	stored bool
}

// finding is how a source is read right.
type finding struct {
	// exact is the expression that reads it right, and guarded the same with guards, if only its head was surveyed.
	exact, guarded string
	// misread says how DuckDB's own reading is wrong. If it is empty, asWritten says that there is no need to rewrite.
	misread   []string
	asWritten bool
	// inflexible says that exact cannot stand in for the source in this statement.
	inflexible bool
	version    version
	notes      []grid.Note
	// with returns a call of the reader with the user's options and one more.
	with func(option string) string
}

// Rewrite returns a statement that reads its files right. Unless it is
// thorough, it may fail on a row that was not surveyed: see [Reader.MayBeSurprise].
func (r *Reader) Rewrite(s sqltext.Statement, thorough bool) (sqltext.Statement, error) {
	r.attempt = attempt{written: s, thorough: thorough, surprised: thorough && r.partial}
	r.warnings = nil
	switch s.Kind {
	case sqltext.Extension:
		r.library.extensions.Clear()
		return s, nil
	case sqltext.Copy:
		if err := r.vetCopy(s); err != nil {
			return s, err
		}
	case sqltext.Query, sqltext.Write, sqltext.Setting:
	default:
		return s, nil
	}
	if err := r.checkViews(s); err != nil {
		return s, err
	}
	sources := s.FileSources()
	if sources == nil {
		return s, nil
	}
	isStored := s.Is(0, "prepare") || (s.Is(s.Body, "create") && !s.Is(s.Object(), "table"))
	rewritten, mended, err := r.rewriteSources(sources, isStored)
	// A statement may be written for the text that DuckDB would give it, and parse that itself.
	if err == nil && mended && r.failsToBind(rewritten) && !r.failsToBind(s) {
		r.attempt = attempt{written: s, thorough: thorough, surprised: r.surprised, beside: r.beside, besideDir: r.besideDir}
		r.warnings = nil
		rewritten, _, err = r.rewriteSources(sources, true)
	}
	return rewritten, err
}

func (r *Reader) failsToBind(s sqltext.Statement) bool {
	if s.Kind != sqltext.Query && s.Kind != sqltext.Write {
		return false
	}
	// Not on the call's connection, where an error could abort its transaction. So this knows no TEMP table, and then says no.
	err := r.Aside(func(c duck.Conn) error {
		guard := *r.Guard
		guard.Conn = c
		plan, err := guard.Vet(s)
		if err != nil {
			return err
		}
		prepared, err := guard.Prepare(plan)
		if err == nil {
			prepared.Close()
		}
		return err
	})
	return err != nil
}

func (r *Reader) rewriteSources(sources []sqltext.FileSource, stored bool) (_ sqltext.Statement, mended bool, err error) {
	s := r.written
	slices.SortFunc(sources, func(a, b sqltext.FileSource) int { return a.From - b.From })
	for i, each := range sources {
		if i > 0 && each.From < sources[i-1].To { // within the arguments of another
			continue
		}
		src := r.newSource(s, each, stored)
		text, isMended, err := r.replacement(&src)
		if err != nil {
			return s, false, err
		}
		if text != "" && (src.Function != "" || !r.namesTable(src)) {
			r.replace(src, text)
			mended = mended || isMended
		}
	}
	if r.edits == nil {
		return s, false, nil
	}
	sql := s.SQL()
	for _, e := range slices.Backward(r.edits) {
		sql = sql[:e.from] + e.text + sql[e.to:]
	}
	rewritten := sqltext.One(sql)
	rewritten.Number, rewritten.Line = s.Number, s.Line
	return rewritten, mended, nil
}

func (r *Reader) newSource(s sqltext.Statement, found sqltext.FileSource, stored bool) source {
	src := source{FileSource: found, in: s, stored: stored, argument: s.Text(found.Argument.From, found.Argument.To)}
	if src.name = strings.Join(src.Names, ", "); src.Names == nil {
		src.name = src.argument
		return src
	}
	literals, escaped := make([]string, len(src.Names)), false
	for i, name := range src.Names {
		if takesPatterns := formatOfSource(found) != XLSX && formatOfSource(found) != SQLite; takesPatterns && isPattern(name) {
			if _, _, err := r.locate(name); err == nil { // DuckDB would prefer what the name matches
				name, escaped = escapePattern(name), true
			}
		}
		literals[i] = sqltext.Literal(name)
	}
	if src.Function == "" || (escaped && !s.Is(found.Argument.From, "[")) {
		src.argument = literals[0]
	} else if escaped {
		src.argument = "[" + strings.Join(literals, ", ") + "]"
	}
	return src
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func escapePattern(name string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(name)
}

// asWritten is the source with its argument as it now stands.
func (src source) asWritten() string {
	return src.in.Text(src.From, src.Argument.From) + src.argument + src.in.Text(src.Argument.To, src.To)
}

// replacement returns what is to stand for a source, or "", and whether that mends a misreading.
func (r *Reader) replacement(src *source) (text string, mended bool, err error) {
	if src.Names != nil && isPattern(src.name) && src.argument != sqltext.Literal(src.name) && src.argument != src.in.Text(src.Argument.From, src.Argument.To) {
		text = src.asWritten()
	}
	format := formatOfSource(src.FileSource)
	if format == DuckDB && src.Function == "" {
		if path, _, err := r.locate(src.name); err == nil {
			format = FormatAt(path)
		}
	}
	var found *finding
	switch format {
	case CSV:
		found, err = r.findCSV(src)
	case JSON:
		found, err = r.findJSON(src)
	case XLSX, SQLite:
		function := map[Format]string{XLSX: readXLSX, SQLite: readSQLite}[format]
		if r.hasExtension(format); src.Function == "" && (!src.stored || FormatOf(src.name) != format) {
			text = function + "(" + src.argument + ")"
		}
	}
	if found == nil || err != nil {
		return text, false, err
	}
	if src.stored || found.inflexible {
		r.advise(*src, found)
		return text, false, nil
	}
	r.tell(src.name, found.notes, found.with)
	if found.guarded != "" && !r.peeks() {
		r.partial = true
		key := fmt.Sprint(src.From, r.Guard.Query.Dir, r.Guard.Query.MaxRows, r.Guard.Query.MaxChars, r.Guard.Query.Params, r.written.SQL())
		if r.library.lookUp(key, found.version) == nil {
			if r.onTrial == nil {
				r.onTrial = map[string]version{}
			}
			r.onTrial[key] = found.version
			return found.guarded, found.misread != nil, nil
		}
	}
	if found.asWritten && found.misread == nil {
		return text, false, nil
	}
	return found.exact, found.misread != nil, nil
}

// namesTable reports whether a name that looks like a file's is a table's, which DuckDB prefers.
func (r *Reader) namesTable(src source) bool {
	s := src.in
	for i := range s.Len() {
		if s.Name(i) == strings.ToLower(src.name) && s.Is(i+1, "as") && s.Is(i+2, "(", "materialized", "not") {
			return true
		}
	}
	parts, _ := s.QualifiedName(src.From)
	if r.Private { // slow among many tables, but a failed look-up would abort the transaction
		found, _ := r.Guard.Conn.Text(`SELECT table_name FROM system.main.duckdb_tables() WHERE lower(table_name) = lower($1)
			UNION ALL SELECT view_name FROM system.main.duckdb_views() WHERE lower(view_name) = lower($1)`, duck.Text(parts[len(parts)-1]))
		return found != ""
	}
	return r.Aside(func(c duck.Conn) error {
		return c.Exec("FROM system.main.pragma_table_info(" + sqltext.Literal(sqltext.Identifier(parts...)) + ")")
	}) == nil
}

func (r *Reader) replace(src source, text string) {
	s := r.written
	isBare := strings.HasPrefix(text, "'")
	switch {
	case s.Is(src.From-1, "table"): // which takes only a name
		src.From, text = src.From-1, "FROM "+text
	case s.Is(src.From-1, "describe", "desc", "summarize") && !isBare:
		text = "FROM " + text
	case !s.IsAliased(src.Span) && !s.Is(src.To, "with") && (src.Function == "" || s.Qualifies(src.Alias)) && !s.Is(src.From-1, "describe", "desc", "summarize"):
		alias := src.Alias
		if src.Function == "" && (alias == "" || (isPattern(src.name) && src.argument == sqltext.Literal(src.name))) {
			alias = src.name
		}
		text += " AS " + sqltext.Identifier(alias)
	}
	from := s.Offset(src.From)
	r.edits = append(r.edits, edit{from, from + len(s.Text(src.From, src.To)), " " + text + " "})
}

// origin turns an offset in the rewritten statement into one in the statement as it came.
func (r *Reader) origin(offset int) int {
	for _, e := range r.edits {
		if offset < e.from {
			break
		}
		offset = max(e.from, offset-len(e.text)+e.to-e.from)
	}
	return offset
}
