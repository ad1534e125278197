package formats

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
)

const (
	// probeRows is how many rows are read to compare separators.
	probeRows = 200
	// spareColumns are read beyond the widest row that is known, so that a wider one shows.
	spareColumns = 8
	// never is a separator, and a word for NULL, that no text file has.
	never = "chr(1)"
)

// dialectOptions say how a file is cut into cells.
var dialectOptions = []string{"delim", "quote", "escape", "comment", "encoding", "compression", "new_line", "max_line_size", "strict_mode", "buffer_size"}

var (
	errOpenQuote = errors.New("a quote is opened and never closed")
	errTooWide   = errors.New("a row has many more cells than those above it")
	errWideText  = errors.New("it has a NUL character between its letters, as UTF-16 has")
)

// extent is how much of a file is surveyed.
type extent int

const (
	// glimpsed is as headOnly, but DuckDB's sniffer, which takes most of the time, sees a
	// tenth as much. That finds the dialect, if not the types that DuckDB alone would give.
	glimpsed extent = iota
	headOnly
	allRows
)

// csvFile is what a survey of a CSV file found.
type csvFile struct {
	// dialect has the options with which DuckDB cuts it into cells, and delimiter the separator as text.
	dialect   options
	delimiter string
	// width counts the cells of the widest row of data, and skip the lines above the first.
	width, skip int
	// short counts the rows that have fewer cells. multiline says that a cell has a line end.
	short     int
	multiline bool
	// gaps counts the empty lines that are NULL.
	gaps int
	// keepSpaces says that there are spaces within the quotes of a cell.
	keepSpaces bool
	// paddedNulls says that there are spaces around one of the user's words for NULL.
	paddedNulls bool
	firstLine   string
	table       *grid.Table
	// extent is what was asked for, and whole says that it came to all the rows.
	extent extent
	whole  bool
	// sniffed is DuckDB's own reading, or nil if it has none.
	sniffed *sniff
	// err says why it could not be surveyed.
	err error
}

// csvSurveyor surveys one file.
type csvSurveyor struct {
	duck.Conn
	file   file
	given  options
	extent extent
}

// surveyCSV surveys a file, or its head. A file that starts as the one before it is taken to have its dialect.
func surveyCSV(c duck.Conn, f file, given options, before *csvFile, wanted extent) (*csvFile, error) {
	s := csvSurveyor{c, f, given, wanted}
	found, err := s.survey(before)
	if err != nil && duck.AsError(err).Class != duck.InvalidInput && duck.AsError(err).Class != "" {
		return nil, err // an interrupt, or something else that says nothing of the file
	} else if err != nil {
		return &csvFile{err: err, extent: allRows, whole: true}, nil
	}
	return found, nil
}

func (s csvSurveyor) survey(before *csvFile) (*csvFile, error) {
	lines, err := s.lines()
	if err != nil {
		return nil, err
	}
	f := &csvFile{firstLine: cmp.Or(lines...), extent: s.extent}
	if strings.Count(f.firstLine, "\x00") > len(f.firstLine)/3 {
		return nil, errWideText
	}
	var dialects []options
	width := 0
	if before != nil && before.err == nil && before.firstLine == f.firstLine && before.skip == 1 {
		dialects, width, f.delimiter, f.sniffed = []options{before.dialect}, before.width, before.delimiter, before.sniffed
	} else {
		if f.sniffed, err = s.sniff(); duck.AsError(err).Class == duck.Interrupt {
			return nil, err
		}
		if f.delimiter, width, err = s.chooseDelimiter(lines, f.sniffed); err != nil {
			return nil, err
		}
		dialects = s.dialects(f)
	}
	separator := regexp.QuoteMeta(f.delimiter)
	padded := regexp.MustCompile(`(?:^|` + separator + `)" +[^ "` + separator + `]|[^ "` + separator + `] +"(?:$|` + separator + `)`)
	f.keepSpaces = slices.ContainsFunc(lines, padded.MatchString)

	var failure error
	for _, dialect := range dialects {
		attempt := *f
		attempt.dialect = dialect
		if err = s.read(&attempt, lines, width); err == nil || duck.AsError(err).Class == duck.Interrupt {
			return &attempt, err
		} else if failure == nil {
			failure = err
		}
	}
	if len(dialects) == 1 && before != nil {
		return s.survey(nil)
	}
	return nil, failure
}

