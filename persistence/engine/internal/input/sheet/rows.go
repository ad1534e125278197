package sheet

import (
	"io"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/readcall"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/version"
	"github.com/duckherd/duckherd/persistence/engine/internal/input/xlsx"
)

// sheetRows yields the rows of a sheet that the options ask for, and that store something.
type sheetRows struct {
	*xlsx.Rows
	area        xlsx.Area
	stopAtEmpty bool
	nulls       []string
	// last is the number of the last row that was yielded, and afterGap says that a blank one stands above it.
	last     int
	afterGap bool
	// isBlank says that it has no value.
	isBlank bool
}

func readSheet(book *xlsx.Workbook, sheet xlsx.Sheet, given readcall.Options) (_ *sheetRows, err error) {
	r := &sheetRows{area: xlsx.Area{Bottom: xlsx.MaxRows, Right: xlsx.MaxColumns}}
	r.stopAtEmpty, r.nulls = given.IsOn("stop_at_empty"), given.Texts("nullstr")
	if given.Has("range") {
		if r.area, err = xlsx.ParseArea(given.Text("range")); err != nil {
			return nil, err
		}
	}
	r.Rows, err = book.Read(sheet)
	return r, err
}

func (r *sheetRows) next() ([]grid.Cell, error) {
	for {
		if err := r.Next(); err != nil {
			return nil, err
		}
		if r.Number > r.area.Bottom && r.area.Bottom < xlsx.MaxRows {
			return nil, io.EOF
		}
		cells := r.Cells[min(r.area.Left, len(r.Cells)):min(r.area.Right+1, len(r.Cells))]
		r.isBlank = !slices.ContainsFunc(cells, func(c grid.Cell) bool { return !c.IsBlank() })
		if r.Number < r.area.Top || (r.isBlank && (!r.HasEmptyText || r.stopAtEmpty)) {
			continue
		} else if r.isBlank {
			cells = []grid.Cell{{}}
		}
		r.afterGap, r.last = r.last > 0 && r.Number > r.last+1, r.Number
		if r.afterGap && r.stopAtEmpty {
			return nil, io.EOF
		}
		for i, cell := range cells {
			if slices.Contains(r.nulls, cell.Text) {
				cells[i] = grid.Cell{}
			}
		}
		return cells, nil
	}
}

// Scan reads the data of a sheet that was surveyed.
type Scan struct {
	survey *Survey
	rows   *sheetRows
	// wanted has the place in the survey's Readings of each column that is read.
	wanted []int
	// above has the value of each merged cell that reaches further down, by its column.
	above map[int]mergedCell
}

type mergedCell struct {
	grid.Cell
	bottom int
}

// Scan starts to read the wanted columns, which are given by their places in Readings.
func (s *Survey) Scan(book *xlsx.Workbook, wanted []int) (*Scan, error) {
	rows, err := readSheet(book, s.Sheet, s.given)
	return &Scan{survey: s, rows: rows, wanted: wanted, above: map[int]mergedCell{}}, err
}

// Next reads a row into values, and returns [io.EOF] after the last.
func (s *Scan) Next(values []grid.Value) error {
	cells, err := s.rows.next()
	for err == nil && !s.survey.Table.Has(s.rows.Number, s.rows.isBlank) {
		cells, err = s.rows.next()
	}
	if err != nil {
		return err
	}
	at := func(place int) (cell grid.Cell) {
		if place >= 0 && place < len(cells) {
			cell = cells[place]
		}
		return cell
	}
	for _, area := range s.survey.merged[s.rows.Number] {
		s.above[area.Left-s.rows.area.Left] = mergedCell{at(area.Left - s.rows.area.Left), area.Bottom}
	}
	for i, column := range s.wanted {
		place := s.survey.places[column]
		cell := at(place)
		if merged := s.above[place]; cell.Text == "" && merged.bottom >= s.rows.Number {
			cell = merged.Cell
		}
		var fits bool
		if values[i], fits = s.survey.Readings[column].Convert(cell); !fits {
			return version.ErrChanged
		}
	}
	return nil
}
