package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/flate"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
)

// Excel's limits. The header takes one of the rows.
const (
	sheetRows, sheetColumns = 1 << 20, 1 << 14
	cellChars               = 1<<15 - 1
	sheetChars              = 31
	numberDigits            = 15
)

// sheetWriter writes a workbook of one sheet. Text is written as inline strings,
// which no spreadsheet takes for a formula, and which need no table in memory.
type sheetWriter struct {
	file    *File
	archive *zip.Writer
	// sheet is nil until the first rows arrive, since they decide the columns' widths.
	sheet   io.Writer
	columns []encode.Column
	// letters and styles are by column, and asText marks those with a value that Excel would alter.
	letters []string
	styles  []style
	asText  map[int]bool
	values  encode.Reader
	xml     []byte
	// row is the number of the last row written.
	row int
}

func (f *File) writeWorkbook(out io.Writer, table encode.Table, caster *encode.Caster) error {
	s := &sheetWriter{file: f, archive: zip.NewWriter(out), columns: table.Columns, asText: map[int]bool{}}
	for i, column := range table.Columns {
		s.letters, s.styles = append(s.letters, lettersOf(i)), append(s.styles, styleOf(column.Layout))
	}
	if err := caster.EachChunk(table, s.add); err != nil {
		return err
	}
	return s.finish()
}

func lettersOf(column int) (letters string) {
	for ; column >= 0; column = column/26 - 1 {
		letters = string(rune('A'+column%26)) + letters
	}
	return letters
}

func (s *sheetWriter) add(cells []encode.Cell, rows int) (more bool, err error) {
	if s.sheet == nil {
		if err := s.open(cells, rows); err != nil {
			return false, err
		}
	}
	if s.row+rows > sheetRows {
		return false, refuse("The result has more than the %s rows that an Excel sheet holds below its header "+
			"(its limit is %s). Nothing was written. Export csv or parquet, or aggregate or filter first.",
			humanize.Comma(sheetRows-1), humanize.Comma(sheetRows))
	}
	for row := 0; row < rows && err == nil; row++ {
		err = s.writeRow(func(column int) error {
			if text, null := s.values.Text(cells[column], row); !null {
				return s.value(column, text)
			}
			return nil
		})
	}
	return true, err
}

// open writes all that comes before the values.
func (s *sheetWriter) open(cells []encode.Cell, rows int) (err error) {
	if len(s.columns) > sheetColumns {
		return refuse("The result has %d columns, and an Excel sheet holds %d. Export csv or parquet.", len(s.columns),
			sheetColumns)
	}
	if name := s.file.Sheet; len(utf16.Encode([]rune(name))) > sheetChars || strings.ContainsAny(name, `:\/?*[]`) ||
		strings.Trim(name, "'") != name {
		return refuse("Excel takes no sheet named %q. A name has up to %d characters, and none of : \\ / ? * [ ].",
			name, sheetChars)
	}
	s.archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	create := func(name string) (io.Writer, error) {
		return s.archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
	}
	for _, part := range fixedParts(cmp.Or(s.file.Sheet, "Sheet1")) {
		w, err := create(part.name)
		if err != nil {
			return err
		}
		_, _ = io.WriteString(w, xmlHeader+part.content) // a later write reports any error
	}
	if s.sheet, err = create(sheetPart); err != nil {
		return err
	}
	s.xml = append(s.xml, xmlHeader+`<worksheet`+inMain+`>`...)
	if !s.file.NoHeader {
		s.xml = append(s.xml, frozenHeader...)
	}
	s.xml = append(s.xml, "<cols>"...)
	for i := range s.columns {
		s.xml = fmt.Appendf(s.xml, `<col min="%[1]d" max="%[1]d" width="%d" customWidth="1"/>`, i+1,
			s.width(i, cells, rows))
	}
	s.xml = append(s.xml, "</cols><sheetData>"...)
	if s.file.NoHeader {
		return nil
	}
	return s.writeRow(func(column int) error { return s.text(column, headerStyle, []byte(s.columns[column].Name)) })
}

// width estimates a column's width from its first rows, with room for the filter's button and for longer numbers.
func (s *sheetWriter) width(column int, cells []encode.Cell, rows int) int {
	const sample, narrowest, widest = 200, 12, 60
	width := utf8.RuneCountInString(s.columns[column].Name) + 4
	for row := range min(rows, sample) {
		text, _ := s.values.Text(cells[column], row)
		width = max(width, (len(text)+utf8.RuneCount(text))/2+3) // characters of three bytes are mostly twice as wide
	}
	return min(max(width, narrowest), widest)
}

func (s *sheetWriter) writeRow(cell func(column int) error) error {
	s.row++
	s.xml = append(strconv.AppendInt(append(s.xml, `<row r="`...), int64(s.row), 10), `">`...)
	start := len(s.xml)
	for column := range s.columns {
		if err := cell(column); err != nil {
			return err
		}
	}
	if len(s.xml) == start { // an empty text keeps a row of NULLs from being read as a blank row
		s.openCell(0, textStyle, `" t="inlineStr"><is><t/></is></c>`)
	}
	_, err := s.sheet.Write(append(s.xml, "</row>"...))
	s.xml = s.xml[:0]
	return err
}

