// Package delimited checks every row of a CSV file, so that DuckDB can be told exactly how to read it.
// For JSON Lines it leaves out the lines that show nothing new.
// DuckDB's own sniffer sees only a sample, and encoding/csv has one kind of quote and hides where it stood.
package delimited

import (
	"bytes"
	"unsafe"

	"github.com/duckherd/duckherd/persistence/engine/internal/input/grid"
)

// Dialect is how a file is cut into cells.
type Dialect struct {
	// Delimiter is "" for a file of one column.
	Delimiter string
	// Quote, Escape and Comment are 0 if there is none. An Escape without a Quote is that of MySQL and PostgreSQL.
	Quote, Escape, Comment byte
}

// record is a row of the file. Its memory is reused for the next.
type record struct {
	cells []grid.Cell
	// raw has each cell as the file spells it, and end what ends the row.
	raw [][]byte
	end string
	// line is the number of its first line. lines and length count the lines and the bytes that it takes.
	line, lines, length int
	// isOdd says that DuckDB might cut it otherwise, and hasStrayQuote that a quote in it closes nothing.
	isOdd, hasStrayQuote bool
}

func (r *record) isEmptyLine() bool { return len(r.raw) == 1 && len(r.raw[0]) == 0 }

func (r *record) isBlank() bool { return r.span() == 0 }

// span counts the cells up to the last that is not blank.
func (r *record) span() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].IsBlank() {
		n--
	}
	return n
}

// isTorn reports whether a text in quotes has lost the separator before it, and so is cut at one within it.
// Its first quote then stands between the letters of a cell, and its last ends a later cell.
func (r *record) isTorn(quote byte) bool {
	isOpen := false
	for i := 0; i < len(r.raw) && r.isOdd; i++ {
		raw := r.raw[i]
		switch at := bytes.IndexByte(raw, quote); {
		case at <= 0 || raw[at-1] == ' ':
		case isOpen && raw[len(raw)-1] == quote:
			return true
		case at+1 < len(raw) && raw[at+1] >= 'A' && quote == '"':
			isOpen = raw[len(raw)-1] != quote
		}
	}
	return false
}

// cutter cuts rows in a dialect.
type cutter struct {
	Dialect
	// stops marks the bytes at which a cell without quotes needs a second look.
	stops [256]bool
}

func newCutter(d Dialect) *cutter {
	c := &cutter{Dialect: d}
	for _, b := range []byte{'\n', '\r', 0, d.Quote, d.Escape, d.Comment, (d.Delimiter + "\n")[0]} {
		c.stops[b] = true
	}
	return c
}

// cut reads the row that data starts with, and returns its length. That is 0 if the
// row may go on past data, which ends with a line unless it is the last of the file.
func (c *cutter) cut(data []byte, isLast bool, r *record) int {
	*r = record{cells: r.cells[:0], raw: r.raw[:0], lines: 1}
	for at := 0; ; at += len(c.Delimiter) {
		text, length, isWhole := c.quotedCell(data[at:], isLast, r)
		if !isWhole {
			return 0
		} else if length == 0 {
			text, length = c.plainCell(data[at:], r)
		}
		r.cells = append(r.cells, grid.Cell{Text: unsafe.String(unsafe.SliceData(text), len(text))})
		r.raw = append(r.raw, data[at:at+length])
		at += length
		if c.startsWithDelimiter(data[at:]) {
			continue
		}
		if c.Comment != 0 && at < len(data) && data[at] == c.Comment {
			at, r.isOdd = at+lineLength(data[at:]), true
		}
		for _, r.end = range []string{"\n", "\r\n", "\r", ""} {
			if hasPrefix(data[at:], r.end) {
				break
			}
		}
		if r.end == "" && !isLast {
			return 0
		}
		return at + len(r.end)
	}
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}

