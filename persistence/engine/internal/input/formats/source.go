package formats

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/textfile"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
)

// source is a place where a statement reads files.
type source struct {
	// FileSource has the Names that reach the files from the call's folder.
	sqltext.FileSource
	in sqltext.Statement
	// name is how messages call it, and shown the SQL that names it in a call which is offered.
	name, shown string
	// stamp is that of its files, once they have been surveyed.
	stamp version.Stamp
	// argument is the SQL that names its files to DuckDB, and isRenamed says that it is not as written.
	argument  string
	isRenamed bool
	// addsFilename says that its reading shows the column filename, which DuckDB's has hidden.
	addsFilename bool
	// targets has the types of the columns that COPY puts its own in, and isPlain says that COPY would read it right.
	targets []readcall.Column
	isPlain bool
}

func (r *Reader) newSource(s sqltext.Statement, found sqltext.FileSource, in scope) *source {
	src := &source{FileSource: found, in: s, argument: s.Text(found.Argument.From, found.Argument.To)}
	src.name, src.shown = src.argument, src.argument
	if found.Names == nil {
		return src
	}
	src.name, src.Names = strings.Join(found.Names, ", "), slices.Clone(found.Names)
	spelled := make([]string, len(found.Names))
	for i, name := range found.Names {
		src.Names[i] = r.anchored(name, in, found.Function)
		spelled[i] = src.Names[i]
		if format := formatOfSource(found); readcall.IsPattern(name) && format != XLSX && format != SQLite {
			if _, err := r.locate(spelled[i]); err == nil { // DuckDB would prefer what the name matches
				spelled[i] = readcall.EscapePattern(spelled[i])
			}
		}
	}
	src.isRenamed = !slices.Equal(spelled, found.Names)
	if s.Is(found.Argument.From, "[") {
		src.argument, src.shown = readcall.List(spelled), readcall.List(src.Names)
	} else {
		src.argument, src.shown = sqltext.Literal(spelled[0]), sqltext.Literal(src.Names[0])
	}
	return src
}

// anchored returns the name by which the call reaches a file that a statement or a definition names.
func (r *Reader) anchored(name string, in scope, function string) string {
	if !files.IsRelative(name) {
		return name
	}
	dir, own := r.folderOf(in.definition, name), r.Guard.Dir
	// DuckDB makes a column of each folder named key=value on the way to a file, which a link hides.
	// But ".." cannot lead out of a link, so a call that has one is given none, and its names need their own.
	place := r.Guard.Place
	if dir == own && (!place.ShowsKeys() || function == "glob") {
		return name
	}
	const up = ".." + string(filepath.Separator)
	for name = filepath.Clean(name); strings.HasPrefix(name, up); name = name[len(up):] {
		dir = filepath.Dir(dir)
	}
	// Without a link the folder itself must do.
	linked, _ := files.Place{Dir: dir}.Linked(r.Guard.Instance.Config)
	if readcall.IsPattern(name) {
		return filepath.Join(readcall.EscapePattern(cmp.Or(linked, dir)), name)
	}
	return filepath.Join(cmp.Or(linked, dir), name)
}

// editsFor returns the edits that put a reading in the source's place.
func (src *source) editsFor(sql spelling) []edit {
	s, span, alias := src.in, src.Span, src.Alias
	if src.Function != "" && !s.Qualifies(alias) {
		alias = ""
	} else if src.Function == "" && (alias == "" || (readcall.IsPattern(src.name) && !src.isRenamed)) {
		alias = src.name
	}
	if s.Is(span.To, "with") && s.Is(span.To+1, "ordinality") { // which no subquery takes
		span.To += 2
		sql = sql.within("(SELECT *, row_number() OVER () AS ordinality FROM ", ")")
	}
	edits := []edit{asTable(s, span, sql, alias)}
	if stars, _ := s.Stars(); src.addsFilename && len(stars) == 1 && s.Is(stars[0]+1, ",", "from") &&
		s.Find(stars[0], "from") == src.From-1 {
		edits = append(edits, editOf(s, sqltext.Span{From: stars[0], To: stars[0] + 1}, same("* EXCLUDE (filename)")))
	}
	return edits
}

// showFilename asks for the column filename if the statement uses it, as a subquery cannot keep it hidden.
func (src *source) showFilename(given readcall.Options, columns []grid.Reading) {
	hasOwn := slices.ContainsFunc(columns, func(c grid.Reading) bool { return strings.EqualFold(c.Name, "filename") })
	if src.in.Has("filename", `"filename"`) && !hasOwn && !given.Has("filename") {
		given["filename"], src.addsFilename = "true", true
	}
}

// argumentFor returns the SQL that names some files in the place of the source's. It keeps
// the source's parameters in the statement, as DuckDB allows no gap in their numbers.
func (src *source) argumentFor(names string) string {
	for i := src.From; i < src.To; i++ {
		if src.in.Is(i, "$") {
			names = "if($" + src.in.Token(i+1) + " IS NULL, " + names + ", " + names + ")"
		}
	}
	return names
}

