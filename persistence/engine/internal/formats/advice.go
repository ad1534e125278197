package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Explain returns the error of a statement in its own terms, with the cause if that lies in a file.
func (r *Reader) Explain(err error) error {
	e, s := duck.AsError(err), r.written
	if r.failure != nil && e.Class == duck.Binder {
		return r.failure
	}
	if r.edits != nil {
		e.Relocate(s.SQL(), r.origin)
	}
	cause := ""
	if (e.Class == duck.Binder || e.Class == duck.Catalog || e.Cause == duck.ReadOnlyDatabase) && s.Writes() && r.writesStandIn(s) {
		return policy.Refusal("A SQLite file or a workbook is only read, whatever the client's mode. " +
			"Copy its tables to herd_scratch, or to write SQLite, install DuckDB's extension sqlite.\n\n" + e.Summary())
	}
	for i := 0; i < s.Len() && cause == "" && (e.Class == duck.Catalog || e.Class == duck.Binder || e.Class == duck.Autoload); i++ {
		if name, isString := s.String(i); isString && s.StandsAsTable(i) {
			cause = Unsupported(name)
		}
	}
	if e.Class == duck.IO || e.Class == duck.Catalog || e.Class == duck.Autoload {
		cause = cmp.Or(cause, withoutExtension(s))
	}
	sources := s.FileSources()
	for i := 0; i < len(sources) && cause == "" && e.Class == duck.InvalidInput; i++ {
		cause = r.causeIn(r.newSource(s, sources[i], true))
	}
	if s.Kind == sqltext.Copy && (e.Class == duck.InvalidInput || e.Class == duck.Conversion) {
		cause = cmp.Or(cause, strings.Join(r.warnings, " ")) // of a file that COPY misreads
	}
	if cause == "" {
		return err
	}
	return fmt.Errorf("%s\n\n%w", cause, err)
}

// withoutExtension says how to do without DuckDB's extension for SQLite or Excel, where a statement needs one.
func withoutExtension(s sqltext.Statement) string {
	at := s.Find(s.Body, "from") + 1
	name, _ := s.String(at)
	switch last := s.Name(s.Len() - 1); {
	case s.Kind == sqltext.Extension && slices.Contains([]string{"sqlite", "sqlite3", "sqlite_scanner", "excel"}, last):
		return "SQLite files and workbooks are read without an extension: leave out INSTALL and LOAD."
	case s.Kind == sqltext.Attach && s.Name(s.Find(s.Find(0, "(")+1, "type")+1) == "sqlite":
		return "Without DuckDB's extension sqlite, only a SQLite file that exists can be attached, and only to be read."
	case s.Kind == sqltext.Copy && FormatOf(name) == XLSX:
		return "Without DuckDB's extension excel, load a workbook with: INSERT INTO " + s.Text(s.Body+1, at-1) + " FROM " + s.Token(at)
	}
	return ""
}

// causeIn says why DuckDB cannot read a source, or returns "".
func (r *Reader) causeIn(src source) string {
	given, known := optionsOf(&src)
	all, _ := r.filesOf(&src)
	if !known || all == nil {
		return ""
	}
	switch formatOfSource(src.FileSource) {
	case JSON:
		return jsonFault(all[0])
	case CSV:
		surveys, _ := r.surveyAll(all[:min(len(all), maxFiles)], given, glimpsed)
		if r.partial || r.thorough {
			surveys, _ = r.surveyAll(all[:min(len(all), maxFiles)], given, allRows)
		}
		for i, f := range surveys {
			if f.err != nil {
				return r.remedy(src, all[i], given)
			}
		}
	}
	return ""
}

// encodings are those besides UTF-8 that DuckDB reads, in the order to offer them.
var encodings = []struct{ name, fault string }{
	{"utf-16", "UTF-16, as Excel saves Unicode text"},
	{"latin-1", "not UTF-8. It may be Latin-1, as Western Windows programs save text; check the accented letters afterwards"},
}

// remedy gives the call that reads a CSV file which cannot be read as it stands, or says what to do instead.
func (r *Reader) remedy(src source, f file, given options) string {
	if start, _ := ends(f.path); bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return f.name + " is a zip archive, as a workbook is, and no text. Read it with: " + readXLSX + "(" + src.argument + ")"
	}
	if given.has("encoding") {
		return ""
	}
	if option, fault := r.otherEncoding(f, given); option != nil {
		return fmt.Sprintf("%s is %s. Read it with: %s", f.name, fault, option.call("read_csv", src.argument))
	}
	var valid string
	_ = r.Aside(func(c duck.Conn) (err error) { // without an answer there is no remedy
		if f.isSmall() {
			valid, err = c.Text("SELECT (try(decode(content)) IS NOT NULL)::VARCHAR FROM system.main.read_blob(" + f.literal() + ")")
		}
		return err
	})
	if valid == "true" {
		return ""
	}
	return f.name + " may be in an encoding that DuckDB does not read, such as Windows-1252. Save it as UTF-8, or convert it: iconv -f cp1252 -t utf-8"
}

