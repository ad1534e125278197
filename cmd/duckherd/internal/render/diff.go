package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
)

// Changes draws each change, with its sample as a diff: - before, + after.
func (s Screen) Changes(changes []op.Change) string {
	var out strings.Builder
	for i, change := range changes {
		rows := s.text(change.Sample) + s.sample(change)
		if i > 0 && (rows != "" || changes[i-1].Sample != nil) {
			out.WriteString("\n")
		}
		out.WriteString(s.paintLines(bold, s.Wrap(Clean(change.String()))) + "\n" + rows)
	}
	return out.String()
}

// text draws the lines of a definition or of a file.
func (s Screen) text(sample *op.Sample) string {
	if sample == nil {
		return ""
	}
	var out strings.Builder
	for _, line := range sample.TextBefore {
		out.WriteString(s.Fit(s.paint(red, "- "+oneLine(line))) + "\n")
	}
	for _, line := range sample.TextAfter {
		out.WriteString(s.Fit(s.paint(green, "+ "+oneLine(line))) + "\n")
	}
	return out.String()
}

func (s Screen) sample(change op.Change) string {
	if change.Sample == nil || len(change.Before)+len(change.After) == 0 {
		return ""
	}
	if change.Action == op.Alter {
		return s.alteredRows(*change.Sample)
	}
	var (
		before, after = change.Before, change.After
		paired        = min(change.Paired, len(before), len(after))
		text          string
	)
	for change.Action == op.Update && paired < min(len(before), len(after)) &&
		resemble(before[paired], after[paired], len(change.Columns)) {
		paired++
	}
	shown := len(before) + len(after) - paired
	if change.ColumnsAfter != nil && !slices.Equal(change.Columns, change.ColumnsAfter) {
		text = s.diff(newDiff(change.Columns, before, nil, 0)) + s.diff(newDiff(change.ColumnsAfter, nil, after, 0))
	} else {
		text = s.diff(newDiff(change.Columns, before, after, paired))
	}
	if change.Action == op.Update {
		shown += int(change.Unchanged)
	}
	if change.Action == op.Replace {
		shown = len(before)
	}
	return text + s.moreRows(change.Rows-change.Same-int64(shown))
}

// moreRows counts the rows that are not shown, if there are any.
func (s Screen) moreRows(more int64) string {
	if more <= 0 {
		return ""
	}
	return s.Fit(s.Faint(fmt.Sprintf("  … and %s more", humanize.Comma(more)))) + "\n"
}

// resemble reports whether two rows agree in their first value, or in all the others, and so are
// probably one row before and after. DuckDB updates a list or a key by deleting the row and inserting
// another.
func resemble(a, b json.RawMessage, columns int) bool {
	x, y := diffCells(a, columns), diffCells(b, columns)
	return columns > 1 && (x[0] == y[0] || slices.Equal(x[1:], y[1:]))
}

// alteredRows draws the values that an ALTER removes, adds or converts, if it does.
func (s Screen) alteredRows(sample op.Sample) string {
	switch before, after := sample.Before, sample.After; {
	case sample.ColumnsAfter != nil && len(sample.ColumnsAfter) != len(sample.Columns):
		return s.diff(columnDiff(sample))
	case slices.EqualFunc(before, after, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }):
		return ""
	default:
		return s.diff(newDiff(sample.Columns, before, after, min(len(before), len(after))))
	}
}

// columnDiff shows each row once, and marks the column that was dropped or added.
func columnDiff(sample op.Sample) diff {
	d, others := newDiff(sample.Columns, sample.Before, nil, 0), sample.ColumnsAfter
	if len(others) > len(sample.Columns) {
		d, others = newDiff(others, nil, sample.After, 0), sample.Columns
	}
	same := make([]bool, len(d.columns))
	for j, name := range d.columns {
		same[j] = slices.Contains(others, name)
		d.changed = append(d.changed, !same[j])
	}
	for i := range d.lines {
		d.lines[i].same, d.lines[i].alone = same, true
	}
	return d
}

// diff is rows that were removed, added or changed, in the order in which they are drawn.
type diff struct {
	columns []string
	lines   []diffLine
	// changed marks the columns that differ between a row's before and after. It is nil if no rows are paired.
	changed []bool
}

type diffLine struct {
	added bool
	cells []string
	// same marks the cells that are equal in the row's before and after. It is nil for an unpaired row.
	same []bool
	// alone is set if the other half of the pair is not drawn.
	alone bool
}

func (l diffLine) style(column int) lipgloss.Style {
	switch {
	case l.same != nil && l.same[column]:
		return faint
	case l.added:
		return green.Bold(l.same != nil)
	}
	return red.Bold(l.same != nil)
}

func newDiff(columns []string, before, after []json.RawMessage, paired int) diff {
	d := diff{columns: columns}
	for i, row := range before {
		old := diffLine{cells: diffCells(row, len(columns))}
		if i >= paired {
			d.lines = append(d.lines, old)
			continue
		}
		if d.changed == nil {
			d.changed = make([]bool, len(columns))
		}
		old.same = make([]bool, len(columns))
		now := diffLine{added: true, cells: diffCells(after[i], len(columns)), same: old.same}
		for j := range columns {
			old.same[j] = old.cells[j] == now.cells[j]
			d.changed[j] = d.changed[j] || !old.same[j]
		}
		d.lines = append(d.lines, old, now)
	}
	for _, row := range after[paired:] {
		d.lines = append(d.lines, diffLine{added: true, cells: diffCells(row, len(columns))})
	}
	return d
}