// call spells a reading of the file's cells as text. A cell that a row lacks is NULL.
func (s csvSurveyor) call(dialect options, width int) string {
	columns := make([]column, width)
	for i := range columns {
		columns[i] = column{"c" + strconv.Itoa(i), grid.Varchar}
	}
	fixed := options{
		"auto_detect": "false", "header": "false", "null_padding": "true", "parallel": "false", "hive_partitioning": "false",
		"nullstr": "chr(2)", "columns": columnsOption(columns), "skip": s.given["skip"],
	}
	if width == 1 { // only then, and only so, does DuckDB give a row for an empty line
		fixed["nullstr"], fixed["null_padding"] = "", ""
	}
	if !s.given.has("max_line_size") {
		fixed["buffer_size"] = strconv.Itoa(4 << 20) // DuckDB would read 32 MB to give a row
	}
	return "FROM system.main." + dialect.over(fixed).call("read_csv", s.file.literal())
}

func (s csvSurveyor) lines() ([]string, error) {
	dialect := s.given.only("encoding", "compression", "max_line_size", "buffer_size").over(options{"delim": never, "quote": "''", "escape": "''", "strict_mode": "false"})
	rows, err := s.Texts(s.call(dialect, 1) + " LIMIT " + strconv.Itoa(probeRows))
	return slices.Concat(rows...), err
}

// each gives the rows of a query to take, without the cells that they lack, and says whether limit rows were all. 0 is no limit.
func (s csvSurveyor) each(query string, limit int, take func([]grid.Cell)) (ended bool, err error) {
	if limit > 0 {
		query += " LIMIT " + strconv.Itoa(limit)
	}
	return eachRow(s.Conn, query, limit, func(cells []grid.Cell, valid int) { take(cells[:max(valid, 1)]) })
}

// eachRow gives the rows of a query of texts to take, with the number of cells up to the last that is not NULL.
func eachRow(c duck.Conn, query string, limit int, take func(cells []grid.Cell, valid int)) (ended bool, err error) {
	prepared, err := c.Prepare(query)
	if err != nil {
		return false, err
	}
	defer prepared.Close()
	rows, err := prepared.Stream()
	if err != nil {
		return false, err
	}
	defer rows.Close()
	cells, vectors, count := make([]grid.Cell, rows.Width()), make([]duck.Vector, rows.Width()), 0
	for rows.Next() {
		for i := range vectors {
			vectors[i] = rows.Column(i)
		}
		for row := range rows.Size() {
			valid := 0
			for i, vector := range vectors {
				if cells[i].Text = ""; vector.Valid(row) {
					text := vector.Bytes(row)
					cells[i].Text, valid = unsafe.String(unsafe.SliceData(text), len(text)), i+1
				}
			}
			take(cells, valid)
		}
		count += rows.Size()
	}
	return limit == 0 || count < limit, rows.Err()
}

