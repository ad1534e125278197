package lens

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// minCopyColumns is the fewest columns by which a table is recognised as a copy of another.
const minCopyColumns = 3

// asPath lets [path.Match] take nothing but * for a wildcard, and for any text.
var asPath = strings.NewReplacer(`\`, "\x01", `[`, "\x02", `?`, "\x03", `/`, "\x04")

func fits(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return sameName(pattern, name)
	}
	// it has no brackets
	matches, _ := path.Match(asPath.Replace(sqltext.Fold(pattern)), asPath.Replace(sqltext.Fold(name)))
	return matches
}

func fitAll(patterns, names []string) bool { return slices.EqualFunc(patterns, names, fits) }

// isNamedBy reads a restriction widely: its qualifiers may be any run of the table's, and without any it is for
// every table of that name.
func (r *relation) isNamedBy(name []string) bool {
	last, schema := len(name)-1, r.schema()
	if last < 0 || !fits(name[last], r.name()) {
		return false
	}
	for from := 0; from+last <= len(schema); from++ {
		if fitAll(name[:last], schema[from:from+last]) {
			return true
		}
	}
	return false
}

// isListedBy reads an entry of only narrowly: as SQL would read the name, or else as all of a database.
func (w *world) isListedBy(r *relation, name []string) bool {
	last := len(name) - 1
	if last == 0 {
		return fits(name[0], r.name()) && w.resolve([]string{r.name()}, w.home) == r
	}
	isWholeDatabase := last == 1 && (name[1] == "*" || samePath(r.schema()[1:], []string{"main"}))
	return fitAll(name, r.path) || (sameName(r.path[0], w.home[0]) && fitAll(name, r.path[1:])) ||
		(isWholeDatabase && fitAll(name, []string{r.path[0], r.name()}))
}

func columnOf(rule identity.Rule) string { return rule.Name[len(rule.Name)-1] }

func (r *relation) hasColumn(pattern string) bool {
	return slices.ContainsFunc(r.columns, func(c column) bool { return fits(pattern, c.name) })
}

// rulesFor returns those of some rules that are for a column.
func rulesFor(rules []identity.Rule, name string) (found []identity.Rule) {
	for _, rule := range rules {
		if fits(columnOf(rule), name) {
			found = append(found, rule)
		}
	}
	return found
}

// changes reports whether a column is hidden or masked.
func (r *relation) changes(column string) bool {
	return rulesFor(r.hides, column) != nil || rulesFor(r.masks, column) != nil
}

// apply marks each relation with what the policy says of it.
func (w *world) apply(p *identity.Policy) {
	for _, list := range p.Only {
		listed := map[*relation]bool{}
		w.applyEach(list, func(r *relation, rule identity.Rule) bool {
			isListed := w.isListedBy(r, rule.Name)
			listed[r] = listed[r] || isListed
			return isListed
		})
		for _, r := range w.relations {
			if !listed[r] && !r.isOwn && r.hidden == "" {
				r.hidden = notListed
			}
		}
	}
	w.applyEach(p.Hide, func(r *relation, rule identity.Rule) bool {
		isNamed := r.isNamedBy(rule.Name)
		if isNamed {
			r.hidden = hiddenByRule
		}
		return r.takeForColumn(&r.hides, rule) || isNamed
	})
	// A mask or a filter for many tables has been applied to what a view reads, and must not be applied twice.
	isForMany := func(table string) bool { return strings.Contains(table, "*") }
	w.applyEach(p.Masks, func(r *relation, rule identity.Rule) bool {
		return (!r.isView || !isForMany(rule.Name[len(rule.Name)-2])) && r.takeForColumn(&r.masks, rule)
	})
	w.applyEach(p.Rows, func(r *relation, rule identity.Rule) bool {
		isNamed := r.isNamedBy(rule.Name) && (!r.isView || !isForMany(columnOf(rule)))
		if isNamed {
			r.rows = append(r.rows, rule)
		}
		return isNamed
	})
	for _, r := range w.relations {
		r.hideGenerated()
	}
	w.coverCopies(p)
	for _, r := range w.relations { // a copy may have generated columns of its own
		r.hideGenerated()
	}
	w.markNeeded(slices.Concat(p.Masks, p.Rows))
}

// The reasons why a relation is hidden.
const notListed, hiddenByRule = "not under only", "hidden"

// applyEach offers each rule to each relation. apply reports whether the rule names it.
func (w *world) applyEach(rules []identity.Rule, apply func(*relation, identity.Rule) bool) {
	for _, rule := range rules {
		namesAny := false
		for _, r := range w.relations {
			isScratch := r.path[0] == policy.Scratch
			if isScratch && r.isOwn { // it holds what the caller has seen
				continue
			}
			// A table that any client can make must not stand in for one that was renamed.
			if apply(r, rule) && !r.isOwn && (!isScratch || sameName(rule.Name[0], policy.Scratch)) {
				namesAny = true
			}
		}
		if !namesAny {
			w.unmatched = append(w.unmatched, rule)
		}
	}
}

// takeForColumn adds a rule to some if it is for a column of the relation, and reports whether it is.
func (r *relation) takeForColumn(rules *[]identity.Rule, rule identity.Rule) bool {
	if !r.isNamedBy(rule.Name[:len(rule.Name)-1]) {
		return false
	}
	hasColumn := r.hasColumn(columnOf(rule))
	if hasColumn || r.isView { // a view's columns may have changed since they were stored
		*rules = append(*rules, rule)
	}
	return hasColumn
}

// coverCopies gives the rules of a table to each that looks like a copy of it, unless a rule names that one too.
func (w *world) coverCopies(p *identity.Policy) {
	var originals, others []*relation
	for _, r := range w.relations {
		switch {
		case r.isView || r.isOwn || len(r.columns) < minCopyColumns || r.path[0] == policy.Scratch:
		case !r.isSpelledOutBy(p):
			others = append(others, r)
		case r.isRestricted() && r.hidden != notListed:
			originals = append(originals, r)
		}
	}
	for _, r := range others {
		for _, original := range originals {
			r.inherit(original)
		}
	}
}

// inherit takes the rules for columns from a table that has all of the relation's columns, or whose columns it has
// all. The rules for the whole table are more drastic, and are taken only if the columns are just the same.
func (r *relation) inherit(original *relation) {
	shared := 0
	for _, c := range r.columns {
		isSame := func(other column) bool { return sameName(c.name, other.name) && c.dataType == other.dataType }
		if slices.ContainsFunc(original.columns, isSame) {
			shared++
		}
	}
	if shared < min(len(r.columns), len(original.columns)) {
		return
	}
	take := func(to *[]identity.Rule, rules []identity.Rule) {
		for _, rule := range rules {
			if r.hasColumn(columnOf(rule)) {
				*to, r.copyOf = append(slices.Clip(*to), rule), original
			}
		}
	}
	take(&r.hides, original.hides)
	take(&r.masks, original.masks)
	if len(r.columns) != len(original.columns) {
		return
	}
	if original.hidden != "" {
		r.hidden = cmp.Or(r.hidden, "has the columns of "+original.name()+", which is hidden")
	}
	if original.rows != nil {
		r.rows, r.copyOf = slices.Concat(r.rows, original.rows), original
	}
}

// isSpelledOutBy reports whether a rule names the table itself, and not by a wildcard.
func (r *relation) isSpelledOutBy(p *identity.Policy) bool {
	spells := func(table []string) bool {
		return r.isNamedBy(table) && !strings.Contains(table[len(table)-1], "*")
	}
	asTable := func(rule identity.Rule) bool { return spells(rule.Name) }
	asColumn := func(rule identity.Rule) bool { return spells(rule.Name[:len(rule.Name)-1]) }
	return slices.ContainsFunc(slices.Concat(p.Hide, p.Rows, slices.Concat(p.Only...)), asTable) ||
		slices.ContainsFunc(slices.Concat(p.Hide, p.Masks), asColumn)
}

// hideGenerated hides each column that is generated from one that is hidden or masked, and a table that has none left.
func (r *relation) hideGenerated() {
	if r.isView || (r.hides == nil && r.masks == nil) {
		return
	}
	for again := true; again; {
		again = false
		for _, c := range r.columns {
			expression := sqltext.One(c.expression)
			for i := 0; i < expression.Len() && !r.changes(c.name); i++ {
				if source := sqltext.Unquote(expression.Token(i)); r.hasColumn(source) && r.changes(source) {
					r.hides, again = append(slices.Clip(r.hides), identity.Rule{Name: []string{c.name}}), true
				}
			}
		}
	}
	if !slices.ContainsFunc(r.columns, func(c column) bool { return rulesFor(r.hides, c.name) == nil }) {
		r.hidden = cmp.Or(r.hidden, "all its columns are hidden")
	}
}

// markNeeded keeps the caller from writing the tables that rules read, and those whose foreign keys would answer
// questions about a restricted one.
func (w *world) markNeeded(rules []identity.Rule) {
	w.readByRules = map[string]bool{}
	for _, rule := range rules {
		s := sqltext.One(rule.SQL)
		for i := range s.Len() {
			if name, _ := s.QualifiedName(i); isTablePosition(s, i) {
				w.readByRules[sqltext.Fold(name[len(name)-1])] = true
				for _, r := range w.named[sqltext.Fold(name[len(name)-1])] {
					r.isNeeded = true
				}
			}
		}
	}
	for _, child := range w.relations {
		for _, name := range child.parents {
			if parent := w.at(append(slices.Clip(child.schema()), name)); parent != nil {
				child.isNeeded = child.isNeeded || parent.isRestricted()
				parent.isNeeded = parent.isNeeded || child.isRestricted()
			}
		}
	}
}