// otherEncoding returns the options with which DuckDB can read a file that it otherwise cannot, or nil.
func (r *Reader) otherEncoding(f file, given options) (_ options, fault string) {
	for _, encoding := range encodings {
		option := options{"encoding": sqltext.Literal(encoding.name)}.over(given)
		if other, err := r.surveyAll([]file{f}, option, glimpsed); err == nil && other[0].err == nil && other[0].looksRight(encoding.name) {
			return option, encoding.fault
		}
	}
	return nil, ""
}

// looksRight is false for a file that was read as UTF-16 but is none, which leaves it without a line end.
func (f *csvFile) looksRight(encoding string) bool {
	return f.table.Rows > 0 || (encoding != "utf-16" && len(f.table.Columns) > 0)
}

// jsonFault names what keeps a file from being JSON, if that shows at its start or its end.
func jsonFault(f file) string {
	start, end := ends(f.path)
	start = bytes.TrimPrefix(start, []byte(byteOrderMark))
	for _, fault := range []struct {
		pattern string
		in      []byte
		text    string
	}{
		{`^(//|/\*|#)`, start, "starts with a comment, which JSON does not allow. Remove it"},
		{"^```", start, "starts with a Markdown code fence. Remove its first and its last line"},
		{`,\s*[\]}]\s*[\]}]?$`, end, "has a comma after its last item, which JSON does not allow. Remove it"},
		{`^\[?\s*\{\s*'`, start, "has names in single quotes, as Python prints them. Save it with json.dump"},
		{`^\{.*\},\s*\n\{`, start, "has a comma after each object, but no array around them. Remove the commas"},
		{`\x00`, start, "is UTF-16, and JSON must be UTF-8. Convert it: iconv -f utf-16 -t utf-8"},
	} {
		if !f.isCompressed() && regexp.MustCompile(fault.pattern).Match(fault.in) {
			return f.name + " " + fault.text + "."
		}
	}
	return ""
}

// vetCopy refuses a COPY that would write a CSV file under another format's name, and warns of one that misreads its file.
func (r *Reader) vetCopy(s sqltext.Statement) error {
	for _, target := range s.CopyTargets() {
		name := sqltext.Unquote(s.Text(target.From, target.To))
		format := ""
		if at := s.Find(s.Skip(target.To, "with", "("), "format"); at > 0 {
			format = s.Name(at + 1)
		}
		if err := r.vetTarget(name, format); err != nil {
			return err
		}
	}
	at := s.Find(s.Body, "from") + 1
	name, isString := s.String(at)
	if !isString || FormatOf(name) != CSV {
		return nil
	}
	for i := s.Skip(at+1, "with") + 1; i < s.Len(); i = s.EndOfValue(i) + 1 {
		if !s.Is(i, "header", "delimiter", "delim", "sep", "format") || s.Is(i+1, "false", "0") { // the user says how to read it
			return nil
		}
	}
	src := r.newSource(s, sqltext.FileSource{Span: sqltext.Span{From: at, To: at + 1}, Argument: sqltext.Span{From: at, To: at + 1}, Names: []string{name}}, true)
	_, _, err := r.replacement(&src)
	return err
}

func (r *Reader) vetTarget(name, format string) error {
	if format == "xlsx" || (format == "" && FormatOf(name) == XLSX) {
		if r.hasExtension(XLSX) {
			return nil
		}
		return errors.New("COPY writes a workbook only with DuckDB's extension excel, which is not installed. Use the tool export, with the format xlsx")
	}
	f, isForeign := foreignFormatOf(name)
	if format != "" {
		return nil
	}
	if known := FormatOf(name); known == SQLite || known == DuckDB {
		return errors.New("COPY does not write databases, and would put CSV text in " + name + ". Name another format, or ATTACH a DuckDB file and create a table in it")
	}
	if !isForeign {
		return nil
	}
	loaded, err := r.Guard.Conn.Text("SELECT extension_name FROM system.main.duckdb_extensions() WHERE installed AND extension_name = $1", duck.Text(f.extension))
	if err == nil && loaded != "" {
		return nil
	}
	return &duck.Error{Class: duck.InvalidInput, Text: f.explain(name) + " For CSV text under that name, add (FORMAT csv)."}
}