func (s *sheetWriter) openCell(column int, look style, rest string) {
	s.xml = strconv.AppendInt(append(append(s.xml, `<c r="`...), s.letters[column]...), int64(s.row), 10)
	s.xml = append(strconv.AppendInt(append(s.xml, `" s="`...), int64(look), 10), rest...)
}

// value writes a number, boolean or date as that kind if Excel can hold it exactly, and otherwise as text.
func (s *sheetWriter) value(column int, text []byte) error {
	t, look := s.columns[column].Layout, s.styles[column]
	switch {
	case look == textStyle:
		return s.text(column, look, text)
	case t.ID == duck.Boolean:
		s.openCell(column, look, `" t="b"><v>`)
		s.xml = append(s.xml, "01"[bytes.Count(text, []byte("true"))])
	case t.IsNumber() && isFinite(text) && (t.ID == duck.Float || t.ID == duck.Double || fitsExcel(text)):
		s.openCell(column, look, `"><v>`)
		s.xml = appendNumber(s.xml, text, t)
	default:
		days, ok := serial(string(text), look)
		if !ok {
			s.asText[column] = true
			return s.text(column, textStyle, text)
		}
		s.openCell(column, look, `"><v>`)
		s.xml = strconv.AppendFloat(s.xml, days, 'f', -1, 64)
	}
	s.xml = append(s.xml, "</v></c>"...)
	return nil
}

// fitsExcel reports whether an integer or a decimal keeps all its digits.
func fitsExcel(number []byte) bool {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(number, "-0"), []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	if len(whole) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	return len(whole)+len(fraction) <= numberDigits
}

var layouts = map[style]string{dateStyle: time.DateOnly, timestampStyle: time.DateTime, timeStyle: time.TimeOnly}

// serial returns a date or time as Excel counts it, in days. Excel has no zones,
// and is a day off before March 1900.
func serial(text string, look style) (days float64, ok bool) {
	const unixEpoch, firstSound, secondsPerDay = 25569, 61, 24 * 60 * 60
	if zone := strings.LastIndexAny(text, "+-"); zone >= len(time.DateTime) {
		text = text[:zone]
	}
	at, err := time.Parse(layouts[look], text)
	days = unixEpoch + math.Floor(float64(at.Unix())/secondsPerDay)
	ok = err == nil && (look == timeStyle || days >= firstSound)
	if look == timeStyle {
		days = 0
	}
	return days + at.Sub(at.Truncate(24*time.Hour)).Hours()/24, ok
}

func (s *sheetWriter) text(column int, look style, text []byte) error {
	if len(text) > cellChars && len(utf16.Encode([]rune(string(text)))) > cellChars {
		return refuse("Row %d of the column %.80q is longer than the %s characters that an Excel cell holds. "+
			"Nothing was written. Shorten it with left(), or export csv or parquet.", s.row-1, s.columns[column].Name,
			humanize.Comma(cellChars))
	}
	s.openCell(column, look, `" t="inlineStr"><is><t xml:space="preserve">`)
	s.xml = append(appendEscaped(s.xml, text), "</t></is></c>"...)
	return nil
}

// appendEscaped escapes text for a cell. Characters that XML cannot hold are written as Excel's
// _xHHHH_, so text that already looks like that is escaped too.
func appendEscaped(dst, text []byte) []byte {
	for i, r := range string(text) {
		switch {
		case r == '<' || r == '>' || r == '&' || r == '\r':
			dst = fmt.Appendf(dst, "&#%d;", r)
		case (r < ' ' && r != '\n' && r != '\t') || r == 0xfffe || r == 0xffff || (r == '_' && looksEscaped(text[i:])):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func looksEscaped(text []byte) bool {
	return len(text) > len("_xHHHH") && text[1] == 'x' && len(bytes.Trim(text[2:6], "0123456789abcdefABCDEF")) == 0
}

func (s *sheetWriter) finish() error {
	if s.sheet == nil {
		if err := s.open(nil, 0); err != nil {
			return err
		}
	}
	for i, column := range s.columns {
		if s.asText[i] {
			s.file.warn("Some values of %.80q are text, as Excel would alter them: it holds %d digits, "+
				"and dates from March 1900 to 9999.",
				column.Name, numberDigits)
		}
		if column.Layout.ID == duck.TimestampTZ || column.Layout.ID == duck.TimestampTZNS {
			s.file.warn("Excel has no time zones, so %.80q is in the query's local time.", column.Name)
		}
	}
	s.xml = append(s.xml, "</sheetData>"...)
	if !s.file.NoHeader {
		s.xml = fmt.Appendf(s.xml, `<autoFilter ref="A1:%s%d"/>`, s.letters[len(s.letters)-1], s.row)
	}
	if _, err := s.sheet.Write(append(s.xml, "</worksheet>"...)); err != nil {
		return err
	}
	return s.archive.Close()
}
