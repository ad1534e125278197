package render

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	gutter = "  "
	// minColumn is the narrowest that a column is squeezed before some are left out.
	minColumn = 10
)

// table holds cells that have been through [Clean], and may be styled.
type table struct {
	header []string
	// right marks the columns of numbers.
	right []bool
	rows  [][]string
	// rule draws a line under the header.
	rule bool
}

// draw aligns the table, and reports whether it had to be cut to fit.
func (t table) draw(s Screen) (text string, cut bool) {
	widths := make([]int, len(t.header))
	for _, row := range append([][]string{t.header}, t.rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	if s.IsTerminal() {
		widths, cut = squeeze(widths, s.Width)
	}
	var out strings.Builder
	line := func(cells []string, paint func(string) string) {
		parts := make([]string, len(widths))
		for i, width := range widths {
			cell := cells[i]
			if cut {
				cell = ansi.Truncate(cell, width, "…")
			}
			if i < len(t.right) && t.right[i] {
				parts[i] = strings.Repeat(" ", width-ansi.StringWidth(cell)) + cell
			} else {
				parts[i] = pad(cell, width)
			}
		}
		out.WriteString(paint(strings.TrimRight(strings.Join(parts, gutter), " ")) + "\n")
	}
	line(t.header, s.Bold)
	if t.rule {
		dashes := make([]string, len(widths))
		for i, width := range widths {
			dashes[i] = strings.Repeat("-", width)
		}
		line(dashes, s.Faint)
	}
	for _, row := range t.rows {
		line(row, func(text string) string { return text })
	}
	return out.String(), cut
}

// list draws a table, or if it has no rows the sentence that says so.
func (s Screen) list(t table, none string) string {
	if len(t.rows) == 0 {
		return none + "\n"
	}
	text, _ := t.draw(s)
	return text
}

// squeeze narrows the widest columns, and then leaves out the last, until all fit.
func squeeze(widths []int, room int) (fitted []int, cut bool) {
	total := func(limit int) int {
		sum := len(gutter) * (len(widths) - 1)
		for _, width := range widths {
			sum += min(width, limit)
		}
		return sum
	}
	for len(widths) > 1 && total(minColumn) > room {
		widths, cut = widths[:len(widths)-1], true
	}
	if len(widths) == 0 {
		return nil, false
	}
	limit := min(slices.Max(widths), room)
	for total(limit) > room {
		limit--
	}
	for i, width := range widths {
		widths[i], cut = min(width, limit), cut || width > limit
	}
	return widths, cut
}
