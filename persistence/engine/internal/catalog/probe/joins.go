package probe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

const (
	// joinRows is the most rows of a table that are looked up in another.
	joinRows = 50_000
	// matchedShare is how many of them must be found. Real data has a few orphans.
	matchedShare = 0.95
	fewValues    = 20
)

// Join is a column whose values each name one row of a table.
type Join struct {
	Child, Parent             *Table
	ChildColumn, ParentColumn string
	// Unmatched counts the rows whose value is not in the parent.
	Unmatched int64
	// Sampled is how many rows were looked up, if that was not all.
	Sampled int64
}

// FindJoins returns the joins among some tables that their names suggest and their rows confirm.
// If only is not nil, it keeps to those of that table. unchecked counts the guesses that were left open.
func FindJoins(b *Budget, tables []*Table, only *Table) (joins []Join, unchecked int) {
	guesses := slices.DeleteFunc(guessJoins(tables), func(g guess) bool {
		isOnly := func(f field) bool { return f.table == only }
		return g.child.table.Rows == 0 || (only != nil && !isOnly(g.child) && !slices.ContainsFunc(g.parents, isOnly))
	})
	if only != nil {
		guesses = withoutEchoes(guesses, only)
	}
	slices.SortStableFunc(guesses, func(x, y guess) int {
		return cmp.Compare(cost(x.child, x.parents[0]), cost(y.child, y.parents[0]))
	})
	for _, g := range guesses {
		switch join, checked := g.confirm(b); {
		case !checked:
			unchecked++
		case join != nil && (only == nil || join.Child == only || join.Parent == only):
			joins = append(joins, *join)
		}
	}
	return joins, unchecked
}

// withoutEchoes drops the guesses for other views, where a table has a column of the same name. As a
// rule such a view shows that table, and its join would say the same again.
func withoutEchoes(guesses []guess, only *Table) []guess {
	inTable := map[string]bool{}
	for _, g := range guesses {
		if t := g.child.table; !t.IsView && t != only {
			inTable[g.child.Name] = true
		}
	}
	return slices.DeleteFunc(guesses, func(g guess) bool {
		return g.child.table.IsView && g.child.table != only && inTable[g.child.Name]
	})
}

func cost(child, parent field) int64 {
	if child.table.Rows == Unknown { // a LIMIT does not bound the work of a view
		return Unknown
	}
	return min(child.table.Rows, joinRows) + parent.table.Rows
}

// confirm returns the join to the first parent that bears the guess out, or nil.
func (g guess) confirm(b *Budget) (_ *Join, checked bool) {
	for _, parent := range g.parents {
		if parent.table.Rows == 0 {
			continue
		}
		rows, ok := b.query(lookUp(g.child, parent), cost(g.child, parent))
		if !ok || len(rows) != 1 {
			return nil, false
		}
		all, matched, mostMatches := Number(rows[0][0]), Number(rows[0][1]), Number(rows[0][2])
		distinct := Number(rows[0][3])
		if mostMatches != 1 || float64(matched) < matchedShare*float64(all) {
			continue
		}
		if g.child.mayBeMeasure() && distinct <= fewValues && 2*distinct < parent.table.Rows {
			continue
		}
		join := &Join{
			Child: g.child.table, ChildColumn: g.child.Name, Parent: parent.table, ParentColumn: parent.Name,
			Unmatched: all - matched,
		}
		if all == joinRows {
			join.Sampled = all
		}
		return join, true
	}
	return nil, true
}

// mayBeMeasure reports whether it has numbers, and nothing in its name says that they are keys. A few
// small ones, as in a column named order, are then found among any ids and prove nothing.
func (f field) mayBeMeasure() bool {
	_, isKeyName := f.subject()
	return f.isInteger() && !isKeyName
}

// lookUp is a query for the child's rows, those of them that the parent has, the most
// rows that one matches, and how many values were found.
func lookUp(child, parent field) string {
	return fmt.Sprintf(`WITH duckherd_keys AS MATERIALIZED (
			SELECT k, count(*) AS n FROM (SELECT %[1]s AS k FROM %[2]s WHERE %[1]s IS NOT NULL LIMIT %[5]d) GROUP BY k)
		SELECT (SELECT sum(n)::BIGINT FROM duckherd_keys), sum(n)::BIGINT, max(matches), count(*) FROM (
			SELECT any_value(c.n) AS n, count(*) AS matches
			FROM (SELECT %[3]s AS k FROM %[4]s) p JOIN duckherd_keys c ON p.k = c.k GROUP BY c.k)`,
		sqltext.Identifier(child.Name), child.table.From, sqltext.Identifier(parent.Name), parent.table.From, joinRows)
}
