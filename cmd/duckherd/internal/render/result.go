package render

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
)

// Result is execute_query's result.
type Result struct {
	Columns     []string            `json:"columns"`
	ColumnTypes []string            `json:"columnTypes"`
	Rows        [][]json.RawMessage `json:"rows"`
	Warning     string              `json:"warning"`
	Truncated   bool                `json:"truncated"`
	ElapsedMS   int64               `json:"elapsedMs"`
}

// SaysNothing reports whether this is the empty table that DuckDB gives for a
// statement that has no result.
func (r Result) SaysNothing() bool {
	return len(r.Rows) == 0 && len(r.Columns) == 1 && (r.Columns[0] == "Count" || r.Columns[0] == "Success")
}

var numeric = regexp.MustCompile(`^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\))$`)

// cellText returns a string without its quotes, and any other value as its JSON.
func cellText(cell json.RawMessage) (text string, null bool) {
	if cell[0] != '"' || json.Unmarshal(cell, &text) != nil {
		text = string(cell)
	}
	return text, cell[0] == 'n'
}

// Table aligns a result, and reports whether it was cut to fit the screen.
func (s Screen) Table(r Result) (text string, cut bool) {
	t := table{rule: true, rows: make([][]string, len(r.Rows))}
	for i, name := range r.Columns {
		t.header, t.right = append(t.header, Clean(name)), append(t.right, numeric.MatchString(r.ColumnTypes[i]))
	}
	for i, row := range r.Rows {
		t.rows[i] = make([]string, len(row))
		for j, cell := range row {
			if text, null := cellText(cell); null {
				t.rows[i][j] = s.Faint("NULL")
			} else {
				t.rows[i][j] = Clean(text)
			}
		}
	}
	return t.draw(s)
}

// CSV writes a result as DuckDB does: NULL as nothing, and the empty string as "". encoding/csv cannot
// make that distinction. Control characters are escaped only on a terminal.
func (s Screen) CSV(r Result) string {
	var out strings.Builder
	field := func(column int, text string, null bool) {
		if column > 0 {
			out.WriteByte(',')
		}
		if s.IsTerminal() {
			text = Clean(text)
		}
		switch {
		case null:
		case text == "" || strings.ContainsAny(text, ",\"\r\n"):
			out.WriteString(`"` + strings.ReplaceAll(text, `"`, `""`) + `"`)
		default:
			out.WriteString(text)
		}
	}
	for i, name := range r.Columns {
		field(i, name, false)
	}
	out.WriteByte('\n')
	for _, row := range r.Rows {
		for i, cell := range row {
			text, null := cellText(cell)
			field(i, text, null)
		}
		out.WriteByte('\n')
	}
	return out.String()
}

// Written is what a result says of the call's writes.
type Written struct {
	ChangeID op.ID       `json:"changeId"`
	Changes  []op.Change `json:"changes"`
	Undoable bool        `json:"undoable"`
	DryRun   bool        `json:"dryRun"`
}

// OnlyCounts reports whether this is the table in which DuckDB says how many rows a statement wrote.
func (r Result) OnlyCounts() bool { return len(r.Columns) == 1 && r.Columns[0] == "Count" }

// DryRun shows what a dry run would have changed, below a table or by itself.
func (s Screen) DryRun(w Written, belowTable bool) string {
	text := cmp.Or(s.Changes(w.Changes), "It would change nothing.\n")
	if belowTable {
		text = "\n" + text
	}
	return text + "\n" + s.Faint("Dry run: nothing was committed.") + "\n"
}

// Wrote says what a call changed and how to take it back, if it changed anything.
func (s Screen) Wrote(w Written) string {
	if w.ChangeID == "" {
		return ""
	}
	text := "Committed: " + Clean(op.Summary(w.Changes)) + "."
	if w.Undoable {
		text += " To take it back: duckherd undo " + s.ID(w.ChangeID)
	}
	return s.paintLines(faint, s.Wrap(text)) + "\n"
}