// lineLength counts the bytes before the end of a line.
func lineLength(data []byte) int {
	if n := bytes.IndexAny(data, "\r\n"); n >= 0 {
		return n
	}
	return len(data)
}

func (c *cutter) startsWithDelimiter(data []byte) bool {
	return c.Delimiter != "" && hasPrefix(data, c.Delimiter)
}

func (c *cutter) endsCell(rest []byte) bool {
	return len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r' || c.startsWithDelimiter(rest) ||
		(c.Comment != 0 && rest[0] == c.Comment)
}

func (c *cutter) plainCell(data []byte, r *record) (text []byte, length int) {
	isEscaped := false
	for ; length < len(data); length++ {
		switch b := data[length]; {
		case !c.stops[b]:
		case c.endsCell(data[length:]):
			return c.unescaped(data[:length], isEscaped), length
		case b == 0 || b == c.Quote:
			r.isOdd = true
		case b == c.Escape && c.Quote == 0 && length+1 < len(data):
			length++
			r.lines += bytes.Count(data[length:length+1], []byte("\n"))
			r.isOdd, isEscaped = true, true
		}
	}
	return c.unescaped(data, isEscaped), length
}

// unescaped undoes the escapes of a database's text format, in which \N is NULL.
func (c *cutter) unescaped(raw []byte, isEscaped bool) (text []byte) {
	if !isEscaped {
		return raw
	} else if len(raw) == 2 && raw[1] == 'N' {
		return nil
	}
	for i := 0; i < len(raw); i++ {
		b := raw[i]
		if b == c.Escape && i+1 < len(raw) {
			i++
			b = raw[i]
			if at := bytes.IndexByte([]byte("ntrb0"), b); at >= 0 {
				b = "\n\t\r\b\x00"[at]
			}
		}
		text = append(text, b)
	}
	return text
}

// quotedCell reads a cell in quotes, and returns a length of 0 for any other.
// A quote that is never closed is an ordinary character, so that it cannot join rows.
func (c *cutter) quotedCell(data []byte, isLast bool, r *record) (text []byte, length int, isWhole bool) {
	open := c.skipSpaces(data, 0)
	if c.Quote == 0 || open == len(data) || data[open] != c.Quote {
		return nil, 0, true
	}
	text, length, strays := c.untilQuote(data, open+1, c.Escape)
	if length == 0 && strays == 0 && !isLast {
		return nil, 0, false
	}
	if length == 0 || strays > 0 {
		r.isOdd = true
		if other, otherLength, otherStrays := c.untilQuote(data, open+1, '\\'); otherLength > 0 && otherStrays == 0 {
			text, length = other, otherLength
		} else {
			r.hasStrayQuote = true
		}
	}
	r.isOdd = r.isOdd || open > 0 || (length > 0 && data[length-1] != c.Quote)
	r.lines += bytes.Count(text, []byte("\n"))
	return text, length, true
}

func (c *cutter) skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' && c.Delimiter != " " {
		at++
	}
	return at
}

// untilQuote reads up to the quote that ends a cell, and returns 0 for the end if none does.
// A quote in the middle of a cell is stray, and a cell that has one must end on its line.
func (c *cutter) untilQuote(data []byte, from int, escape byte) (text []byte, end, strays int) {
	hasLineEnd := false
	for i := from; i < len(data) && (strays == 0 || !hasLineEnd); i++ {
		switch b := data[i]; {
		case b == escape && escape != 0 && i+1 < len(data) && (data[i+1] == c.Quote || data[i+1] == escape):
			text = append(text, data[from:i]...)
			i++
			from = i
		case b == c.Quote:
			if end = c.skipSpaces(data, i+1); !c.endsCell(data[end:]) {
				strays++
			} else if text == nil {
				return data[from:i], end, strays
			} else {
				return append(text, data[from:i]...), end, strays
			}
		case b == '\n' || b == '\r':
			hasLineEnd = true
		}
	}
	return nil, 0, strays
}
