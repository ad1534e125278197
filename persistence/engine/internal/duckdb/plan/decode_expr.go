package plan

import (
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// expression is a bound expression as DuckDB serialises it.
type expression struct {
	Class      string `json:"expression_class"`
	Type       string
	Alias      string
	ReturnType Type `json:"return_type"`
	Children   []expression
	place
	Index int
	Value value
	QName qualifiedName
	Data  struct {
		TryCast bool `json:"try_cast"`
	} `json:"function_data"`

	Cases []struct {
		When expression `json:"when_expr"`
		Then expression `json:"then_expr"`
	} `json:"case_checks"`
	Else *expression `json:"else_expr"`

	AggregateType string `json:"aggregate_type"`
	Filter        *expression
	OrderBys      *struct{} `json:"order_bys"`
	Partitions    []expression
	Orders        []ordering
	Child         *expression
}

// place is where an expression stands in the SQL.
type place struct {
	Location uint64 `json:"query_location"`
	Length   uint64 `json:"query_location_length"`
}

type qualifiedName struct{ Path []string }

func (q qualifiedName) last() string {
	if len(q.Path) == 0 {
		return ""
	}
	return q.Path[len(q.Path)-1]
}

type ordering struct {
	Type       string
	NullOrder  string `json:"null_order"`
	Expression expression
}

var comparisons = map[string]string{
	"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_GREATERTHAN": ">",
	"COMPARE_LESSTHANOREQUALTO": "<=", "COMPARE_GREATERTHANOREQUALTO": ">=",
	"COMPARE_DISTINCT_FROM": IsDistinct, "COMPARE_NOT_DISTINCT_FROM": NotDistinct,
}

var plainOps = map[string]Op{
	"COMPARE_IN": In, "CONJUNCTION_AND": And, "CONJUNCTION_OR": Or, "OPERATOR_NOT": Not, "OPERATOR_IS_NULL": IsNull,
	"OPERATOR_COALESCE": Coalesce,
}

// rankings are the window functions that give rows which tie the same value, as row_number does not.
var rankings = map[string]string{"WINDOW_RANK": "rank", "WINDOW_RANK_DENSE": "dense_rank"}

// exprs reads expressions whose references count the columns of input.
func (d *decoder) exprs(all []expression, input []*Column) []*Expr {
	decoded := make([]*Expr, len(all))
	for i := range all {
		decoded[i] = d.expr(&all[i], input)
	}
	return decoded
}

func (d *decoder) expr(raw *expression, input []*Column) *Expr {
	e := &Expr{Type: raw.ReturnType, Args: d.exprs(raw.Children, input), Name: raw.QName.last(), place: raw.place}
	switch {
	case raw.Class == "BOUND_REF":
		if raw.Index < len(input) && input[raw.Index].Type.ID == e.Type.ID {
			return input[raw.Index].Ref()
		}
	case raw.Class == "BOUND_CONSTANT":
		constant := raw.Value.expr()
		constant.place = raw.place
		return constant
	case raw.Class == "BOUND_CASE":
		for i := range raw.Cases {
			e.Args = append(e.Args, d.expr(&raw.Cases[i].When, input), d.expr(&raw.Cases[i].Then, input))
		}
		e.Op, e.Args = Case, append(e.Args, d.expr(raw.Else, input))
		e.Type = e.Args[1].Type
	case raw.Class == "BOUND_UNNEST":
		e.Name, e.Args = "unnest", []*Expr{d.expr(raw.Child, input)}
	case len(e.Args) == 0: // every operator below has an operand
		d.call(e, raw, input)
	case raw.Type == "OPERATOR_CAST":
		return d.cast(e, raw)
	case comparisons[raw.Type] != "":
		e.Op, e.Name, e.Type = Compare, comparisons[raw.Type], boolean
	case raw.Type == "COMPARE_BETWEEN" && len(e.Args) == 3:
		return &Expr{Op: And, Type: boolean, Args: []*Expr{
			comparison(e.Args[0], ">=", e.Args[1]), comparison(e.Args[0], "<=", e.Args[2]),
		}}
	case raw.Type == "OPERATOR_IS_NOT_NULL":
		return negation(&Expr{Op: IsNull, Args: e.Args, Type: boolean})
	case raw.Type == "COMPARE_NOT_IN":
		return negation(&Expr{Op: In, Args: e.Args, Type: boolean})
	case raw.Type == "OPERATOR_NOT":
		return negation(e.Args[0])
	case plainOps[raw.Type] != Unknown:
		e.Op = plainOps[raw.Type]
	default:
		d.call(e, raw, input)
	}
	return e
}

// call completes the call of a function, which stays unknown unless it may be made again.
func (d *decoder) call(e *Expr, raw *expression, input []*Column) {
	if raw.Filter != nil {
		e.Filter = d.expr(raw.Filter, input)
	}
	d.plan.Changeable = d.plan.Changeable || clockFunctions[e.Name]
	switch {
	case raw.Class == "BOUND_FUNCTION" && IsScalar(e.Name):
		e.Op = Call
	case raw.Class == "BOUND_AGGREGATE" && aggregates[e.Name] && raw.OrderBys == nil:
		e.Op, e.Distinct = Fold, raw.AggregateType == "DISTINCT"
	case rankings[raw.Type] != "":
		partitions := d.exprs(raw.Partitions, input)
		keys, order := d.order(raw.Orders, input)
		if len(keys) > 0 && AreRepeatable(slices.Concat(partitions, keys)...) {
			if len(partitions) > 0 {
				order = "PARTITION BY " + List(partitions, ", ") + " " + order
			}
			e.Op, e.Name, e.literal = Call, rankings[raw.Type], " OVER ("+order+")"
		}
	}
}

// order returns the keys of an ORDER BY, and all of it as SQL.
func (d *decoder) order(orders []ordering, input []*Column) (keys []*Expr, sql string) {
	var terms []string
	for i, order := range orders {
		keys = append(keys, d.expr(&orders[i].Expression, input))
		direction := " ASC "
		if order.Type == "DESCENDING" {
			direction = " DESC "
		}
		terms = append(terms, keys[i].SQL()+direction+order.NullOrder)
	}
	if terms == nil {
		return nil, ""
	}
	return keys, "ORDER BY " + strings.Join(terms, ", ")
}

func (d *decoder) cast(e *Expr, raw *expression) *Expr {
	if e.Type.SQL == "" {
		return e
	}
	if e.Type == e.Args[0].Type {
		return e.Args[0]
	}
	e.Op, e.tries, e.Implicit = Cast, raw.Data.TryCast, !d.isWritten(e)
	return e
}

// isWritten reports whether a cast stands in the SQL. One that DuckDB adds has the place of its argument.
func (d *decoder) isWritten(cast *Expr) bool {
	argument := cast.Args[0]
	for argument.Op == Ref && argument.Column.Expr != nil {
		argument = argument.Column.Expr
	}
	at := cast.place
	if at == argument.place || at.Location >= uint64(len(d.sql)) {
		return false
	}
	const longestStart = uint64(len("try_cast("))
	start := d.sql[at.Location:min(at.Location+longestStart, uint64(len(d.sql)))]
	return strings.HasPrefix(start, "::") || sqltext.One(start).Is(0, "cast", "try_cast")
}

func comparison(left *Expr, operator string, right *Expr) *Expr {
	return &Expr{Op: Compare, Name: operator, Args: []*Expr{left, right}, Type: boolean}
}

func negation(e *Expr) *Expr {
	if mark := e.Inlined(); mark.Op == Ref && mark.Column.Node.Join == Mark {
		mark.Column.Node.Negated = true
	} else if mark.Op == Compare && mark.Args[0].Op == Ref && mark.Args[0].Column.Node.isExists() {
		mark.Args[0].Column.Node.Negated = true
	}
	return &Expr{Op: Not, Args: []*Expr{e}, Type: boolean}
}

// isExists reports whether the node is what DuckDB makes of an EXISTS that is not correlated.
func (n *Node) isExists() bool {
	return n.Kind == Aggregate && n.Keys == nil && n.Inputs[0].Kind == Limit && n.Inputs[0].Limit == 1
}

// conjuncts splits conditions at each AND.
func conjuncts(conditions []*Expr) (split []*Expr) {
	for _, condition := range conditions {
		if condition.Op == And {
			split = append(split, conjuncts(condition.Args)...)
		} else {
			split = append(split, condition)
		}
	}
	return split
}
