package formats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/rowscan"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/sheet"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/xlsx"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// sheetOptions are those of read_xlsx in DuckDB's extension, and some of read_csv.
var sheetOptions = slices.Concat([]string{
	"sheet", "header", "range", "all_varchar", "stop_at_empty", "ignore_errors", "empty_as_varchar", "strict_mode",
}, readcall.ValueOptions)

// optionsFrom spells the options of a binding as SQL.
func optionsFrom(b duck.Binding) readcall.Options {
	given := readcall.Options{}
	for name, values := range b.Options {
		switch _, err := strconv.ParseBool(values[0]); {
		case name == "nullstr":
			given[name] = readcall.List(values)
		case err == nil && name != "sheet":
			given[name] = strings.ToLower(values[0])
		default:
			given[name] = sqltext.Literal(values[0])
		}
	}
	return given
}

// sheetOf returns the survey of the sheet that some options ask for.
func (r *Reader) sheetOf(f version.File, given readcall.Options) (*sheet.Survey, error) {
	s, err := version.Recall(&r.library.surveys, given.Call(readXLSX, f.Path), f.Stamp, func() (*sheet.Survey, error) {
		book, err := xlsx.Open(r.context(), f.Path)
		if err != nil {
			return nil, err
		}
		defer book.Close()
		return sheet.Choose(book, given)
	})
	if err == nil && len(s.Readings) == 0 {
		err = fmt.Errorf("its sheet %s is empty", sqltext.Literal(s.Sheet.Name))
	}
	return s, unreadable(f.Name, err)
}

// readWorkbook spells a call for each of a source's files, and notes what is in doubt in them.
func (r *Reader) readWorkbook(src *source) (spelling, error) {
	given, all, err := r.optionsAndFiles(src)
	if r.hasExtension(XLSX) || all == nil || len(given.Without(sheetOptions...)) > 0 {
		if src.Function == "" {
			return same(readXLSX + "(" + src.argument + ")"), err
		}
		return spelling{}, err
	}
	var runs, probes []string
	for _, f := range all {
		s, err := r.sheetOf(f, given)
		if err != nil {
			return spelling{}, err
		}
		r.doubtRows(src, readXLSX, given, s.Table.Doubt)
		readings := slices.Clone(s.Readings)
		for i := range min(len(readings), len(src.targets)) {
			if readcall.IsText(src.targets[i].Type) {
				readings[i].Doubt = nil
			}
		}
		call := given.Call(readXLSX, src.argumentFor(sqltext.Literal(f.Name)))
		sql := r.doubtColumns(src, readXLSX, given, readings, call)
		runs, probes = append(runs, sql.run), append(probes, sql.probe)
	}
	return spelling{readcall.Union(runs), readcall.Union(probes)}, nil
}

func (r *Reader) bindSheet(b duck.Binding) (table duck.Table, err error) {
	f, err := r.locate(b.Arguments[0])
	if err != nil {
		return table, err
	}
	s, err := r.sheetOf(f, optionsFrom(b))
	if err != nil {
		return table, err
	}
	r.tell(f.Name, stampOfDefault(f.Stamp, len(b.Options)), s.Notes, s.Readings)
	for _, reading := range s.Readings {
		table.Names, table.Types = append(table.Names, reading.Name), append(table.Types, rowscan.TypeIDs[reading.Type])
	}
	table.Start = func(wanted []int) (duck.Scan, error) {
		book, err := xlsx.Open(r.context(), f.Path)
		if err != nil {
			return nil, unreadable(f.Name, err)
		}
		rows, err := s.Scan(book, wanted)
		if err != nil {
			book.Close()
			return nil, unreadable(f.Name, err)
		}
		return &rowscan.Scan{Name: f.Name, Types: pick(table.Types, wanted), Next: rows.Next, Release: book.Close}, nil
	}
	return table, nil
}

// Sheets returns the names of a workbook's sheets.
func (r *Reader) Sheets(name string) ([]xlsx.Sheet, error) {
	f, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	book, err := xlsx.Open(r.context(), f.Path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer book.Close()
	return book.Sheets, nil
}
