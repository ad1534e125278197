package checks

import (
	"bytes"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file rules out checks by a statement's tokens, since a plan costs more than a lookup or a small write does.
// It never finds a mistake, and in doubt it rules out nothing.

// screen is a statement as its author wrote it, without its sources of files.
type screen struct {
	sqltext.Statement
	params []op.Param
	// mayUseView is false if it is known to use no view and no macro.
	mayUseView bool
}

func (e *exam) screen() screen {
	s := screen{Statement: e.Written, params: e.Binder.Params, mayUseView: !e.IsPlain}
	if e.IsPlain {
		return s
	}
	sources := s.FileSources()
	if sources == nil {
		return s
	}
	s.Statement = s.Clone()
	for _, source := range sources {
		s.Replace(source.From, source.To, "file")
	}
	// A plan would bind the files again, so it is worth a look at the catalog to do without.
	s.Statement = s.Reread()
	for range s.CallsOf(func(name string) bool { return sqltext.IsName(name) && !plan.PureNames()[name] }) {
		return s
	}
	s.mayUseView = e.Facts == nil || e.mayNameView()
	return s
}

func (e *exam) mayNameView() bool {
	if e.Written.Mentions(policy.Scratch) { // each user of a network has their own, and the list is shared
		return true
	}
	defer e.budget.begin()()
	views, err := e.askIf(true, "SELECT lower(view_name) FROM system.main.duckdb_views() WHERE NOT internal")
	names := map[string]bool{}
	for i := range e.Written.Len() {
		names[e.Written.Name(i)] = true
	}
	return err != nil || slices.ContainsFunc(views, func(view []string) bool { return names[view[0]] })
}

// possibleKinds returns the kinds of check that the statement could have. hasRows says that it found some.
func (s screen) possibleKinds(hasRows bool) (kinds []op.CheckKind) {
	if _, ok := typeChangeOf(s.Statement); ok {
		return []op.CheckKind{op.LossyCast}
	}
	if _, ok := plan.Planned(s.Statement); !ok {
		return nil
	}
	queries := s.countQueries()
	if s.Is(0, "update", "delete", "merge") {
		queries++
	}
	// A write that names one table has no place for a view.
	mayHide := s.mayUseView && queries > 0 && (!s.isCountedWrite() || queries > 1)
	joins := mayHide || queries > 1 || s.Has("join", "using") || s.listsTables()
	hasText := mayHide || (queries > 0 && s.hasText())
	for _, possible := range []struct {
		kind op.CheckKind
		is   bool
	}{
		{op.NoMatch, hasText && (joins || !hasRows || !s.matchesEveryText())},
		{op.RepeatedRows, mayHide || (joins && s.Has("sum", "avg", "mean", "count"))},
		{op.NullInNotIn, mayHide || (queries > 0 && s.Has("not", "all") && s.Has("in", "any", "all"))},
		{op.CutDay, mayHide || ((hasText || s.Has("current_date", "today", "make_date") || joins) &&
			(s.Has("<=", ">=", "between") || (s.Has("=") && !hasRows)))},
		{op.TiedLimit, mayHide || (s.Has("order") && s.Has("limit", "fetch"))},
		{op.EmptyJoin, joins},
		{op.ManyMatches, (joins && s.Has("update") && !s.Is(0, "merge")) || s.upsertsMany(queries)},
		{op.LossyCast, s.Has("insert") && (queries > 0 || s.mayHaveFraction())},
	} {
		if possible.is {
			kinds = append(kinds, possible.kind)
		}
	}
	return kinds
}

// countQueries counts the clauses that read tables, other than that of a write's own.
func (s screen) countQueries() (count int) {
	for i := range s.Len() {
		isTable := s.Is(i, "table") && (i == 0 || s.Is(i-1, "(", "as"))
		if isTable || s.Is(i, "using", "pivot", "unpivot") || (s.Is(i, "from") && !s.Is(i-1, "delete", "distinct")) {
			count++
		}
	}
	return count
}

// upsertsMany reports whether the statement is an insert that may overwrite, and may be given several rows.
func (s screen) upsertsMany(queries int) bool {
	overwrites := func(w sqltext.RowWrite) bool { return w.Overwrites }
	return slices.ContainsFunc(s.RowWrites(), overwrites) && (queries > 0 || s.Is(s.After(s.Find(0, "values")+1), ","))
}

// listsTables reports whether a FROM clause has a comma.
func (s screen) listsTables() bool {
	return s.Any(func(i int) bool {
		return s.Is(i, "from") && s.Is(s.Find(i, ",", "where", "group", "order", "select", "returning"), ",")
	})
}

func (s screen) hasText() bool {
	isText := func(param op.Param) bool { return bytes.ContainsRune(param.Value, '"') }
	isString := func(i int) bool {
		return strings.ContainsRune(s.Token(i), '\'') || strings.HasPrefix(s.Token(i), "$") && len(s.Token(i)) > 1
	}
	return s.Any(isString) || slices.ContainsFunc(s.params, isText) || (s.params == nil && s.Has("$"))
}

// matchesEveryText reports whether a statement on one table can find a row only if that matches each of its texts.
func (s screen) matchesEveryText() bool {
	for call := range s.CallsOf(sqltext.IsName) {
		if !plan.IsScalar(call.Name) && !slices.Contains([]string{"where", "and", "cast"}, call.Name) {
			return false
		}
	}
	return !s.Has("or", "in", "[", "case", "<>", "!=", "not", "distinct", "rollup", "cube", "grouping")
}

// mayHaveFraction reports whether any of the VALUES of an insert could be more than a whole number or a day.
func (s screen) mayHaveFraction() bool {
	for i := max(s.Find(0, "values"), 0); i < s.Len(); i++ {
		token := s.Token(i)
		if text, isString := s.String(i); isString {
			token = text
		} else if sqltext.IsName(token) && !s.Is(i, "values", "null", "true", "false", "default", "date") {
			return true
		}
		if token == "/" || looksInexact(token) {
			return true
		}
	}
	return slices.ContainsFunc(s.params, func(param op.Param) bool {
		return looksInexact(strings.Trim(string(param.Value), `"`))
	})
}

// looksInexact reports whether a value starts as a number does, and may have more digits than its column keeps.
func looksInexact(value string) bool {
	const floatDigits = 7
	value = strings.TrimLeft(value, " +-")
	if strings.IndexAny(value, ".0123456789") != 0 {
		return false
	}
	return strings.ContainsAny(value, ".:eE") || (sqltext.IsNumber(value) && len(value) > floatDigits)
}

// isCountedWrite reports whether the statement is an UPDATE or a DELETE whose result says how many rows it found.
func (s screen) isCountedWrite() bool {
	return s.Is(0, "update", "delete") && !s.Has("returning")
}
