package grid

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// topRows is how many rows are looked through for the header.
const topRows = 100

// Table is what a survey found. It knows rows by the numbers with which they were added.
type Table struct {
	// Typed says that the file stores values as such, and Semicolons that it leaves the comma free for fractions.
	Typed, Semicolons bool

	// Columns are in their places in the file, so some may be Unused.
	Columns []*Column
	// Named counts the columns that the header reaches, and is 0 without one.
	Named int
	// The data lies after the row Above and before the row End. LeftOut has, in order,
	// the rows between them that are not data, besides the blank ones.
	Above, End int
	LeftOut    []int
	// Rows counts the data, and Blank the blank rows among and below it. If KeepsBlank, those
	// that spell out their cells are data, as that is how a program writes a row of NULLs.
	Rows, Blank int
	KeepsBlank  bool
	// IsBare says that its lines have one cell and no separator, so that an empty line is a blank row.
	IsBare bool
	// Others are the first few tables below this one.
	Others []OtherTable
	// Notes say what was left out.
	Notes []string
	// Doubt is set if a row that counts as data may be none.
	Doubt *Doubt
	// PaddedNames says that there are spaces around some of the names.
	PaddedNames bool

	// hasSpacesAlone says that a cell which no column's profile has seen is only spaces.
	hasSpacesAlone bool
}

// Has reports whether a row is data.
func (t *Table) Has(number int, isBlank bool) bool {
	_, isLeftOut := slices.BinarySearch(t.LeftOut, number)
	return number > t.Above && number < t.End && !isLeftOut && (!isBlank || t.KeepsBlank)
}

// Misfits reports whether a row has a cell that is unlike its column, as where the cells are shifted.
func (t *Table) Misfits(cells []Cell) bool {
	var v value
	for i, column := range t.Columns[:min(len(cells), len(t.Columns))] {
		v.read(cells[i])
		isRare := column.counts[v.kind] <= few && few*column.counts[v.kind] < t.Rows
		standsOut := v.kind == Blank || column.mostly().isValue() || column.filled() == column.counts[v.kind]
		if isRare && standsOut && v.kind != Missing {
			return true
		}
	}
	return false
}

// Survey finds a [Table] in rows.
type Survey struct {
	Header Header
	// KeepRows takes every row below the header for data, and Strict every row that is in doubt.
	KeepRows, Strict bool
	// Typed is as in [Table], and FromSpreadsheet says that the file has the dialect in which those save CSV.
	Typed, FromSpreadsheet bool

	table Table
	// top has the first rows until the header has been found, and settled says that it has.
	top     []row
	settled bool
	header  row
	names   []string

	scratch []value
	// widest is the most cells in a row of data, blank ones too.
	widest int
	// blanks counts the blank rows since the last that was not.
	blanks int
	// nullRows counts the blank rows that spell out their cells, and lastNullRows those that no other row has followed.
	nullRows, lastNullRows int
	// nullWidth is the number of cells in the first of them.
	nullWidth int
	// apart says that a blank row or a total has come since the last data.
	apart bool
	// held are the rows that are no data unless data follows them.
	held []heldRow
	sums []sums
	// skipped says that the sums lack some rows, and lacksRows that they were needed even so.
	skipped, lacksRows bool
	// label is the text that the last row of data starts with, and doubted is a row that may be a total.
	label   string
	doubted *doubtedRow
	leftOut map[string]*leftOutRows
}

// leftOutRows are the rows that were left out for one reason.
type leftOutRows struct {
	first string
	count int
}

// Add takes the next row, whose memory the caller may then reuse. Numbers must rise, and start above 0.
func (s *Survey) Add(number int, cells []Cell) {
	s.scratch = slices.Grow(s.scratch[:0], len(cells))[:len(cells)]
	for i, cell := range cells {
		s.scratch[i].read(cell)
	}
	r := row{number, s.scratch, s.blanks > 0}
	s.blanks++
	if r.first() >= 0 {
		s.blanks = 0
	}
	switch {
	case s.settled:
		s.take(r)
	case s.top != nil || r.first() >= 0 || s.Header == NoHeader:
		if s.top = append(s.top, r.kept()); len(s.top) == topRows {
			s.settle()
		}
	}
}

// MaySkip reports whether the last row was ordinary data, so that rows like those seen need not be added.
func (s *Survey) MaySkip() bool {
	return s.settled && s.table.Rows > 0 && !s.apart && len(s.held) == 0 && !s.hasEnded()
}

