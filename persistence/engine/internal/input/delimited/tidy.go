package delimited

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"strings"
)

// Standard is the dialect of the copies that [File.Tidy] writes.
var Standard = Dialect{Delimiter: ",", Quote: '"', Escape: '"'}

// Tidied counts what a copy lacks or has added.
type Tidied struct {
	// Short counts the rows that were filled up, and Blank the rows of blank cells that were left out.
	Short, Blank int
	// Shifted is the first line whose row seems to have lost or gained a separator.
	Shifted int
}

// Tidy copies the file's data, as it is written, in rows of equal length and without a header.
func (f *File) Tidy(ctx context.Context, open Opener, to io.Writer) (tidied Tidied, err error) {
	rows := newScanner(ctx, open)
	defer rows.close()
	rows.skipLines(f.options.Skip)
	out := bufio.NewWriterSize(to, 64<<10)
	var r record
	for c := newCutter(f.Dialect); rows.next(c, &r) && r.line < f.Table.End; {
		isComment := r.isEmptyLine() && r.isOdd
		switch {
		case isComment || f.drops(&r):
		case r.line == f.Table.Above && f.Table.Named > 0 && r.isOdd && len(r.cells) != f.usual:
			tidied.Shifted = r.line
		case f.Table.Has(r.line, r.isBlank()) && (!r.isBlank() || f.Table.IsBare || len(r.cells) >= max(f.Width, 2)):
			if len(r.cells) < f.Width && !f.Table.Columns[f.Width-1].Unused {
				tidied.Short++
			}
			if tidied.Shifted == 0 && f.isShifted(&r) {
				tidied.Shifted = r.line
			}
			if _, err := out.Write(f.appendRow(out.AvailableBuffer(), &r)); err != nil {
				return tidied, err
			}
		case f.Table.Has(r.line, false) && (!r.isEmptyLine() || f.Width == 1):
			tidied.Blank++
		}
	}
	return tidied, cmp.Or(rows.err, out.Flush())
}

// isShifted reports whether a row seems to have lost or gained a separator.
func (f *File) isShifted(r *record) bool {
	if len(r.cells) == f.usual {
		return r.isTorn(f.Quote)
	}
	return !r.isEmptyLine() && (r.hasStrayQuote || r.isTorn(f.Quote) || f.Table.Misfits(r.cells))
}

func (f *File) appendRow(row []byte, r *record) []byte {
	for i := range f.Width {
		if i > 0 {
			row = append(row, ',')
		}
		if i >= len(r.cells) {
			continue
		}
		text, isQuoted := r.cells[i].Text, len(r.raw[i]) > 0 && r.raw[i][0] == f.Quote
		if isQuoted || needsQuotes(text) {
			row = append(append(append(row, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
		} else {
			row = append(row, text...)
		}
	}
	return append(row, '\n')
}

func needsQuotes(text string) bool {
	for _, b := range []byte(text) {
		if b <= ',' && (b == ',' || b == '"' || b == '\n' || b == '\r') {
			return true
		}
	}
	return false
}
