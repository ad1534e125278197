package lens

import (
	"slices"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// risk says whether computing a value may fail.
type risk int

const (
	cannotFailAtAll risk = iota
	// mayFail is allowed only where the value is computed for the same rows under any plan.
	mayFail
	// telling is a failure that statistics could spare, or anything that is not understood.
	telling
)

var (
	// totalFunctions have a value for any arguments that are not nested, and have no time zone.
	totalFunctions = sqltext.Words(`~~ !~~ ~~* !~~* contains prefix suffix starts_with ends_with lower upper length
		year quarter month day count count_star count_if min max bool_and bool_or`)
	// arithmetic needs each of its arguments, whatever statistics say of the others.
	arithmetic = sqltext.Words(`+ - * / // % round sum avg min max`)
	// integerDigits has the most digits of each type of whole number.
	integerDigits = map[string]int{
		"TINYINT": 3, "SMALLINT": 5, "INTEGER": 10, "BIGINT": 19, "HUGEINT": 39,
		"UTINYINT": 3, "USMALLINT": 5, "UINTEGER": 10, "UBIGINT": 20, "UHUGEINT": 39,
	}
)

// audit decides whether a query's rows and its failing are the same under any plan.
//
// By statistics DuckDB drops whole branches of joins, filters and unions, and the arguments of conditions and of
// count. Under a LIMIT it skips rows. Nothing there may be able to fail. But a query that groups after its last join
// and filter computes each row in any case. Its arithmetic may fail, as long as that goes into nothing but more of it.
type audit struct {
	*viewpoint
	risks map[*plan.Column]risk
	// constants have one value for all rows. They cannot fail later if they can be computed now.
	constants []*plan.Expr
}

// hidesItsPlan reports whether a plan gives the same set of rows, and fails or not, whatever statistics DuckDB has.
func (v *viewpoint) hidesItsPlan(root *plan.Node) bool {
	a := audit{viewpoint: v, risks: map[*plan.Column]risk{}}
	most := cannotFailAtAll
	if groupingOf(root) != nil {
		most = mayFail
	}
	if !a.allows(root, most) {
		return false
	}
	if a.constants == nil {
		return true
	}
	_, err := v.guard.Conn.Probe("SELECT (" + plan.List(a.constants, ")::VARCHAR, (") + ")::VARCHAR")
	return err == nil
}

// allows reports whether nothing in a node or below it has a greater risk than it may.
func (a *audit) allows(n *plan.Node, most risk) bool {
	switch n.Kind {
	case plan.Project:
	case plan.Aggregate, plan.Distinct:
		isDistinctOn := n.Kind == plan.Distinct && len(n.Keys) < len(n.Columns) // which takes any of the rows that tie
		if isDistinctOn || slices.ContainsFunc(n.Keys, isInexact) {
			return false
		}
	case plan.Scan, plan.Filter, plan.Join, plan.Union:
		most = cannotFailAtAll
	default:
		s := a.shadowAt(n.SecureView)
		return s != nil && s.query != ""
	}
	if n.IsSingle || slices.ContainsFunc(n.Inputs, func(input *plan.Node) bool { return !a.allows(input, most) }) {
		return false
	}
	for _, column := range n.Columns {
		if column.Node == n && column.Expr != nil {
			if a.risks[column] = a.riskOf(column.Expr); a.risks[column] > most {
				return false
			}
		}
	}
	return a.greatest(n.Conditions...) == cannotFailAtAll
}

func (a *audit) greatest(all ...*plan.Expr) (found risk) {
	for _, e := range all {
		found = max(found, a.riskOf(e))
	}
	return found
}

func (a *audit) riskOf(e *plan.Expr) risk {
	switch {
	case e == nil, e.Op == plan.Constant:
		return cannotFailAtAll
	case e.Op == plan.Ref:
		return a.risks[e.Column]
	case e.Op == plan.Unknown, e.Op == plan.Fold && dependsOnOrder(e):
		return telling
	case e.Op != plan.Fold && e.IsConstant():
		a.constants = append(a.constants, e)
		return cannotFailAtAll
	}
	own := mayFail
	if isTotal(e) {
		own = cannotFailAtAll
	}
	for i, argument := range slices.Concat(e.Args, []*plan.Expr{e.Filter}) {
		found := a.riskOf(argument)
		if found == mayFail && !alwaysNeeds(e, i) {
			return telling
		}
		own = max(own, found)
	}
	return own
}

// dependsOnOrder reports whether an aggregate may give another value for the same rows.
func dependsOnOrder(fold *plan.Expr) bool {
	isKnown := totalFunctions[fold.Name] || arithmetic[fold.Name]
	return !isKnown || (fold.Name != "count" && slices.ContainsFunc(fold.Args, isInexact))
}

// isExact reports whether equal values of a type look the same, and their sum is the same in any order.
func isExact(t plan.Type) bool {
	return t.IsInteger() || t.IsText() || t.IsTimestamp() ||
		slices.Contains([]string{plan.Decimal, plan.Boolean, plan.Date, "TIME", "UUID"}, t.ID)
}

func isInexact(e *plan.Expr) bool { return !isExact(e.Type) }

// groupingOf returns the aggregate or the DISTINCT whose rows a node gives, or nil.
func groupingOf(n *plan.Node) *plan.Node {
	for n.Kind == plan.Project || n.Kind == plan.Filter {
		n = n.Inputs[0]
	}
	if n.Kind != plan.Aggregate && n.Kind != plan.Distinct {
		return nil
	}
	return n
}

// alwaysNeeds reports whether no statistics can make DuckDB drop an argument.
func alwaysNeeds(e *plan.Expr, argument int) bool {
	last := len(e.Args) - 1
	if e.Op == plan.Case { // its values, and not its conditions
		return argument%2 == 1 || argument == last
	}
	return argument <= last && (e.Op == plan.Cast || arithmetic[e.Name])
}

// isTotal reports whether an operation has a value for all values of its arguments.
func isTotal(e *plan.Expr) bool {
	switch {
	case e.Op == plan.Cast:
		return isTotalCast(e.Args[0], e.Type)
	case e.Op == plan.Call:
		return totalFunctions[e.Name] && !slices.ContainsFunc(e.Args, isIntricate)
	case e.Op == plan.Fold && !totalFunctions[e.Name]: // a sum, which has 38 digits
		added := e.Args[0].Type
		return wholeDigits(added)+added.Scale <= 20
	}
	return true
}

func isIntricate(e *plan.Expr) bool {
	t := e.Type
	return !t.IsNumber() && !t.IsText() && !slices.Contains([]string{plan.Boolean, plan.Date, "TIMESTAMP", "UUID"},
		t.ID)
}

func isTotalCast(value *plan.Expr, to plan.Type) bool {
	switch from := value.Type; {
	case to.ID == plan.Double:
		return from.IsNumber()
	case to.ID == plan.Varchar:
		return !isIntricate(value)
	case to.ID == plan.Decimal:
		return wholeDigits(from) <= wholeDigits(to) && from.Scale <= to.Scale
	case to.IsInteger():
		return from.IsInteger() && to.ID[0] != 'U' && wholeDigits(from) < wholeDigits(to)
	default: // a date is too late for a TIMESTAMP only if the caller has made it so
		stored := value.Inlined()
		return from.ID == plan.Date && to.ID == "TIMESTAMP" && stored.Op == plan.Ref &&
			stored.Column.Node.SecureView != nil
	}
}

// wholeDigits is the most that a number has before its point. It is too many for any other type.
func wholeDigits(t plan.Type) int {
	switch {
	case t.ID == plan.Decimal:
		return t.Width - t.Scale
	case t.IsInteger():
		return integerDigits[t.ID]
	}
	return 1000
}