// filesOf returns a source's files, or none if any is beyond checking: remote, missing, forbidden or a pipe.
func (r *Reader) filesOf(src *source) ([]version.File, error) {
	names := src.Names
	if names == nil {
		if !isConstant(src.in, src.Argument) {
			return nil, nil
		}
		value, err := r.evaluate(src.argument)
		if err != nil {
			return nil, err
		}
		names = readcall.Options{"names": value}.Texts("names")
		src.name, src.shown = strings.Join(names, ", "), value
	}
	var found []version.File
	for _, name := range names {
		matches, err := r.expand(name)
		if err != nil || matches == nil {
			return nil, r.context().Err()
		}
		found = append(found, matches...)
	}
	return found, nil
}

// evaluate returns the value of a constant expression as a literal.
func (r *Reader) evaluate(expression string) (string, error) {
	values := "to_json(" + expression + ")"
	for _, param := range r.Guard.Params {
		if sqltext.IsNumber(param.Name) { // DuckDB allows no gap in their numbers
			values += ", to_json($" + param.Name + " IS NULL)"
		}
	}
	encoded, err := r.Guard.Evaluate("coalesce([" + values + "][1], 'null')")
	return readcall.LiteralOf(gjson.Parse(encoded)), err
}

// isConstant reports whether an expression is sure to be the same when it is
// asked for twice, as it is made of literals, parameters, variables and plain functions.
func isConstant(s sqltext.Statement, span sqltext.Span) bool {
	for i := span.From; i < span.To; i++ {
		isName := sqltext.IsName(s.Token(i)) && !s.Is(i-1, "$", "as", "::") && !s.Is(i+1, ":=", ":", ".")
		if isName && !s.Is(i, "true", "false", "null", "as", "current_date") && !s.Is(i+1, "(") ||
			s.Is(i, "random", "uuid", "nextval", "select") {
			return false
		}
	}
	return true
}

// expand returns the file of a name, or else the files that it matches as a pattern.
func (r *Reader) expand(name string) ([]version.File, error) {
	f, err := r.locate(name)
	if _, local := files.Absolute(name, ""); !readcall.IsPattern(name) || !local || err == nil {
		return []version.File{f}, err
	}
	var matches [][]string
	if err := r.Aside(func(c duck.Conn) (err error) {
		matches, err = c.Texts("SELECT file FROM system.main.glob($1) ORDER BY 1", duck.Text(name))
		return err
	}); err != nil || len(matches) == 0 {
		return nil, err
	}
	searched, err := r.Guard.Place.SearchPath(r.Guard.Instance.Config)
	found := make([]version.File, len(matches))
	for i, match := range matches {
		path := match[0]
		if searched != "" && files.IsRelative(name) {
			path, _ = layout.Below(searched, path)
		}
		if strings.Contains(name, "/") {
			path = filepath.ToSlash(path)
		}
		var failure error
		found[i], failure = r.locate(path)
		err = errors.Join(err, failure)
	}
	return found, err
}

// aliases are DuckDB's other names for options.
var aliases = map[string]string{
	"sep": "delim", "dtypes": "types", "column_types": "types", "maximum_line_size": "max_line_size",
	"column_names": "names", "date_format": "dateformat", "timestamp_format": "timestampformat",
}

// optionsAndFiles returns a source's options as literals, and its files. There are
// none if the options or the names are only known as the statement runs.
func (r *Reader) optionsAndFiles(src *source) (readcall.Options, []version.File, error) {
	s, given := src.in, readcall.Options{}
	for name, at := range src.Options {
		span := sqltext.Span{From: at, To: s.EndOfValue(at)}
		if !isConstant(s, span) {
			return nil, nil, nil
		}
		value := s.Text(span.From, span.To)
		if span.To > at+1 {
			var err error
			if value, err = r.evaluate(value); err != nil {
				return nil, nil, err
			}
		} else if sqltext.IsName(value) {
			value = strings.ToLower(value)
		}
		given[cmp.Or(aliases[name], name)] = value
	}
	all, err := r.filesOf(src)
	return given, all, err
}

// argumentOf returns the SQL that names some texts to DuckDB, and keeps their copies for as long as the statement runs.
// If the call gives the names of files, it also returns the expression that puts the user's in the
// place of the copies'.
func (r *Reader) argumentOf(
	src *source, texts []textfile.Text, given readcall.Options,
) (argument string, replaced []string) {
	var locations, cases []string
	filename := sqltext.Identifier("filename")
	if !given.IsOn("filename") {
		filename = sqltext.Identifier(given.Text("filename"))
	}
	for _, t := range texts {
		locations = append(locations, t.Location())
		if t.Copy != nil {
			r.copies = append(r.copies, t.Copy)
			cases = append(cases, " WHEN "+sqltext.Literal(t.Copy.Path)+" THEN "+sqltext.Literal(t.Name))
		}
	}
	if cases != nil && filename != `""` {
		replaced = []string{"CASE " + filename + strings.Join(cases, "") + " ELSE " + filename + " END AS " + filename}
	}
	return src.argumentFor(readcall.List(locations)), replaced
}