// read surveys the file in its dialect.
func (s csvSurveyor) read(f *csvFile, lines []string, width int) error {
	survey := grid.Survey{Header: s.header(), KeepRows: s.given.isOff("header")}
	if f.delimiter != "" {
		width += spareColumns
	}
	limit := headRows
	if s.extent == allRows {
		limit = 0
	}
	var (
		// top has the first rows, and widths counts the later ones by their width.
		top    [][]string
		widths = make([]int, width+1)
		last   int
		nulls  = s.given.texts("nullstr")
		// gaps has for each empty line of one column the row below it.
		gaps  []int
		added int
		err   error
	)
	f.whole, err = s.each(s.call(f.dialect, width), limit, func(cells []grid.Cell) {
		if width == 1 && cells[0].Text == "" {
			gaps = append(gaps, added)
			return
		}
		added++
		if last = len(cells); len(top) < 2*probeRows {
			top = append(top, textsOf(cells))
		} else {
			widths[last]++
		}
		for i, cell := range cells {
			f.multiline = f.multiline || strings.IndexByte(cell.Text, '\n') >= 0 || strings.IndexByte(cell.Text, '\r') >= 0
			if nulls != nil && slices.Contains(nulls, strings.Trim(cell.Text, grid.Spaces)) {
				f.paddedNulls, cells[i].Text = f.paddedNulls || !slices.Contains(nulls, cell.Text), ""
			}
		}
		if width > 1 || cells[0].Text != "" { // a word for NULL is no empty row
			survey.Add(cells)
		}
	})
	if err != nil {
		return err
	}
	// Among the values of one column an empty line is a NULL. If there are such lines only at the end, they are not.
	f.table = survey.Finish(f.whole)
	if gaps = slices.DeleteFunc(gaps, func(below int) bool { return below < f.table.First }); f.whole && len(gaps) > 0 && gaps[0] == added {
		f.table.Blank += len(gaps)
	} else if f.table.Blank == 0 {
		f.gaps = len(gaps)
	}
	for _, row := range top[min(f.table.First, len(top)):] {
		widths[len(row)]++
	}
	f.width = max(len(f.table.Columns), 1)
	for width, rows := range widths {
		if rows > 0 {
			f.width = max(f.width, width)
		}
	}
	for _, rows := range widths[:f.width] {
		f.short += rows
	}
	switch {
	case f.width == width && f.delimiter != "":
		return errTooWide
	case f.whole && last < f.width && last > 0 && !f.dialect.isOff("strict_mode"):
		if err := s.checkEnd(f.dialect, width, last); err != nil {
			return err
		}
	}
	return s.findSkip(f, top, lines, width)
}

func textsOf(cells []grid.Cell) []string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.Clone(cell.Text)
	}
	return texts
}

func (s csvSurveyor) header() grid.Header {
	switch {
	case s.given.isOff("header"):
		return grid.NoHeader
	case s.given.has("skip") && s.given.has("header"):
		return grid.AlwaysFirstRow
	case s.given.has("header"):
		return grid.AlwaysHeader
	case s.given.has("skip"):
		return grid.FirstRow
	}
	return grid.FindHeader
}

// checkEnd looks again at a last row that is short. When DuckDB pads rows, it drops a cell whose quote is open, and all after it.
func (s csvSurveyor) checkEnd(dialect options, width, last int) error {
	lenient := last
	_, err := s.each(s.call(options{"strict_mode": "false"}.over(dialect), width), 0, func(cells []grid.Cell) { lenient = len(cells) })
	if err == nil && lenient != last {
		return errOpenQuote
	}
	return err
}

// findSkip finds the lines above the data. DuckDB counts empty lines among them, but gives no row for those.
func (s csvSurveyor) findSkip(f *csvFile, top [][]string, lines []string, width int) error {
	given, _ := strconv.Atoi(s.given["skip"])
	first := f.table.First
	if f.skip = given + first; first == 0 || (width > 1 && !slices.Contains(lines[:min(first, len(lines))], "") && !f.dialect.has("comment") && (first == 1 || !f.multiline)) {
		return nil
	}
	for ; f.skip < given+first+probeRows; f.skip++ {
		var next []string
		dialect := options{"skip": strconv.Itoa(f.skip)}.over(f.dialect)
		if _, err := s.each(s.call(dialect, width), 1, func(cells []grid.Cell) { next = textsOf(cells) }); err != nil {
			return err
		}
		if next == nil || (first < len(top) && slices.Equal(next, top[first])) {
			return nil
		}
	}
	return fmt.Errorf("its table starts below line %d", probeRows)
}
