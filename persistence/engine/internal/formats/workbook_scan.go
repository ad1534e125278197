package formats

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/xlsx"
)

// sheetScan reads the data of a sheet that was surveyed.
type sheetScan struct {
	*sheetSurvey
	rows *sheetRows
	// places has the place in a row of each wanted column, and wanted its reading.
	places  []int
	wanted  []grid.Reading
	leftOut []grid.LeftOut
	// tops has the merged cells by their first row.
	tops map[int][]xlsx.Area
	// above has the value of each merged cell that reaches further down, by its column.
	above map[int]mergedCell
	// rest surveys all rows as they pass, if only the first were surveyed before.
	rest *grid.Survey
}

type mergedCell struct {
	grid.Cell
	bottom int
}

func (s *sheetSurvey) start(ctx context.Context, path string, given options, wanted []int) (next func([]grid.Value) error, closeBook func(), err error) {
	book, err := xlsx.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	scan := &sheetScan{sheetSurvey: s, wanted: pick(s.readings, wanted), leftOut: slices.Clone(s.table.LeftOut), above: map[int]mergedCell{}}
	slices.SortFunc(scan.leftOut, func(a, b grid.LeftOut) int { return a.Index - b.Index })
	for place, column := range s.table.Columns {
		if !column.Unused {
			scan.places = append(scan.places, place)
		}
	}
	if scan.places = pick(scan.places, wanted); !s.whole {
		scan.rest = newSheetSurvey(given)
	}
	if scan.rows, err = readSheet(book, s.sheet, given); err != nil {
		book.Close()
		return nil, nil, err
	}
	scan.tops = map[int][]xlsx.Area{}
	for _, area := range s.merged {
		scan.tops[area.Top] = append(scan.tops[area.Top], area)
	}
	return scan.next, book.Close, nil
}

func (s *sheetScan) next(values []grid.Value) error {
	cells, err := s.nextData()
	if err != nil {
		return err
	}
	at := func(place int) (cell grid.Cell) {
		if place >= 0 && place < len(cells) {
			cell = cells[place]
		}
		return cell
	}
	for _, area := range s.tops[s.rows.Number] {
		s.above[area.Left-s.rows.area.Left] = mergedCell{at(area.Left - s.rows.area.Left), area.Bottom}
	}
	for i, place := range s.places {
		cell := at(place)
		if merged := s.above[place]; cell.Text == "" && merged.bottom >= s.rows.Number {
			cell = merged.Cell
		}
		var fits bool
		if values[i], fits = s.wanted[i].Convert(cell); !fits {
			return errUnlikeHead
		}
	}
	return nil
}

func (s *sheetScan) nextData() ([]grid.Cell, error) {
	for {
		cells, err := s.rows.next()
		if errors.Is(err, io.EOF) && s.rest != nil && !s.endsAsItBegan() {
			return nil, errUnlikeHead
		} else if err != nil {
			return nil, err
		}
		if s.rest != nil {
			s.rest.Add(cells)
		}
		if len(s.leftOut) > 0 && s.leftOut[0].Index == s.rows.index {
			s.leftOut = s.leftOut[1:]
		} else if cells != nil && s.rows.index >= s.table.First {
			return cells, nil
		}
	}
}

// endsAsItBegan reports whether the rows beyond the head, now that all have passed, change nothing in the reading.
func (s *sheetScan) endsAsItBegan() bool {
	all := s.rest.Finish(true)
	return len(all.LeftOut) == len(s.table.LeftOut) && len(all.Notes) == len(s.table.Notes) && len(s.rows.mergedDown()) == 0 &&
		(s.rows.Uncomputed > 0) == s.uncomputed &&
		slices.EqualFunc(all.Columns, s.table.Columns, func(a, b *grid.Column) bool { return a.Unused == b.Unused })
}
