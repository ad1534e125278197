package formats

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// textEndings are those of files that may be CSV.
var textEndings = []string{".txt", ".dat", ".tab", ".psv"}

// MayBeData reports whether a file's name is one of those that tables are saved under.
func MayBeData(name string) bool {
	f, isForeign := foreignFormatOf(name)
	return FormatOf(name) != "" || slices.Contains(textEndings, sqltext.Ending(name)) || (isForeign && f.holdsTables)
}

// Reading is how to name a file in a FROM clause.
type Reading struct {
	// Call is the shortest that duckherd reads right. Exact is right in a view too, and in any DuckDB.
	Call, Exact string
	// Warning says what was assumed.
	Warning string
	// Rows is an estimate from the length of its first lines, or 0.
	Rows int64
}

// Plainly returns the call that reads a file, and no exact one.
func (r *Reader) Plainly(name string) Reading {
	reading := Reading{Call: sqltext.Literal(name)}
	if FormatOf(name) == "" {
		reading.Call = "read_csv(" + reading.Call + ")"
	}
	src, all := r.sourceOf(reading.Call)
	if len(all) != 1 || formatOfSource(src.FileSource) != CSV {
		return reading
	}
	if surveys, err := r.surveyAll(all, options{}, glimpsed); err == nil && surveys[0].err != nil {
		if option, fault := r.otherEncoding(all[0], options{}); option != nil {
			reading.Call, reading.Warning = option.call("read_csv", src.argument), name+" is "+fault+"."
		}
	}
	return reading
}

// sourceOf returns the source that an expression is, and its files.
func (r *Reader) sourceOf(call string) (source, []file) {
	s := sqltext.One("DESCRIBE FROM " + call)
	r.attempt = attempt{written: s}
	sources := s.FileSources()
	if sources == nil {
		return source{FileSource: sqltext.FileSource{Function: "none"}}, nil
	}
	src := r.newSource(s, sources[0], false)
	all, _ := r.filesOf(&src) // a fault shows when the file is read
	return src, all
}

// Exactly returns all that there is to say of how to read a file.
func (r *Reader) Exactly(name string) Reading {
	reading := r.Plainly(name)
	reading.Exact = reading.Call
	src, all := r.sourceOf(reading.Call)
	if all == nil {
		return reading
	}
	if r.thorough = versionOfAll(all).size <= countable; r.thorough {
		r.written = sqltext.One("FROM " + reading.Call + " ORDER BY ALL") // which is no peek
	}
	var found *finding
	switch formatOfSource(src.FileSource) {
	case CSV:
		found, _ = r.findCSV(&src)
	case JSON:
		found, _ = r.findJSON(&src)
	}
	switch {
	case found != nil && found.misread != nil && found.guarded == "":
		reading.Exact = found.exact
	case src.Function == "":
		reading.Exact = src.argument
	}
	if f := all[0]; found != nil && !f.isCompressed() && sqltext.Ending(f.path) != ".json" {
		reading.Rows = estimateLines(f)
	}
	return reading
}

// countable is the size up to which a file is surveyed whole to be described.
const countable = 16 << 20

func estimateLines(f file) int64 {
	file, err := os.Open(f.path)
	if err != nil {
		return 0
	}
	defer file.Close()
	// From the middle, as the first lines are often the shortest.
	middle, _ := io.ReadAll(io.NewSectionReader(file, f.version.size/2, 1<<20))
	return f.version.size * int64(bytes.Count(middle, []byte("\n"))) / int64(max(len(middle), 1))
}

// SQLiteBehind returns the SQLite file that a view of a stand-in shows, or "".
func SQLiteBehind(definition string) string {
	for _, source := range sqltext.One(definition).FileSources() {
		if source.Function == sqliteScan {
			return strings.Join(source.Names, "")
		}
	}
	return ""
}
