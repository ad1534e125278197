package lens

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// shadow is a TEMP view that stands for a relation.
type shadow struct {
	// isSecure says that it applies rules, so that the plan within it is ours.
	isSecure bool
	// failure says why it stands for nothing, if it does. refusal is what the caller may be told of that.
	failure, refusal error
	// columns are the names of those that the relation has, hidden or not.
	columns []string
	// query is its definition, if a statement may have that in its place: see inline.go.
	query string
}

var errHidden = errors.New("it is hidden")

// shadowName is that of the shadow of a relation which no bare name means.
func (r *relation) shadowName() string { return ownMark + sqltext.Fold(sqltext.Identifier(r.path...)) }

// shadowAt returns the shadow that has a whole path, or nil.
func (v *viewpoint) shadowAt(path []string) *shadow {
	if len(path) != 3 || path[0] != temp {
		return nil
	}
	return v.shadows[path[2]]
}

// castLaterShadows makes the shadows of the bare names that have been met.
func (v *viewpoint) castLaterShadows() error {
	for len(v.later) > 0 {
		name := v.later[0]
		v.later = v.later[1:]
		if err := v.castShadow(name, v.resolve([]string{name}, v.home)); err != nil {
			return err
		}
	}
	return nil
}

// castShadow makes a TEMP view of what is left of a relation, which may be nil. If nothing is left, the view fails
// when it is used, as its name may turn out to be that of a column.
func (v *viewpoint) castShadow(name string, r *relation) error {
	if v.shadows[name] != nil {
		return nil
	}
	s := &shadow{failure: errHidden}
	v.shadows[name] = s
	if r != nil && r.hidden == "" {
		if s.failure = v.define(name, r, s); s.failure == nil {
			return nil
		}
	}
	s.isSecure, s.query = false, ""
	if refusal, ok := errors.AsType[policy.Refusal](s.failure); ok {
		s.refusal = refuse("%s cannot be read. %s", sqltext.Identifier(r.name()), refusal)
	} else if class := duck.AsError(s.failure).Class; class == duck.Interrupt || class == duck.Fatal {
		return s.failure
	}
	missing := name
	if r != nil && s.refusal == nil {
		missing = sqltext.Fold(r.name())
	}
	return v.create("VIEW "+sqltext.Identifier(name)+" WITH (defer_binding = true)",
		"FROM "+sqltext.Identifier(missingMark+missing))
}

func (v *viewpoint) create(view, query string) error {
	_, err := v.guard.Conn.Probe("CREATE OR REPLACE TEMP " + view + " AS " + query)
	return err
}

func (v *viewpoint) define(name string, r *relation, s *shadow) (err error) {
	source := sqltext.Identifier(r.path...)
	s.columns = namesOf(r.columns)
	if r.isView {
		if source, s.columns, err = v.sourceOfView(r); err != nil {
			return err
		}
		if err := r.lostRule(s.columns); err != nil && v.readings != nil {
			return err
		}
	}
	if r.rows == nil && !slices.ContainsFunc(s.columns, r.changes) {
		if definition := sqltext.One(r.sql); definition.Is(definition.Object(), "secure") {
			return v.create("SECURE VIEW "+sqltext.Identifier(name), "FROM "+source)
		}
		s.query = "FROM " + source
		return v.create("VIEW "+sqltext.Identifier(name), s.query)
	}
	query, err := v.restrict(r, source, s.columns)
	if err != nil {
		return err
	}
	if r.lacksOnlyColumns() {
		return v.create("VIEW "+sqltext.Identifier(name), query)
	}
	s.isSecure = true
	if !r.isView {
		s.query = query
	}
	if err = v.create("SECURE VIEW "+sqltext.Identifier(name), query); duck.AsError(err).Class == duck.Interrupt {
		return err
	} else if err != nil && !r.isView {
		return brokenRule(slices.Concat(r.masks, r.rows, r.hides)[0])
	}
	return err
}

// sourceOfView returns a stored view as a subquery of shadows, whose plan has passed, and its columns.
func (v *viewpoint) sourceOfView(r *relation) (source string, columns []string, _ error) {
	definition := sqltext.One(r.sql)
	as := definition.Find(0, "as")
	if as < 0 {
		return "", nil, refuse("Its definition is not known.")
	}
	stored := sqltext.One(strings.TrimSuffix(definition.Text(as+1, definition.Len()), ";"))
	if stored.FileSources() != nil {
		return v.sourceOfFiles(r, stored)
	}
	if v.changesMeaning(replaceExcludes(stored, func([]string) string { return "*" })) {
		return "", nil, errHidden
	}
	body, err := v.rewrite(replaceExcludes(stored, lenientExclude), r)
	if err != nil {
		return "", nil, err
	}
	source = "(" + body.SQL() + ") AS " + sqltext.Identifier(r.name())
	aliases := definition.Find(0, "(")
	hasAliases := aliases > 0 && aliases < as && !definition.Is(aliases-1, "with")
	if hasAliases {
		source += definition.Text(aliases, definition.After(aliases))
	}
	if _, err := v.vetPlan("FROM " + source); err != nil {
		return "", nil, err
	}
	rows, err := v.guard.Conn.Probe("SELECT column_name FROM (DESCRIBE FROM " + source + ")")
	// Each name would be that of another column.
	if err == nil && hasAliases && len(rows) != len(r.columns) {
		err = errHidden
	}
	return source, slices.Concat(rows...), err
}

