package formats

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/xlsx"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// sheetOptions are those of read_xlsx in DuckDB's extension, and some of read_csv.
var sheetOptions = slices.Concat([]string{"sheet", "header", "range", "all_varchar", "stop_at_empty", "ignore_errors", "empty_as_varchar"}, valueOptions)

// sheetHead is how many rows of a large sheet are surveyed at first. XML takes far longer to read than CSV.
const sheetHead = 5000

// sheetSurvey is what a survey of a sheet found.
type sheetSurvey struct {
	sheet    xlsx.Sheet
	table    *grid.Table
	readings []grid.Reading
	notes    []grid.Note
	// merged are the cells that are merged down over several rows.
	merged []xlsx.Area
	// uncomputed says that a formula has no stored value.
	uncomputed, whole bool
}

// sheetRows yields the cells of a sheet that the options ask for.
type sheetRows struct {
	*xlsx.Rows
	area        xlsx.Area
	stopAtEmpty bool
	nulls       []string
	// index counts the rows as a survey does: the rows that the file leaves out are one blank row.
	index   int
	pending bool
	last    int
}

func readSheet(book *xlsx.Workbook, sheet xlsx.Sheet, given options) (*sheetRows, error) {
	r := &sheetRows{area: xlsx.Area{Bottom: xlsx.MaxRows, Right: xlsx.MaxColumns}, stopAtEmpty: given.isOn("stop_at_empty"), nulls: given.texts("nullstr"), index: -1}
	var err error
	if given.has("range") {
		if r.area, err = xlsx.ParseArea(given.text("range")); err != nil {
			return nil, err
		}
	}
	r.Rows, err = book.Read(sheet)
	return r, err
}

func (r *sheetRows) next() ([]grid.Cell, error) {
	for !r.pending {
		if err := r.Next(); err != nil {
			return nil, err
		}
		if r.Number > r.area.Bottom && r.area.Bottom < xlsx.MaxRows {
			return nil, io.EOF
		}
		r.pending = r.Number >= r.area.Top && slices.ContainsFunc(r.cells(), func(c grid.Cell) bool { return !c.IsBlank() })
	}
	r.index++
	if isGap := r.last > 0 && r.Number > r.last+1; isGap && r.stopAtEmpty {
		return nil, io.EOF
	} else if r.last = r.Number; isGap {
		return nil, nil
	}
	r.pending = false
	cells := r.cells()
	for i, cell := range cells {
		if slices.Contains(r.nulls, cell.Text) {
			cells[i] = grid.Cell{}
		}
	}
	return cells, nil
}

func (r *sheetRows) cells() []grid.Cell {
	return r.Cells[min(r.area.Left, len(r.Cells)):min(r.area.Right+1, len(r.Cells))]
}

func (r *sheetRows) mergedDown() []xlsx.Area {
	return slices.DeleteFunc(r.Merged, func(a xlsx.Area) bool { return a.Bottom == a.Top })
}

func newSheetSurvey(given options) *grid.Survey {
	survey := &grid.Survey{KeepRows: given.has("range") || given.isOff("header")}
	switch {
	case given.isOff("header"):
		survey.Header = grid.NoHeader
	case given.has("range") && given.has("header"):
		survey.Header = grid.AlwaysFirstRow
	case given.has("range"):
		survey.Header = grid.FirstRow
	case given.has("header"):
		survey.Header = grid.AlwaysHeader
	}
	return survey
}

// surveySheet surveys up to limit rows.
func surveySheet(book *xlsx.Workbook, sheet xlsx.Sheet, given options, limit int) (*sheetSurvey, error) {
	rows, err := readSheet(book, sheet, given)
	if err != nil {
		return nil, err
	}
	survey := newSheetSurvey(given)
	s := &sheetSurvey{sheet: sheet}
	for !s.whole && rows.index < limit {
		cells, err := rows.next()
		if s.whole = errors.Is(err, io.EOF); err == nil {
			survey.Add(cells)
		} else if !s.whole {
			return nil, err
		}
	}
	s.table, s.merged = survey.Finish(s.whole), rows.mergedDown()
	s.readings, s.notes = grid.Decide(given.habits(), s.table)
	for i, reading := range s.readings {
		switch {
		case given.isOn("all_varchar"):
			s.readings[i], s.notes = grid.Reading{Name: reading.Name, Type: grid.Varchar}, nil
		case reading.Type == grid.HugeInt || reading.Type == grid.BigNum:
			s.readings[i].Type = grid.Double
		}
	}
	s.notes = slices.Concat(s.table.Notes, s.notes)
	if n := rows.Uncomputed; n > 0 {
		s.uncomputed = true
		s.notes = append(s.notes, grid.Note{Text: english.Plural(n, "formula was", "formulas were") +
			" read as NULL, for want of a stored value. Open the workbook in a spreadsheet program, and save it."})
	}
	return s, nil
}

