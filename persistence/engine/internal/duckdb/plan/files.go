package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/files"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
	"github.com/duckherd/duckherd/persistence/layout"
)

// file is a reader of files. DuckDB cannot serialise one, so it is given a subquery with the same columns.
type file struct {
	sql            string
	paths, columns []string
}

func (f file) name() string { return filepath.Base(f.paths[0]) }

// standInMark is the first argument of the range from which a stand-in selects. The second is its file's index.
const standInMark = "-7305196482213"

func (b Binder) withStandIns(s sqltext.Statement) (_ sqltext.Statement, all []file, _ error) {
	replaced := s.Clone()
	for i, source := range s.FileSources() {
		f := file{sql: s.Text(source.From, source.To), paths: b.pathsOf(source)}
		if f.paths == nil {
			return s, nil, fmt.Errorf("%w: it reads what may not be read twice", ErrNoPlan)
		}
		columns, err := b.Query("SELECT column_name, column_type FROM (DESCRIBE FROM " + f.sql + ")")
		if err != nil {
			return s, nil, err
		}
		var nulls []string
		for _, column := range columns {
			f.columns = append(f.columns, column[0])
			nulls = append(nulls, "NULL::"+column[1]+" AS "+sqltext.Identifier(column[0]))
		}
		standIn := fmt.Sprintf("(SELECT %s FROM system.main.range(%s, %d))", strings.Join(nulls, ", "), standInMark, i)
		if !s.IsAliased(source.Span) {
			standIn += " AS " + sqltext.Identifier(source.Alias)
		}
		replaced.Replace(source.From, source.To, standIn)
		all = append(all, f)
	}
	return replaced, all, nil
}

// pathsOf returns the absolute names of a source's files. It returns none if reading them again would cost a
// download, take from a pipe, or add to a table of rejected rows.
func (b Binder) pathsOf(source sqltext.FileSource) (paths []string) {
	for option := range source.Options {
		if strings.Contains(option, "rejects") {
			return nil
		}
	}
	for _, name := range source.Names {
		absolute, isLocal := files.Absolute(name, b.Dir)
		if !isLocal || layout.IsFar(absolute, b.Dir) {
			return nil
		}
		if info, err := os.Stat(absolute); err == nil && info.Mode().Type()&^fs.ModeDir != 0 {
			return nil
		}
		paths = append(paths, absolute)
	}
	return paths
}

// standsFor returns the file that a projection stands in for, if there is one.
func standsFor(projection *operator, all []file) (file, bool) {
	arguments := projection.Children[0].Parameters
	if len(arguments) != 2 || string(arguments[0].Value) != standInMark {
		return file{}, false
	}
	i, err := strconv.Atoi(string(arguments[1].Value))
	if err != nil || i < 0 || i >= len(all) {
		return file{}, false
	}
	return all[i], true
}
