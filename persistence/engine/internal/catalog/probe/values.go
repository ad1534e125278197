package probe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/duckherd/duckherd/persistence/engine/internal/catalog/fuzzy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// maxValueBytes is the length past which a text is prose, and no value that anybody filters on.
	maxValueBytes = 200
	// headRows is how many rows of each large table are searched before all of any. A code shows up early.
	headRows = 10_000
	// batchColumns is how many columns one query searches, of as many small tables as that takes.
	batchColumns = 60
)

// How a value fits the query. Lower is better. One that holds the query adds its length.
const (
	sameText = iota
	withSlip
	byInitials
	inQuery
	holdsQuery
)

var initials = regexp.MustCompile(`^[A-Z]{2,4}$`)

// Value is the text of a column that best fits a query.
type Value struct {
	Table  *Table
	Column Column
	Text   string
	// Score is on the scale of [fuzzy.Matcher.Score].
	Score float64
}

// target is a text column, and what has been found in it so far.
type target struct {
	Value
	// isDone says that all its rows have been searched.
	isDone bool
}

// scan is the search of some columns of a table, in its first rows or with limit 0 in all.
type scan struct {
	table   *Table
	columns []*target
	limit   int64
}

// cells is its cost.
func (s scan) cells() int64 {
	const perText = 4     // to compare a text takes as long as to read so many values
	const perTable = 5000 // and so does planning the scan
	if s.table.Rows == Unknown {
		return Unknown
	}
	return cmp.Or(s.limit, s.table.Rows)*int64(len(s.columns))*perText + perTable
}

// round says when its turn comes. The first rows of a view may cost little or much, so
// they come after all that is sure to be cheap.
func (s scan) round() int {
	switch isLarge := s.table.Rows > headRows; {
	case !isLarge, s.limit > 0 && s.table.Rows != Unknown:
		return 0
	case s.cells() <= freeCells/2:
		return 1
	case s.limit > 0:
		return 2
	}
	return 3
}

// FindValues returns the best value of each text column that has one like the query, whatever
// its letter case and accents. unfinished has the tables that were not searched to their end.
func FindValues(b *Budget, tables []*Table, query string) (found []Value, unfinished []*Table) {
	query = strings.TrimSpace(query)
	if len(query) > 2 && strings.ContainsRune(`'"`, rune(query[0])) && query[len(query)-1] == query[0] {
		query = query[1 : len(query)-1]
	}
	if len(fuzzy.Words(query)) == 0 || strings.ContainsRune(query, 0) {
		return nil, nil
	}
	targets, scans := scansOf(tables)
	for _, batch := range batches(scans) {
		searchBatch(b, batch, query)
	}
	for _, t := range targets {
		if t.Text != "" {
			found = append(found, t.Value)
		}
		if !t.isDone {
			unfinished = append(unfinished, t.Table)
		}
	}
	return found, slices.Compact(unfinished)
}

// scansOf returns the text columns, and their scans in the order of what those find for their cost.
func scansOf(tables []*Table) (targets []*target, scans []scan) {
	for _, t := range tables {
		first := len(targets)
		for _, c := range t.Columns {
			if c.isText() && t.Rows > 0 {
				targets = append(targets, &target{Value: Value{Table: t, Column: c}})
			}
		}
		together := batchColumns
		if t.Rows > headRows {
			for columns := range slices.Chunk(targets[first:], together) {
				scans = append(scans, scan{t, columns, headRows})
			}
			if t.Rows != Unknown { // a table is stored by columns, where a view or a file is read anew for each
				together = 1
			}
		}
		for columns := range slices.Chunk(targets[first:], together) {
			scans = append(scans, scan{t, columns, 0})
		}
	}
	slices.SortStableFunc(scans, func(x, y scan) int {
		return cmp.Or(cmp.Compare(x.round(), y.round()), cmp.Compare(x.cells(), y.cells()))
	})
	return targets, scans
}

// batches groups the scans of small tables, for which a query costs more than its rows.
func batches(scans []scan) (all [][]scan) {
	columns, cells := 0, int64(0)
	for i, s := range scans {
		columns, cells = columns+len(s.columns), cells+s.cells()
		if i == 0 || s.round() != scans[i-1].round() || columns > batchColumns || cells > 4*queryCells {
			all, columns, cells = append(all, nil), len(s.columns), s.cells()
		}
		all[len(all)-1] = append(all[len(all)-1], s)
	}
	return all
}

