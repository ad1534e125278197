package grid

import (
	"fmt"
	"slices"
	"strings"
)

// Header says where a table's names are.
type Header uint8

// Where the names may be.
const (
	// FindHeader looks for them, below any title.
	FindHeader Header = iota
	// FirstRow has the names, unless it is plainly data.
	FirstRow
	// NoHeader takes every row for data.
	NoHeader
	// AlwaysHeader and AlwaysFirstRow are like the first two, but the row has the names whatever it holds.
	AlwaysHeader
	AlwaysFirstRow
)

// top is the first rows of a file that are not blank.
type top struct {
	rows []row
	// usual is the commonest span.
	usual int
	// columns has the kind of each column that mostly holds values, and valued counts those.
	columns []Kind
	valued  int
}

func newTop(rows []row) top {
	t := top{rows: rows}
	spans, widest := map[int]int{}, 0
	for _, r := range rows {
		span := r.span()
		widest = max(widest, span)
		spans[span]++
		if spans[span] > spans[t.usual] || (spans[span] == spans[t.usual] && span > t.usual) {
			t.usual = span
		}
	}
	if t.usual == 1 && len(spans) > 1 { // there are more lines of title than rows of data
		t.usual = rows[len(rows)-1].span()
	}
	body := rows
	if wide := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.filled() == 1 }); len(wide) > 2 {
		body = wide
	}
	t.columns = make([]Kind, widest)
	for column := range t.columns {
		var counts [kinds]int
		for _, r := range body[max(len(body)/2, min(1, len(body)-1)):] {
			counts[r.at(column).kind]++
		}
		if most := slices.Max(counts[Boolean:]); most > 0 && most >= counts[Text] {
			t.columns[column] = Boolean + Kind(slices.Index(counts[Boolean:], most))
			t.valued++
		}
	}
	return t
}

// firstTable returns the rows up to the end of the first block that is a table in its own right.
// The blocks above it are titles, and facts in pairs of a name and a value.
func firstTable(rows []row) top {
	for from, to := 0, 1; to < len(rows); to++ {
		startsAlike := rows[to].filled() > 2 && rows[to].at(0).Text == rows[from].at(0).Text &&
			rows[to].at(1).Text == rows[from].at(1).Text
		if !rows[to].afterGap && (!startsAlike || rows[to].at(0).kind != Text) {
			continue
		}
		if block := newTop(rows[from:to]); block.isTable() && (rows[to].afterGap || block.valued > 0) {
			return newTop(rows[:to])
		}
		if rows[to].afterGap {
			from = to
		}
	}
	return newTop(rows)
}

func (t top) isTable() bool {
	start := t.start()
	header, below := t.rows[start], t.rows[start+1:]
	if t.valued == 0 {
		return t.usual > 2 && len(below) > 2 && header.filled() >= t.usual
	}
	isPairs := t.usual == 2 && (slices.ContainsFunc(below, func(r row) bool { return !t.hasValues(r) }) ||
		strings.HasSuffix(header.at(0).Text, ":"))
	return t.usual > 1 && len(below) > 1 && !t.hasValues(header) && !isPairs
}

func (t top) hasValues(r row) bool {
	values, _ := r.census(t.columns)
	return values > 0
}

// weight is how much of a header a row is: as much as it has names.
func (t top) weight(i int) float64 {
	r := t.rows[i]
	isOtherWidth := func(other row) bool { return len(other.values) != t.usual }
	switch {
	case strings.HasPrefix(r.at(0).Text, "#"): // a comment counts for a little less than its like
		return float64(min(r.filled(), t.usual)) - 0.5
	case len(r.values) > t.usual && t.valued > 0 && len(t.rows) > i+2 && !t.hasValues(t.rows[i+1]) &&
		!slices.ContainsFunc(t.rows[i+1:], isOtherWidth):
		return 1 // the separators are the punctuation of a title
	case r.first() == 1 && r.filled() == r.span()-1 && r.span() >= t.usual && (i == 0 || r.filled()+t.valued > 1):
		// A column of row labels needs no name.
		return float64(r.span())
	}
	return float64(r.filled())
}

// start returns the table's first row, which is its header if it has one. That
// is the last row with words over the values that is fuller than all above it.
func (t top) start() int {
	start, heaviest := -1, 0.0
	for i, r := range t.rows {
		values, words := r.census(t.columns)
		weight := t.weight(i)
		isHeader := (values == 0 && (2*words >= t.valued || weight >= float64(t.usual))) || t.namesYears(r)
		if t.valued == 0 { // nothing tells a header from data, so only a short row is a title
			isHeader = i == 0 || (r.span() <= t.usual && (heaviest <= 1 || 2*heaviest <= weight))
		}
		isBelowTitle := t.usual == 1 && t.valued == 1 && r.afterGap && start == i-1 && i < len(t.rows)-1 && words == 1
		if isHeader && (weight > heaviest || isBelowTitle) {
			start = i
		}
		heaviest = max(heaviest, weight)
	}
	// Without a header, the table starts at the first row that is no title.
	body := slices.IndexFunc(t.rows, func(r row) bool { return r.filled() > 1 || r.at(r.first()).kind.isValue() })
	if start < 0 || (body > start && t.rows[start].span() == 1 && t.usual > 2) {
		return max(body, 0)
	}
	return start
}

// isNames reports whether the table's first row is a header. Like DuckDB, it says so unless the row is data throughout.
func (t top) isNames(r row) bool {
	values, words := r.census(t.columns)
	isStored := !slices.ContainsFunc(r.values, func(v value) bool { return v.kind != Blank && !v.Stored.isValue() })
	isFromPandas := r.first() == 1 && r.at(1).Text == "0" && t.mayNumberColumns(r)
	return (values == 0 && !isStored) || words > 0 || t.namesYears(r) || isFromPandas
}

