package lens

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file writes the shadows into a query as WITH queries. DuckDB then plans it with the statistics of all rows,
// hidden or not, and may test its conditions on hidden rows. A caller could tell that in three ways, each closed here:
//
//   - By an error that a hidden row raises. A query that fails is run again through the secure views, and only that
//     outcome counts.
//   - By an error that fails to come, because statistics let DuckDB skip a part. No part that could be skipped may be
//     able to fail: see [audit].
//   - By the order in which rows meet. The result is sorted by all its columns, and nothing is allowed that depends on
//     that order: a sum of floats, or a choice among values that are equal but look different, as 0.0 and -0.0 do.

// inline returns a query with the shadows written into it, or an empty statement if its caller could tell.
// serialized is the plan of sql, which is the query with its parameters' values.
func (v *viewpoint) inline(s sqltext.Statement, serialized []byte, sql string) (inlined sqltext.Statement) {
	p, err := plan.Read(serialized, sql)
	hasCollation := bytes.Contains(serialized, []byte(`"collation":`)) // under which different texts tie
	if err != nil || hasCollation || len(p.Roots) > 1 || !s.Is(0, "select", "from", "with") || s.Is(1, "recursive") {
		return inlined
	}
	sorted, unsorted := sortWholly(s, p.Roots[0])
	if unsorted == nil || !tiesLookAlike(p.Roots[0], unsorted) || !v.hidesItsPlan(unsorted) {
		return inlined
	}
	w := withClause{viewpoint: v, has: map[string]bool{}}
	body := w.take(sorted)
	with := "WITH " + strings.Join(w.queries, ", ") + " "
	if body.Is(0, "with") {
		body.Replace(0, 1, with+",")
	} else {
		body.Wrap(sqltext.Span{To: 1}, with, "")
	}
	return body.Reread()
}

// sortWholly has a query sort by all its columns, after any keys of its own. It also returns the part of the plan that
// gives the rows to be sorted, or nil if the query is to keep the order of its tables.
func sortWholly(s sqltext.Statement, root *plan.Node) (sorted sqltext.Statement, unsorted *plan.Node) {
	order, end := clause(s, "order"), clause(s, "limit", "offset", "fetch")
	unsorted = root
	if end < 0 {
		end = s.Len()
	} else if root.Kind == plan.Limit {
		unsorted = root.Inputs[0]
	}
	keys := " ORDER BY ALL"
	if order >= 0 {
		if unsorted.Kind == plan.Project && !slices.ContainsFunc(unsorted.Computed(), isComputed) {
			unsorted = unsorted.Inputs[0] // which has the keys that are not shown
		}
		if unsorted.Kind != plan.Order {
			return s, nil
		}
		unsorted, keys = unsorted.Inputs[0], ""
		for i := 1; i <= len(root.Columns) && !s.Is(order+2, "all"); i++ {
			keys += ", " + strconv.Itoa(i)
		}
	} else if groupingOf(unsorted) == nil {
		return s, nil
	}
	sorted = s.Clone()
	sorted.Wrap(sqltext.Span{To: end}, "", keys)
	return sorted.Reread(), unsorted
}

func isComputed(e *plan.Expr) bool { return e.Op != plan.Ref }

// tiesLookAlike reports whether two rows of a result that are equal in all columns look the same.
func tiesLookAlike(root, unsorted *plan.Node) bool {
	var shown []*plan.Column
	areExact := true
	for _, column := range root.Columns {
		shown = append(shown, column.Ref().Inlined().Column)
		areExact = areExact && isExact(column.Type)
	}
	groups := groupingOf(unsorted)
	if areExact || groups == nil || groups.HasSubtotals() {
		return areExact
	}
	isHidden := func(key *plan.Column) bool { return !slices.Contains(shown, key) }
	return !slices.ContainsFunc(groups.Columns[:len(groups.Keys)], isHidden)
}

// clause returns the token that starts one of a query's own clauses, or -1. After a dot or AS, a keyword is a name.
func clause(s sqltext.Statement, keywords ...string) int {
	i := s.Find(0, keywords...)
	for i > 0 && s.Is(i-1, ".", "as") {
		i = s.Find(i+1, keywords...)
	}
	return i
}

// withClause collects the shadows that some SQL names, each after those that it names itself.
type withClause struct {
	*viewpoint
	queries []string
	has     map[string]bool
}

// take adds the shadows that a query names, and returns it with the names that they have in the clause.
func (w *withClause) take(s sqltext.Statement) sqltext.Statement {
	out := s.Clone()
	for i := 0; i < s.Len(); i++ {
		path, next := s.QualifiedName(i)
		name := sqltext.Fold(path[len(path)-1])
		isQualified := len(path) == 3 && slices.Equal(path[:2], []string{temp, "main"})
		if shadow := w.shadows[name]; shadow != nil && shadow.query != "" && (isQualified || len(path) == 1) &&
			!s.DefinesCTE(name) {
			if isQualified {
				out.Replace(i, next, sqltext.Identifier(name))
			}
			w.add(name, shadow.query)
		}
		i = next - 1
	}
	return out.Reread()
}

func (w *withClause) add(name, query string) {
	if w.has[name] {
		return
	}
	w.has[name] = true
	if !w.shadows[name].isSecure { // a stored view, which reads shadows
		query = w.take(sqltext.One(query)).SQL()
	}
	w.queries = append(w.queries, sqltext.Identifier(name)+" AS NOT MATERIALIZED ("+query+")")
}