func searchBatch(b *Budget, batch []scan, query string) {
	batch = slices.DeleteFunc(batch, func(s scan) bool { return s.columns[0].isDone })
	if len(batch) == 0 {
		return
	}
	var cells int64
	for _, s := range batch {
		cells += s.cells()
	}
	rows, ok := b.query(searchSQL(batch, query), cells)
	if !ok {
		return
	}
	for _, s := range batch {
		for _, t := range s.columns {
			t.isDone = true
		}
	}
	for _, row := range rows {
		s := batch[Number(row[0])]
		t := s.columns[Number(row[1])]
		t.isDone = s.limit == 0 || Number(row[3]) < s.limit
		var best struct {
			Fit  int
			Text string
		}
		if json.Unmarshal(row[2], &best) == nil && best.Text != "" {
			t.Text, t.Score = best.Text, s.score(best.Fit, best.Text, query)
		}
	}
}

// searchSQL is a query with a row for each column of a batch: its scan's index, its place
// in that scan, its best value, and how many rows were read.
func searchSQL(batch []scan, query string) string {
	var selects []string
	for i, s := range batch {
		selects = append(selects, s.cellsSQL(i))
	}
	// A filter spares a large scan the grouping of its rows. But it spoils the count, and
	// DuckDB would copy it into each part of a union, where it takes long to plan.
	keep := "true"
	if len(batch) == 1 && batch[0].limit == 0 {
		keep = "fit IS NOT NULL"
	}
	return fmt.Sprintf(`SELECT part, place, min(if(fit IS NULL, NULL, {fit: fit, text: cell})), count(*)
		FROM (SELECT *, %s AS fit FROM (SELECT *, if(strlen(cell) <= %d, %s, NULL) AS folded FROM (%s)))
		WHERE %s GROUP BY part, place`,
		fitOf(query), maxValueBytes, fold("cell"), strings.Join(selects, " UNION ALL "), keep)
}

// cellsSQL is a query with a row for each value that the scan reads.
func (s scan) cellsSQL(part int) string {
	var texts []string
	for _, c := range s.columns {
		texts = append(texts, sqltext.Identifier(c.Column.Name)+"::VARCHAR")
	}
	cells := "0 AS place, " + texts[0] + " AS cell"
	if len(texts) > 1 {
		cells = fmt.Sprintf("unnest(range(%d)) AS place, unnest([%s]) AS cell", len(texts), strings.Join(texts, ", "))
	}
	rows := s.table.From
	if s.limit > 0 {
		rows = fmt.Sprintf("(FROM %s LIMIT %d)", rows, s.limit)
	}
	return fmt.Sprintf("SELECT %d AS part, %s FROM %s", part, cells, rows)
}

func fold(text string) string { return "strip_accents(lower(" + text + "))" }

// fitOf is an expression for how the column folded fits a query, which is NULL if it does not.
// Each cheap test comes before a dear one that it spares.
func fitOf(query string) string {
	const nonLetter = `[^\pL\pN]`
	length, wanted := utf8.RuneCountInString(query), fold(sqltext.Literal(query))
	cases := fmt.Sprintf("CASE WHEN folded = %s THEN %d", wanted, sameText)
	if length >= 5 && !strings.ContainsAny(query, "0123456789") { // a digit more or less is another number
		cases += fmt.Sprintf(" WHEN abs(strlen(folded) - strlen(%[1]s)) <= 1 AND starts_with(folded, left(%[1]s, 1)) "+
			"AND damerau_levenshtein(folded, %[1]s) <= 1 THEN %[2]d", wanted, withSlip)
	}
	if initials.MatchString(query) {
		words := "^" + strings.Join(strings.Split(strings.ToLower(query), ""), `\S* +`) + `\S*$`
		cases += fmt.Sprintf(" WHEN starts_with(folded, left(%s, 1)) AND regexp_matches(folded, %s) THEN %d",
			wanted, sqltext.Literal(words), byInitials)
	}
	if strings.Contains(query, " ") {
		cases += fmt.Sprintf(" WHEN strlen(folded) BETWEEN 4 AND strlen(%[1]s) AND contains(%[1]s, folded) "+
			"AND contains(' ' || %[1]s || ' ', ' ' || folded || ' ') THEN %[2]d", wanted, inQuery)
	}
	// A short query must be a whole word of the value, and a longer one the start of a word.
	pattern := "(?i)(^|" + nonLetter + ")" + regexp.QuoteMeta(query)
	if length < 4 {
		pattern += "($|" + nonLetter + ")"
	}
	return cases + fmt.Sprintf(" WHEN contains(folded, %s) AND regexp_matches(folded, strip_accents(%s)) "+
		"THEN %d + length(folded) END", wanted, sqltext.Literal(pattern), holdsQuery)
}

// score puts the very text just below a name that is the query, and a part of a text below most names.
func (s scan) score(fit int, text, query string) (score float64) {
	share := float64(min(len(text), len(query))) / float64(max(len(text), len(query)))
	switch fit {
	case sameText:
		score = 1.28
	case withSlip:
		score = 0.9
	case byInitials:
		score = 0.6
	case inQuery:
		score = 0.45 + 0.6*share
	default:
		score = 0.3 + 0.5*share
	}
	if s.table.IsView { // its table has the value too
		score -= 0.01
	}
	return score
}
