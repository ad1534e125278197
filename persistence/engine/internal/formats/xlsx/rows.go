package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/engine/internal/formats/grid"
)

// The size of a sheet.
const (
	MaxColumns = 16384
	MaxRows    = 1 << 20
)

// Area is some cells. Its rows count from 1 and its columns from 0, and both ends are in it.
type Area struct{ Top, Left, Bottom, Right int }

// ParseArea reads a range such as B2:D9, B:D or B2.
func ParseArea(text string) (Area, error) {
	from, to, isRange := strings.Cut(strings.ToUpper(strings.ReplaceAll(text, "$", "")), ":")
	if !isRange {
		to = from
	}
	var a Area
	a.Left, a.Top = place(from)
	a.Right, a.Bottom = place(to)
	if a.Bottom == 0 {
		a.Bottom = MaxRows
	}
	if a.Right < 0 {
		a.Right = MaxColumns - 1
	}
	if a.Left = max(a.Left, 0); from == "" || a.Top < 0 || a.Bottom < a.Top || a.Right < a.Left || a.Right >= MaxColumns {
		return a, fmt.Errorf("%q is no range of cells, such as A2:D99", text)
	}
	return a, nil
}

// place reads a reference such as B2. Without letters the column is -1. Without digits the row is 0, and with anything else -1.
func place(reference string) (column, row int) {
	for ; reference != "" && reference[0] >= 'A' && reference[0] <= 'Z' && column <= MaxColumns; reference = reference[1:] {
		column = column*26 + int(reference[0]-'A') + 1
	}
	row, err := strconv.Atoi(reference)
	if err != nil && reference != "" {
		row = -1
	}
	return column - 1, row
}

// Rows reads a sheet.
type Rows struct {
	// Number is that of the present row, from 1. Rows that the file leaves out are passed over.
	Number int
	Cells  []grid.Cell
	// Uncomputed counts the formulas so far that have no stored value.
	Uncomputed int
	// Merged has the merged cells, once the rows have ended.
	Merged []Area

	book    *Workbook
	decoder *xml.Decoder
	text    []byte
}

// Read starts to read a sheet.
func (w *Workbook) Read(sheet Sheet) (*Rows, error) {
	decoder, err := w.open(sheet.part, MaxUnpacked)
	return &Rows{book: w, decoder: decoder}, err
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// Next moves to the next row, and returns [io.EOF] after the last.
func (r *Rows) Next() error {
	for {
		token, err := next(r.decoder)
		if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.StartElement:
			err = r.enter(element)
		case xml.EndElement:
			switch element.Name.Local {
			case "row":
				return nil
			case "worksheet":
				return r.finish()
			}
		}
		if err != nil {
			return err
		}
	}
}

// finish reads to the end of the part, where archive/zip checks its sum.
func (r *Rows) finish() error {
	for {
		if _, err := r.decoder.RawToken(); err != nil {
			return err
		}
	}
}

// next returns a token of a part that must not end yet.
func next(decoder *xml.Decoder) (xml.Token, error) {
	token, err := decoder.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

func (r *Rows) enter(element xml.StartElement) error {
	switch element.Name.Local {
	case "row":
		number, _ := strconv.Atoi(attribute(element, "r")) // without one, it is the next
		r.Number, r.Cells = max(number, r.Number+1), r.Cells[:0]
	case "c":
		return r.readCell(element)
	case "mergeCell":
		if area, err := ParseArea(attribute(element, "ref")); err == nil {
			r.Merged = append(r.Merged, area)
		}
	}
	return nil
}

func (r *Rows) readCell(element xml.StartElement) error {
	column, _ := place(attribute(element, "r"))
	if column < 0 {
		column = len(r.Cells)
	}
	if column >= MaxColumns {
		return fmt.Errorf("row %d has more than %d columns", r.Number, MaxColumns)
	}
	stored, isFormula, err := readText(r.decoder, "c", &r.text)
	if err != nil {
		return err
	}
	cell := grid.Cell{Text: stored}
	switch kind := attribute(element, "t"); {
	case stored == "":
		if isFormula && kind != "str" {
			r.Uncomputed++
		}
	case kind == "s":
		cell.Text, err = r.book.sharedString(stored)
	case kind == "b":
		cell = grid.Cell{Text: strconv.FormatBool(stored == "1" || stored == "true"), Typed: true}
	case kind == "d":
		cell = grid.Cell{Text: strings.TrimSuffix(strings.TrimSuffix(stored, "Z"), "T00:00:00"), Typed: true}
	case kind == "n" || kind == "":
		style, _ := strconv.Atoi(attribute(element, "s")) // without one, it is the first
		cell = r.book.number(stored, style)
	}
	if cell.Text == "" && attribute(element, "r") != "" { // formatting may reach the sheet's last column
		return err
	}
	for len(r.Cells) <= column {
		r.Cells = append(r.Cells, grid.Cell{})
	}
	r.Cells[column] = cell
	return err
}

// readText reads up to the end of a cell or a shared string. It joins the runs of rich text, and leaves out phonetic guides.
func readText(decoder *xml.Decoder, end string, buffer *[]byte) (text string, isFormula bool, err error) {
	*buffer = (*buffer)[:0]
	for inText, inGuide := false, false; ; {
		token, err := next(decoder)
		if err != nil {
			return "", false, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			name := t.Name.Local
			inText, inGuide, isFormula = name == "v" || name == "t", inGuide || name == "rPh", isFormula || name == "f"
		case xml.CharData:
			if inText && !inGuide {
				*buffer = append(*buffer, t...)
			}
		case xml.EndElement:
			if t.Name.Local == end {
				return unescape(string(*buffer)), isFormula, nil
			}
			inText, inGuide = false, inGuide && t.Name.Local != "rPh"
		}
	}
}

var escape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`) })

// unescape restores the characters that XML cannot hold.
func unescape(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return escape().ReplaceAllStringFunc(text, func(code string) string {
		r, _ := strconv.ParseUint(code[2:6], 16, 16)
		if !utf8.ValidRune(rune(r)) {
			return code
		}
		return string(rune(r))
	})
}

// sharedStrings is the table of texts, which is read only as far as cells refer to it.
type sharedStrings struct {
	part    string
	decoder *xml.Decoder
	texts   []string
	buffer  []byte
}

func (w *Workbook) sharedString(stored string) (string, error) {
	s := &w.shared
	index, err := strconv.ParseUint(strings.TrimSpace(stored), 10, 31)
	if err == nil && s.decoder == nil {
		s.decoder, err = w.open(s.part, maxHeld)
	}
	for err == nil && int(index) >= len(s.texts) {
		var token xml.Token
		token, err = next(s.decoder)
		if element, ok := token.(xml.StartElement); ok && element.Name.Local == "si" {
			var text string
			text, _, err = readText(s.decoder, "si", &s.buffer)
			s.texts = append(s.texts, text)
		}
	}
	if err != nil {
		return "", fmt.Errorf("its text number %.20s cannot be read: %w", stored, err)
	}
	return s.texts[index], nil
}
