package plan

import (
	"iter"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Op is what an expression does with its arguments.
type Op int

// The operations. A BETWEEN is an And of two comparisons.
const (
	// Unknown is any expression of which only the arguments are known.
	Unknown Op = iota
	Ref
	Constant
	Cast
	// Compare has its operator as its Name.
	Compare
	// In has the value first, and then the list.
	In
	And
	Or
	Not
	IsNull
	Coalesce
	// Case has pairs of a condition and a value, and then the value of its ELSE.
	Case
	// Call is that of a scalar function or an operator, and Fold that of an aggregate.
	Call
	Fold
	// Verbatim has SQL as its Name.
	Verbatim
)

// The comparisons that take NULL for a value. By NotDistinct, DuckDB ties a subquery to the rows around it.
const (
	IsDistinct  = "IS DISTINCT FROM"
	NotDistinct = "IS NOT DISTINCT FROM"
)

// Expr is a bound expression.
type Expr struct {
	Op   Op
	Name string
	Args []*Expr
	Type Type
	// Column is that of a Ref.
	Column *Column
	// Text is the value of a Constant that is a VARCHAR. Null says that a Constant has none.
	Text string
	Null bool
	// Label is what a message calls a Verbatim or a Constant.
	Label string
	// Implicit says that a Cast is DuckDB's, and was not written.
	Implicit bool
	// Distinct and Filter are those of a Fold.
	Distinct bool
	Filter   *Expr

	// literal is the SQL of a Constant, or the OVER clause of a Call.
	literal string
	tries   bool
	place   place
}

// Raw returns an expression that is spelled as it is given.
func Raw(sql string) *Expr { return &Expr{Op: Verbatim, Name: sql} }

// Ref returns an expression that stands for the column.
func (c *Column) Ref() *Expr { return &Expr{Op: Ref, Column: c, Type: c.Type} }

// Parts yields the expression and all that are within it.
func (e *Expr) Parts() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.walk(yield) }
}

func (e *Expr) walk(yield func(*Expr) bool) bool {
	return e == nil || (yield(e) && e.Filter.walk(yield) &&
		!slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.walk(yield) }))
}

// Columns returns those that the expression names, each once.
func (e *Expr) Columns() (columns []*Column) {
	for part := range e.Parts() {
		if part.Op == Ref && !slices.Contains(columns, part.Column) {
			columns = append(columns, part.Column)
		}
	}
	return columns
}

// IsRepeatable reports whether [Expr.SQL] is sure to give the values that the statement saw.
func (e *Expr) IsRepeatable() bool {
	for part := range e.Parts() {
		if part.Op == Unknown || (part.Op == Ref && part.Column.isOpaque) {
			return false
		}
	}
	return true
}

// AreRepeatable reports whether each of some expressions is.
func AreRepeatable(all ...*Expr) bool {
	return !slices.ContainsFunc(all, func(e *Expr) bool { return !e.IsRepeatable() })
}

// IsConstant reports whether the expression has one value for all rows.
func (e *Expr) IsConstant() bool { return e.Columns() == nil && e.IsRepeatable() }

// Uncast returns the expression without the casts around it.
func (e *Expr) Uncast() *Expr {
	for e.Op == Cast {
		e = e.Args[0]
	}
	return e
}

// Rewrite returns a copy in which each part that replace does not answer with nil has been replaced.
func (e *Expr) Rewrite(replace func(*Expr) *Expr) *Expr {
	if replaced := replace(e); replaced != nil {
		return replaced
	}
	copied := *e // its Filter stays as it is
	copied.Args = make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		copied.Args[i] = arg.Rewrite(replace)
	}
	return &copied
}

// Replacing returns a copy that has another expression in the place of one of its parts.
func (e *Expr) Replacing(old, replacement *Expr) *Expr {
	return e.Rewrite(func(part *Expr) *Expr {
		if part == old {
			return replacement
		}
		return nil
	})
}

