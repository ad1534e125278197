package formats

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/system"
)

// textEndings are those of files that may be CSV.
var textEndings = []string{".txt", ".dat", ".tab", ".psv"}

// MayBeData reports whether a file's name is one of those that tables are saved under.
func MayBeData(name string) bool {
	f, isForeign := foreignFormatOf(name)
	return FormatOf(name) != "" || slices.Contains(textEndings, sqltext.Ending(name)) || (isForeign && f.holdsTables)
}

// CallFor returns the SQL that names a file in a FROM clause.
func CallFor(name string) string {
	if FormatOf(name) == "" {
		return "read_csv(" + sqltext.Literal(name) + ")"
	}
	return sqltext.Literal(name)
}

// EstimateRows goes by the length of the lines in the middle of a text file. It returns 0 for any other file.
func (r *Reader) EstimateRows(name string) int64 {
	f, err := r.locate(name)
	endings := append([]string{".csv", ".tsv", ".jsonl", ".ndjson"}, textEndings...)
	if err != nil || !slices.Contains(endings, strings.ToLower(filepath.Ext(name))) {
		return 0
	}
	opened, err := system.Open(f.Path)
	if err != nil {
		return 0
	}
	defer opened.Close()
	middle, _ := io.ReadAll(io.NewSectionReader(opened, f.Size/2, 1<<20))
	return f.Size * int64(bytes.Count(middle, []byte("\n"))) / int64(max(len(middle), 1))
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

// ReadsText reports whether the definition of a view names a CSV or JSON file.
func ReadsText(definition string) bool {
	return slices.ContainsFunc(sqltext.One(definition).FileSources(), func(source sqltext.FileSource) bool {
		return formatOfSource(source) == CSV || formatOfSource(source) == JSON
	})
}