// chooseSheet surveys the sheet that was asked for, or else the first that shows a table.
func chooseSheet(book *xlsx.Workbook, given options, whole bool) (*sheetSurvey, error) {
	limit := sheetHead
	if whole {
		limit = math.MaxInt
	}
	var names []string
	for _, sheet := range book.Sheets {
		names = append(names, sqltext.Literal(sheet.Name))
	}
	if name := given.text("sheet"); given.has("sheet") {
		for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
			if at := slices.IndexFunc(book.Sheets, func(sheet xlsx.Sheet) bool { return same(sheet.Name, name) }); at >= 0 {
				return surveySheet(book, book.Sheets[at], given, limit)
			}
		}
		return nil, fmt.Errorf("it has no sheet %s, but %s", sqltext.Literal(name), english.WordSeries(names, "and"))
	}
	var first, best *sheetSurvey
	for _, sheet := range book.Sheets {
		if sheet.Hidden && slices.ContainsFunc(book.Sheets, func(other xlsx.Sheet) bool { return !other.Hidden }) {
			continue
		}
		s, err := surveySheet(book, sheet, given, limit)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = s
		}
		if best == nil || len(s.readings) > len(best.readings) {
			best = s
		}
		if len(s.readings) > 1 || (len(s.readings) == 1 && s.readings[0].Type != grid.Varchar) { // a sheet of notes is one column of text
			break
		}
	}
	if best != first {
		best.notes = append(best.notes, grid.Note{Text: fmt.Sprintf("The sheet %s was read, as %s has no table. Choose with sheet := among %s.",
			sqltext.Literal(best.sheet.Name), sqltext.Literal(first.sheet.Name), english.WordSeries(names[:min(len(names), 20)], "and"))})
	}
	if next := sequel(book, best, given); next != "" {
		best.notes = append(best.notes, grid.Note{Text: fmt.Sprintf("Only the sheet %s was read, though %s has the same columns. Choose with sheet := among %s.",
			sqltext.Literal(best.sheet.Name), sqltext.Literal(next), english.WordSeries(names[:min(len(names), 20)], "and"))})
	}
	return best, nil
}

// sequel returns the name of the sheet after one that was surveyed, if it seems to go on with the same table.
func sequel(book *xlsx.Workbook, s *sheetSurvey, given options) string {
	next := slices.Index(book.Sheets, s.sheet) + 1
	if next == len(book.Sheets) || book.Sheets[next].Hidden || !s.table.HasHeader {
		return ""
	}
	const enough = 100 // rows, to find the header
	other, err := surveySheet(book, book.Sheets[next], given, enough)
	if err != nil || !slices.EqualFunc(s.readings, other.readings, func(a, b grid.Reading) bool { return a.Name == b.Name }) {
		return ""
	}
	return other.sheet.Name
}

// optionsFrom spells the options of a binding as SQL.
func optionsFrom(b duck.Binding) options {
	given := options{}
	for name, values := range b.Options {
		switch _, err := strconv.ParseBool(values[0]); {
		case name == "nullstr":
			given[name] = list(values)
		case err == nil && name != "sheet":
			given[name] = strings.ToLower(values[0])
		default:
			given[name] = sqltext.Literal(values[0])
		}
	}
	return given
}

func (r *Reader) bindSheet(b duck.Binding) (duck.Table, error) {
	name, given, ctx := b.Arguments[0], optionsFrom(b), r.context()
	path, v, err := r.locate(name)
	if err != nil {
		if isPattern(name) && duck.AsError(err).Cause == duck.MissingFile {
			err = fmt.Errorf("%w A workbook cannot be named by a pattern: join several with UNION ALL BY NAME", err)
		}
		return duck.Table{}, err
	}
	whole := r.wantsWhole()
	s, err := recall(r.library, given.call(readXLSX, path), v, func(known *sheetSurvey) bool { return known.whole || !whole }, func() (*sheetSurvey, error) {
		book, err := xlsx.Open(ctx, path)
		if err != nil {
			return nil, err
		}
		defer book.Close()
		return chooseSheet(book, given, whole)
	})
	if err == nil && len(s.readings) == 0 {
		err = fmt.Errorf("its sheet %s is empty", sqltext.Literal(s.sheet.Name))
	}
	if err != nil {
		return duck.Table{}, unreadable(name, err)
	}
	r.partial = r.partial || !s.whole
	r.tell(name, s.notes, given.caller(readXLSX, sqltext.Literal(name)))

	var table duck.Table
	for _, reading := range s.readings {
		table.Names, table.Types = append(table.Names, reading.Name), append(table.Types, typeIDs[reading.Type])
	}
	table.Start = func(wanted []int) (duck.Scan, error) {
		next, closeBook, err := s.start(ctx, path, given, wanted)
		return &scan{name: name, types: pick(table.Types, wanted), next: next, close: closeBook}, unreadable(name, err)
	}
	return table, nil
}

// Sheets returns the names of a workbook's sheets.
func (r *Reader) Sheets(name string) ([]xlsx.Sheet, error) {
	path, _, err := r.locate(name)
	if err != nil {
		return nil, err
	}
	book, err := xlsx.Open(r.context(), path)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer book.Close()
	return book.Sheets, nil
}