// SQL spells a repeatable expression, for a query that reads from [Node.SQL].
func (e *Expr) SQL() string {
	switch e.Op {
	case Ref:
		return e.Column.alias()
	case Constant:
		return e.literal
	case Cast:
		if e.tries {
			return "TRY_CAST(" + e.Args[0].SQL() + " AS " + e.Type.SQL + ")"
		}
		return "CAST(" + e.Args[0].SQL() + " AS " + e.Type.SQL + ")"
	case Compare:
		return "(" + List(e.Args, " "+e.Name+" ") + ")"
	case In:
		return "(" + e.Args[0].SQL() + " IN (" + List(e.Args[1:], ", ") + "))"
	case And:
		return "(" + List(e.Args, " AND ") + ")"
	case Or:
		return "(" + List(e.Args, " OR ") + ")"
	case Not:
		return "(NOT " + e.Args[0].SQL() + ")"
	case IsNull:
		return "(" + e.Args[0].SQL() + " IS NULL)"
	case Coalesce:
		return "coalesce(" + List(e.Args, ", ") + ")"
	case Case:
		return e.caseSQL()
	case Call, Fold:
		return e.callSQL()
	default:
		return e.Name
	}
}

func (e *Expr) caseSQL() string {
	var sql strings.Builder
	last := len(e.Args) - 1
	for pair := range slices.Chunk(e.Args[:last], 2) {
		sql.WriteString(" WHEN " + List(pair, " THEN "))
	}
	return "CASE" + sql.String() + " ELSE " + e.Args[last].SQL() + " END"
}

// callSQL names the function in full, since a user's macro may have its name.
func (e *Expr) callSQL() string {
	arguments := List(e.Args, ", ")
	if e.Distinct {
		arguments = "DISTINCT " + arguments
	}
	sql := "system.main." + sqltext.Identifier(e.Name) + "(" + arguments + ")" + e.literal
	if e.Filter != nil {
		sql += " FILTER (" + e.Filter.SQL() + ")"
	}
	return sql
}

// Conjuncts splits a condition at each AND.
func (e *Expr) Conjuncts() []*Expr { return conjuncts([]*Expr{e}) }

// List spells expressions with a separator between them.
func List(all []*Expr, separator string) string {
	spelled := make([]string, len(all))
	for i, e := range all {
		spelled[i] = e.SQL()
	}
	return strings.Join(spelled, separator)
}

// All spells the condition that each of some conditions holds.
func All(conditions ...*Expr) string {
	if len(conditions) == 0 {
		return "true"
	}
	return List(conditions, " AND ")
}

// String is the expression as a message names it. What would be long is left out.
func (e *Expr) String() string {
	const longest = 60
	var name string
	switch {
	case e.Op == Ref:
		return e.Column.Name
	case e.Op == Verbatim, e.Op == Constant && e.Label != "":
		name = e.Label
	case e.Op == Cast:
		return e.Args[0].String()
	case e.Op == Fold && e.Name == "count_star":
		return "count(*)"
	case e.Op == Call && e.Name == "struct_extract":
		name = e.Args[0].String() + "." + e.Args[1].Uncast().Text
	case e.Op == Case:
		name = "CASE … THEN " + e.Args[1].String() + " … END"
	case e.Op == Coalesce:
		name = "coalesce(" + sqltext.List(e.Args, (*Expr).String) + ")"
	case (e.Op == Call || e.Op == Fold) && sqltext.IsName(e.Name):
		name = e.Name + "(" + sqltext.List(e.Args, (*Expr).String) + ")"
	case e.Op == Call && len(e.Args) == 2:
		name = e.Args[0].operand() + " " + e.Name + " " + e.Args[1].operand()
	}
	if name == "" || (len(name) > longest && e.Op != Verbatim) {
		return e.shortName()
	}
	return name
}

func (e *Expr) shortName() string {
	if (e.Op == Call || e.Op == Fold) && sqltext.IsName(e.Name) {
		return e.Name + "(…)"
	}
	return "…"
}

func (e *Expr) operand() string {
	if inner := e.Uncast(); inner.Op == Call && !sqltext.IsName(inner.Name) {
		return "(" + e.String() + ")"
	}
	return e.String()
}
