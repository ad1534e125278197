package grid

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
)

const (
	// topRows is how many rows are looked through for the header.
	topRows = 100
	// maxLeftOut bounds the rows among and below the data that are left out, besides blank ones.
	maxLeftOut = 500
)

// Note is something that the reader of a table should be told.
type Note struct {
	// Column is the name of the column that it is about, or "" for all.
	Column string
	Text   string
	// Other, if set, is the other sound reading.
	Other *Other
}

// Other is a way to read a table otherwise. The first of its fields that is set says how.
type Other struct {
	// DateFormat and TimestampFormat are for strptime.
	DateFormat, TimestampFormat string
	// Notation, if set, points to the other one.
	Notation *Notation
	// Nulls are texts to read as NULL.
	Nulls []string
	// Cast is the type to which the note's column could be cast, losing what is not of it.
	Cast string
	// Value takes the place of the note's column.
	Value Expression
	// AllText reads every cell as it is written, and NoHeader takes the first row for data.
	AllText, NoHeader bool
	Split             *Split
	// Without is a cell whose row to leave out.
	Without *Place
}

// MayBeSettled reports whether more rows could rule out one of the two readings.
func (o *Other) MayBeSettled() bool {
	return o != nil && (o.DateFormat != "" || o.TimestampFormat != "" || o.Notation != nil)
}

// Place is a text in a column.
type Place struct{ Column, Text string }

// Table is what a survey found. Rows are counted from 0, as they were added.
type Table struct {
	// Columns are in their places in the file, so some may be Unused.
	Columns []*Column
	// HasHeader says that the file names the columns, and First is the first row below all that is above the data.
	HasHeader bool
	First     int
	// Rows counts the data, Blank the blank rows among and below it, and LeftOut has the other rows that are not data.
	Rows, Blank int
	LeftOut     []LeftOut
	Notes       []Note
}

// LeftOut is a row that is not data. Its cells are trimmed.
type LeftOut struct {
	Index int
	Cells []string
}

// Survey finds a [Table] in rows.
type Survey struct {
	Header Header
	// KeepRows takes every row below the header for data.
	KeepRows bool

	table Table
	added int
	top   []row
	// header has the names, and above is the row right above it, whose names may reach down into it.
	header, above row
	// settled is set once the header has been found.
	settled bool
	// held are rows that are no data if no data follows them.
	held []suspect
	// doubted is the last row, if it counts as data but may be none.
	doubted row
	// afterGap says that a blank row or a total came since the last data.
	afterGap bool
	scratch  []value
	leftOut  map[string][]row
}

// Add takes the next row, whose memory the caller may then reuse.
func (s *Survey) Add(cells []Cell) {
	s.scratch = slices.Grow(s.scratch[:0], len(cells))[:len(cells)]
	for i, cell := range cells {
		s.scratch[i].read(cell)
	}
	r := row{s.added, s.scratch}
	s.added++
	switch {
	case s.settled:
		s.take(r)
	case s.top != nil || r.first() >= 0 || s.Header == NoHeader:
		if s.top = append(s.top, r.kept()); len(s.top) == topRows {
			s.settle()
		}
	}
}

// settle finds the header among the top rows, and takes those below it.
func (s *Survey) settle() {
	s.settled, s.leftOut = true, map[string][]row{}
	t := newTop(slices.DeleteFunc(slices.Clone(s.top), func(r row) bool { return r.first() < 0 }))
	if len(t.rows) > 0 && s.Header != NoHeader {
		s.readHeader(t)
	}
	for _, r := range s.top {
		if r.index >= s.table.First {
			s.take(r)
		}
	}
	s.top = nil
}