// namesYears reports whether a row has several years in order, as over the columns of a pivot table.
// If most rows below have only years too, it is data like them.
func (t top) namesYears(r row) bool {
	years := r.numbers()
	isSorted := slices.IsSorted(years) || slices.IsSortedFunc(years, func(a, b float64) int { return int(b - a) })
	if !r.hasOnlyYears() || !isSorted || len(slices.Compact(years)) < 2 {
		return false
	}
	below, alike := t.countBelow(r, row.hasOnlyYears)
	return 2*alike <= below
}

// mayNumberColumns reports whether a row that fits the columns may as well be their names: 1, 2, 3 or one year,
// where no row below has the like.
func (t top) mayNumberColumns(r row) bool {
	isLike := row.countsUp
	if len(r.numbers()) == 1 && r.filled() == 2 && r.at(0).kind == Text {
		isLike = row.hasOnlyYears
	}
	below, alike := t.countBelow(r, isLike)
	return isLike(r) && below > 1 && alike == 0
}

// countBelow counts the rows below r, and those of them that pass a test.
func (t top) countBelow(r row, test func(row) bool) (below, passed int) {
	for _, other := range t.rows {
		if other.number <= r.number {
			continue
		}
		below++
		if test(other) {
			passed++
		}
	}
	return below, passed
}

// headerAround returns the first row and the height of the header that row i is part of.
func (t top) headerAround(i int) (start, height int) {
	if t.isTwoRows(i - 1) {
		i--
	}
	switch {
	case !t.isTwoRows(i):
		return i, 1
	case t.valued > 0 && t.isTwoRows(i-1):
		return i - 1, 3
	}
	return i, 2
}

// isTwoRows reports whether row i and the next are one header. The upper then has a name over several
// columns, and the lower is no header alone: it repeats a name, or leaves one to the upper.
func (t top) isTwoRows(i int) bool {
	if i < 0 || i+2 >= len(t.rows) {
		return false
	}
	upper, lower := t.rows[i], t.rows[i+1]
	// pandas repeats the upper name over each of its columns, and names no column of labels in either row.
	isFromPandas := upper.first() > 0 && lower.first() == upper.first() && upper.repeats() > 0
	spreads, leaves := isFromPandas, false
	for column := range t.columns {
		hasUpper, hasLower := upper.at(column).kind != Blank, lower.at(column).kind != Blank
		spreads = spreads || (column > upper.first() && !hasUpper && hasLower)
		leaves = leaves || (hasUpper && !hasLower)
	}
	values, words := lower.census(t.columns)
	isNoHeaderAlone := leaves || lower.repeats() > 0 || isFromPandas
	isNames := (values == 0 && words > 1 && isNoHeaderAlone) || (t.valued == 0 && lower.repeats() > 1)
	return spreads && isNames && upper.filled() > 1 && 2*(upper.span()+1) >= lower.span() && !lower.afterGap
}

// isUnits reports whether the row below the header describes the columns, and is no data with words for its values.
// A row with a label, as data has, shows that only by known units over several columns. One without
// may also have its units in brackets, or other words over several columns.
func (t top) isUnits(r row) bool {
	values, words := r.census(t.columns)
	if values > 0 || words == 0 {
		return false
	}
	known, bracketed, hasLabel := 0, 0, false
	for column, kind := range t.columns {
		switch cell := r.at(column); {
		case cell.kind != Text:
		case !kind.isValue():
			hasLabel = true
		case isUnit(strings.Trim(cell.Text, "[()]")):
			known++
		case len(cell.Text) > 2 && strings.Contains("[(", cell.Text[:1]):
			bracketed++
		}
	}
	if hasLabel {
		return known > 1 && 2*known >= words
	}
	lacksLabel := r.first() > 0 && r.filled() == words && t.rows[len(t.rows)-1].first() == 0
	return 2*(known+bracketed) > words || 2*known == words || (lacksLabel && words > 1 && r.repeats() == 0)
}

// joined returns the names of a header of some rows. A name also stands over the blanks to its right,
// as far as the rows below it have names, and the rows above it have no new one.
func joined(rows ...row) []string {
	width := 0
	for _, r := range rows {
		width = max(width, r.span())
	}
	names, over := make([]string, width), make([]string, len(rows))
	for column := range names {
		first := slices.IndexFunc(rows, func(r row) bool { return r.at(column).kind != Blank })
		for level := max(first, 0); level < len(rows); level++ {
			over[level] = rows[level].at(column).Text
		}
		parts := slices.DeleteFunc(slices.Clone(over), func(name string) bool { return name == "" })
		names[column] = strings.Join(parts, " ")
	}
	return names
}

// uniqueNames returns names as DuckDB's CSV reader makes them: none is empty, and no two are alike.
func uniqueNames(given []string, width int) []string {
	all, taken := make([]string, width), map[string]int{}
	for i := range all {
		name := fmt.Sprintf("column%0*d", len(fmt.Sprint(width-1)), i)
		if i < len(given) && given[i] != "" {
			name = strings.ReplaceAll(given[i], "\x00", " ") // no name in SQL can have it
		}
		for {
			repeats, isTaken := taken[strings.ToLower(name)]
			if !isTaken {
				break
			}
			taken[strings.ToLower(name)]++
			name = fmt.Sprintf("%s_%d", name, repeats+1)
		}
		all[i], taken[strings.ToLower(name)] = name, 0
	}
	return all
}
