package delimited

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

// longRow is the length from which DuckDB must be told how long a row may be.
const longRow = 1 << 20

// Options are what the user has said of a file.
type Options struct {
	// Delimiter is "", and Quote and Escape are nil, unless they were given. 0 is none.
	Delimiter     string
	Quote, Escape *byte
	Comment       byte
	// Skip counts the lines to pass over, and Nulls are texts that stand for no value.
	Skip   int
	Nulls  []string
	Header grid.Header
	// Strict takes a row that is in doubt for data, and DropOdd leaves out those of an unusual length.
	Strict, DropOdd bool
}

// Opener opens a file's text from its start.
type Opener func() (io.ReadCloser, error)

// File is what a survey found.
type File struct {
	Dialect
	Table *grid.Table
	// IsRegular says that DuckDB reads just the data, as rows of Width cells, if it skips the lines above.
	// Otherwise it needs the copy that [File.Tidy] writes.
	IsRegular bool
	Width     int
	// LongRow is the length of the longest row, if DuckDB must be told it.
	LongRow int
	// HasEmptyTexts says that the file tells "" from NULL, as databases do.
	HasEmptyTexts bool
	// StrayQuote is the first line with a quote that closes nothing, and Dropped counts the rows that were left out
	// for their length.
	StrayQuote, Dropped int

	// Rival is a delimiter that would make a table of a file which was taken for one column, or "".
	Rival string

	options Options
	// usual is the commonest number of cells in a row, and widest the highest below the header.
	usual, widest int
	// drop is the survey before this one, if rows are left out for their length.
	drop *File
}

// Survey reads all of a file, which must be UTF-8.
func Survey(ctx context.Context, open Opener, o Options) (*File, error) {
	s := &surveyor{File: File{options: o}, sifts: true}
	for {
		if err := s.read(ctx, open); err != nil {
			return nil, err
		}
		again := &surveyor{File: File{options: o, drop: s.drop}}
		switch {
		case s.survey.LacksRows():
		case o.DropOdd && s.drop == nil && !s.IsRegular:
			again.drop, again.sifts = new(s.File), s.sifts
		default:
			return new(s.File), nil
		}
		s = again
	}
}

// HasLongRows reports whether some rows have more cells than the header.
func (f *File) HasLongRows() bool { return f.Table.Named > 0 && len(f.Table.Columns) > f.Table.Named }

// EndsRowsInSeparator reports whether the rows have an empty cell at their end, for which the header has no name.
func (f *File) EndsRowsInSeparator() bool {
	return f.Table.Named > 0 && f.usual > f.Table.Named && !f.HasLongRows()
}

// SpareName returns the place of an empty name that may be a separator too many, or -1.
// The rows are then shorter than the header, and none reaches its last name.
func (f *File) SpareName() int {
	columns := f.Table.Columns
	if len(columns) != f.usual+1 || len(columns) != f.Table.Named || columns[f.usual].Unnamed || f.widest > f.usual {
		return -1
	}
	return slices.IndexFunc(columns, func(c *grid.Column) bool { return c.Unnamed })
}

// drops reports whether a row is left out for its length.
func (f *File) drops(r *record) bool {
	d := f.drop
	if d == nil || r.line <= d.Table.Above || r.isEmptyLine() {
		return false
	}
	isUsualSound := d.usual <= d.Table.Named || !d.HasLongRows()
	return (d.HasLongRows() && r.span() > d.Table.Named) || (len(r.cells) != d.usual && isUsualSound) ||
		r.isTorn(d.Quote)
}

// surveyor makes one pass over a file.
type surveyor struct {
	File
	survey grid.Survey
	// sifts allows a sieve.
	sifts bool
	sieve *sieve

	// lastOdd is the last line of a row that DuckDB would not read together with those below it.
	lastOdd, lastLine int
	// isFirstOdd says that DuckDB might cut the first row otherwise, and so not even find its end.
	isFirstOdd bool
	// end is what ends the lines, and isMixed says that they differ in that.
	end     string
	isMixed bool
	// widths counts the rows by their number of cells.
	widths map[int]int
	// top has the first rows as the file spells them, by their line.
	top map[int][]byte
	// hasEmptyText marks the columns that have "", and hasBareText those that have a cell without quotes.
	hasEmptyText, hasBareText []bool
}

func (s *surveyor) read(ctx context.Context, open Opener) error {
	rows := newScanner(ctx, open)
	defer rows.close()
	rows.nextBlock()
	rows.skipLines(s.options.Skip)
	if rows.err != nil {
		return rows.err
	}
	s.Dialect, s.top, s.widths = chooseDialect(rows.block, s.options), map[int][]byte{}, map[int]int{}
	if s.Delimiter == "" {
		s.Rival = rivalOf(s.Dialect, rows.block)
	}
	s.survey = grid.Survey{
		Header: s.options.Header, KeepRows: s.options.Header == grid.NoHeader, Strict: s.options.Strict,
	}
	s.sifts = s.sifts && len(s.Delimiter) < 2 && s.Comment == 0
	var r record
	for c := newCutter(s.Dialect); !s.survey.LacksRows() && rows.next(c, &r); {
		if r.length > longRow {
			s.LongRow = max(s.LongRow, r.length)
		}
		s.add(&r)
		if s.sifts && rows.count > 1 && s.survey.MaySkip() {
			s.learn(&r)
			s.sift(rows)
		}
	}
	if rows.err == nil {
		s.finish()
	}
	return rows.err
}