func (s *Survey) readHeader(t top) {
	start := 0
	if s.Header == FindHeader || s.Header == AlwaysHeader {
		start = t.start()
	}
	if start > 0 {
		s.note("%s above the table, from %s, %s left out.", english.Plural(start, "row", ""), t.rows[0].excerpt(), english.PluralWord(start, "was", "were"))
	}
	first := t.rows[start]
	if s.table.First = first.index; s.Header < AlwaysHeader && !t.isNames(first) {
		return
	}
	s.header, s.table.HasHeader, s.table.First = first, true, first.index+1
	if start > 0 && t.rows[start-1].index == first.index-1 {
		s.above = t.rows[start-1]
	}
	if name := t.repeatedName(start); name != "" && s.Header < AlwaysHeader {
		s.table.Notes = append(s.table.Notes, Note{
			Text: fmt.Sprintf("The first row was taken for the header, but may be data, as %s is in its column again.", Quote(name)), Other: &Other{NoHeader: true},
		})
	}
	s.widen(first.span())
	if start+2 < len(t.rows) && !s.KeepRows && t.isUnits(t.rows[start+1]) {
		s.table.First = t.rows[start+1].index + 1
		s.note("The row %s below the header was left out, as units or more names.", t.rows[start+1].excerpt())
	}
}

func (s *Survey) note(format string, args ...any) {
	s.table.Notes = append(s.table.Notes, Note{Text: fmt.Sprintf(format, args...)})
}

func (s *Survey) widen(width int) {
	for len(s.table.Columns) < width {
		s.table.Columns = append(s.table.Columns, &Column{profile: newProfile(s.table.Rows)})
	}
}

// take sorts a row below the header.
func (s *Survey) take(r row) {
	switch {
	case s.KeepRows:
		s.keep(r)
	case r.first() < 0:
		s.table.Blank++
		s.afterGap = true
	case s.repeatsHeader(r) && s.leaveOut(r, asHeader):
	case r.isRule() && s.leaveOut(r, asRule):
	case s.isComment(r) && s.leaveOut(r, asComment):
	case !s.suspects(r):
		s.release()
		s.keep(r)
	}
}

// keep counts a row as data.
func (s *Survey) keep(r row) {
	s.widen(r.span())
	for i, column := range s.table.Columns {
		column.add(r.at(i))
	}
	s.table.Rows++
	s.afterGap = false
}

func (s *Survey) leaveOut(r row, as string) (done bool) {
	if len(s.table.LeftOut) == maxLeftOut {
		if s.leftOut[""] == nil {
			s.leftOut[""] = []row{{}}
			s.note("More than %d rows are totals, comments or repeats of the header. The later ones count as data: filter them out.", maxLeftOut)
		}
		return false
	}
	r = r.kept()
	s.table.LeftOut = append(s.table.LeftOut, LeftOut{r.index, r.texts()})
	s.leftOut[as] = append(s.leftOut[as], r)
	return true
}

// Finish returns the table, whose columns have yet to be decided. If more rows
// follow that were not added, the last are not taken for a total or a footer.
func (s *Survey) Finish(whole bool) *Table {
	if !s.settled {
		s.settle()
	}
	if whole {
		s.endTable()
	}
	s.release()
	for _, as := range []string{asTotal, asFooter, asHeader, asRule, asComment} {
		switch rows := s.leftOut[as]; len(rows) {
		case 0:
		case 1:
			s.note("The row %s was left out, as %s.", rows[0].excerpt(), as)
		default:
			s.note("%d rows, from %s, were left out, each as %s.", len(rows), rows[0].excerpt(), as)
		}
	}
	for i, name := range names(s.header, s.above, len(s.table.Columns)) {
		column := s.table.Columns[i]
		column.Name, column.Unnamed = name, s.header.at(i).kind == Blank
		column.Unused = s.table.HasHeader && column.Unnamed && column.counts[Blank] == s.table.Rows
		switch {
		case i < s.header.span() || !s.table.HasHeader || column.Unused:
		case 2*column.counts[Blank] > s.table.Rows:
			s.note("Some rows have more cells than the header, which are in %s. If a separator within a text is the cause, their cells are shifted.", Quote(name))
		case i >= len(s.header.values):
			s.note("The header has no name for %s. If it is the first column that lacks one, as where R saves row names, the names are shifted.", Quote(name))
		}
	}
	if label := s.doubted.first(); label >= 0 {
		s.table.Notes = append(s.table.Notes, Note{
			Text:  fmt.Sprintf("The row %s at the end counts as data, but may be a total or a footer.", s.doubted.excerpt()),
			Other: &Other{Without: &Place{s.table.Columns[label].Name, s.doubted.values[label].Text}},
		})
	}
	return &s.table
}
