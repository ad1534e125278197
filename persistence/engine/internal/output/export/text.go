package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/output/encode"
)

// writeCSV writes CSV as DuckDB does: NULL is nothing, and the empty string is
// "", which encoding/csv cannot tell apart.
func (f *File) writeCSV(out *bufio.Writer, table encode.Table, caster *encode.Caster) error {
	var values encode.Reader
	var line []byte
	addText := func(column *encode.Column, text []byte) {
		if f.Warnings == nil && isFormula(text) && column.Layout.ID != duck.Interval {
			f.warn("The column %.80q has text that a spreadsheet would run as a formula. "+
				"The CSV holds it unchanged, so for a spreadsheet export xlsx, where text stays text.", column.Name)
		}
		line = appendField(line, text)
	}
	endLine := func() error {
		line[len(line)-1] = '\n'
		_, err := out.Write(line)
		line = line[:0]
		return err
	}

	if f.BOM {
		line = append(line, "\ufeff"...)
	}
	for _, column := range table.Columns {
		addText(&column, []byte(column.Name))
		line = append(line, ',')
	}
	_ = endLine() // Flush reports any error
	return caster.EachRow(table, func(cells []encode.Cell, row int) error {
		for i, cell := range cells {
			switch text, null := values.Text(cell, row); {
			case null:
			case table.Columns[i].Layout.IsNumber():
				line = appendNumber(line, text, table.Columns[i].Layout)
			default:
				addText(&table.Columns[i], text)
			}
			line = append(line, ',')
		}
		return endLine()
	})
}

func isFormula(text []byte) bool { return len(text) > 1 && strings.IndexByte("=+-@", text[0]) >= 0 }

// appendField puts a text in quotes if it needs them.
func appendField(dst, text []byte) []byte {
	needsQuotes := func(b byte) bool { return b == ',' || b == '"' || b == '\n' || b == '\r' }
	if len(text) > 0 && !slices.ContainsFunc(text, needsQuotes) {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// appendNumber spells a number so that other programs read it as what it is:
// 0.5 and not .5, and 2.0 and not 2 for a float.
func appendNumber(dst, text []byte, t *duck.Type) []byte {
	if point := bytes.IndexByte(text, '.'); point == 0 || (point == 1 && text[0] == '-') {
		return append(append(append(dst, text[:point]...), '0'), text[point:]...)
	}
	dst = append(dst, text...)
	if (t.ID == duck.Float || t.ID == duck.Double) && isFinite(text) && !bytes.ContainsAny(text, ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}

// isFinite is false for inf and nan, the only numbers that end in a letter.
func isFinite(number []byte) bool { return number[len(number)-1] <= '9' }

// writeJSON writes an array with an object for each row, one to a line.
func writeJSON(out *bufio.Writer, table encode.Table, caster *encode.Caster) error {
	var keys [][]byte
	for _, name := range uniqueNames(table.Columns) {
		key, _ := json.Marshal(name) // a string cannot fail
		keys = append(keys, append(key, ':'))
	}
	var values encode.Reader
	var line []byte
	_ = out.WriteByte('[') // Flush reports any error
	err := caster.EachRow(table, func(cells []encode.Cell, row int) error {
		line = append(line, "\n{"...)
		for i, cell := range cells {
			line = append(appendValue(append(line, keys[i]...), &values, cell, row, table.Columns[i].Layout), ',')
		}
		line[len(line)-1] = '}'
		_, err := out.Write(line)
		line = append(line[:0], ',')
		return err
	})
	_, _ = out.WriteString("\n]\n")
	return err
}

// appendValue writes numbers and JSON values unquoted. In a tool's result some of them are strings, to keep them exact.
func appendValue(dst []byte, values *encode.Reader, cell encode.Cell, row int, t *duck.Type) []byte {
	if t.IsNumber() || t.Alias == "JSON" {
		switch text, null := values.Text(cell, row); {
		case null:
		case t.IsNumber() && isFinite(text):
			return appendNumber(dst, text, t)
		default:
			if compact := bytes.NewBuffer(dst); json.Compact(compact, text) == nil {
				return compact.Bytes()
			}
		}
	}
	return append(dst, values.JSON(cell, row)...)
}