func (s *surveyor) add(r *record) {
	if s.end == "" {
		s.end = r.end
	}
	s.isMixed = s.isMixed || (r.end != s.end && r.end != "")
	s.isFirstOdd = s.isFirstOdd || (r.line == 1 && r.isOdd)
	if len(s.top) < probeRows {
		s.top[r.line] = append(bytes.Join(r.raw, []byte(s.Delimiter)), r.end...)
	}
	switch {
	case r.isEmptyLine() && r.isOdd: // a comment
		s.lastOdd = r.line
		return
	case s.drops(r):
		s.lastOdd = r.line
		s.Dropped++
		return
	case r.isEmptyLine():
	case r.isOdd || (r.isBlank() && s.Delimiter != ""):
		s.lastOdd = r.line
	case len(r.cells) != s.Width:
		s.lastOdd, s.Width = max(s.lastOdd, s.lastLine), len(r.cells)
	}
	if r.hasStrayQuote && s.StrayQuote == 0 {
		s.StrayQuote = r.line
	}
	if !r.isEmptyLine() {
		s.lastLine = r.line
		s.widths[len(r.cells)]++
	}
	for len(s.hasEmptyText) < len(r.raw) {
		s.hasEmptyText, s.hasBareText = append(s.hasEmptyText, false), append(s.hasBareText, false)
	}
	for i, raw := range r.raw {
		if len(raw) > 0 {
			s.hasEmptyText[i] = s.hasEmptyText[i] || r.cells[i].Text == ""
			s.hasBareText[i] = s.hasBareText[i] || raw[0] != s.Quote
		}
		if s.options.Nulls != nil && len(r.cells) > 1 &&
			slices.Contains(s.options.Nulls, strings.Trim(r.cells[i].Text, grid.Spaces)) {
			r.cells[i].Text = ""
		}
	}
	s.survey.Add(r.line, r.cells)
}

// learn teaches the sieve the cells of an ordinary row.
func (s *surveyor) learn(r *record) {
	if s.lastOdd == r.line || len(r.cells) != s.Width || r.end != s.end || s.end == "\r" {
		return
	}
	if s.sieve == nil && s.Width < maxStates/8 {
		s.sieve = newSieve(s.Dialect, s.Width, s.end, s.top[s.survey.HeaderRow()])
	}
	if s.sieve == nil || len(s.sieve.starts) != s.Width {
		return
	}
	for i, raw := range r.raw {
		// The option nullstr may name one such as -999, which has a number's shape.
		isGivenNull := r.cells[i].Text == "" && bytes.ContainsAny(raw, "0123456789")
		if kind, ok := s.survey.Lesson(i); ok && !isGivenNull {
			s.sieve.learn(i, raw, kind)
		}
	}
}

// sift passes over the rows that can teach nothing, up to the next that may.
func (s *surveyor) sift(rows *scanner) {
	if s.sieve == nil || len(s.sieve.starts) != s.Width {
		return
	}
	if passed := s.sieve.pass(rows); passed > 0 {
		s.lastLine = rows.line - 1
		s.widths[s.Width] += passed
		s.survey.Skip(passed)
	}
}

func (s *surveyor) finish() {
	s.survey.FromSpreadsheet = s.Delimiter == ";" || s.end == "\r\n"
	t := s.survey.Finish()
	s.Table, t.Semicolons = t, s.Delimiter == ";" || (s.Delimiter == "" && s.hasBareComma())
	for width, rows := range s.widths {
		if rows > s.widths[s.usual] || (rows == s.widths[s.usual] && width > s.usual) {
			s.usual = width
		}
		if width != t.Named || rows > 1 {
			s.widest = max(s.widest, width)
		}
	}
	// DuckDB counts the lines above the data as we do only if no quote can join them.
	hasPlainTop := t.Above < probeRows && s.options.Skip == 0
	for line, text := range s.top {
		isPlainHeader := line == s.survey.HeaderRow() && t.Above == 1 && !s.isFirstOdd && !s.isMultiline(text)
		if line <= t.Above && !isPlainHeader && bytes.IndexByte(text, s.Quote) >= 0 {
			hasPlainTop = false
		}
	}
	dropsRows := t.LeftOut != nil || t.Others != nil || (len(t.Columns) == 1 && t.Blank > 0 && !t.KeepsBlank)
	s.IsRegular = hasPlainTop && s.lastOdd <= t.Above && !s.isMixed && s.end != "\r" && !dropsRows &&
		s.Width >= len(t.Columns) && (s.Width == 1) == (s.Delimiter == "")
	if !s.IsRegular {
		s.Width = len(t.Columns)
	}
	// A writer that puts every text in quotes writes "" for NULL too.
	for i, reading := range t.Decide(grid.Habits{}) {
		if i < len(s.hasEmptyText) && s.hasEmptyText[i] {
			s.HasEmptyTexts = s.hasBareText[i] && reading.Type == grid.Varchar && reading.Doubt == nil && s.Width > 1
			if !s.HasEmptyTexts {
				break
			}
		}
	}
}

func (s *surveyor) isMultiline(text []byte) bool { return lineLength(text) < len(text)-len(s.end) }

// hasBareComma reports whether one of the first rows has a comma outside quotes.
func (s *surveyor) hasBareComma() bool {
	for _, text := range s.top {
		if text[0] != s.Quote && bytes.IndexByte(text, ',') >= 0 {
			return true
		}
	}
	return false
}
