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

// row is a row that has been read, and its place among the file's rows.
type row struct {
	index  int
	values []value
}

func (r row) at(column int) *value {
	if column < len(r.values) {
		return &r.values[column]
	}
	return &value{}
}

// filled counts the cells that are not blank.
func (r row) filled() (n int) {
	for i := range r.values {
		if r.values[i].kind != Blank {
			n++
		}
	}
	return n
}

// first returns the column of the first cell that is not blank, or -1.
func (r row) first() int {
	for i := range r.values {
		if r.values[i].kind != Blank {
			return i
		}
	}
	return -1
}

// span counts the cells up to the last that is not blank.
func (r row) span() int {
	n := len(r.values)
	for n > 0 && r.values[n-1].kind == Blank {
		n--
	}
	return n
}

// kept returns a copy that outlasts the memory of the cells.
func (r row) kept() row {
	values := make([]value, len(r.values))
	for i := range values {
		values[i].read(Cell{strings.Clone(r.values[i].Text), r.values[i].Typed})
		values[i].padded = r.values[i].padded
	}
	return row{r.index, values}
}

func (r row) texts() []string {
	texts := make([]string, r.span())
	for i := range texts {
		texts[i] = r.values[i].Text
	}
	return texts
}

// excerpt quotes the start of a row for a person.
func (r row) excerpt() string {
	return Quote(strings.Join(slices.DeleteFunc(r.texts(), func(text string) bool { return text == "" }), " "))
}

// Quote quotes a text of the file in a message, cut short if it is long.
func Quote(text string) string {
	if runes := []rune(text); len(runes) > 40 {
		text = string(runes[:40]) + "…"
	}
	return fmt.Sprintf("%q", text)
}

// top is the first rows of a file that are not blank.
type top struct {
	rows []row
	// usual is the commonest span, and valued has the kind of each column that mostly holds values.
	usual  int
	valued map[int]Kind
}

func newTop(rows []row) top {
	t := top{rows: rows, valued: map[int]Kind{}}
	spans, widest := map[int]int{}, 0
	for _, r := range rows {
		span := r.span()
		widest = max(widest, span)
		if spans[span]++; spans[span] > spans[t.usual] || (spans[span] == spans[t.usual] && span > t.usual) {
			t.usual = span
		}
	}
	if t.usual == 1 && len(spans) > 1 { // more lines of title than rows of data
		t.usual = rows[len(rows)-1].span()
	}
	for column := range widest {
		var counts [kinds]int
		for _, r := range rows[max(len(rows)/2, min(1, len(rows)-1)):] {
			counts[r.at(column).kind]++
		}
		if most := slices.Max(counts[Boolean:]); most > 0 && most >= counts[Text] {
			t.valued[column] = Boolean + Kind(slices.Index(counts[Boolean:], most))
		}
	}
	return t
}

// census counts the columns of values in which a row has such a value, and those in which it has words.
func (t top) census(r row) (values, words int) {
	for column, kind := range t.valued {
		switch v := r.at(column); {
		case v.kind == kind:
			values++
		case v.kind > Missing:
			words++
		}
	}
	return values, words
}

// namesYears reports whether a row's only values are years in sequence, as over the columns of a pivot table.
func (t top) namesYears(r row) bool {
	var years []float64
	for i := range r.values {
		if v := &r.values[i]; v.kind == Number {
			year := v.number.as[Point].amount
			if len(v.Text) != 4 || year < 1800 || year > 2200 {
				return false
			}
			years = append(years, year)
		}
	}
	for i := 2; i < len(years); i++ {
		if years[i]-years[i-1] != years[1]-years[0] {
			return false
		}
	}
	return len(years) > 1 && years[0] != years[1]
}

// weight is how much of a header a row is. A comment counts for a little less than its like.
func (t top) weight(r row) float64 {
	if strings.HasPrefix(r.at(0).Text, "#") {
		return float64(min(r.filled(), t.usual)) - 0.5
	}
	return float64(r.filled())
}

// start returns the table's first row, which is its header if it has one. That
// is the last row with words over the values that is fuller than all above it.
func (t top) start() int {
	start, heaviest := -1, 0.0
	for i, r := range t.rows {
		values, words := t.census(r)
		isHeader := (values == 0 && 2*words >= len(t.valued)) || t.namesYears(r)
		if len(t.valued) == 0 { // nothing tells a header from data, so only a short row is a title
			isHeader = i == 0 || (r.span() <= t.usual && (heaviest <= 1 || 2*heaviest <= t.weight(r)))
		}
		isLastTitle := t.usual == 1 && len(t.valued) == 1 && start == i-1 && i < len(t.rows)-1 && !t.isUnits(r)
		if isHeader && (t.weight(r) > heaviest || isLastTitle) {
			start = i
		}
		heaviest = max(heaviest, t.weight(r))
	}
	// Without a header, the table starts at the first row that is no title.
	body := slices.IndexFunc(t.rows, func(r row) bool { return r.filled() > 1 || r.at(r.first()).kind.isValue() })
	if start < 0 || (body > start && t.rows[start].filled() == 1 && t.rows[start].first() == 0 && t.usual > 2) {
		return max(body, 0)
	}
	return start
}

// isNames reports whether the table's first row is a header. Like DuckDB, it says so unless the row is data throughout.
func (t top) isNames(r row) bool {
	values, words := t.census(r)
	return values == 0 || words > 0 || t.namesYears(r) || (len(t.rows) == 1 && values < r.filled())
}

// repeatedName returns a cell of a header over texts that is also among them, or "".
func (t top) repeatedName(header int) string {
	first := t.rows[header]
	for i := 0; i < len(first.values) && len(t.valued) == 0; i++ {
		name := first.values[i].Text
		if name != "" && slices.ContainsFunc(t.rows[header+1:], func(r row) bool { return r.at(i).Text == name && !slices.Equal(r.texts(), first.texts()) }) {
			return name
		}
	}
	return ""
}

func (r row) isDashes() bool {
	return len(r.values) > 1 && !slices.ContainsFunc(r.values, func(v value) bool { return v.Text != "-" })
}

// isUnits reports whether the row below the header has units, or more names.
func (t top) isUnits(r row) bool {
	values, words := t.census(r)
	units, labels := 0, 0
	for column := range r.values {
		v := &r.values[column]
		if _, valued := t.valued[column]; v.kind > Missing && !valued {
			labels++
		} else if valued && (isUnit(v.Text) || (v.Text == "-" && r.isDashes()) || (len(v.Text) > 2 && strings.ContainsAny(v.Text[:1], "[("))) {
			units++
		}
	}
	hasNoLabel := labels == 0 && len(t.valued) < t.usual
	return len(t.valued) > 0 && values == 0 && (units > 0 || hasNoLabel || words >= max(2, len(t.valued)))
}

// names returns the names of a header as DuckDB's CSV reader makes them: none is empty, and no two are alike.
func names(header, above row, width int) []string {
	all, taken := make([]string, width), map[string]int{}
	for i := range all {
		name := header.at(i).Text
		if name == "" && above.filled() > 1 {
			name = above.at(i).Text
		}
		if name == "" {
			name = fmt.Sprintf("column%0*d", len(fmt.Sprint(width-1)), i)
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