// HeaderRow returns the number of the header, or 0 if none has been found.
func (s *Survey) HeaderRow() int { return s.header.number }

// Skip counts rows of data that are not added, as each of their cells is like one that was.
func (s *Survey) Skip(rows int) {
	s.table.Rows += rows
	s.skipped = true
}

// LacksRows reports whether a total could not be checked for the rows that were skipped.
func (s *Survey) LacksRows() bool { return s.lacksRows }

// Lesson returns the kind of a cell of the last row, if cells of the same shape
// can change nothing in its column's reading. Text says that no cell at all can.
func (s *Survey) Lesson(column int) (_ Kind, ok bool) {
	const bigIntDigits = 19
	v := &s.scratch[column]
	if v.kind == Blank {
		return Blank, true
	} else if column >= len(s.table.Columns) {
		return Blank, false
	}
	c := s.table.Columns[column]
	switch r := v.number.as[Point]; {
	case c.kind() == Text:
		return Text, true
	case v.kind == Number && !r.fraction && r.digits == bigIntDigits:
		return Number, c.saw(huge) || math.Abs(r.amount) < 9e18
	}
	return v.kind, v.hasShape()
}

// settle finds the header among the top rows, and takes those below it.
func (s *Survey) settle() {
	s.settled, s.leftOut, s.table.End = true, map[string]*leftOutRows{}, math.MaxInt
	rows := slices.DeleteFunc(slices.Clone(s.top), func(r row) bool { return r.first() < 0 })
	if len(rows) > 0 && s.Header != NoHeader {
		s.readHeader(firstTable(rows))
	}
	for _, r := range s.top {
		if r.number > s.table.Above {
			s.take(r)
		}
	}
	s.top = nil
}

func (s *Survey) readHeader(t top) {
	start, height := 0, 1
	if s.Header == FindHeader || s.Header == AlwaysHeader {
		start = t.start()
	}
	if !s.KeepRows {
		start, height = t.headerAround(start)
	}
	if start > 0 {
		s.note("%s above the table, from %s, %s left out.",
			english.Plural(start, "row", ""), t.rows[0].excerpt(), english.PluralWord(start, "was", "were"))
	}
	first, below := t.rows[start], t.rows[start+height:]
	if s.Header < AlwaysHeader && height == 1 && !t.isNames(first) {
		s.table.Above = first.number - 1
		if t.mayNumberColumns(first) {
			s.doubtHeader(first)
		}
		return
	}
	last := t.rows[start+height-1]
	s.header, s.names, s.table.Above = first, joined(t.rows[start:start+height]...), last.number
	s.table.PaddedNames = !s.Typed && slices.ContainsFunc(first.values, func(v value) bool { return v.padded })
	switch {
	case height > 1:
		s.note("Its names were made of %s rows.", map[int]string{2: "two", 3: "three"}[height])
		// pandas names the columns of labels in a further row.
		if labels := first.first(); first.repeats() > 0 && below[0].span() == labels && last.first() == labels {
			copy(s.names, joined(below[0]))
			s.table.Above = below[0].number
		}
	case len(below) > 1 && !s.KeepRows && t.isUnits(below[0]):
		s.table.Above = below[0].number
		s.note("The row %s below the header was left out, as units or more names.", below[0].excerpt())
	}
	s.table.Named = max(len(s.names), len(first.values))
	s.widen(len(s.names))
}

func (s *Survey) doubtHeader(first row) {
	s.table.Doubt = &Doubt{
		Cause: "The row " + first.excerpt() + " may be the header, or the first row of data.",
		Choices: []Choice{
			{Meaning: "a header", Options: map[string]string{"header": "true"}},
			{Meaning: "data", Options: map[string]string{"header": "false"}},
		},
	}
}

func (s *Survey) note(format string, args ...any) {
	s.table.Notes = append(s.table.Notes, fmt.Sprintf(format, args...))
}

func (s *Survey) widen(width int) {
	for len(s.table.Columns) < width {
		s.table.Columns = append(s.table.Columns, &Column{profile: newProfile(s.table.Rows)})
		s.sums = append(s.sums, sums{})
	}
}

func (s *Survey) hasEnded() bool { return s.table.End < math.MaxInt }

