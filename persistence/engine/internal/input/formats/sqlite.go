package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/rowscan"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/sqlite"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// bindTimeout is how long a statement that reads no rows waits for a table's survey.
// After that it goes by the declared types.
const bindTimeout = 250 * time.Millisecond

// tableSurvey is what a survey of a SQLite table found.
type tableSurvey struct {
	name    string
	columns []sqlite.Column
}

// OpenSQLite opens a SQLite file that the call may read.
func (r *Reader) OpenSQLite(name string) (*sqlite.File, error) {
	f, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	file, err := sqlite.Open(r.context(), f.Path)
	return file, unreadable(name, err)
}

// ScanOf spells the reading of a table of a SQLite file.
func ScanOf(file, table string) string {
	return fmt.Sprintf("%s(%s, %s)", sqliteScan, sqltext.Literal(file), sqltext.Literal(table))
}

// SheetOf spells the reading of a sheet of a workbook.
func SheetOf(file, sheet string) string {
	return fmt.Sprintf("%s(%s, sheet := %s)", readXLSX, sqltext.Literal(file), sqltext.Literal(sheet))
}

// surveyTable surveys the table that was named, or else the only one.
func surveyTable(ctx context.Context, path string, arguments []string, readsRows bool) (*tableSurvey, error) {
	file, err := sqlite.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tables, err := file.Tables()
	if err != nil {
		return nil, err
	}
	var names, quoted []string
	for _, table := range tables {
		names, quoted = append(names, table.Name), append(quoted, sqltext.Literal(table.Name))
	}
	listed := english.WordSeries(quoted[:min(len(quoted), 50)], "and")
	s := &tableSurvey{}
	switch {
	case len(arguments) > 1:
		s.name = arguments[1]
	case len(names) == 0:
		return nil, errors.New("it has no table")
	case len(names) > 1:
		return nil, fmt.Errorf("it has the tables %s. ATTACH it, or read one with: %s", listed,
			ScanOf(arguments[0], names[0]))
	default:
		s.name = names[0]
	}
	if s.columns, err = file.Survey(s.name, readsRows); err == nil && s.columns == nil {
		err = fmt.Errorf("it has no table %s, but %s", sqltext.Literal(s.name), listed)
	}
	return s, err
}

func (r *Reader) bindTable(b duck.Binding) (duck.Table, error) {
	name, ctx := b.Arguments[0], r.context()
	f, err := r.locate(name)
	if err != nil {
		return duck.Table{}, err
	}
	path, stamp := f.Path, f.Stamp
	if log, err := version.Of(path + "-wal"); err == nil {
		stamp = stamp.With(log)
	}
	key := strings.Join(slices.Concat([]string{sqliteScan, path}, b.Arguments[1:]), "\x00")
	brief := ctx
	if r.written.Is(0, "", "describe", "desc") { // it only binds, as for a stand-in
		var cancel func()
		brief, cancel = context.WithTimeout(ctx, bindTimeout)
		defer cancel()
	}
	s, err := version.Recall(&r.library.surveys, key, stamp, func() (*tableSurvey, error) {
		return surveyTable(brief, path, b.Arguments, true)
	})
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		s, err = surveyTable(ctx, path, b.Arguments, false)
	}
	if err != nil {
		return duck.Table{}, unreadable(name, err)
	}

	var table duck.Table
	var notes []grid.Reading
	for _, c := range s.columns {
		table.Names, table.Types = append(table.Names, c.Name), append(table.Types, rowscan.TypeIDs[c.Type])
		notes = append(notes, grid.Reading{Name: c.Name, Note: c.Note})
	}
	r.tell(s.name, version.Stamp{}, nil, notes)
	table.Start = func(wanted []int) (duck.Scan, error) {
		scan := &rowscan.Scan{Name: name, Types: pick(table.Types, wanted)}
		before, err := version.Of(path)
		if err != nil {
			return nil, err
		}
		file, err := sqlite.Open(ctx, path)
		if err != nil {
			return nil, unreadable(name, err)
		}
		columns := pick(s.columns, wanted)
		rows, err := file.Read(s.name, columns)
		if err != nil {
			file.Close()
			return nil, unreadable(name, err)
		}
		scan.Release = func() { rows.Close(); file.Close() }
		scan.Next = func(values []grid.Value) error {
			err := rows.Next()
			if errors.Is(err, io.EOF) && !file.HasLog {
				if after, err := version.Of(path); err != nil || after != before {
					return version.ErrChanged
				}
			}
			for i := 0; i < len(columns) && err == nil; i++ {
				var fits bool
				if values[i], fits = columns[i].Convert(rows.Values[i]); !fits {
					return version.ErrChanged
				}
			}
			return err
		}
		return scan, nil
	}
	return table, nil
}