// restrict returns the query that applies a relation's rules.
func (v *viewpoint) restrict(r *relation, source string, columns []string) (string, error) {
	var selected, conditions []string
	for _, name := range columns {
		if rulesFor(r.hides, name) != nil {
			continue
		}
		value := sqltext.Identifier(name)
		if masks := rulesFor(r.masks, name); masks != nil {
			mask, err := v.expression(masks[0], source)
			if err != nil {
				return "", err
			}
			value = mask
			if masksDiffer(masks) || sameName(masks[0].SQL, "null") {
				value = "NULL::" + r.typeOfNull(name)
			}
		}
		selected = append(selected, value+" AS "+sqltext.Identifier(name))
	}
	for _, rule := range r.rows {
		condition, err := v.expression(rule, source)
		if err != nil {
			return "", err
		}
		conditions = append(conditions, condition)
	}
	// The filter is applied apart, so that no name in it can mean a mask.
	if conditions != nil {
		source = "(FROM " + source + " WHERE " + strings.Join(conditions, " AND ") + ") AS " +
			sqltext.Identifier(r.name())
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + source, nil
}

// typeOfNull is the type of a column, unless that would list the labels of an ENUM.
func (r *relation) typeOfNull(name string) string {
	for _, c := range r.columns {
		if c.name == name && !sqltext.One(c.dataType).Has("enum") {
			return c.dataType
		}
	}
	return "VARCHAR"
}

// masksDiffer reports whether a column has several masks. It is then NULL, since either may show what the other hides.
func masksDiffer(masks []identity.Rule) bool {
	return slices.ContainsFunc(masks, func(other identity.Rule) bool { return other.SQL != masks[0].SQL })
}

// expression returns a rule's SQL as it stands in a secure view.
func (v *viewpoint) expression(rule identity.Rule, source string) (string, error) {
	if rule.MissingClaim != "" {
		return "", refuse("The policy needs the claim %q of the caller's token, which is missing or not verified.",
			rule.MissingClaim)
	}
	sql, err := v.qualified(rule)
	if err == nil && !cannotFail(sqltext.One(rule.SQL)) {
		// An error could quote a hidden value. DuckDB refuses TRY around a subquery or a volatile function.
		if v.bind("TRY"+sql, source) == nil {
			v.hasTried = true
			return "TRY" + sql, nil
		}
		err = v.bind(sql, source)
		v.hasUntried = true
	}
	if err != nil && duck.AsError(err).Class != duck.Interrupt {
		return "", brokenRule(rule)
	}
	return sql, err
}

func (v *viewpoint) bind(expression, source string) error {
	_, err := v.guard.Conn.Probe("SELECT column_name FROM (DESCRIBE SELECT " + expression + " FROM " + source + ")")
	return err
}

func brokenRule(rule identity.Rule) error {
	return refuse("The rule at %s:%d of the policy does not fit it. Its owner gets the details from duckherd check.",
		rule.File, rule.Line)
}

// cannotFail reports whether an expression only compares a column with texts, which DuckDB casts to the column's type.
func cannotFail(s sqltext.Statement) bool {
	for i := 2; i < s.Len(); i++ {
		if _, isString := s.String(i); !isString && !s.Is(i, "(", ",", ")") {
			return false
		}
	}
	return s.Is(1, "=", "<>", "<", ">", "<=", ">=", "in")
}

// qualified returns a rule's SQL in parentheses, with the whole path of each table. The rule then reads those as
// its author would, and neither a shadow nor a table of the caller's.
func (w *world) qualified(rule identity.Rule) (string, error) {
	s := sqltext.One(rule.SQL)
	out := s.Clone()
	for i := 0; i < s.Len(); i++ {
		name, next := s.QualifiedName(i)
		last := sqltext.Fold(name[len(name)-1])
		switch r := w.resolve(name, w.home); {
		case s.Is(next, "(") && w.macros[last] != nil && (w.builtIn[last] || !w.isSelfContained(last)):
			return "", fmt.Errorf("the macro %s reads a table, calls a macro or replaces a built-in function; "+
				"write its SQL in its place", last)
		case !isTablePosition(s, i) || !sqltext.IsName(s.Token(i)) || s.Is(i, "select", "values", "lateral"):
		case r == nil || r.isView:
			return "", fmt.Errorf("a rule may read only tables, and %s is none", strings.Join(name, "."))
		default:
			out.Replace(i, next, sqltext.Identifier(r.path...))
		}
		i = next - 1
	}
	return "(" + out.SQL() + ")", nil
}
