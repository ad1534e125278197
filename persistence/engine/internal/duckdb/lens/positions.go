package lens

import (
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// This file keeps stored SQL from meaning something else once a table has lost some columns.

// addLostColumns adds the hidden columns of the relations that SQL names, itself or through views and macros.
func (w *world) addLostColumns(s sqltext.Statement, lost, seen map[string]bool) {
	for i := range s.Len() {
		name := s.FoldedName(i)
		if seen[name] {
			continue
		}
		seen[name] = true
		for _, r := range w.named[name] {
			for _, c := range r.columns {
				if rulesFor(r.hides, c.name) != nil {
					lost[sqltext.Fold(c.name)] = true
				}
			}
			w.addLostColumns(sqltext.One(r.sql), lost, seen)
		}
		for _, m := range w.macros[name] {
			w.addLostColumns(sqltext.One(m.definition), lost, seen)
		}
	}
}

// changesMeaning reports whether stored SQL, as DuckDB spells it, may still bind without the hidden columns and yet
// mean something else. A value could then appear under the name of another column, or a filter let more through.
func (w *world) changesMeaning(s sqltext.Statement) bool {
	lost := map[string]bool{}
	w.addLostColumns(s, lost, map[string]bool{})
	if len(lost) == 0 {
		return false
	}
	// Without its column, a bare name may be taken for an alias, or for a column of an outer query.
	isLostName := func(i int) bool {
		_, isString := s.String(i)
		return !isString && lost[s.FoldedName(i)] && !s.Is(i-1, ".", "as") && !s.Is(i+1, "(", ".")
	}
	return s.Any(isLostName) || picksByPlace(s) || w.usesWholeRow(s)
}

// usesWholeRow reports whether SQL takes the name of a table, or its alias, as a value: the struct of all its columns.
func (w *world) usesWholeRow(s sqltext.Statement) bool {
	tables, columns := map[string]bool{}, map[string]bool{}
	for i := range s.Len() {
		if !s.StandsAsTable(i) {
			continue
		}
		name, end := s.QualifiedName(i)
		if s.Is(i, "(") {
			end = s.After(i)
		}
		if s.Is(end, "as") {
			tables[s.FoldedName(end+1)] = true
		}
		table := sqltext.Fold(name[len(name)-1])
		tables[table] = sqltext.IsName(s.Token(i))
		for _, r := range w.named[table] {
			for _, c := range r.columns {
				columns[sqltext.Fold(c.name)] = true
			}
		}
	}
	return s.Any(func(i int) bool {
		name := s.FoldedName(i)
		isDefined := s.Is(i-1, "as", "with", "recursive") || (s.Is(i+1, "as") && s.Is(i+2, "("))
		isValue := sqltext.IsName(s.Token(i)) && !isDefined && !isTablePosition(s, i) && !s.Is(i-1, ".") &&
			!s.Is(i+1, ".", "(")
		return isValue && tables[name] && !columns[name]
	})
}

// picksByPlace reports whether SQL picks columns by their place, or uses all that there are to match or group rows.
func picksByPlace(s sqltext.Statement) bool {
	stars, _ := s.Stars()
	hasStar := stars != nil
	return s.Any(func(i int) bool {
		if strings.HasPrefix(s.Token(i), "#") || s.Is(i, "natural", "pivot", "unpivot") || isAliasList(s, i) {
			return true
		}
		isSetOperation := s.Is(i, "union", "except", "intersect") && !s.Is(s.Skip(i+1, "all"), "by")
		isNumberedKey := sqltext.IsNumber(s.Token(i)) && s.Is(i-1, "by", ",", "(") && isInKeys(s, i)
		usesAll := (s.Is(i, "distinct") && s.Is(i-1, "select")) || (s.Is(i, "all", "columns") && s.Is(i-1, "by"))
		if hasStar && (isSetOperation || isNumberedKey || usesAll) {
			return true
		}
		return s.Is(i, "columns") && s.Is(i+1, "(") && !s.Is(i-2, "order") // as which DuckDB spells ORDER BY ALL
	})
}

// isAliasList reports whether a token opens the names for the columns of a table or of a WITH query.
func isAliasList(s sqltext.Statement, open int) bool {
	if !s.Is(open, "(") || !sqltext.IsName(s.Token(open-1)) || s.Is(open-1, "as", "materialized") {
		return false
	}
	end := s.After(open)
	for i := open + 1; i < end-1; i += 2 {
		if !sqltext.IsName(s.Token(i)) || !s.Is(i+1, ",", ")") {
			return false
		}
	}
	return s.Is(open-2, "as") || (s.Is(end, "as") && s.Is(s.Skip(end+1, "not", "materialized"), "(")) ||
		s.Is(open-2, "recursive")
}

// isInKeys reports whether a token may be in the list of an ORDER BY, a GROUP BY or a DISTINCT ON.
func isInKeys(s sqltext.Statement, i int) bool {
	for i > 0 && !s.Is(i, "by", "on", "select", "where", "having", "from") {
		i--
	}
	return s.Is(i, "by") || (s.Is(i, "on") && s.Is(i-1, "distinct"))
}

// lenientExclude is a * EXCLUDE that does not fail on a column that is hidden already.
func lenientExclude(columns []string) string {
	lower := func(column string) string { return "lower(" + sqltext.Literal(column) + ")" }
	return "COLUMNS(lambda c: lower(c) NOT IN (" + sqltext.List(columns, lower) + "))"
}

// replaceExcludes rewrites each plain * EXCLUDE (a, b).
func replaceExcludes(s sqltext.Statement, with func(columns []string) string) sqltext.Statement {
	out := s.Clone()
	for i := range s.Len() {
		if !s.Is(i, "*") || !s.Is(i-1, "select", "distinct", ",") || !s.Is(i+1, "exclude") || !s.Is(i+2, "(") {
			continue
		}
		var names []string
		end := s.After(i + 2)
		for at := i + 3; at < end && s.Is(at+1, ",", ")"); at += 2 {
			names = append(names, sqltext.Unquote(s.Token(at)))
		}
		if i+3+2*len(names) == end && s.Is(end, ",", "from") {
			out.Replace(i, end, with(names))
		}
	}
	return out.Reread()
}