const null = "NULL"

// diffCells formats a row's values. A string is quoted if it is empty, has outer spaces, or could be
// read as NULL or as a quoted string.
func diffCells(row json.RawMessage, columns int) []string {
	var values []json.RawMessage
	_ = json.Unmarshal(row, &values) // the engine wrote it
	cells := make([]string, columns)
	for i, value := range values[:min(len(values), columns)] {
		switch text, isNull := cellText(value); {
		case isNull:
			cells[i] = null
		case text == "" || text == null || text != strings.TrimSpace(text) || text[0] == '\'':
			cells[i] = "'" + Clean(text) + "'"
		default:
			cells[i] = Clean(text)
		}
	}
	return cells
}

var number = regexp.MustCompile(`^(-?\d[\d.]*(e[+-]?\d+)?|` + null + `)$`)

func (s Screen) diff(d diff) string {
	if len(d.lines) == 0 || len(d.columns) == 0 {
		return ""
	}
	inner := s.beside(len("- "))
	kept, widths := d.choose(inner)
	t := table{rows: make([][]string, len(d.lines))}
	for k, j := range kept {
		t.header = append(t.header, Clean(d.columns[j]))
		t.right = append(t.right, !slices.ContainsFunc(d.lines, func(line diffLine) bool {
			return !number.MatchString(line.cells[j])
		}))
		for i, line := range d.lines {
			t.rows[i] = append(t.rows[i], s.paint(line.style(j), d.cell(i, j, widths[k])))
		}
	}
	drawn, _ := t.draw(inner)
	var out strings.Builder
	for i, text := range slices.Collect(strings.Lines(drawn)) {
		switch {
		case i == 0 || d.lines[i-1].alone:
			out.WriteString("  " + text)
		case d.lines[i-1].added:
			out.WriteString(s.paint(green, "+") + " " + text)
		default:
			out.WriteString(s.paint(red, "-") + " " + text)
		}
	}
	if hidden := len(d.columns) - len(kept); hidden > 0 {
		out.WriteString(s.Fit(s.Faint(fmt.Sprintf("  (%s not shown%s)", Count(hidden, "column"),
			d.changedAmong(kept)))) + "\n")
	}
	return out.String()
}

// changedAmong says how many of the columns that are not shown have changed.
func (d diff) changedAmong(kept []int) string {
	hidden := 0
	for j, changed := range d.changed {
		if changed && !slices.Contains(kept, j) {
			hidden++
		}
	}
	switch {
	case d.changed == nil:
		return ""
	case hidden == 0:
		return ", none changed"
	}
	return fmt.Sprintf(", %d changed", hidden)
}

// choose returns the columns that fit, and their widths. It prefers the first, which is usually the
// key, and those that changed.
func (d diff) choose(s Screen) (kept, widths []int) {
	width := make([]int, len(d.columns))
	var first, rest []int
	for j, name := range d.columns {
		width[j] = ansi.StringWidth(Clean(name))
		for _, line := range d.lines {
			width[j] = max(width[j], ansi.StringWidth(line.cells[j]))
		}
		if j == 0 || (d.changed != nil && d.changed[j]) {
			first = append(first, j)
		} else {
			rest = append(rest, j)
		}
	}
	// Columns are left out before any is made narrower than this.
	const readable, readableChange = 20, 32
	room := s.Width + len(gutter)
	for _, j := range append(first, rest...) {
		least := readable
		if j > 0 && slices.Contains(first, j) {
			least = readableChange
		}
		wanted := min(width[j], least) + len(gutter)
		if s.IsTerminal() && wanted > room && len(kept) > 0 && (!slices.Contains(first, j) || room < minColumn) {
			break
		}
		kept, room = append(kept, j), room-wanted
	}
	slices.Sort(kept)
	for _, j := range kept {
		widths = append(widths, width[j])
	}
	if s.IsTerminal() {
		widths, _ = squeeze(widths, s.Width)
	}
	return kept[:len(widths)], widths
}

// cell returns a cell's text for a width. If before and after differ only in the part that would be
// cut off, their common start is cut instead.
func (d diff) cell(i, j, width int) string {
	line := d.lines[i]
	text := line.cells[j]
	if line.same == nil || line.same[j] || line.alone {
		return text
	}
	partner := i + 1
	if line.added {
		partner = i - 1
	}
	own, other := []rune(text), []rune(d.lines[partner].cells[j])
	shared := 0
	for shared < min(len(own), len(other)) && own[shared] == other[shared] {
		shared++
	}
	tooLong := max(ansi.StringWidth(text), ansi.StringWidth(string(other))) > width
	if start := ansi.StringWidth(string(own[:shared])); tooLong && start > width*2/3 {
		return ansi.TruncateLeft(text, start-width/3, "…")
	}
	return text
}

// paintLines styles each line separately, because lipgloss would pad a block to its widest line.
func (s Screen) paintLines(style lipgloss.Style, text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = s.paint(style, line)
	}
	return strings.Join(lines, "\n")
}