// take sorts a row below the header.
func (s *Survey) take(r row) {
	for i := r.span(); i < len(r.values); i++ {
		isUnseen := i >= len(s.table.Columns) || r.first() < 0
		s.table.hasSpacesAlone = s.table.hasSpacesAlone || (isUnseen && r.values[i].padded)
	}
	if r.first() >= 0 {
		s.lastNullRows = 0
	} else if len(r.values) >= max(2, len(s.table.Columns)) || (s.Typed && len(r.values) > 0) {
		s.nullRows++
		s.nullWidth = cmp.Or(s.nullWidth, len(r.values))
		s.lastNullRows++
	}
	switch {
	case s.hasEnded():
		s.passBelow(r)
	case r.first() < 0:
		s.table.Blank++
		s.apart = true
	case s.KeepRows:
		s.keep(r)
	case s.repeatsHeader(r):
		s.dropHeld(asRemark)
		s.leaveOut(r, asHeader)
	case r.isRule() && (s.table.Rows == 0 || s.hasValues()):
		s.leaveOut(r, asRule)
	case s.isComment(r):
		s.leaveOut(r, asComment)
	case s.startsTable(r):
		s.endAt(r)
	case s.takeTotal(r), s.hold(r):
	default:
		s.release()
		s.keep(r)
	}
}

// keep counts a row as data.
func (s *Survey) keep(r row) {
	s.widen(r.span())
	s.widest = max(s.widest, len(r.values))
	for i, column := range s.table.Columns {
		column.add(r.at(i))
		s.sums[i].add(r.at(i))
	}
	if label := r.at(r.first()); label.kind == Text && label.Text != s.label {
		s.label = strings.Clone(label.Text)
	}
	if s.doubted != nil && !s.doubted.isPartlySum && s.doubted.number < r.number {
		s.doubted = nil
	}
	s.table.Rows++
	s.apart = false
}

func (s *Survey) leaveOut(r row, as string) {
	s.table.LeftOut = append(s.table.LeftOut, r.number)
	if s.leftOut[as] == nil {
		s.leftOut[as] = &leftOutRows{first: r.excerpt()}
	}
	s.leftOut[as].count++
}

// Finish returns the table, whose columns have yet to be decided.
func (s *Survey) Finish() *Table {
	if !s.settled {
		s.settle()
	}
	s.dropHeld(asFooter)
	t := &s.table
	slices.Sort(t.LeftOut)
	for _, as := range []string{asTotal, asFooter, asRemark, asHeader, asRule, asComment} {
		if rows := s.leftOut[as]; rows != nil && rows.count == 1 {
			s.note("The row %s was left out, as %s.", rows.first, as)
		} else if rows != nil {
			s.note("%d rows, from %s, were left out, each as %s.", rows.count, rows.first, as)
		}
	}
	used := len(t.Columns)
	if s.names == nil && !s.Typed && used > 1 { // COPY may have a place for the empty columns at the end
		s.widen(s.widest)
	}
	for i, name := range uniqueNames(s.names, len(t.Columns)) {
		column := t.Columns[i]
		isUnnamed := i >= len(s.names) || s.names[i] == ""
		column.Name, column.Unnamed = name, isUnnamed
		column.Unused = i >= used || (s.names != nil && isUnnamed && !column.saw(bare) && column.example == "")
	}
	t.Typed = s.Typed
	s.settleBlankRows()
	s.explainDoubtedRow()
	return t
}

// settleBlankRows decides whether blank rows are rows of NULLs, or the spacing of a spreadsheet.
// A spreadsheet shows itself by what it has besides the table, or by the blank rows that it leaves at the end.
func (s *Survey) settleBlankRows() {
	t := &s.table
	t.IsBare = !s.Typed && len(t.Columns) == 1 && s.widest <= 1
	if t.IsBare {
		t.KeepsBlank, s.nullRows = t.Blank > s.blanks || (s.Strict && t.Blank > 0), t.Blank
	} else {
		isOnlyTable := t.Above <= 1 && t.Notes == nil && t.Others == nil
		isFromCopy := s.nullWidth >= len(t.Columns) && (s.Strict || !s.endsInSpacing())
		t.KeepsBlank = s.nullRows > 0 && isOnlyTable && (s.Typed || isFromCopy)
	}
	if t.KeepsBlank {
		t.Rows += s.nullRows
	}
}

// endsInSpacing reports whether the file ends in blank rows that a spreadsheet has left.
// Without its dialect that takes several, in a table whose other rows all have some column filled.
func (s *Survey) endsInSpacing() bool {
	if s.FromSpreadsheet {
		return s.lastNullRows > 0
	}
	isAlwaysFilled := func(c *Column) bool { return !c.HasBlanks() }
	return s.lastNullRows > 1 && s.lastNullRows == s.nullRows && slices.ContainsFunc(s.table.Columns, isAlwaysFilled)
}
